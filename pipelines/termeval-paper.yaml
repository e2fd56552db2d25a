# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Every experiment of Hazem, Bouhandi, Boudin and Daille (LREC 2022) on ACTER 1.5 (Rigouts Terryn,
# Hoste and Lefever; CC BY-NC-SA 4.0), beside the paper's figures. In full it trains over a thousand
# models: narrow it with `systems`, `languages`, `training` and `seeds`. See docs/terms.md.

params:
  # Or a local copy: --set acter=FOLDER_OR_ARCHIVE
  acter:
    git: https://github.com/AylaRT/ACTER
    rev: f05b09e985cad37eeaa8daa8b3f383197aa5324e
  # General-language frequencies (Robyn Speer; CC BY-SA 4.0), or any lists for `read.frequencies`.
  frequencies:
    git: https://github.com/rspeer/wordfreq
    rev: 912caf64b657478d1dff1138efdc078947d54bb1
    paths:
      - wordfreq/data/large_en.msgpack.gz
      - wordfreq/data/large_fr.msgpack.gz
      - wordfreq/data/large_nl.msgpack.gz
  # The folder that pos.yaml exports. Without it, Table 7 has no row for patterns.
  pos_model: null

  # `catalogue` says what each is.
  systems:
    [en-bert, en-mbert, en-mbert-enfrnl, en-roberta, en-bert-large, en-distilbert, en-distilmbert,
     en-distilroberta, en-bert-ner, en-mbert-ner, en-roberta-ner, en-bert-crf, en-vanilla-crf,
     en-features, en-features-enfrnl, fr-camembert, fr-mbert, fr-mbert-enfrnl, fr-distilmbert,
     fr-camembert-ner, fr-mbert-ner, fr-bert-crf, fr-vanilla-crf, fr-features, fr-features-enfrnl,
     nl-mbert, nl-mbert-enfrnl, nl-distilmbert, nl-mbert-ner, nl-bert-crf, nl-vanilla-crf,
     nl-features, nl-features-enfrnl]
  languages: &languages [en, fr, nl]
  training: &training [corp, equi, wind, corp+equi, corp+wind, equi+wind, corp+equi+wind]
  seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  # The share of a card that each neural task takes.
  gpus: 1

  # Each is a name on huggingface.co, or the absolute path of a folder.
  bert: google-bert/bert-base-cased
  bert_large: google-bert/bert-large-cased
  mbert: google-bert/bert-base-multilingual-cased
  roberta: FacebookAI/roberta-base
  distilbert: distilbert/distilbert-base-cased
  distilmbert: distilbert/distilbert-base-multilingual-cased
  distilroberta: distilbert/distilroberta-base
  # A stand-in. The paper's is almanach/camembert-base.
  camembert: FacebookAI/xlm-roberta-base

  classifier_epochs: 1
  classifier_batch: 8
  # Test the classifier on one sentence in this many, against the gold terms that occur in those.
  classifier_sample: 1
  tagger_epochs: 4
  tagger_batch: 8
  crf_epochs: 10
  crf_batch: 64

  # What follows describes the paper, and is not meant for --set.
  # simpletransformers' default rate, 4e-5, holds for the encoder and its head alike.
  classifier:
    heads: [pairs]
    encoder_use: fine_tune
    epochs: ${classifier_epochs}
    batch_size: ${classifier_batch}
    head_learning_rate: 4e-5
    sample: ${classifier_sample}
  tagger:
    heads: [tags]
    encoder_use: fine_tune
    epochs: ${tagger_epochs}
    batch_size: ${tagger_batch}
    head_learning_rate: 4e-5
    sample: 1
  crf: &crf
    heads: [crf]
    encoder_use: frozen
    epochs: ${crf_epochs}
    batch_size: ${crf_batch}
    head_learning_rate: 0.001
    sample: 1
  vanilla: {<<: *crf, encoder_use: none}
  trees: {sample: 1}

  # A model is tested on those domains of its grid that it did not learn from.
  transfer:
    training: [corp, equi, wind, corp+equi, corp+wind, equi+wind, corp+equi+wind]
    tests: [corp, equi, wind, htfl]
  validation: {training: [corp+equi, corp+wind, equi+wind], tests: [corp, equi, wind]}
  final: {training: [corp+equi+wind], tests: [htfl]}

  catalogue:
    - {name: en-bert, lang: en, learns: [en], recipe: "${classifier}", encoder: "${bert}", grid: "${transfer}"}
    - {name: en-mbert, lang: en, learns: [en], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: en-mbert-enfrnl, lang: en, learns: [en, fr, nl], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: en-roberta, lang: en, learns: [en], recipe: "${classifier}", encoder: "${roberta}", grid: "${transfer}"}
    - {name: en-bert-large, lang: en, learns: [en], recipe: "${classifier}", encoder: "${bert_large}", grid: "${validation}"}
    - {name: en-distilbert, lang: en, learns: [en], recipe: "${classifier}", encoder: "${distilbert}", grid: "${validation}"}
    - {name: en-distilmbert, lang: en, learns: [en], recipe: "${classifier}", encoder: "${distilmbert}", grid: "${validation}"}
    - {name: en-distilroberta, lang: en, learns: [en], recipe: "${classifier}", encoder: "${distilroberta}", grid: "${validation}"}
    - {name: en-bert-ner, lang: en, learns: [en], recipe: "${tagger}", encoder: "${bert}", grid: "${transfer}"}
    - {name: en-mbert-ner, lang: en, learns: [en], recipe: "${tagger}", encoder: "${mbert}", grid: "${validation}"}
    - {name: en-roberta-ner, lang: en, learns: [en], recipe: "${tagger}", encoder: "${roberta}", grid: "${validation}"}
    - {name: en-bert-crf, lang: en, learns: [en], recipe: "${crf}", encoder: "${bert}", grid: "${transfer}"}
    - {name: en-vanilla-crf, lang: en, learns: [en], recipe: "${vanilla}", encoder: "${bert}", grid: "${final}"}
    - {name: en-features, lang: en, learns: [en], recipe: "${trees}", encoder: null, grid: "${final}"}
    - {name: en-features-enfrnl, lang: en, learns: [en, fr, nl], recipe: "${trees}", encoder: null, grid: "${final}"}
    - {name: fr-camembert, lang: fr, learns: [fr], recipe: "${classifier}", encoder: "${camembert}", grid: "${transfer}"}
    - {name: fr-mbert, lang: fr, learns: [fr], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: fr-mbert-enfrnl, lang: fr, learns: [en, fr, nl], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: fr-distilmbert, lang: fr, learns: [fr], recipe: "${classifier}", encoder: "${distilmbert}", grid: "${validation}"}
    - {name: fr-camembert-ner, lang: fr, learns: [fr], recipe: "${tagger}", encoder: "${camembert}", grid: "${transfer}"}
    - {name: fr-mbert-ner, lang: fr, learns: [fr], recipe: "${tagger}", encoder: "${mbert}", grid: "${validation}"}
    - {name: fr-bert-crf, lang: fr, learns: [fr], recipe: "${crf}", encoder: "${camembert}", grid: "${transfer}"}
    - {name: fr-vanilla-crf, lang: fr, learns: [fr], recipe: "${vanilla}", encoder: "${camembert}", grid: "${final}"}
    - {name: fr-features, lang: fr, learns: [fr], recipe: "${trees}", encoder: null, grid: "${final}"}
    - {name: fr-features-enfrnl, lang: fr, learns: [en, fr, nl], recipe: "${trees}", encoder: null, grid: "${final}"}
    - {name: nl-mbert, lang: nl, learns: [nl], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: nl-mbert-enfrnl, lang: nl, learns: [en, fr, nl], recipe: "${classifier}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: nl-distilmbert, lang: nl, learns: [nl], recipe: "${classifier}", encoder: "${distilmbert}", grid: "${validation}"}
    - {name: nl-mbert-ner, lang: nl, learns: [nl], recipe: "${tagger}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: nl-bert-crf, lang: nl, learns: [nl], recipe: "${crf}", encoder: "${mbert}", grid: "${transfer}"}
    - {name: nl-vanilla-crf, lang: nl, learns: [nl], recipe: "${vanilla}", encoder: "${mbert}", grid: "${final}"}
    - {name: nl-features, lang: nl, learns: [nl], recipe: "${trees}", encoder: null, grid: "${final}"}
    - {name: nl-features-enfrnl, lang: nl, learns: [en, fr, nl], recipe: "${trees}", encoder: null, grid: "${final}"}

choices:
  systems: ${catalogue}
  languages: *languages
  training: *training

stages:
  corpus:
    uses: read.acter
    inputs: {files: {source: "${acter}"}}

  reference:
    uses: read.frequencies
    inputs: {files: {source: "${frequencies}"}}

  labelled:
    uses: terms.match
    matrix: {system: "${catalogue}"}
    if: "system in (${systems}) and ${system.lang} in (${languages})"
    inputs:
      corpus: {from: corpus, where: "lang in ${system.learns} and domain <> 'htfl'"}
      terms: {from: corpus.terms, where: "lang in ${system.learns} and domain <> 'htfl'"}

  examples:
    uses: sql
    matrix:
      trained_on: &combinations
        [[corp], [equi], [wind], [corp, equi], [corp, wind], [equi, wind], [corp, equi, wind]]
    if: "trained_on in (${training}) and trained_on in ${system.grid.training}"
    inputs: {labelled: labelled}
    with: {query: "select * from labelled where domain in ${trained_on}"}

  test_text:
    uses: sql
    matrix: {system: "${catalogue}", test: [corp, equi, wind, htfl]}
    if: >-
      system in (${systems}) and ${system.lang} in (${languages})
      and test in ${system.grid.tests}
      and (test = 'htfl' or ${training} <> ['corp+equi+wind'])
    inputs: {corpus: corpus}
    with:
      query: |
        select * from corpus
        where lang = ${system.lang} and domain = ${test} and length(text) % ${system.recipe.sample} = 0

  # The neural systems.

  model:
    uses: train
    matrix: {seed: "${seeds}"}
    if: "system not like '%features%'"
    inputs:
      # Over half of wind energy's sentences are table cells of a word or two.
      train: {from: examples, where: "array_length(tokens) > 2"}
    with:
      encoder: ${system.encoder}
      heads: ${system.recipe.heads}
      encoder_use: ${system.recipe.encoder_use}
      epochs: ${system.recipe.epochs}
      batch_size: ${system.recipe.batch_size}
      learning_rate: 4e-5
      head_learning_rate: ${system.recipe.head_learning_rate}
      max_words: 4
      seed: ${seed}
    resources: {gpus: "${gpus}"}

  predicted:
    uses: predict
    if: "test not in ${trained_on}"
    inputs: {model: model, corpus: test_text}
    resources: {gpus: "${gpus}"}

  # The feature baseline. It has no randomness, so its seeds are one task.

  training_candidates:
    uses: terms.candidates
    if: "system like '%features%'"
    inputs: {corpus: examples}

  training_measures:
    uses: terms.measures
    inputs: {terms: training_candidates, corpus: examples, reference: reference}
    with: {measures: &features [frequency, tfidf, cvalue, termhood, specificity]}

  ranker:
    uses: rank.fit
    inputs: {terms: training_measures, gold: corpus.terms}
    with: {model: trees, features: *features}

  training_ranking:
    uses: rank.apply
    inputs: {ranker: ranker, terms: training_measures}

  test_candidates:
    uses: terms.candidates
    if: "system like '%features%'"
    inputs: {corpus: test_text}

  test_measures:
    uses: terms.measures
    inputs: {terms: test_candidates, corpus: test_text, reference: reference}
    with: {measures: *features}

  test_ranking:
    uses: rank.apply
    inputs: {ranker: ranker, terms: test_measures}

  classified:
    uses: filter.threshold
    matrix: {seed: "${seeds}"}
    inputs: {terms: test_ranking, dev: training_ranking, gold: corpus.terms}

  # Scores: Tables 2 to 5 and 9 to 11.

  terms:
    uses: sql
    matrix:
      family: [{name: neural, terms: predicted.terms}, {name: trees, terms: classified}]
    inputs: {terms: "${family.terms}"}
    with: {query: "select term, lang, domain from terms"}

  lists:
    uses: read.acter
    matrix: {named_entities: [true, false]}
    inputs: {files: {source: "${acter}"}}
    with: {named_entities: "${named_entities}"}

  gold_counts:
    uses: terms.measures
    inputs:
      terms: {from: lists.terms, where: "lang = ${system.lang} and domain = ${test}"}
      corpus: test_text
    with: {measures: [frequency]}

  gold:
    uses: sql
    inputs: {terms: gold_counts}
    with: {query: "select * from terms where frequency > 0 or ${system.recipe.sample} = 1"}

  run_scores:
    uses: score.terms
    inputs: {terms: terms, gold: gold, corpus: test_text}

  scores:
    uses: sql
    inputs: {runs: {from: run_scores, gather: true}}
    with:
      query: |
        select system, trained_on, test, named_entities, count(*) as seeds,
          round(avg(precision), 2) as precision, round(avg(recall), 2) as recall,
          round(avg(f1), 2) as f1, round(stddev(f1), 2) as f1_sd
        from runs group by system, trained_on, test, named_entities

  paper_scores:
    uses: read.csv
    inputs: {files: {path: papers/hazem-scores.csv}}

  compared_scores:
    uses: sql
    inputs:
      ours: {from: scores, where: named_entities}
      paper: paper_scores
    with:
      query: |
        select p.tables, p.system, p.trained_on, p.test, o.seeds, o.precision, o.recall, o.f1, o.f1_sd,
          p.precision as paper_precision, p.recall as paper_recall, p.f1 as paper_f1,
          round(o.f1 - p.f1, 2) as difference, p.note
        from paper p join ours o
          on p.system = o.system and p.trained_on = o.trained_on and p.test = o.test

  # Filters: Table 7, for every system that learnt from all three domains.

  measured:
    uses: terms.measures
    if: "trained_on = 'corp+equi+wind'"
    inputs: {terms: terms, corpus: test_text, reference: reference}
    with: {measures: [frequency, specificity, cvalue, ncvalue]}

  first_half:
    uses: filter.best
    matrix: {method: [specificity, cvalue, ncvalue]}
    inputs: {terms: measured}
    with: {by: "${method}", share: 0.5}

  tagged:
    uses: predict.pos
    if: "pos_model is not null and 'corp+equi+wind' in (${training})"
    inputs:
      model: {source: "${pos_model}"}
      corpus: {from: corpus, where: "domain = 'htfl' and lang in (${languages})"}
    resources: {gpus: "${gpus}"}

  nominal:
    uses: filter.patterns
    inputs: {terms: measured, corpus: tagged}

  filter_scores:
    uses: score.terms
    matrix:
      method:
        - {name: none, terms: measured}
        - {name: patterns, terms: nominal}
        - {name: specificity, terms: first_half}
        - {name: cvalue, terms: first_half}
        - {name: ncvalue, terms: first_half}
    inputs:
      terms: ${method.terms}
      gold: &with_names {from: gold, at: {named_entities: true}}
      corpus: test_text

  paper_filters:
    uses: read.csv
    inputs: {files: {path: papers/hazem-filters.csv}}

  compared_filters:
    uses: sql
    inputs: {runs: {from: filter_scores, gather: true}, paper: paper_filters}
    with:
      query: |
        with ours as (
          select system, method, count(*) as seeds,
            round(avg(precision), 2) as precision, round(avg(recall), 2) as recall,
            round(avg(f1), 2) as f1, round(stddev(f1), 2) as f1_sd
          from runs group by system, method order by system
        )
        select o.system, o.method, o.seeds, o.precision, o.recall, o.f1, o.f1_sd,
          p.precision as paper_precision, p.recall as paper_recall, p.f1 as paper_f1
        from ours o left join paper p on o.system = p.system and o.method = p.method

  # Term types: Tables 6 and 12, and the data of Figures 1 and 2.

  type_scores:
    uses: score.types
    if: "test = 'htfl'"
    inputs: {terms: terms, gold: *with_names, corpus: test_text}

  paper_types:
    uses: read.csv
    inputs: {files: {path: papers/hazem-types.csv}}

  compared_types:
    uses: sql
    inputs: {runs: {from: type_scores, gather: true}, paper: paper_types}
    with:
      query: |
        with ours as (
          select system, trained_on, label, count(*) as seeds, avg(recall) as recall,
            avg(correct) as correct, avg(gold) as gold
          from runs group by system, trained_on, label
        ), shares as (
          select system, trained_on, label, seeds, round(recall, 2) as recall, correct,
            round(100 * correct / sum(correct) over (partition by system, trained_on), 2) as share_of_correct,
            round(100 * gold / sum(gold) over (partition by system, trained_on), 2) as share_of_gold
          from ours
        )
        select o.system, o.trained_on, o.label, o.seeds, o.recall, p.recall as paper_recall,
          o.correct, o.share_of_correct, o.share_of_gold
        from shares o left join paper p
          on o.system = p.system and o.trained_on = p.trained_on and o.label = p.label

  occurrences:
    uses: terms.measures
    inputs:
      terms: {from: corpus.terms, where: "lang = 'en' and domain <> 'htfl'"}
      corpus: corpus
    with: {measures: [frequency]}

  training_types:
    uses: sql
    matrix: {trained_on: *combinations}
    inputs: {terms: {from: occurrences, where: "domain in ${trained_on}"}}
    with:
      query: |
        select label, round(100.0 * occurrences / sum(occurrences) over (), 2) as share
        from (select label, sum(frequency) as occurrences from terms group by label order by label) as t

  paper_training_types:
    uses: read.csv
    inputs: {files: {path: papers/hazem-training-types.csv}}

  compared_training_types:
    uses: sql
    inputs: {ours: {from: training_types, gather: true}, paper: paper_training_types}
    with:
      query: |
        select o.trained_on, o.label, o.share, p.share as paper_share
        from ours o left join paper p on o.trained_on = p.trained_on and o.label = p.label

  # The corpora: Tables 1 and 8. The paper counts the words between spaces, in unannotated texts too.
  # Its corruption corpus is the one in `cor`, which has no annotated text.

  all_texts:
    uses: read.documents
    inputs:
      files: {source: "${acter}", glob: ["**/texts/*.txt", "**/unannotated_texts/*.txt"]}
    with: {lang: en}

  paper_corpora:
    uses: read.csv
    inputs: {files: {path: papers/hazem-corpora.csv}}

  compared_corpora:
    uses: sql
    inputs: {texts: all_texts, terms: corpus.terms, paper: paper_corpora}
    with:
      query: |
        with sentences as (
          select doc, split_part(doc, '/', 1) as lang,
            case when doc like '%/cor/%' then 'corp' else split_part(doc, '/', 2) end as domain,
            length(text) - length(replace(text, ' ', '')) + 1 as words
          from texts where doc not like '%/corp/%'
        ), sizes as (
          select lang, domain, sum(words) as words, count(distinct doc) as documents
          from sentences group by lang, domain
        ), lists as (
          select lang, domain, count(*) as terms,
            sum(case when label = 'Specific_Term' then 1 else 0 end) as specific,
            sum(case when label = 'Common_Term' then 1 else 0 end) as common,
            sum(case when label = 'Named_Entity' then 1 else 0 end) as named_entities,
            sum(case when label = 'OOD_Term' then 1 else 0 end) as out_of_domain
          from terms group by lang, domain
        )
        select p.lang, p.domain, s.words, p.words as paper_words,
          s.documents, p.documents as paper_documents, l.terms, p.terms as paper_terms,
          l.specific, p.specific as paper_specific, l.common, p.common as paper_common,
          l.named_entities, p.named_entities as paper_named_entities,
          l.out_of_domain, p.out_of_domain as paper_out_of_domain
        from paper p
          join lists l on p.lang = l.lang and p.domain = l.domain
          left join sizes s on p.lang = s.lang and p.domain = s.domain

outputs:
  results/termeval-paper/scores.csv: scores
  results/termeval-paper/beside-the-paper.csv: compared_scores
  results/termeval-paper/filters.csv: compared_filters
  results/termeval-paper/types.csv: compared_types
  results/termeval-paper/training-types.csv: compared_training_types
  results/termeval-paper/corpora.csv: compared_corpora
