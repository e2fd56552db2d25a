# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The best aspect extractor for a new domain, on the six transfers of Klein et al. (2022). Taggers
# learn from the source, label the target's unlabelled text, and go on to learn from those labels.

params:
  # Or a local copy: --set benchmark=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data/conll]
  splits: [1, 2, 3]
  sources: [laptops, device, restaurants]
  targets: [restaurants, laptops, device]
  # `dev`: the target's dev set chooses two numbers a round. `none`: they are fixed.
  target_labels: [dev, none]
  encoder: FacebookAI/roberta-base
  learning_rate: 5e-5
  # The seeds of each round. All students start from the first teacher.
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
      labels:
        - name: dev
          file: best
          first_biases: &biases [-1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3]
          second_biases: *biases
          cues: [0, 2]
        # A teacher finds too few aspects in a new domain. Its students have learnt the bias.
        - {name: none, file: no-labels, first_biases: [1], second_biases: [0], cues: [0]}
    if: "labels in (${target_labels})"
    inputs:
      labelled: {from: transfer, where: "split = 'train'"}
      target: &target [dev, *test, unlabelled]
    with:
      <<: &settings {learning_rate: "${learning_rate}", cues: "${labels.cues}", gpus: "${gpus}"}
      encoder: "${encoder}"
      seeds: "${teachers}"
      biases: "${labels.first_biases}"

  second:
    include: parts/aspect-round.yaml
    inputs:
      start: {from: first.model, at: {seed: "${teachers.0}"}}
      labelled: first.labels
      target: *target
    with:
      <<: *settings
      seeds: "${students}"
      biases: "${labels.second_biases}"
      epochs: 1
      tag_labels: [ASP, OP]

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
    inputs:
      scores: {from: second.scores, gather: [source, target, partition], where: "split = 'test'"}
    with: {query: "select source, target, avg(f1) as f1 from scores group by source, target"}

  means:
    uses: sql
    inputs: {scores: rounds}
    with: {query: "select labels, round, split, avg(f1) as f1 from scores group by labels, round, split"}

outputs:
  results/aspects-${labels.file}.csv: transfers
  results/aspects-means.csv: means
  results/aspects-runs.csv: rounds
