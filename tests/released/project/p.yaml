params: {tool: tool}
stages:
  corpus: {uses: read.bio, inputs: {files: {path: corpus.txt}}, with: {lang: en, domain: wind}}
  model:
    uses: train
    inputs: {train: corpus}
    with: {encoder: encoder, epochs: 30, learning_rate: 0.01, head_learning_rate: 0.01}
  tagged: {uses: predict, inputs: {model: model, corpus: corpus}}
  candidates: {uses: terms.candidates, inputs: {corpus: corpus}}
  measured:
    uses: terms.measures
    inputs: {terms: candidates, corpus: corpus}
    with: {measures: &features [frequency, cvalue]}
  gold: {uses: terms.gold, inputs: {corpus: corpus}}
  ranker:
    uses: rank.fit
    matrix: {model: [logistic, trees]}
    inputs: {terms: measured, gold: gold}
    with: {model: "${model}", features: *features, trees: 3}
  ranked: {uses: rank.apply, inputs: {ranker: ranker, terms: measured}}
  words:
    run: cut -f 1 "$text" | sort -u > "$out"; echo "$from" >> "$out"
    inputs: {text: {path: corpus.txt}}
    with: {from: "https://example.org/list?page=2"}
    env: {LC_ALL: C}
    outputs: {out: file}
  pinned:
    run: cat "$files/note.txt" > "$out"
    inputs: {files: {git: "${tool}", rev: main}}
    outputs: {out: file}
outputs:
  out/model: model
  out/ranker-${model}.json: ranker
  out/ranked.csv: {from: ranked, columns: [model, term, score]}
  out/tagged.jsonl: {from: tagged, columns: [sentence, predicted]}
  out/words.txt: words
  out/pinned.txt: pinned
