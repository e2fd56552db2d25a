# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The best term extractor on ACTER 1.5 (Rigouts Terryn, Hoste and Lefever; CC BY-NC-SA 4.0). Models
# learn from corruption and wind energy, label the other two domains, and teach a second round.
# Dressage chooses the thresholds. Heart failure's labels reach only `scores`.

params:
  # Or a local copy: --set acter=FOLDER_OR_ARCHIVE
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e
  encoder: FacebookAI/xlm-roberta-large
  learning_rate: 1.5e-5
  languages: [en, fr, nl]
  teachers: [1, 2, 3]
  students: [11, 12, 13]
  # Each task's share of a card: 0.25 runs four at once.
  gpus: 1

stages:
  corpus:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  labelled:
    uses: terms.match
    inputs:
      corpus: {from: corpus, where: "domain in ('corp', 'wind') and lang in ${languages}"}
      terms: {from: corpus.terms, where: "domain in ('corp', 'wind')"}

  unlabelled:
    uses: sql
    inputs: {corpus: {from: corpus, where: "domain in ('equi', 'htfl')"}}
    with: {query: "select doc, sentence, lang, domain, text, tokens, offsets from corpus"}

  first:
    include: parts/term-round.yaml
    inputs: &inputs
      labelled: labelled
      corpus: unlabelled
      gold: {from: corpus.terms, where: "domain = 'equi'"}
    with: &settings
      encoder: "${encoder}"
      learning_rate: "${learning_rate}"
      gpus: "${gpus}"
      seeds: "${teachers}"

  second:
    include: parts/term-round.yaml
    inputs: {<<: *inputs, labelled: [labelled, first.labels]}
    with: {<<: *settings, seeds: "${students}", epochs: 1}

  scores:
    uses: score.terms
    inputs:
      terms: {from: second.terms, where: "domain = 'htfl'"}
      gold: corpus.terms
    with: {bootstrap: 1000}

outputs:
  results/terms-best.csv: {from: scores, columns: [lang, precision, recall, f1]}
  results/terms-best-intervals.csv: {from: scores, columns: [lang, f1, f1_low, f1_high]}
  results/terms-best-list.csv: {from: second.terms, where: "domain = 'htfl'"}
