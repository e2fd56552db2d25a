# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Fits and scores the weights of `rank.statistical`, on the raw texts of ACTER 1.5 (Rigouts Terryn,
# Hoste and Lefever; CC BY-NC-SA 4.0). Each list is cut at the size of its gold list, with named
# entities. No model learns from heart failure. See docs/terms.md.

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
  # logistic or trees. The shipped weights are logistic.
  model: logistic

stages:
  acter:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  reference:
    uses: read.frequencies
    inputs: {files: {source: "${frequencies}"}}

  texts:
    uses: read.documents
    matrix: {lang: [en, fr, nl], domain: [corp, equi, wind, htfl]}
    inputs:
      files: {source: "${acter}", glob: "**/texts/${domain}_${lang}_*.txt"}
    with: {lang: "${lang}", domain: "${domain}"}

  candidates:
    uses: terms.candidates
    inputs:
      corpus: &training {from: texts, gather: true, where: "domain <> 'htfl'"}

  features:
    uses: terms.features
    matrix:
      weights: &weights
        - {name: reference, list: reference, names: true}
        - {name: alone, list: [], names: true}
        - {name: reference-no-names, list: reference, names: false}
        - {name: alone-no-names, list: [], names: false}
    inputs: {terms: candidates, corpus: *training, reference: "${weights.list}"}

  ranker:
    uses: rank.fit
    matrix: {held_out: [corp, equi, wind, htfl]}
    inputs:
      terms: {from: features, where: "domain <> ${held_out}"}
      gold:
        from: acter.terms
        where: "domain <> 'htfl' and (${weights.names} or label <> 'Named_Entity')"
    with: {model: "${model}", per_language: true}

  cross_validated:
    uses: rank.apply
    if: "held_out <> 'htfl'"
    inputs:
      ranker: ranker
      terms: {from: features, where: "domain = ${held_out}"}

  shipped:
    uses: rank.statistical
    matrix: {weights: *weights}
    inputs:
      corpus: {from: texts, gather: true, where: "domain = 'htfl'"}
      reference: ${weights.list}
    with: {names: "${weights.names}"}

  first:
    uses: sql
    inputs:
      terms:
        - {from: cross_validated, gather: [held_out], columns: [term, lang, domain, score]}
        - {from: shipped, columns: [term, lang, domain, score]}
      gold: acter.terms
    with:
      query: |
        with sizes as (select lang, domain, count(*) as size from gold group by lang, domain),
        ranked as (
          select term, lang, domain,
            row_number() over (partition by lang, domain order by score desc) as place
          from terms
        )
        select r.term, r.lang, r.domain
        from ranked r join sizes s on r.lang = s.lang and r.domain = s.domain
        where r.place <= s.size

  scores:
    uses: score.terms
    inputs: {terms: first, gold: acter.terms}

outputs:
  results/ranking.csv: {from: scores, columns: [weights, lang, domain, precision, recall, f1]}
  # To ship them, copy them to stages/terms/src/rank/weights/.
  results/ranking/${weights}.json: {from: ranker, at: {held_out: htfl}}
