# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# One round of aspects-best.yaml: some taggers, their mean, and the labels that this gives.

params:
  encoder: FacebookAI/roberta-large
  seeds: [1]
  epochs: 3
  learning_rate: 2e-5
  mask_spans: 0.3
  mask_others: 0.09
  # With more than one, the target's `dev` sentences choose.
  biases: [0]
  gpus: 1

inputs:
  labelled:
  # For the taggers to adapt to.
  unlabelled: []
  # The sentences to label. Their `split` is `dev`, `test` or `unlabelled`.
  target:

stages:
  model:
    uses: train
    matrix: {seed: "${seeds}"}
    inputs: {train: labelled, unlabelled: unlabelled}
    with:
      encoder: "${encoder}"
      seed: "${seed}"
      epochs: "${epochs}"
      learning_rate: "${learning_rate}"
      mask_labels: [ASP]
      mask_spans: "${mask_spans}"
      mask_others: "${mask_others}"
    resources: {gpus: "${gpus}"}

  tagged:
    uses: predict
    inputs: {model: model, corpus: target}
    with: {tag_scores: true}
    resources: {gpus: "${gpus}"}

  combined:
    uses: tags.combine
    matrix: {bias: "${biases}"}
    inputs:
      corpus: target
      scores: {from: tagged, gather: true}
    with: {bias: {ASP: "${bias}"}}

  tried:
    uses: score.spans
    inputs: {corpus: {from: combined, where: "split = 'dev'"}}
    with: {by: [], labels: [ASP]}

  scores:
    uses: score.spans
    inputs:
      corpus: {from: combined, best: {over: [bias], by: tried.f1}, where: "split <> 'unlabelled'"}
    with: {by: [split], labels: [ASP]}

  labels:
    uses: sql
    inputs:
      sentences: {from: combined, best: {over: [bias], by: tried.f1}, where: "split = 'unlabelled'"}
    with: {query: "select tokens, predicted as spans from sentences"}
