# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# One tagger of universal parts of speech for English, French and Dutch, from Universal
# Dependencies 2.16. It is scored on the test sets of EWT, Sequoia and Alpino.

params:
  # Or local copies: --set ewt=FOLDER_OR_ARCHIVE
  ewt: {git: "https://github.com/UniversalDependencies/UD_English-EWT", rev: r2.16}
  sequoia: {git: "https://github.com/UniversalDependencies/UD_French-Sequoia", rev: r2.16}
  gsd: {git: "https://github.com/UniversalDependencies/UD_French-GSD", rev: r2.16}
  alpino: {git: "https://github.com/UniversalDependencies/UD_Dutch-Alpino", rev: r2.16}
  lassy: {git: "https://github.com/UniversalDependencies/UD_Dutch-LassySmall", rev: r2.16}
  encoder: FacebookAI/xlm-roberta-base
  epochs: 3
  seed: 1
  # Each task's share of a card.
  gpus: 1

stages:
  # GSD and LassySmall are not scored, so their small files join the training data. The large
  # training files of those two and of Alpino are not needed.
  treebanks:
    uses: read.conllu
    matrix:
      treebank:
        - {name: ewt, lang: en, source: "${ewt}", files: "**/en_ewt-ud-*.conllu"}
        - {name: sequoia, lang: fr, source: "${sequoia}", files: "**/fr_sequoia-ud-*.conllu"}
        - {name: gsd, lang: fr, source: "${gsd}", files: "**/fr_gsd-ud-{dev,test}.conllu"}
        - {name: alpino, lang: nl, source: "${alpino}", files: "**/nl_alpino-ud-{dev,test}.conllu"}
        - {name: lassy, lang: nl, source: "${lassy}", files: "**/nl_lassysmall-ud-{dev,test}.conllu"}
    inputs: {files: {source: "${treebank.source}", glob: "${treebank.files}"}}
    with: {lang: "${treebank.lang}"}

  test:
    uses: sql
    inputs: {sentences: {from: treebanks, gather: true}}
    with:
      query: select * from sentences where split = 'test' and treebank not in ('gsd', 'lassy')

  model:
    uses: train
    inputs:
      train:
        from: treebanks
        gather: true
        where: >
          split = 'train' or treebank in ('gsd', 'lassy') or (treebank = 'alpino' and split = 'dev')
      dev: {from: treebanks, gather: true, where: "split = 'dev' and treebank in ('ewt', 'sequoia')"}
    with:
      encoder: "${encoder}"
      heads: [pos]
      seed: "${seed}"
      epochs: "${epochs}"
      learning_rate: 5e-5
      data: "Universal Dependencies 2.16: EWT, Sequoia, French GSD, Alpino and LassySmall"
      licence: "CC BY-SA 4.0 and LGPL-LR (Sequoia), beside the encoder's own"
    resources: {gpus: "${gpus}"}

  tagged:
    uses: predict.pos
    inputs: {model: model, corpus: test}
    resources: {gpus: "${gpus}"}

  scores:
    uses: score.pos
    inputs: {gold: test, corpus: tagged}
    with: {by: [lang, treebank]}

outputs:
  results/pos.csv: scores
  results/pos-model: model
