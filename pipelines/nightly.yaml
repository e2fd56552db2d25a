# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Keeps a term list and a report current over a growing folder of documents:
#
#   termflow schedule pipelines/nightly.yaml --set documents=FOLDER
#
# Each night reads only the documents that changed. The default is a small model-written sample.

params:
  documents: sample/reviews/bikes.csv
  # Detected for each document by default.
  lang: null
  # For tables. Detected by default.
  text_column: null
  top: 500
  # `wordfreq` downloads general-language frequencies for English, French and Dutch, which keep
  # everyday words out of the list. For lists of your own, give that stage a `path`.
  reference: null
  wordfreq: https://raw.githubusercontent.com/rspeer/wordfreq/912caf64b657478d1dff1138efdc078947d54bb1/wordfreq/data

choices: {reference: [wordfreq]}

stages:
  corpus:
    uses: read.documents
    inputs: {files: {source: "${documents}"}}
    with: {lang: "${lang}", text_column: "${text_column}"}

  # By Robyn Speer, CC BY-SA 4.0.
  wordfreq:
    uses: read.frequencies
    if: reference = 'wordfreq'
    inputs:
      files:
        - url: ${wordfreq}/large_en.msgpack.gz
          sha256: dffae8066b78dce0a6667cf5f58e567054f902674667090a7ac8a8a44628b05c
        - url: ${wordfreq}/large_fr.msgpack.gz
          sha256: 6f16cd80b9b66c5698ed002becea83ae30d0584c3205f1cf01714ad562c00c8b
        - url: ${wordfreq}/large_nl.msgpack.gz
          sha256: cfdae01b2ccd5bc94be046645b6ba8682e65d6709beedf6ab98d7bdc5414d671

  ranked:
    uses: rank.statistical
    inputs: {corpus: corpus, reference: "${reference}"}

  terms:
    uses: terms.describe
    inputs: {terms: ranked, corpus: corpus}
    with: {top: "${top}"}

  # `files` tells of any document that could not be read.
  report:
    uses: report
    inputs: {terms: terms, corpus: corpus, files: corpus.files}
    with: {title: Terms}

outputs:
  results/nightly/terms.csv: terms
  results/nightly/report.html: report

schedule:
  cron: 30 2 * * *
  # timezone: Europe/Paris
  # on_failure: printf '%s\n' "$TERMFLOW_ERROR" | mail -s "termflow failed" "$USER"
