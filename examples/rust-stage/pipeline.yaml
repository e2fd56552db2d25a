# From this folder: cargo run --release -- run pipeline.yaml

stages:
  terms:
    uses: sql
    with:
      query: select * from (values ('heart failure'), ('quality of life')) as listed(term)

  abbreviated:
    uses: terms.initials
    inputs: {terms: terms}
    with: {skip: [of]}

outputs:
  results/initials.csv: abbreviated
