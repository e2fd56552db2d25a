# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Klein et al. (2022) pair an opinion term with every aspect term at most two edges away. This
# scores that rule against the gold pairs of ASTE-Data-V2 (Xu et al. 2020), given its gold terms.

params:
  # Or local copies: --set benchmark=FOLDER_OR_ARCHIVE --set aste=FOLDER_OR_ARCHIVE
  benchmark:
    git: https://github.com/IntelLabs/nlp-architect
    rev: 201076687b3f398b629c5ca8d53b972f1cc6148b
    paths: [nlp_architect/models/libert/data]
  aste:
    git: https://github.com/xuuuluuu/SemEval-Triplet-data
    rev: d0df6600b259b6114de23cc5047c7e776cd89750
  formalisms: [spacy, ud, dm, psd, eud_pp]
  max_lengths: [1, 2, 3]
  # `true` drops a pair if both of its terms have a nearer partner.
  nearest: false

stages:
  gold:
    uses: read.aste
    inputs:
      files: {source: "${aste}", glob: "**/ASTE-Data-V2-EMNLP2020/{14res,14lap}/*_triplets.txt"}
    with: {lang: en}

  # The benchmark has parses of the same SemEval-2014 sentences, in other tokens.
  parses:
    uses: read.parse_csv
    matrix: {formalism: "${formalisms}"}
    inputs:
      files:
        source: "${benchmark}"
        glob: "**/csv/${formalism}/{restaurants,laptops}_in_domain_1/{train,dev,test}.csv"

  parsed:
    uses: parse.attach
    inputs: {corpus: gold, parses: parses}
    with: {unmatched: empty}

  paired:
    uses: patterns
    matrix: {max_length: "${max_lengths}"}
    inputs: {corpus: parsed}
    with: {max_length: "${max_length}", nearest: "${nearest}"}

  # Over the sentences that have a parse. `f1_all_pairs` is what pairing every opinion term with
  # every aspect term of its sentence scores.
  scores:
    uses: sql
    inputs:
      found: paired.pairs
      gold: gold.pairs
      parsed: {from: parsed, where: "array_length(edges) > 0", columns: [doc, sentence]}
    with:
      query: |
        with
          right_pairs as (select distinct doc, sentence, opinion_span, aspect_span from gold),
          hits as (
            select doc, sentence, count(*) as correct
            from found join right_pairs using (doc, sentence, opinion_span, aspect_span)
            group by doc, sentence
          ),
          tries as (select doc, sentence, count(*) as predicted from found group by doc, sentence),
          sentences as (
            select doc, sentence, count(*) as gold,
              count(distinct opinion_span) * count(distinct aspect_span) as possible
            from right_pairs join parsed using (doc, sentence) group by doc, sentence
          ),
          totals as (
            select count(*) as sentences, sum(gold) as gold, sum(possible) as possible,
              sum(predicted) as predicted, sum(correct) as correct
            from sentences left join tries using (doc, sentence) left join hits using (doc, sentence)
          )
        select 100.0 * correct / predicted as precision, 100.0 * correct / gold as recall,
          200.0 * correct / (predicted + gold) as f1, 200.0 * gold / (possible + gold) as f1_all_pairs,
          correct, predicted, gold, sentences
        from totals

outputs:
  results/pivoting-pairs.csv: scores
  results/pivoting-pairs/alignment.csv: parsed.alignment
