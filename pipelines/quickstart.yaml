# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Aspect terms from product reviews, on a small model-written and model-labelled sample.
# The scores show that every step works, and say nothing about real data.

params:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  epochs: 4
  min_cvalue: 1

stages:
  corpus:
    uses: read.bio
    inputs: {files: {path: sample/bio}}
    with: {lang: en, domain: reviews}

  parses:
    uses: read.conllu
    inputs: {files: {path: sample/parses}}

  parsed:
    uses: parse.attach
    inputs: {corpus: corpus, parses: parses}

  patterns:
    uses: patterns
    inputs:
      corpus: {from: parsed, where: "split = 'train'"}

  model:
    uses: train
    inputs:
      train: {from: corpus, where: "split = 'train'"}
      dev: {from: corpus, where: "split = 'dev'"}
    with: {encoder: "${encoder}", epochs: "${epochs}", batch_size: 8, learning_rate: 1e-4}

  predicted:
    uses: predict
    inputs:
      model: model
      corpus: {from: corpus, where: "split = 'test'"}
    with: {labels: [ASP]}

  terms:
    uses: filter.cvalue
    inputs: {terms: predicted.terms, corpus: predicted}
    with: {min: "${min_cvalue}"}

  gold:
    uses: terms.gold
    inputs:
      corpus: {from: corpus, where: "split = 'test'"}
    with: {labels: [ASP]}

  term_scores:
    uses: score.terms
    inputs: {terms: terms, gold: gold}

  span_scores:
    uses: score.spans
    inputs: {corpus: predicted}

  scores:
    uses: sql
    inputs: {terms: term_scores, spans: span_scores}
    with:
      query: |
        select 'aspect list' as scored, precision, recall, f1 from terms
        union all
        select label || ' spans' as scored, precision, recall, f1 from spans

outputs:
  results/quickstart/patterns.parquet: patterns
  results/quickstart/terms.csv: terms
  results/quickstart/scores.csv: scores
