# The sentences that `benches/run neural` gives to both sides.

params:
  reviews:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data/conll/laptops_in_domain_1]
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e

stages:
  laptops:
    uses: read.bio
    inputs: {files: {source: "${reviews}", glob: "**/conll/laptops_in_domain_1/*.txt"}}
  terms:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

outputs:
  reviews/train.jsonl: {from: laptops, where: "split = 'train'"}
  reviews/test.jsonl: {from: laptops, where: "split = 'test'"}
  acter/train.jsonl:
    from: terms
    where: "lang = 'en' and domain in ('corp', 'wind') and array_length(tokens) > 2"
  acter/test.jsonl: {from: terms, where: "lang = 'en' and domain = 'htfl'"}
