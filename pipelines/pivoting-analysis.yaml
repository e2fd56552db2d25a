# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# The data analysis of Klein et al. (2022): how well the paths from opinion terms to aspect terms
# carry over from one domain to another. docs/pivoting.md has the figures beside the paper's.

params:
  # Or a local copy: --set benchmark=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data]
  # `corrected` follows the paper's text. `published` follows its code: see the last stages.
  conventions: corrected
  formalisms: [spacy, ud, dm, psd, eud_pp]
  domains: [restaurants, laptops, device]
  # How many of the source's commonest patterns pivoting follows.
  ks: [10, all]

choices: {conventions: [corrected, published]}

stages:
  corrected_labelled:
    uses: read.bio
    matrix: {domain: "${domains}"}
    inputs: {files: {source: "${benchmark}", glob: "**/conll/domains_all/${domain}.txt"}}
    with: {lang: en, domain: "${domain}"}

  # The three files are the whole domain, so each must be there. The parses in `domains_all` are other, older ones.
  corrected_parsed:
    uses: read.parse_csv
    matrix: {formalism: "${formalisms}", domain: "${domains}"}
    inputs:
      files:
        - {source: "${benchmark}", glob: "**/csv/${formalism}/${domain}_in_domain_1/train.csv"}
        - {source: "${benchmark}", glob: "**/csv/${formalism}/${domain}_in_domain_1/dev.csv"}
        - {source: "${benchmark}", glob: "**/csv/${formalism}/${domain}_in_domain_1/test.csv"}
    with: {lang: en, domain: "${domain}"}

  corrected_terms:
    uses: terms.gold
    matrix: {label: [ASP, OP]}
    inputs: {corpus: "${conventions}_labelled"}
    with: {labels: ["${label}"]}

  # Table 1: the share of the target's term instances that occur in the source.
  corrected_lexical_overlap:
    uses: sql
    inputs: {terms: {from: "${conventions}_terms", gather: true}}
    with:
      query: |
        with
          targets as (select label, domain as target, term, frequency from terms),
          sources as (select label, domain as source, term, 1 as known from terms),
          crossed as (select * from targets cross join (select distinct source from sources) as domains)
        select label, source, target,
          100.0 * sum(frequency * coalesce(known, 0)) / sum(frequency) as overlap
        from crossed left join sources using (label, source, term)
        where source <> target
        group by label, source, target order by label, source, target

  commonest_terms:
    uses: sql
    inputs: {terms: {from: corrected_terms, gather: true}}
    with:
      query: |
        select label, domain,
          row_number() over (partition by label, domain order by frequency desc) as rank,
          term, frequency, 100.0 * frequency / sum(frequency) over (partition by label, domain) as share
        from terms qualify rank <= 50 order by label, domain, rank

  corrected_patterns:
    uses: patterns
    inputs: {corpus: "${conventions}_parsed"}

  pairs:
    uses: sql
    inputs:
      pairs: {from: corrected_patterns.pairs, gather: true}
      terms: {from: corrected_terms, gather: true, where: "label = 'ASP'"}
    with:
      query: |
        with
          aspects as (select domain, sum(frequency) as aspects from terms group by domain),
          paired as (
            select formalism, domain, count(*) as pairs
            from pairs group by formalism, domain, doc, sentence, aspect_span
          ),
          totals as (
            select formalism, domain, sum(pairs) as pairs, count(*) as paired_aspects
            from paired group by formalism, domain
          )
        select formalism, domain, pairs, aspects, paired_aspects,
          100.0 * paired_aspects / aspects as coverage
        from totals join aspects using (domain)

  # Figures 2 and 3: `coverage` is the share of pairs that the patterns up to this rank have.
  pattern_table:
    uses: sql
    inputs: {patterns: {from: corrected_patterns, gather: true}}
    with:
      query: |
        with ranked as (
          select formalism, domain, pattern, count,
            row_number() over (partition by formalism, domain order by count desc) as rank,
            100.0 * count / sum(count) over (partition by formalism, domain) as share
          from patterns
        )
        select formalism, domain, rank, pattern, count, share,
          sum(share) over (
            partition by formalism, domain order by rank
            rows between unbounded preceding and current row
          ) as coverage
        from ranked

  # Table 5, the share of the target's pairs whose pattern occurs in the source; and Tables 3 and
  # 6, the Jensen-Shannon distance in base 2. A pattern of one domain alone adds half its
  # probability to the divergence, so that follows from the patterns that both have.
  corrected_similarity:
    uses: sql
    inputs: {patterns: pattern_table}
    with:
      query: |
        with
          sources as (select formalism, domain as source, pattern, share / 100 as p from patterns),
          targets as (select formalism, domain as target, pattern, share / 100 as q from patterns)
        select formalism, source, target, 100 * sum(q) as overlap,
          sqrt(greatest(0.0, 1 + sum(p * log2(p / (p + q)) + q * log2(q / (p + q))) / 2)) as distance
        from sources join targets using (formalism, pattern)
        where source <> target
        group by formalism, source, target

  pivoted:
    uses: pivot.apply
    matrix: {formalism: "${formalisms}", source: "${domains}", target: "${domains}", k: "${ks}"}
    inputs:
      patterns: {from: "${conventions}_patterns", at: {domain: "${source}"}}
      corpus: {from: "${conventions}_parsed", at: {domain: "${target}"}}
    with: {k: "${k}"}

  # Table 7.
  scores:
    uses: score.spans
    inputs: {corpus: pivoted}
    with: {by: [], labels: [ASP], unit: token}

  # Table 2.
  mean_scores:
    uses: sql
    inputs: {scores: {from: scores, gather: true}}
    with:
      query: |
        with settings as (
          select *, case when source = target then 'in-domain' else 'cross-domain' end as setting
          from scores
        )
        select formalism, setting, k, avg(precision) as precision, avg(recall) as recall, avg(f1) as f1
        from settings group by formalism, setting, k

  # All the ways in which the authors' code departs from their text. With `conventions: published`,
  # each stage below takes the place of its `corrected_` namesake.

  # A term that ends its sentence is dropped, and so are the last two sentences of each domain.
  published_parsed: &dropped
    uses: sql
    if: "conventions = 'published'"
    inputs: {corpus: corrected_parsed, whole: corrected_labelled}
    with:
      query: |
        with
          terms as (select doc, sentence, array_length(tokens) as words, unnest(spans) as term from corpus),
          kept as (
            select doc, sentence, array_agg(term) as spans, count(distinct term.label) as labels
            from terms where term.end < words group by doc, sentence
          ),
          read as (
            select * exclude (spans) from corpus
            where text not in (select text from whole order by sentence desc limit 2)
          )
        select * from read join kept using (doc, sentence)

  published_labelled:
    <<: *dropped
    inputs: {corpus: corrected_labelled, whole: corrected_labelled}

  # Table 1 counts only the sentences that have both kinds of term.
  published_terms:
    uses: terms.gold
    if: "conventions = 'published'"
    matrix: {label: [ASP, OP]}
    inputs: {corpus: {from: published_labelled, where: "labels = 2"}}
    with: {labels: ["${label}"]}

  # Its source and target are exchanged.
  published_lexical_overlap:
    uses: sql
    if: "conventions = 'published'"
    inputs: {overlaps: corrected_lexical_overlap}
    with: {query: "select label, target as source, source as target, overlap from overlaps"}

  # The distance has a further square root taken.
  published_similarity:
    uses: sql
    if: "conventions = 'published'"
    inputs: {similarity: corrected_similarity}
    with: {query: "select * replace (sqrt(distance) as distance) from similarity"}

  # A reversed `ARG1` loses its `1`, so its pattern takes a place in the top k but never matches.
  published_patterns:
    uses: sql
    if: "conventions = 'published'"
    inputs: {patterns: corrected_patterns}
    with: {query: "select replace(pattern, 'ARG1^-1', 'ARG^-1') as pattern, count from patterns"}

outputs:
  results/pivoting.csv:
    {from: scores, columns: [formalism, source, target, k, precision, recall, f1]}
  results/pivoting/means.csv: mean_scores
  results/pivoting/lexical-overlap.csv: "${conventions}_lexical_overlap"
  results/pivoting/commonest-terms.csv: commonest_terms
  results/pivoting/pairs.csv: pairs
  results/pivoting/patterns.csv: pattern_table
  results/pivoting/similarity.csv: "${conventions}_similarity"
