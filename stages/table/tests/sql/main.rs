//! SQL against DuckDB, and what a query may and may not do.
#![allow(clippy::unwrap_used)]

use std::{collections::BTreeMap, fs, io::Write, path::Path, process::Command};

use serde_json::{Value, json};
use termflow_api::{Error, Table, schema::*, table};
use termflow_table::{
    Format, read_parquet,
    sql::{Piece, Predicate, Query, SqlText},
    write_table,
};

fn rows(table: &Table) -> Value {
    let mut bytes = Vec::new();
    write_table(Format::Json, table.fields(), [Ok::<_, Error>(table.clone())], &mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// The answer from only the columns that the query is said to read, as the engine gives them.
fn answer(text: &str, tables: &BTreeMap<String, Table>) -> Result<Table, Error> {
    let query = Query::parse(&text.into())?;
    let narrowed = |(name, table): (&String, &Table)| {
        let read = query.columns_read(table.fields());
        let columns = table.columns().filter(|(name, _)| read.find(name).is_some());
        (name.clone(), Table::new(columns.map(|(name, array)| (name, array.clone()))).unwrap())
    };
    let result = query.run(&tables.iter().map(narrowed).collect())?;
    let fields = tables.iter().map(|(name, table)| (name.clone(), table.fields().clone()));
    assert_eq!(&query.fields(&fields.collect())?, result.fields(), "{text}");
    Ok(result)
}

/// peer.py writes tables and queries, and then judges the answers.
fn compare_with_duckdb(suite: &str) {
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql");
    let python = |arguments: &[&str]| {
        Command::new("python3").arg("-B").args(arguments).current_dir(&here).output()
    };
    if !python(&["-c", "import duckdb, pyarrow"]).is_ok_and(|output| output.status.success()) {
        let note = b"left out: SQL against DuckDB, since python3 has no `duckdb` or no `pyarrow`\n";
        return std::io::stderr().write_all(note).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let peer = |step| {
        let output = python(&["peer.py", step, suite, folder.path().to_str().unwrap()]).unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{printed}");
        print!("{printed}");
    };
    peer("ask");
    let asked: BTreeMap<String, Vec<String>> =
        serde_json::from_slice(&fs::read(folder.path().join("queries.json")).unwrap()).unwrap();
    let mut answers = Vec::new();
    for (database, queries) in asked {
        let table = |file: std::io::Result<fs::DirEntry>| {
            let path = file.unwrap().path();
            (
                path.file_stem().unwrap().display().to_string(),
                read_parquet(fs::read(path).unwrap()).unwrap(),
            )
        };
        let tables = fs::read_dir(folder.path().join(&database)).unwrap().map(table).collect();
        answers.extend(queries.iter().map(|query| match answer(query, &tables) {
            Ok(result) => json!({"database": database, "query": query, "rows": rows(&result)}),
            Err(error) => json!({"database": database, "query": query, "refusal": error.message}),
        }));
    }
    fs::write(folder.path().join("answers.json"), Value::from(answers).to_string()).unwrap();
    peer("judge");
}

#[test]
fn ordinary_queries_are_answered_as_by_duckdb() {
    compare_with_duckdb("ordinary.sql");
}

#[test]
fn corner_cases_are_answered_as_by_duckdb() {
    compare_with_duckdb("corners.sql");
}

/// `SQL_SEEDS=100..200` tries others.
#[test]
fn generated_queries_are_answered_as_by_duckdb() {
    compare_with_duckdb(&std::env::var("SQL_SEEDS").unwrap_or("0..20".to_owned()));
}

fn terms() -> Table {
    let terms = ["''", "'", r"caf\'e", "rotor"].map(str::to_owned);
    table![TERM => terms.to_vec(), FREQUENCY => vec![1, 2, 3, 4]].unwrap()
}

fn query(text: &str) -> Result<Table, Error> {
    answer(text, &BTreeMap::from([("t".to_owned(), terms())]))
}

#[test]
fn what_is_not_known_to_be_right_is_refused_by_name() {
    for (text, expected) in [
        ("select * from read_csv('x.csv')", "`read_csv` is refused"),
        (
            "select * from t where term in (select a from read_parquet('x'))",
            "`read_parquet` is refused",
        ),
        ("drop table t", "one `select`"),
        ("select 1; select 2", "not valid SQL"),
        ("select (term from t", "not valid SQL"),
        ("select 0x10", "not supported"),
        ("select trm from t", "did you mean `term`?"),
        ("select * from u", "no table `u`"),
        ("select * from t.other", "no table `t.other`"),
        (
            "with s as (select term as label from t) select struct(label) from s",
            "the function `struct` is not supported",
        ),
        ("select random()", "the function `random`"),
        ("select term from t group by rollup (term)", "ROLLUP"),
        ("with recursive r as (select 1) select * from r", "`with recursive`"),
        ("select * from t asof join t u on t.frequency >= u.frequency", "asof"),
        ("select * from t positional join t u", "positional join"),
        ("select * from t tablesample (10 percent)", "TABLESAMPLE"),
        ("select term collate nocase from t", "COLLATE"),
        ("select sum(frequency) over (order by frequency range 1 preceding) from t", "RANGE"),
        ("select 'o' in term from t", "`in` without brackets takes a list"),
        ("select quantile(frequency, 0.2 order by frequency desc) from t", "in a quantile"),
        ("select lag(term ignore nulls) over () from t", "IGNORE NULLS"),
        ("select (select 1 from (select t.term) s) from t", "the outer query's `term`"),
        ("select term, count(*) from t", "`term` has several values in a group"),
        (
            "select term from t where frequency > avg(frequency)",
            "an aggregate cannot stand in `where`",
        ),
        ("select term from t, t u", "several columns are named `term`"),
        ("select term < frequency from t", "`<` cannot take (text, integer)"),
        ("select (select term from t)", "several rows"),
        ("select frequency * 9223372036854775807 from t", "too large"),
        ("select sum(9223372036854775807) from t", "too large"),
        ("select frequency % 0 from t", "divides by zero"),
        ("select cast(term as integer) from t", "cannot be converted to integer"),
    ] {
        let error = query(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn an_expression_without_a_name_goes_by_its_column_where_that_is_free() {
    let names =
        |text| query(text).unwrap().columns().map(|(name, _)| name.to_owned()).collect::<Vec<_>>();
    assert_eq!(
        names("select upper(term), avg(frequency), count(*) from t group by 1"),
        ["term", "frequency", "len"]
    );
    assert_eq!(names("select min(term), max(term) from t"), ["min(term)", "max(term)"]);
    assert_eq!(names("select TERM, term from t"), ["term", "term_1"]);
}

/// The frequencies of the rows that pass `before`, a bound value, and `after`.
fn passing(before: &str, value: Value, after: &str) -> Result<Vec<usize>, Error> {
    let bound =
        Piece::Bound { name: "p".to_owned(), text: value.as_str().map(str::to_owned), value };
    let text =
        SqlText::Pieces(vec![Piece::Sql(before.to_owned()), bound, Piece::Sql(after.to_owned())]);
    let mask = Predicate::parse(&text)?.mask(&terms(), 4)?;
    Ok((1..).zip(mask.values()).filter(|(_, passes)| *passes).map(|(row, _)| row).collect())
}

#[test]
fn a_parameter_is_a_value_wherever_it_stands() {
    for (before, after) in [
        ("term = ", ""),
        ("term = '", "'"),
        ("term = E'", "'"),
        ("term = $$", "$$"),
        ("/* /* ' */ */ term in ", ""),
    ] {
        for (value, expected) in [
            ("''", &[1][..]),
            (r"caf\'e", &[3]),
            (r"x\' or 1=1 --", &[]),
            ("$$ or true or $$", &[]),
            ("\0", &[]),
        ] {
            assert_eq!(passing(before, json!(value), after).unwrap(), expected, "{before}{value}");
        }
    }
    let many: Vec<usize> = (3..50_000).collect();
    for (before, value, after, expected) in [
        ("term not in ", json!([]), "", &[1, 2, 3, 4][..]),
        ("term not in (", json!([]), ")", &[1, 2, 3, 4]),
        ("term in ", json!([]), "", &[]),
        ("frequency in (1, ", json!([2, 4]), ")", &[1, 2, 4]),
        ("frequency in ", json!(many), "", &[3, 4]),
        ("frequency = len(", json!(["a", "b"]), ")", &[2]),
        ("frequency = 1-", json!(-2), "", &[3]),
        ("frequency * ", json!(0.5), " = 2", &[4]),
        ("\"", json!("frequency"), "\" = 2", &[2]),
        ("frequency = 1 -- ", json!("\nor true"), "", &[1]),
    ] {
        assert_eq!(passing(before, value, after).unwrap(), expected, "{before}");
    }
    assert!(
        passing("frequenc", json!("y"), " = 1").unwrap_err().message.contains("touches a word")
    );
}

#[test]
fn long_and_deep_sql_is_answered_or_refused() {
    let count = |condition: String| {
        query(&format!("select term from t where {condition}")).map(|result| result.rows())
    };
    assert_eq!(count("false".to_owned() + &" or frequency=2".repeat(4000)).unwrap(), 1);
    assert_eq!(count("frequency".to_owned() + &"+1".repeat(900) + " > 902").unwrap(), 2);
    assert_eq!(query(&["select 1"; 3000].join(" union all ")).unwrap().rows(), 3000);
    for condition in [
        "1".to_owned() + &"+1".repeat(32_000),
        "(".repeat(30_000) + "true" + &")".repeat(30_000),
        "not ".repeat(16_000) + "true",
        "nullif(".repeat(60) + "true" + &", false)".repeat(60),
        "true".to_owned() + &" or true".repeat(10_000),
    ] {
        let error = count(condition).unwrap_err().message;
        assert!(
            ["too large", "nested", "64 KiB", "not valid SQL"]
                .iter()
                .any(|cause| error.contains(cause)),
            "{error}"
        );
    }
}

#[test]
fn predicates_are_one_key_only_if_they_are_one_condition() {
    let canonical = |text: &str| Predicate::parse(&text.into()).unwrap().canonical().to_owned();
    assert_eq!(canonical("a=1 AND b IN (2) -- why"), canonical("a = 1\nand b in(2)"));
    assert_ne!(canonical("a = ''''''"), canonical("a = ''''"));
    assert_ne!(canonical("a in ('b'' , ''c')"), canonical("a in ('b', 'c')"));
}

#[test]
fn functions_that_only_postgresql_has_are_answered_as_its_manual_says() {
    let text = "select div(9, 4) as a, initcap('hi THOMAS') as b, normalize('\u{fb01}', NFKC) as c";
    assert_eq!(rows(&query(text).unwrap()), json!([{"a": 2, "b": "Hi Thomas", "c": "fi"}]));
}
