# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# One round of terms-best.yaml: some models with a tagger and a span head each, one list from all
# of them, and the cut of that list that the dev domain chooses.

params:
  encoder: FacebookAI/xlm-roberta-large
  seeds: [1]
  epochs: 2
  learning_rate: 1.5e-5
  dev_domain: equi
  gpus: 1

inputs:
  labelled:
  # The sentences to extract from, among them the dev domain's.
  corpus:
  # The dev domain's terms.
  gold:

stages:
  model:
    uses: train
    matrix: {seed: "${seeds}"}
    inputs:
      # Over half of wind energy's sentences are table cells of a word or two.
      train: {from: labelled, where: "array_length(tokens) > 2"}
    with:
      encoder: "${encoder}"
      heads: [spans, tags]
      seed: "${seed}"
      epochs: "${epochs}"
      learning_rate: "${learning_rate}"
      data: ACTER 1.5
      licence: CC BY-NC-SA 4.0, beside the encoder's own
    resources: {gpus: "${gpus}"}

  found:
    uses: predict
    matrix: {head: [spans, tags]}
    inputs: {model: model, corpus: corpus}
    with: {head: "${head}", threshold: 0.01}
    resources: {gpus: "${gpus}"}

  ensemble:
    uses: terms.ensemble
    inputs: {terms: {from: found.terms, gather: true}}
    with: {over: [seed, head], weights: {head: {spans: 0.7, tags: 0.3}}}

  terms:
    uses: filter.threshold
    inputs:
      terms: ensemble
      dev: {from: ensemble, where: "domain = ${dev_domain}"}
      gold: gold

  labels:
    uses: terms.match
    inputs: {corpus: corpus, terms: terms}
    with: {spans: true}
