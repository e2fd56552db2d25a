# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# TermEval 2020 on ACTER 1.5 (Rigouts Terryn, Hoste and Lefever; CC BY-NC-SA 4.0).
# A tagger learns from English corruption and wind energy, dressage chooses its epoch, and it is
# scored on heart failure in three languages, against the plain lists with named entities.

params:
  # Or a local copy: --set acter=FOLDER_OR_ARCHIVE
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e
  encoder: FacebookAI/xlm-roberta-base
  seed: 1
  epochs: 3
  # 0 keeps every term. Above it, terms that only occur inside a longer one are the first to go.
  min_cvalue: 0

stages:
  corpus:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  model:
    uses: train
    inputs:
      train:
        from: corpus
        # Over half of wind energy's sentences are table cells of a word or two.
        where: "lang = 'en' and domain in ('corp', 'wind') and array_length(tokens) > 2"
      dev: {from: corpus, where: "lang = 'en' and domain = 'equi'"}
    with: {encoder: "${encoder}", seed: "${seed}", epochs: "${epochs}", dev_metric: terms}

  predicted:
    uses: predict
    inputs:
      model: model
      corpus: {from: corpus, where: "domain = 'htfl'"}

  terms:
    uses: filter.cvalue
    inputs: {terms: predicted.terms, corpus: predicted}
    with: {min: "${min_cvalue}"}

  scores:
    uses: score.terms
    inputs: {terms: terms, gold: corpus.terms, corpus: predicted}

outputs:
  results/termeval.csv: {from: scores, columns: [lang, precision, recall, f1]}
  results/termeval-terms.csv: terms
