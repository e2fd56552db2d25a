-- Each of these is answered, and as DuckDB does. `w` has the corpus's sentences as lists and structs.
-- Numbers
select 7 / 2, -7 // 2, -7 % 2, 7.5 % 2, 2 ^ 3 ^ 2, -2 ^ 2, 2 * 3 ^ 2, 1 / 0, -1 / 0, 0 / 0
select 0.1 + 0.2 = 0.3, 0.1e0 + 0.2e0 = 0.3e0, 1.10 * 3, 1_000 + .5, 100000000000000000000 + 1, -9223372036854775808
select cast(2.5 as int), cast(2.5::double as int), cast(3.5::double as int), cast(-2.5 as int), cast('2.5' as int), ' 12 '::int, '1e2'::int, '1_000'::int, '0x1F'::int
select try_cast('' as int), try_cast('x' as double), try_cast('3000000000' as int), try_cast(300 as tinyint), try_cast('.' as int), try_cast('-.5' as int), try_cast('1.5.2' as double), try_cast(1000.5 as decimal(4, 1))
select round(2.5), round(-2.5), round(0.125::double, 2), round(1.005, 2), round(1.005::double, 2), round(15, -1), round(15.5, -1), round(1234.5::double, -2), round(2.5::double, 400), trunc(-1.59, 1), floor(-1.5), ceil(-1.5), floor(7)
select term, cast(frequency as float) / 3, round(cast(frequency as real) / 7, 2), cast(score as real) * 1.5, cast(score as real)::text from terms
select 1e15::text, 1e16::text, 1e-4::text, 1e-5::text, 1.50::text, (-0.05)::text, (1 / 0)::text, true::text, (3 * 1.0)::text
select term, frequency * 0.1 = 0.7, frequency * 1.5 || '', sign(score - 0.5), abs(-frequency), mod(frequency, 4), cbrt(frequency), degrees(atan2(1, frequency)), pi() from terms
select ln(0), ln(-1), sqrt(-1), pow(55, 12), log(2, 8), isnan(0 / 0), isinf(1 / 0), isfinite(1.0), greatest(0 / 0, 1), least(0 / 0, 1), 0 / 0 = 0 / 0, 0 / 0 > 1 / 0
select variant, case when predicted > 0 then correct % predicted end, coalesce(f1, 1 // seed) from scores where predicted = 0 or gold // predicted >= 0
select 't'::bool, 'No'::bool, try_cast('on' as bool), 2::bool, true::int + 1, true = 1, not 0
-- Operators bind as in DuckDB
select 'a' || 1 + 2, 1 = 1 is null, not 1 is null, 'a' || 'b' like 'ab', 1 is distinct from 2 and false, true = 1 in (1, 2), 1 + 1 between 1 and 2 and true, - 2 + 3, 2 - -3, 'a' || 'b' ~ 'b'
select kept is true, kept is not true, kept is false, kept is not false, kept is unknown, label is not distinct from null from terms
-- Text
select upper('straße ǆ ﬁ ᾳ'), lower('İ ΟΔΟΣ ẞ'), 'İ' ilike 'i', reverse('éa'), strip_accents('éçñ'), nfc_normalize('é'), levenshtein('rotor', 'rôtors'), translate('abc', 'ab', 'x'), ascii('é'), chr(233), repeat('ab', 2), strlen('é')
select substr(term, 0, 3), substr(term, -3, 2), substr(term, 3, -2), substr(term, -20, 12), substr(term, 20, -12), substr(term, -30), substring(term for 2), left(term, -2), right(term, -2), right(term, 9), term[2], term[-1], term[2:4], term[:-2] from terms
select split_part(term, '', 2), split_part(term, ' ', -1), split_part(term, ' ', 0), string_split(term, ''), string_split(term, label), replace(term, '', 'x'), lpad(term, 7, 'xy'), rpad(term, 7, '.'), strpos(term, 'é'), position('r' in term), contains(term, 'or') from terms
select trim(E' a\t '), ltrim('xxa', 'x'), trim(leading 'a' from 'aab'), concat(null, null), concat_ws(null, 'a'), concat_ws('-', 1, null, 2.50, true), 'it''s', $$a'b$$, 'a\'
select term, term like '_a%t%', term like '%\%', term like '%!_%' escape '!', term like label, term not ilike 'HEART%', term ~~ 'r%' from terms
select term, term ~ '^h.*e$', term !~ 'r', term ~* '^HEART', term similar to 'r.*', regexp_matches(term, '^\w+$'), regexp_full_match(term, 'rotor|pat'), regexp_matches(term, '[[:upper:]]|[&&]'), regexp_matches(term, '\bé', 'i') from terms
select regexp_replace(term, '(\w+) (\w+)', '\2 $ \1'), regexp_replace(term, '[aeiou]', '', 'g'), regexp_extract(term, '\d+'), regexp_extract(term, '(r)(o)?', 2), regexp_extract_all(term, '\pL+'), regexp_extract_all(term, '(r)(o)?', 2) from terms
-- Dates
select d, year(d), extract(month from d), date_part('doy', d), dayofweek(d), week(d), quarter(d), d + 400, d - date '2020-01-01', d > '2020-06-01', strftime(d, '%d %b %Y') from (select cast(year || '-03-0' || (sentence + 1) as date) as d from corpus)
select try_cast('2021-02-30' as date), try_cast('2021/3/4' as date), '2021-03-04T10:00:00'::date, try_cast('04/03/2021' as date)
-- Lists and structs
select tokens[0], tokens[9], tokens[2:3], tokens[-2:], tokens[:1], len(tokens), list_reverse(tokens), list_sort(tokens), list_sort(list_distinct(tokens)), list_position(tokens, 'rotor'), tokens || ['.'], list_concat(tokens, null) from w
select 'rotor' = any(tokens), 'rotor' <> all(tokens), 'z' = any(['a', null]), list_contains(['a', null], 'z'), array_to_string([null::text], '-'), array_to_string([]::text[], '-'), [1, 2.5], ['1', '2']::int[], [[1], []] from w
select list_sum([sentence, year]), list_max(tokens), list_avg([sentence, 1]), tokens = ['Done'], span = {'start': 0, 'end': 1, 'label': 'train'} from w
select span.label, w.span.start, span['end'], spans[1].label, struct_pack(a := sentence, b := tokens), {'n': null} from w
select span.* from w
select unnest(span) from w
select doc, unnest(tokens), unnest(spans).label from w
select doc, word from w, unnest(tokens) as u(word) where word like 'r%'
select doc, s.label from w cross join unnest(spans) as s
select span, count(*) from w group by span
select distinct spans from w
select a.doc, b.doc from w a join w b on a.span = b.span
select doc, sentence from w order by tokens desc, doc, sentence
select min(tokens), max(span), count(distinct span), list(span order by doc, sentence), first(tokens order by doc desc, sentence) from w
select case when sentence = 0 then span end, coalesce(tokens, []), lag(spans) over (order by doc, sentence) from w
select w.span, w.tokens, l.name from langs l left join w on w.lang = l.lang
select span from w union select {'label': 'x', 'start': 1, 'end': 2}
-- Groups
select lang, lang || ':' || count(*), floor(score * 4) / 4 from terms group by lang, floor(score * 4)
select lang from scores group by lang having lang = 'en'
select lang, sum(1), sum(distinct frequency), avg(distinct frequency), sum(kept), count_if(kept), bool_and(kept), bool_or(kept), product(score), min(term), max(kept) from terms group by lang
select variant, var_pop(f1), stddev_pop(f1), covar_pop(f1, recall), covar_samp(f1, recall), corr(f1, recall), corr(seed, 1) from scores group by variant, lang
select lang, quantile_disc(frequency, 0.3), quantile_disc(term, 0.5), median(frequency), percentile_cont(0.9) within group (order by score), arg_max(term, score), arg_min(label, -frequency) from terms group by lang
select count(*), count(f1), sum(f1), avg(seed), min(lang), list(seed), string_agg(lang), median(f1), stddev(f1), any_value(seed) from scores where false
select max(f1 / (seed - 1) * 0), min(f1 / (seed - 1) * 0), sum(0.1 * seed), avg(0.1 * seed) from scores
select lang, string_agg(distinct label, '+' order by label desc), list(score order by score nulls first), last(term order by term) from terms group by lang
select corr(0.1::double, f1), corr(f1, 0.7::double), stddev(0.1::double), round(var_pop(1e9 + seed / 4), 5), corr(1e9 + seed, 1e9 + epochs) > 0.5 from scores
select median(x), quantile_disc(x, 1), quantile_cont(x, 0), sum(x), stddev(x), avg(x) from (select correct / predicted as x from scores)
select variant, sum(correct / predicted) over w, max(correct / predicted) over w, min(correct / predicted) over w from scores window w as (order by variant, lang, seed)
select correct / predicted as x, count(*) from scores group by x order by x desc
select count(*) from scores a join scores b on a.correct / a.predicted = b.correct / b.predicted and -0.0::double * a.seed = 0.0::double * b.seed
select 1 from scores having count(*) > 1
select seed % 2 as seed, count(*) from scores group by seed % 2 having seed = 1
select lang as code, frequency + 1 as more, more * 2 from terms where more > 10 and code = 'en'
select upper(lang) as code, count(*) from terms group by code
-- Windows
select term, lang, percent_rank() over w, cume_dist() over w, rank() over w, dense_rank() over w from terms window w as (partition by lang order by frequency desc, score nulls first)
select term, lang, nth_value(term, 2) over w, last_value(term) over w, lead(score, 2, 0) over w, lag(term, -1) over w from terms window w as (partition by domain order by term, lang)
select term, lang, median(frequency) over p, string_agg(term, '+' order by term, lang) over p, count(distinct label) over p, stddev(score) over (p order by frequency) from terms window p as (partition by lang)
select term, lang, sum(frequency) filter (where kept) over (order by term, lang rows between current row and unbounded following), min(label) over (order by term, lang rows between 2 preceding and 1 preceding), avg(score) over (order by frequency range between current row and unbounded following) from terms
select variant, f1 from scores qualify row_number() over (order by f1) = 1
select lang, rank() over (order by avg(f1) desc) as place from scores group by lang qualify place <= 2
-- Joins
select t.term, g.term from terms t left join gold g on t.term = g.term and t.frequency > 10 and g.label = 'specific'
select * from terms full join gold using (term, lang)
select l.*, s.* from langs l full join scores s using (lang)
select * from langs a join langs b on a.weight > b.weight
select l.name, s.f1 from langs l full join scores s on l.lang = s.lang and s.f1 > 60
select term from terms t anti join gold g on t.lang = g.lang and g.frequency > t.frequency
select * from (langs join scores using (lang)) join gold using (lang)
-- Subqueries
select term, (select max(frequency) from gold g where g.lang = t.lang and g.domain = t.domain), (select count(*) from gold g where g.term = t.term) from terms t
select term, (select g.term from gold g where g.lang = t.lang order by frequency desc, term limit 1 offset 1) from terms t
select term from terms t where not exists (select 1 from terms u where u.lang = t.lang and u.score > t.score)
select term, label not in (select label from gold g where g.domain = t.domain), (lang, label) in (select lang, label from gold), lang = any(select lang from langs) from terms t
select lang, (select name from langs l where l.lang = s.lang), count(*) from scores s group by lang having count(*) > (select min(weight) from langs)
select term from terms t where exists (select 1 from gold g where g.lang = t.lang and exists (select 1 from langs l where l.lang = g.lang and l.weight < t.frequency / 10))
select doc, (select count(*) from (select 1) where sentence > 0), (select sum(weight) + sentence from langs) from corpus
select term from terms where frequency in (1, 2, 3, 4, 5, 6, 7, 8, 9, 12.0) or label not in ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', null)
-- Sets, names and order
select lang from terms except all select lang from gold
select lang, label from terms intersect all select lang, label from gold
select lang from langs union select lang from terms intersect select lang from corpus where lang = 'nl'
select lang, weight from langs union all by name select seed, lang from scores
select seed from scores union select lang from langs
(select term from terms order by frequency limit 1) union all (select name from langs order by 1 desc limit 1)
select * from (values (1, 'a'), (2.5, null)) v(n)
select * exclude (score, KEPT) replace (upper(term) as term) from terms
select * rename (lang as code) from langs
from langs order by all desc
select LANG, "Name", Langs.weight from LANGS
with a(x) as (select weight from langs), b as (with a as (select x + 1 as x from a) select * from a) select * from a, b
select distinct on (lang, domain) term from terms order by score desc, term
select -frequency as frequency from terms order by terms.frequency + 0
select lang from langs order by weight limit all offset 1
select sin(f1), cos(f1), tan(f1), cot(f1), asin(f1 / 100), acos(f1 / 100), atan(f1), tanh(f1 / 50), radians(f1) from scores
select day(cast(year || '-03-01' as date) - 1), dayofyear(cast(year || '-03-01' as date)) from corpus
select list_min([correct, gold, null]), list_median([correct, gold, predicted, 1]) from scores
select lang, weight from langs union by name select term, lang from terms
select regexp_extract('élan vital', '\pL+'), regexp_extract('élan vital', '\w+')
select round((a.f1 + b.recall) / 2, 1), round(a.correct / 20, 1), round(-a.correct / 40, 2), round(a.correct * 5e0, -1) from scores a, scores b
select round(2.675::double, 2), round(0.125::double, 2), round(0.35::float, 1), trunc(0.3::double, 1), cast(0.15::double as decimal(3, 1))
select 'is' in tokens, 'is' not in tokens, lang not in ['en', null], null in []::text[], not lang in ['en'] or false from w
select min({'score': score, 'term': term}), max({'score': score, 'term': term}), arg_min(term, [score, 1]) from terms
select x from (values ([1, null]), ([1, 2]), ([1]), (null), ([]), ([null]), ([0, 5])) t(x) order by x
select x from (values ({'a': [null]}), ({'a': null}), (null), ({'a': [1]})) t(x) order by x desc
select unnest(tokens) as token, count(*) from w group by token
select lang, lower(unnest(tokens)), count(*) from w group by 1, 2
select try_cast(x as date) from (values ('2020-01-05 foo'), ('2020-01-05 25:00'), ('2020 01 05'), ('2020-01-05T10:30:00Z'), (' 2020/1/5 ')) t(x)
