# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# From raw English reviews of any product to a table of aspects, each with its count, the opinion
# terms linked to it, and examples. The tagger and the parser are trained once: other reviews are
# only labelled. The default reviews are a small model-written sample.

params:
  # A table of reviews, or any documents: --set reviews=FILE_OR_FOLDER
  reviews: sample/reviews/bikes.csv
  # Detected by default.
  text_column: null
  # Klein et al. (2022). Or a local copy: --set benchmark=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data/conll]
  encoder: FacebookAI/roberta-base
  epochs: 3
  # Left at null, these are parser.yaml's, and a parser that it has trained is not trained again.
  treebank: null
  parser_encoder: null
  parser_epochs: null
  # How many of the benchmark's commonest path patterns link an opinion to an aspect.
  patterns: 20
  # Each task's share of a card.
  gpus: 1

stages:
  reviews:
    uses: read.documents
    inputs: {files: {source: "${reviews}"}}
    with: {text_column: "${text_column}", if_unreadable: fail}

  # A domain's first in-domain split holds all of its sentences.
  labelled:
    uses: read.bio
    inputs:
      files: {source: "${benchmark}", glob: "**/conll/*_in_domain_1/{train,dev,test}.txt"}
    with: {lang: en}

  tagger:
    uses: train
    inputs:
      train: {from: labelled, where: "split <> 'dev'"}
      dev: {from: labelled, where: "split = 'dev'"}
    with:
      encoder: "${encoder}"
      epochs: "${epochs}"
      data: The restaurant, laptop and device reviews of Klein et al. (2022)
      licence: The encoder's own. The device reviews state no licence
    resources: {gpus: "${gpus}"}

  parser:
    include: parser.yaml
    with:
      treebank: "${treebank}"
      encoder: "${parser_encoder}"
      epochs: "${parser_epochs}"
      gpus: "${gpus}"

  # A pattern names edge labels, so both sides need the same parser.
  labelled_parsed:
    uses: predict.parse
    inputs: {model: parser.model, corpus: labelled}
    resources: {gpus: "${gpus}"}

  patterns:
    uses: patterns
    inputs: {corpus: labelled_parsed}
    with: {nearest: true}

  parsed:
    uses: predict.parse
    inputs:
      model: parser.model
      corpus: reviews
    resources: {gpus: "${gpus}"}

  tagged:
    uses: predict
    inputs: {model: tagger, corpus: parsed}
    resources: {gpus: "${gpus}"}

  aspects:
    uses: pivot.aspects
    inputs: {corpus: tagged, patterns: patterns}
    with: {k: "${patterns}"}

outputs:
  results/reviews/aspects.csv: aspects
  results/reviews/opinions.csv: aspects.opinions
  results/reviews/tagger: tagger
