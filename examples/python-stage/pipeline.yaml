# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# A stage in Python. It needs pyarrow: pip install pyarrow

params:
  data: ../../pipelines/sample/bio
  width: 3

stages:
  corpus:
    uses: read.bio
    inputs: {files: {source: "${data}"}}

  concordance:
    run: python3 "$script"
    version: python3 -c 'import pyarrow; print(pyarrow.__version__)'
    inputs:
      script: {path: concordance.py}
      corpus: {from: corpus, columns: [doc, tokens, spans], each: document}
    with: {width: "${width}"}
    outputs: {lines: table}

outputs:
  results/concordance.csv: concordance
