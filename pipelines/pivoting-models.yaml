# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Table 4 and Figure 4 of Klein et al. (2022): aspect and opinion taggers across domains, with and
# without the auxiliary tasks and SA-EXAL's attention head. The whole grid is 594 trainings, so
# narrow it: --set variants=bert,bert+asp-dm --set splits=1 --set seeds=25

params:
  # Or a local copy: --set benchmark=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data]
  # The stage `model` says what each is.
  variants: &variants
    - bert
    - bert+asp-dm
    - bert+asp-spacy
    - bert+patt-dm
    - bert+patt-spacy
    - sa-exal-dm
    - sa-exal-spacy
    - sa-exal+asp-dm
    - sa-exal+asp-spacy
    - sa-exal+patt-dm
    - sa-exal+patt-spacy
  # In-domain runs are `restaurants_in_domain`, `laptops_in_domain` and `device_in_domain`, which
  # have a fourth split.
  transfers:
    - laptops_to_restaurants
    - device_to_restaurants
    - restaurants_to_laptops
    - device_to_laptops
    - restaurants_to_device
    - laptops_to_device
  splits: [1, 2, 3]
  seeds: [25, 26, 11]
  encoder: google-bert/bert-base-uncased
  epochs: 10
  # Each task's share of a card: 0.25 runs four at once.
  gpus: 1
  # The variant that the others are tested against.
  baseline: bert
  # The parses that variants may name, and those on which pivot-ΔR is measured for all variants.
  formalisms: [dm, spacy]
  pivot_formalism: dm

choices: {variants: *variants, baseline: *variants}

stages:
  labelled:
    uses: read.bio
    matrix: {transfer: "${transfers}", split: "${splits}"}
    inputs:
      files: {source: "${benchmark}", glob: "**/conll/${transfer}_${split}/{train,dev,test}.txt"}
    with: {lang: en}

  # A domain's first in-domain split has a parse of each of its sentences.
  parses:
    uses: read.parse_csv
    matrix: {formalism: "${formalisms}"}
    inputs:
      files: {source: "${benchmark}", glob: "**/csv/${formalism}/*_in_domain_1/{train,dev,test}.csv"}

  parsed:
    uses: parse.attach
    inputs: {corpus: labelled, parses: parses}

  linked:
    uses: pivot.links
    inputs: {corpus: parsed}

  model:
    uses: train
    matrix:
      variant:
        # Plain BERT reads no parse, so its formalism makes no difference.
        - {name: bert, heads: [tags], syntax_head: false, formalism: "${pivot_formalism}"}
        - {name: bert+asp-dm, heads: [tags, link_target], syntax_head: false, formalism: dm}
        - {name: bert+asp-spacy, heads: [tags, link_target], syntax_head: false, formalism: spacy}
        - {name: bert+patt-dm, heads: [tags, link_label], syntax_head: false, formalism: dm}
        - {name: bert+patt-spacy, heads: [tags, link_label], syntax_head: false, formalism: spacy}
        - {name: sa-exal-dm, heads: [tags], syntax_head: true, formalism: dm}
        - {name: sa-exal-spacy, heads: [tags], syntax_head: true, formalism: spacy}
        - {name: sa-exal+asp-dm, heads: [tags, link_target], syntax_head: true, formalism: dm}
        - {name: sa-exal+asp-spacy, heads: [tags, link_target], syntax_head: true, formalism: spacy}
        - {name: sa-exal+patt-dm, heads: [tags, link_label], syntax_head: true, formalism: dm}
        - {name: sa-exal+patt-spacy, heads: [tags, link_label], syntax_head: true, formalism: spacy}
      seed: "${seeds}"
    if: "variant in (${variants})"
    inputs:
      train: {from: linked, at: {formalism: "${variant.formalism}"}, where: "split = 'train'"}
      # As in the paper, these are labelled sentences of the target domain.
      dev: {from: linked, at: {formalism: "${variant.formalism}"}, where: "split = 'dev'"}
    with:
      encoder: "${encoder}"
      heads: "${variant.heads}"
      syntax_head: "${variant.syntax_head}"
      seed: "${seed}"
      epochs: "${epochs}"
      batch_size: 8
      group_by_length: false
      max_length: 64
      learning_rate: 5e-5
      head_learning_rate: 5e-5
      warmup: 0
      weight_decay: 0
      dev_labels: [ASP]
    resources: {gpus: "${gpus}"}

  predicted:
    uses: predict
    inputs:
      model: model
      corpus: {from: parsed, at: {formalism: "${variant.formalism}"}, where: "split = 'test'"}
    with: {syntax_head: "${variant.syntax_head}"}
    resources: {gpus: "${gpus}"}

  scores:
    uses: score.spans
    # Repeated here so that a misspelt variant is reported.
    matrix: {variant: "${variants}"}
    inputs: {corpus: predicted}
    with: {by: [], labels: [ASP, OP]}

  patterns:
    uses: patterns
    inputs:
      corpus: {from: parsed, at: {formalism: "${pivot_formalism}"}, where: "split = 'train'"}

  pivoted:
    uses: pivot.apply
    inputs:
      patterns: patterns
      corpus: {from: parsed, at: {formalism: "${pivot_formalism}"}, where: "split = 'test'"}
    with: {k: 10}

  delta_recall:
    uses: score.delta_recall
    inputs: {corpus: predicted, other: pivoted}
    with: {by: []}

  # Each run stands twice: under its transfer, and under the mean of its kind.
  runs:
    uses: sql
    inputs: {scores: {from: scores, gather: true}}
    with:
      query: |
        select transfer as setting, * from scores
        union all
        select
          case when transfer like '%in_domain' then 'mean in domain' else 'mean' end as setting, *
        from scores

  compared:
    uses: score.compare
    inputs: {scores: runs}
    with: {baseline: "${baseline}", by: [label, setting], pair_by: [transfer, split, seed]}

  paper:
    uses: read.csv
    inputs: {files: {path: papers/klein-table-4.csv}}

  # The paper's mean is taken over the transfers that ran.
  table_4:
    uses: sql
    inputs: {compared: compared, runs: runs, paper: paper}
    with:
      query: |
        with published as (
          select runs.label, runs.setting, runs.variant, avg(paper.f1) as paper_f1,
            max(case when runs.setting <> 'mean' then paper.deviation end) as paper_deviation
          from runs join paper on runs.variant = paper.variant and runs.transfer = paper.transfer
          where runs.label = 'ASP'
          group by runs.label, runs.setting, runs.variant
        )
        select label, variant, setting as transfer, runs, mean as f1, deviation,
          round(paper_f1, 2) as paper_f1, paper_deviation, difference, p
        from compared left join published using (label, setting, variant)
        order by label, variant, starts_with(transfer, 'mean'), transfer

  figure_4:
    uses: sql
    inputs:
      scores: {from: scores, gather: true, where: "label = 'ASP'"}
      deltas: {from: delta_recall, gather: true}
    with:
      query: |
        with means as (
          select variant, transfer, avg(f1) as f1, avg(delta_recall) as delta_recall
          from scores join deltas using (variant, transfer, split, seed)
          group by variant, transfer
        ),
        baseline as (
          select transfer, f1 as baseline_f1, delta_recall as baseline_delta
          from means where variant = ${baseline}
        )
        select variant, transfer, delta_recall,
          baseline_delta - delta_recall as reduction, f1 - baseline_f1 as gain
        from means left join baseline using (transfer)

  # Spearman's correlation is Pearson's over ranks, of which ties share the mean.
  correlation:
    uses: sql
    inputs: {points: {from: figure_4, where: "variant <> ${baseline} and gain is not null"}}
    with:
      query: |
        with numbered as (
          select variant, reduction, gain,
            row_number() over (partition by variant order by reduction) as by_reduction,
            row_number() over (partition by variant order by gain) as by_gain
          from points
        ),
        ranked as (
          select variant,
            avg(by_reduction) over (partition by variant, reduction) as reduction_rank,
            avg(by_gain) over (partition by variant, gain) as gain_rank
          from numbered
        )
        select variant, count(*) as transfers, corr(reduction_rank, gain_rank) as spearman
        from ranked group by variant having count(*) > 2

outputs:
  results/pivoting-models.csv: table_4
  results/pivoting-models/runs.csv: scores
  results/pivoting-models/history.csv: model.history
  results/pivoting-models/delta-recall.csv: figure_4
  results/pivoting-models/correlation.csv: correlation
