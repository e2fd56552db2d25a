#![allow(clippy::unwrap_used)]

use std::{collections::BTreeMap, sync::Arc};

use arrow_array::{
    ArrayRef, DictionaryArray, Int64Array, StringViewArray, UInt64Array, types::Int8Type,
};
use termflow_api::{Cell, Error, Table, schema::*, table};
use termflow_table::{
    ColumnHasher, ColumnType, Format, normalise, read_parquet,
    sql::{Predicate, Query},
    to_parquet, write_table,
};

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn digest(batches: &[ArrayRef]) -> blake3::Hash {
    let mut hasher = ColumnHasher::new(&ColumnType::of(batches[0].data_type()).unwrap());
    batches.iter().for_each(|batch| hasher.update(batch).unwrap());
    hasher.finish()
}

fn corpus() -> Table {
    let edge = |head, dependent| Edge { head, dependent, label: "dep".to_owned() };
    table![
        DOC => words("b a b c"),
        SCORE => vec![1.0, 2.0, 4.0, 2.0],
        TOKENS => vec![words("x y"), words(""), words("é"), words("z z z")],
        EDGES => vec![vec![edge(None, 0), edge(Some(0), 1)], vec![], vec![edge(None, 0)], vec![edge(Some(2), 1)]],
    ]
    .unwrap()
}

fn query(text: &str, table: &Table) -> Result<Table, Error> {
    Query::parse(&text.into())?.run(&BTreeMap::from([("t".to_owned(), table.clone())]))
}

#[test]
fn a_digest_ignores_where_batches_end() {
    for (name, column) in corpus().columns() {
        for cut in 0..=4 {
            let parts = [column.slice(0, cut), column.slice(cut, 4 - cut)];
            assert_eq!(digest(&parts), digest(std::slice::from_ref(column)), "{name} at {cut}");
        }
    }
}

#[test]
fn a_digest_sees_borders_and_nulls_but_not_what_nulls_hide() {
    assert_ne!(digest(&[Cell::to_array(words("ab c"))]), digest(&[Cell::to_array(words("a bc"))]));
    let lists = |first, second| digest(&[Cell::to_array(vec![words(first), words(second)])]);
    assert_ne!(lists("a b", ""), lists("a", "b"));
    assert_ne!(
        digest(&[Cell::to_array(vec![Some(String::new())])]),
        digest(&[Cell::to_array(vec![None::<String>])])
    );
    let hiding = |hidden| {
        Arc::new(Int64Array::new(vec![1, hidden].into(), Some(vec![true, false].into())))
            as ArrayRef
    };
    assert_eq!(digest(&[hiding(5)]), digest(&[hiding(6)]));
}

#[test]
fn encodings_are_normalised_and_overflow_is_refused() {
    let one = |array: ArrayRef| normalise(&Table::new([("doc", array)]).unwrap());
    let plain = table![DOC => words("a b a")].unwrap();
    assert_eq!(
        one(Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b", "a"]))).unwrap(),
        plain
    );
    assert_eq!(one(Arc::new(StringViewArray::from(vec!["a", "b", "a"]))).unwrap(), plain);
    assert!(
        one(Arc::new(UInt64Array::from(vec![u64::MAX])))
            .unwrap_err()
            .message
            .contains("column `doc`")
    );
}

#[test]
fn parquet_and_polars_return_the_same_table() {
    for rows in [0..4, 1..3, 0..0] {
        let table = Table::from(corpus().batch().slice(rows.start, rows.len()));
        assert_eq!(read_parquet(to_parquet(&table).unwrap()).unwrap(), table);
        assert_eq!(query("select * from t", &table).unwrap(), table);
    }
}

#[test]
fn groups_joins_and_ties_keep_the_input_order() {
    let docs: Vec<String> = (0..5000).map(|n| format!("d{}", n * 7919 % 5000)).collect();
    let table = table![DOC => docs.clone(), COUNT => vec![1; 5000]].unwrap();
    for text in [
        "select doc, sum(count) as n from t group by doc",
        "select doc, sum(count) as n from t group by doc order by n desc",
        "select doc from t union select doc from t",
        "select a.doc from t a join t b on a.doc = b.doc",
        "with g as (select doc from t group by doc) select distinct doc from g",
    ] {
        assert_eq!(query(text, &table).unwrap().get(DOC).unwrap(), docs, "{text}");
    }
    let text = "select doc from t where doc in (select doc from t group by doc limit 3)";
    assert_eq!(query(text, &table).unwrap().get(DOC).unwrap(), docs[..3]);
}

#[test]
fn aggregates_match_a_hand_calculation() {
    let result = query(
        "select doc, avg(score) as score, count(*) as count, null as label from t group by doc",
        &corpus(),
    )
    .unwrap();
    assert_eq!(result.get(SCORE).unwrap(), [2.5, 2.0, 2.0]);
    assert_eq!(result.get(COUNT).unwrap(), [2, 1, 1]);
}

#[test]
fn a_predicate_gives_one_answer_a_row() {
    let mask = |text: &str| {
        Predicate::parse(&text.into())?
            .mask(&corpus(), 4)
            .map(|mask| mask.values().iter().collect::<Vec<_>>())
    };
    assert_eq!(mask("doc in ('a', 'c') -- a comment").unwrap(), [false, true, false, true]);
    assert_eq!(mask("1 = 1").unwrap(), [true; 4]);
    assert_eq!(mask("score > avg(score) over ()").unwrap(), [false, false, true, false]);
    assert!(mask("score").is_err());
    assert!(mask("true) as x, (true").is_err());
}

#[test]
fn csv_keeps_formulas_as_text() {
    let table = table![TERM => words("=1+1 -5 a,b"), SCORE => vec![-1.5, 2.0, 0.25], TOKENS => vec![words("x"); 3]].unwrap();
    let mut bytes = Vec::new();
    write_table::<Error>(Format::Csv, table.fields(), [Ok(table.clone())], &mut bytes).unwrap();
    let expected = "term,score,tokens\n'=1+1,-1.5,\"[\"\"x\"\"]\"\n-5,2.0,\"[\"\"x\"\"]\"\n\"a,b\",0.25,\"[\"\"x\"\"]\"\n";
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
}

#[test]
fn loose_types_are_converted_only_where_no_value_changes() {
    let kind = |field: termflow_api::Field| ColumnType::of(field.data_type()).unwrap();
    let found = Prediction { start: 1, end: 2, label: "T".to_owned(), probability: 0.5 };
    let spans =
        kind(SPANS.field()).conform("spans", &Cell::to_array(vec![vec![found], vec![]])).unwrap();
    assert_eq!(
        <Vec<Span>>::from_array(&spans).unwrap(),
        [vec![Span { start: 1, end: 2, label: "T".to_owned() }], vec![]]
    );
    assert!(kind(SPANS.field()).conform("spans", &Cell::to_array(vec![words("")])).is_ok());
    assert!(kind(SPANS.field()).conform("spans", &Cell::to_array(vec![words("a")])).is_err());
    assert!(kind(COUNT.field()).conform("count", &Cell::to_array(vec![Some(2.0), None])).is_ok());
    assert!(kind(COUNT.field()).conform("count", &Cell::to_array(vec![2.5])).is_err());
}

#[test]
fn pandas_row_numbers_are_no_column() {
    let saved =
        Table::new([DOC.of(words("a")), ("__index_level_0__", Cell::to_array(vec![7_i64]))])
            .unwrap();
    assert_eq!(
        read_parquet(to_parquet(&saved).unwrap()).unwrap(),
        table![DOC => words("a")].unwrap()
    );
}
