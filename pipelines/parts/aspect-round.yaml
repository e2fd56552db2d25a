# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# One round of aspects-best.yaml: some taggers, their mean, and the labels that this gives.

params:
  encoder: FacebookAI/roberta-large
  seeds: [1]
  epochs: 3
  learning_rate: 2e-5
  # For `tags.combine`. Where there is a choice, the target's `dev` sentences make it.
  biases: [0]
  consistencies: [0.5]
  cues: [0]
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
    resources: {gpus: "${gpus}"}

  tagged:
    uses: predict
    inputs: {model: model, corpus: target}
    with: {tag_scores: true}
    resources: {gpus: "${gpus}"}

  combined:
    uses: tags.combine
    matrix: {bias: "${biases}", consistency: "${consistencies}", cue: "${cues}"}
    inputs:
      corpus: target
      scores: {from: tagged, gather: true}
      evidence: {from: tagged, gather: true, where: "split = 'unlabelled'"}
    with:
      bias: {ASP: "${bias}"}
      consistency: "${consistency}"
      cue: {label: OP, of: ASP, weight: "${cue}"}

  tried:
    uses: score.spans
    inputs: {corpus: {from: combined, where: "split = 'dev'"}}
    with: {by: [], labels: [ASP]}

  scores:
    uses: score.spans
    inputs:
      corpus:
        from: combined
        best: &best {over: [bias, consistency, cue], by: tried.f1}
        where: "split <> 'unlabelled'"
    with: {by: [split], labels: [ASP]}

  labels:
    uses: sql
    inputs:
      sentences: {from: combined, best: *best, where: "split = 'unlabelled'"}
    with: {query: "select tokens, predicted as spans from sentences"}
