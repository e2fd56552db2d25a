# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The span head beside the pair classifier of Hazem et al., on the same encoder, n-grams and English
# data. `run` prints how long each `found` task took. The defaults suit a CPU.

params:
  # Or a local copy: --set acter=FOLDER_OR_ARCHIVE
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e
  encoder: sentence-transformers/all-MiniLM-L6-v2
  # One dressage sentence in so many chooses each head's threshold.
  dev_sample: 8
  # One heart-failure sentence in so many is scored, against the gold terms that occur in those.
  test_sample: 2

stages:
  corpus:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  labelled:
    uses: terms.match
    inputs:
      corpus: {from: corpus, where: "lang = 'en' and domain in ('corp', 'wind') and array_length(tokens) > 2"}
      terms: {from: corpus.terms, where: "lang = 'en' and domain in ('corp', 'wind')"}

  model:
    uses: train
    matrix:
      # An epoch of pairs reads each sentence about nine times.
      head: [{name: spans, epochs: 4}, {name: pairs, epochs: 1}]
    inputs: {train: labelled}
    with:
      encoder: "${encoder}"
      heads: ["${head.name}"]
      epochs: "${head.epochs}"
      learning_rate: 1e-4
      max_words: 4

  text:
    uses: sql
    matrix:
      part: [{name: equi, sample: "${dev_sample}"}, {name: htfl, sample: "${test_sample}"}]
    inputs: {corpus: corpus}
    with:
      query: select * from corpus where lang = 'en' and domain = ${part.name} and length(text) % ${part.sample} = 0

  found:
    uses: predict
    inputs: {model: model, corpus: text}
    with: {threshold: 0.01}

  gold_counts:
    uses: terms.measures
    inputs:
      terms: {from: corpus.terms, where: "lang = 'en' and domain = ${part.name}"}
      corpus: text
    with: {measures: [frequency]}

  gold:
    uses: sql
    inputs: {terms: gold_counts}
    with: {query: "select * from terms where frequency > 0 or ${part.sample} = 1"}

  terms:
    uses: filter.threshold
    inputs:
      terms: {from: found.terms, at: {part: htfl}}
      dev: {from: found.terms, at: {part: equi}}
      gold: {from: gold, at: {part: equi}}

  scores:
    uses: score.terms
    inputs:
      terms: terms
      gold: {from: gold, at: {part: htfl}}

outputs:
  results/term-heads.csv: scores
  results/term-heads-dev.csv: terms.thresholds
