# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# One round of aspects-best.yaml: some taggers, their mean, and the labels that this gives.

params:
  # Give this or the input `start`.
  encoder: null
  seeds: [1]
  epochs: 2
  learning_rate: 5e-5
  # For a student: its teacher may have found no span of a label.
  tag_labels: []
  # For `tags.combine`. Where there is a choice, the target's `dev` sentences make it.
  biases: [1]
  cues: [0]
  consistency: 1
  reach: 1.5
  gpus: 1

inputs:
  labelled:
  # A model to go on from.
  start: []
  # The sentences to label. Those whose `split` is `dev` or `test` have gold spans, and teach nothing.
  target:

stages:
  model:
    uses: train
    matrix: {seed: "${seeds}"}
    inputs: {train: labelled, encoder: start}
    with:
      encoder: "${encoder}"
      tag_labels: "${tag_labels}"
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
    matrix: {bias: "${biases}", cue: "${cues}"}
    inputs:
      corpus: target
      scores: {from: tagged, gather: true}
      evidence: {from: tagged, gather: true, where: &unlabelled "coalesce(split, '') not in ('dev', 'test')"}
    with:
      bias: {ASP: "${bias}"}
      consistency: "${consistency}"
      cue: {label: OP, of: ASP, weight: "${cue}"}
      reach: {ASP: "${reach}"}

  tried:
    uses: score.spans
    inputs: {corpus: {from: combined, where: "split = 'dev'"}}
    with: {by: [], labels: [ASP]}

  scores:
    uses: score.spans
    inputs:
      corpus:
        from: combined
        best: &best {over: [bias, cue], by: tried.f1}
        where: "split in ('dev', 'test')"
    with: {by: [split], labels: [ASP]}

  labels:
    uses: sql
    inputs:
      sentences: {from: combined, best: *best, where: *unlabelled}
    with: {query: "select tokens, predicted as spans from sentences"}

  # The first bias and cue, for a target without the dev set that the three stages above need.
  untuned:
    uses: sql
    inputs:
      sentences: {from: combined, at: {bias: "${biases.0}", cue: "${cues.0}"}, where: *unlabelled}
    with:
      query: select doc, sentence, lang, domain, text, tokens, offsets, predicted as spans from sentences
