# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The best term extractor on ACTER 1.5 (Rigouts Terryn, Hoste and Lefever; CC BY-NC-SA 4.0). Models
# learn from corruption and wind energy, label the other two domains, and teach a second round.
# Boosted trees then re-rank its terms by what the whole corpus says of them. Dressage fits those
# and chooses the thresholds. Heart failure's labels reach only `scores`.

params:
  # Or a local copy: --set acter=FOLDER_OR_ARCHIVE
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e
  # General-language frequencies (Robyn Speer; CC BY-SA 4.0), or any lists for `read.frequencies`.
  frequencies:
    git: https://github.com/rspeer/wordfreq
    rev: 912caf64b657478d1dff1138efdc078947d54bb1
    paths:
      - wordfreq/data/large_en.msgpack.gz
      - wordfreq/data/large_fr.msgpack.gz
      - wordfreq/data/large_nl.msgpack.gz
  encoder: FacebookAI/xlm-roberta-large
  learning_rate: 1.5e-5
  teachers: [1, 2, 3]
  students: [11, 12, 13]
  # Each task's share of a card: 0.25 runs four at once.
  gpus: 1

stages:
  corpus:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  labelled:
    uses: terms.match
    inputs:
      corpus: {from: corpus, where: "domain in ('corp', 'wind')"}
      terms: {from: corpus.terms, where: "domain in ('corp', 'wind')"}

  unlabelled:
    uses: sql
    inputs: {corpus: {from: corpus, where: "domain in ('equi', 'htfl')"}}
    with: {query: "select doc, sentence, lang, domain, text, tokens, offsets from corpus"}

  first:
    include: parts/term-round.yaml
    inputs: &inputs
      labelled: labelled
      corpus: unlabelled
      gold: &gold {from: corpus.terms, where: "domain = 'equi'"}
    with: &settings
      encoder: "${encoder}"
      learning_rate: "${learning_rate}"
      gpus: "${gpus}"
      seeds: "${teachers}"

  second:
    include: parts/term-round.yaml
    inputs: {<<: *inputs, labelled: [labelled, first.labels]}
    with: {<<: *settings, seeds: "${students}", epochs: 1}

  general:
    uses: read.frequencies
    inputs: {files: {source: "${frequencies}"}}

  evidence:
    uses: terms.features
    inputs: {terms: second.ensemble, corpus: unlabelled, reference: general}

  # Each language's ranker learns from the other two, so that its threshold is chosen on terms that
  # the ranker has not seen.
  ranker:
    uses: rank.fit
    matrix: {lang: [en, fr, nl]}
    inputs:
      terms: {from: evidence, where: "domain = 'equi' and lang <> ${lang}"}
      gold: *gold
    with: {model: trees, extra_features: [score, votes]}

  ranked:
    uses: rank.apply
    inputs:
      ranker: ranker
      terms: {from: evidence, where: "lang = ${lang}"}

  terms:
    uses: filter.threshold
    inputs:
      terms: {from: ranked, gather: true, where: "domain = 'htfl'"}
      dev: {from: ranked, gather: true, where: "domain = 'equi'"}
      gold: *gold

  scores:
    uses: score.terms
    inputs: {terms: terms, gold: corpus.terms}
    with: {bootstrap: 1000}

outputs:
  results/terms-best.csv: {from: scores, columns: [lang, precision, recall, f1]}
  results/terms-best-intervals.csv: {from: scores, columns: [lang, f1, f1_low, f1_high]}
  results/terms-best-dev.csv: terms.thresholds
  results/terms-best-list.csv: {from: terms, columns: [lang, term, score]}
