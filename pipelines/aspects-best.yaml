# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The best aspect extractor for a new domain, on the six transfers of Klein et al. (2022). Taggers
# adapt to the target's unlabelled text, label it, and teach a second round.

params:
  # Or a local copy: --set benchmark=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data/conll]
  splits: [1, 2, 3]
  sources: [laptops, device, restaurants]
  targets: [restaurants, laptops, device]
  # `dev`: the target's dev set chooses three numbers a round. `none`: no label of the target is used.
  target_labels: [dev, none]
  encoder: FacebookAI/roberta-large
  learning_rate: 2e-5
  teachers: [1]
  students: [11]
  # Each task's share of a card: 0.2 runs five at once.
  gpus: 1

choices: {target_labels: [dev, none]}

stages:
  transfer:
    uses: read.bio
    matrix: {source: "${sources}", target: "${targets}", partition: "${splits}"}
    if: "source <> target"
    inputs:
      files:
        source: "${benchmark}"
        glob: "**/conll/${source}_to_${target}_${partition}/{train,dev,test}.txt"

  domain:
    uses: read.bio
    matrix: {target: "${targets}"}
    inputs: {files: {source: "${benchmark}", glob: "**/conll/domains_all/${target}.txt"}}
    with: {split: unlabelled}

  # A BIO sentence's `text` is its tokens. The gold `spans` stay behind.
  unlabelled:
    uses: sql
    inputs:
      sentences: domain
      test: &test {from: transfer, where: "split = 'test'"}
    with:
      query: |
        select doc, lang, domain, split, text, tokens, offsets from sentences
        where text not in (select text from test)

  # A tenth of the restaurants' test sentences are in their dev set too.
  dev:
    uses: sql
    inputs:
      sentences: {from: transfer, where: "split = 'dev'"}
      test: *test
    with: {query: "select * from sentences where text not in (select text from test)"}

  first:
    include: parts/aspect-round.yaml
    matrix:
      labels: &labels
        - {name: dev, biases: [-1, 0, 1, 2, 3], consistencies: [0, 0.5], cues: [0, 2]}
        - {name: none, biases: [0], consistencies: [0.5], cues: [0]}
    if: "labels in (${target_labels})"
    inputs:
      labelled: {from: transfer, where: "split = 'train'"}
      unlabelled: unlabelled
      target: &target [dev, *test, unlabelled]
    with: &settings
      encoder: "${encoder}"
      learning_rate: "${learning_rate}"
      biases: "${labels.biases}"
      consistencies: "${labels.consistencies}"
      cues: "${labels.cues}"
      gpus: "${gpus}"
      seeds: "${teachers}"

  second:
    include: parts/aspect-round.yaml
    matrix: {labels: *labels}
    inputs:
      labelled: [{from: transfer, where: "split = 'train'"}, first.labels]
      target: *target
    with: {<<: *settings, seeds: "${students}", epochs: 2}

  rounds:
    uses: sql
    inputs:
      teachers: {from: first.scores, gather: true}
      students: {from: second.scores, gather: true}
    with:
      query: |
        select 1 as round, labels, split, source, target, partition, f1 from teachers
        union all
        select 2 as round, labels, split, source, target, partition, f1 from students

  transfers:
    uses: sql
    inputs: {scores: {from: rounds, where: "round = 2 and split = 'test'"}}
    with:
      query: select labels, source, target, avg(f1) as f1 from scores group by labels, source, target

  means:
    uses: sql
    inputs: {scores: rounds}
    with: {query: "select labels, round, split, avg(f1) as f1 from scores group by labels, round, split"}

outputs:
  results/aspects-best.csv: {from: transfers, where: "labels = 'dev'", columns: [source, target, f1]}
  results/aspects-no-labels.csv:
    {from: transfers, where: "labels = 'none'", columns: [source, target, f1]}
  results/aspects-means.csv: means
  results/aspects-runs.csv: rounds
