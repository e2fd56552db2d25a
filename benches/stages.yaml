# Each built-in stage that needs no model, for `benches/run stages`, which fills the folder `data`.

params: {data: data}

stages:
  read-acter: {uses: read.acter, inputs: {files: {path: "${data}/acter"}}}
  read-semeval: {uses: read.semeval, inputs: {files: {path: "${data}/semeval"}}}
  read-hu_liu: {uses: read.hu_liu, inputs: {files: {path: "${data}/hu_liu"}}}
  read-wang: {uses: read.wang, inputs: {files: {path: "${data}/wang"}}}
  read-aste: {uses: read.aste, inputs: {files: {path: "${data}/aste"}}}
  read-documents: {uses: read.documents, inputs: {files: {path: "${data}/documents"}}}
  read-frequencies: {uses: read.frequencies, inputs: {files: {path: "${data}/frequencies"}}}
  read-parse_csv:
    uses: read.parse_csv
    inputs: {files: {path: "${data}/parse_csv"}}
    with: {lang: en, domain: laptops}

  write-bio: {uses: write.bio, inputs: {corpus: read-parse_csv}}
  write-conllu: {uses: write.conllu, inputs: {corpus: read-parse_csv}}
  write-sdp: {uses: write.sdp, inputs: {corpus: read-parse_csv}}
  write-mrp: {uses: write.mrp, inputs: {corpus: read-parse_csv}}
  read-bio: {uses: read.bio, inputs: {files: {path: "${data}/bio"}}}
  read-conllu: {uses: read.conllu, inputs: {files: {path: "${data}/conllu"}}}
  parse-attach: {uses: parse.attach, inputs: {corpus: read-bio, parses: read-parse_csv}}

  patterns: {uses: patterns, inputs: {corpus: read-parse_csv}}
  pivot-links: {uses: pivot.links, inputs: {corpus: read-parse_csv}}
  pivot-apply: {uses: pivot.apply, inputs: {patterns: patterns, corpus: read-parse_csv}}
  sql:
    uses: sql
    inputs: {corpus: read-parse_csv}
    with: {query: "select domain, count(*) as sentences from corpus group by domain"}
  score-spans: {uses: score.spans, inputs: {corpus: pivot-apply}}
  score-delta_recall: {uses: score.delta_recall, inputs: {corpus: pivot-apply, other: pivot-apply}}
  score-pos: {uses: score.pos, inputs: {gold: read-conllu, corpus: read-conllu}}
  score-parse: {uses: score.parse, inputs: {gold: read-conllu, corpus: read-conllu}}
  pivot-aspects: {uses: pivot.aspects, inputs: {corpus: pivot-apply}}

  terms-gold: {uses: terms.gold, inputs: {corpus: read-parse_csv}}
  terms-match: {uses: terms.match, inputs: {corpus: read-parse_csv, terms: terms-gold}}
  terms-candidates: {uses: terms.candidates, inputs: {corpus: read-documents}}
  terms-measures:
    uses: terms.measures
    inputs: &evidence {terms: terms-candidates, corpus: read-documents, reference: read-frequencies}
  terms-features: {uses: terms.features, inputs: *evidence}
  filter-cvalue: {uses: filter.cvalue, inputs: {terms: terms-candidates, corpus: read-documents}}
  filter-best: {uses: filter.best, inputs: {terms: terms-measures}, with: {by: termhood, share: 0.1}}
  rank-fit: {uses: rank.fit, inputs: {terms: terms-features, gold: filter-best}}
  rank-apply: {uses: rank.apply, inputs: {ranker: rank-fit, terms: terms-features}}
  filter-threshold:
    uses: filter.threshold
    inputs: {terms: rank-apply, dev: rank-apply, gold: filter-best}
  rank-statistical:
    uses: rank.statistical
    inputs: {corpus: read-documents, reference: read-frequencies}
  terms-describe:
    uses: terms.describe
    inputs: {terms: rank-statistical, corpus: read-documents}
    with: {top: 5000}
  write-tbx: {uses: write.tbx, inputs: {terms: terms-describe}}
  score-terms: {uses: score.terms, inputs: {terms: filter-threshold, gold: filter-best}}
  plot: {uses: plot, inputs: {table: patterns}, with: {kind: bar, x: domain, y: count}}
  report: {uses: report, inputs: {terms: terms-describe, corpus: read-documents}}
