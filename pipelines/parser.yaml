# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# A dependency parser from any CoNLL-U treebank whose file names say `train`, `dev` and `test`.

params:
  # Or another: --set treebank=FOLDER_OR_ARCHIVE
  treebank: {git: "https://github.com/UniversalDependencies/UD_English-EWT", rev: r2.16}
  # For the model's folder to carry.
  data: UD English-EWT 2.16
  licence: CC BY-SA 4.0, beside the encoder's own
  encoder: FacebookAI/xlm-roberta-base
  epochs: 6
  seed: 1
  # Each task's share of a card.
  gpus: 1

stages:
  sentences:
    uses: read.conllu
    inputs: {files: {source: "${treebank}", glob: ["*{train,dev,test}.conllu", "*/*{train,dev,test}.conllu"]}}

  model:
    uses: train
    inputs:
      train: {from: sentences, where: "split = 'train'"}
      dev: {from: sentences, where: "split = 'dev'"}
    with:
      encoder: "${encoder}"
      heads: [parse]
      seed: "${seed}"
      epochs: "${epochs}"
      learning_rate: 5e-5
      data: "${data}"
      licence: "${licence}"
    resources: {gpus: "${gpus}"}

  parsed:
    uses: predict.parse
    inputs:
      model: model
      corpus: {from: sentences, where: "split = 'test'"}
    resources: {gpus: "${gpus}"}

  scores:
    uses: score.parse
    inputs:
      gold: {from: sentences, where: "split = 'test'"}
      corpus: parsed
    with: {by: []}

outputs:
  results/parser.csv: scores
  results/parser-model: model
