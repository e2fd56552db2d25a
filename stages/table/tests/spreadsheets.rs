#![allow(clippy::unwrap_used)]

use std::{io::Cursor, path::PathBuf};

use calamine::{Data, Reader, Xlsx};
use serde_json::{Value, json};
use termflow_api::{Column, Context, Error, Inputs, SourceFile, Table, schema::*, table};
use termflow_table::{Format, stages, write_table};

fn read_files(files: Vec<SourceFile>, parameters: Value) -> Result<Table, Error> {
    let kind = stages().into_iter().find(|kind| kind.name == "read.csv").unwrap();
    let context = Context::new(PathBuf::new(), PathBuf::new(), |_| ());
    let outputs =
        (kind.configure)(parameters)?.run(&Inputs::new().with("files", files), &context)?;
    outputs.table("table").cloned()
}

fn read(text: &str, parameters: Value) -> Result<Table, Error> {
    read_files(vec![SourceFile::new("a.csv", text)], parameters)
}

fn written(format: Format, table: &Table) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    write_table(format, table.fields(), [Ok::<_, Error>(table.clone())], &mut bytes)?;
    Ok(bytes)
}

fn rows(table: &Table) -> Value {
    serde_json::from_slice(&written(Format::Json, table).unwrap()).unwrap()
}

fn texts(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}

#[test]
fn columns_get_the_type_of_their_cells() {
    let text = "lang,k,f1,best,code,id,year\n\
                NA,1,45,TRUE,007,12345678901234567890,2020\n\
                ,NA,4.5e1,false,12,1,2021\n";
    let expected = json!([
        {"lang": "NA", "k": 1, "f1": 45.0, "best": true, "code": "007",
         "id": "12345678901234567890", "year": "2020"},
        {"lang": null, "k": null, "f1": 45.0, "best": false, "code": "12", "id": "1", "year": "2021"},
    ]);
    assert_eq!(rows(&read(text, json!({"text": ["year"]})).unwrap()), expected);
}

#[test]
fn files_as_people_save_them_give_the_same_table() {
    let expected = json!([{"system": "a, b", "f1": 45.25}, {"system": "c; d", "f1": -1.5}]);
    for text in [
        "system,f1\n\"a, b\",45.25\nc; d,-1.5",
        "\u{feff}system,f1\r\n\"a, b\",45.25\r\n\r\n,\r\nc; d , -1.5\r\n",
        "system\tf1\ra, b\t45.25\rc; d\t\u{2212}1.5\r",
        "sep=;\nTable 4, as published;\n;\nsystem;f1\na, b;45,25\n\"c; d\";-1,5\n",
        ",system,f1,\n,\"a, b\",45.25,\n,system,f1,\n,c; d,-1.5,\n",
    ] {
        assert_eq!(rows(&read(text, json!({})).unwrap()), expected, "{text:?}");
    }
}

#[test]
fn a_header_is_never_taken_for_a_title() {
    let first_column = |text| {
        let table = read(text, json!({})).unwrap();
        let name = table.fields()[0].name().clone();
        [vec![name.clone()], table.labels(&name).unwrap()].concat().join(" ")
    };
    for (text, expected) in [
        ("term,\nrotor,\nblade,checked\nhub,checked\n", "term rotor blade hub"),
        ("part,\nblade,checked\nhub,checked\nrim,new\n", "part blade hub rim"),
        ("Glossary\nterm,definition\nhub,the centre\n", "term hub"),
        ("Glossaire;\n;\nterme;sens\nmoyeu;le centre\n", "terme moyeu"),
        ("Results\nsystem,f1\ncrf,50\n", "system crf"),
        ("Parts of a turbine\npart,place\nhub,top\n", "part hub"),
    ] {
        assert_eq!(first_column(text), expected);
    }
    for (text, cause) in [
        ("term\n1,2-dichloroethane\n2,4-dinitrophenol\n", "this row 2"),
        ("disease\nfailure, acute\nstenosis, aortic\n", "this row 2"),
        ("Glossaire;\nterme;sens\nmoyeu;le centre\n", "could be a title"),
    ] {
        assert!(read(text, json!({})).unwrap_err().message.contains(cause), "{text}");
    }
}

#[test]
fn a_quote_that_is_text_merges_and_alters_no_row() {
    let terms =
        |text: &str, parameters| read(text, parameters).map(|table| table.get(TERM).unwrap());
    for expected in [
        &["\"smart grid", "rotor", "19\" rack", "hub"][..],
        &["\"smart grid", "rotor", "19\"", "hub"],
        &["\"N-end rule\" ligase"],
        &["\"N-end rule\"", "rotor"],
        &["\"", "word", "\""],
        &["\"never closed", "rotor"],
    ] {
        let rows: String = expected.iter().map(|term| format!("{term}\tCommon\n")).collect();
        assert_eq!(terms(&format!("term\tlabel\n{rows}"), json!({})).unwrap(), expected);
    }
    let commas =
        "term,label\n\"smart grid,x\n19\" rack,x\n\"N-end rule\" ligase,x\n\"a, \"\"b\"\"\",x\n";
    assert_eq!(
        terms(commas, json!({})).unwrap(),
        ["\"smart grid", "19\" rack", "\"N-end rule\" ligase", "a, \"b\""]
    );
    // As R, a spreadsheet and pandas write them.
    for (text, expected) in [
        ("\"term\"\t\"n\"\n\"rotor\"\t1\n", "rotor"),
        ("term\tn\n\"failure, acute\"\t1\n", "failure, acute"),
        ("term\tn\n\"19\"\" rack\"\t1\n", "19\" rack"),
        ("term\tn\n\"two\nlines\"\t1\n", "two\nlines"),
    ] {
        assert_eq!(terms(text, json!({})).unwrap(), [expected]);
    }
    let either = "term\n\"smart grid\nrotor\n19\"\n";
    assert!(terms(either, json!({})).unwrap_err().message.contains("could be text"));
    assert_eq!(
        [true, false].map(|quote| terms(either, json!({"quote": quote})).unwrap().len()),
        [1, 3]
    );
}

#[test]
fn no_part_of_a_cell_is_a_formula_where_a_spreadsheet_splits_at_semicolons() {
    let table = table![TERM => texts(&["a;=1+1", "b; @c;-1", "d\n+e", "'=f", "g;h=i"]), COUNT => vec![1; 5]].unwrap();
    let bytes = written(Format::Csv, &table).unwrap();
    let expected = "term,count\na;'=1+1,1\nb;' @c;'-1,1\n\"d\n'+e\",1\n''=f,1\ng;h=i,1\n";
    assert_eq!(String::from_utf8_lossy(&bytes), expected);
    assert_eq!(read(expected, json!({})).unwrap(), table);
}

#[test]
fn json_keeps_infinity_and_nan_apart_from_null() {
    let numbers =
        vec![Some(f64::INFINITY), Some(f64::NEG_INFINITY), Some(f64::NAN), None, Some(0.1)];
    let table = table![Column::<Vec<Option<f64>>>::new("x") => vec![numbers]].unwrap();
    assert_eq!(rows(&table), json!([{"x": ["Infinity", "-Infinity", "NaN", null, 0.1]}]));
}

#[test]
fn files_share_their_types_and_match_columns_by_name() {
    let files =
        |second| vec![SourceFile::new("a.csv", "x,y\n1,a"), SourceFile::new("b.tsv", second)];
    let table = read_files(files("y\tx\nb\t2.5"), json!({})).unwrap();
    assert_eq!(rows(&table), json!([{"x": 1.0, "y": "a"}, {"x": 2.5, "y": "b"}]));
    assert_eq!(read_files(files("x\tz\n1\t2"), json!({})).unwrap_err().place.unwrap(), "b.tsv");
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_at_its_line() {
    for (text, place, cause) in [
        ("a;b\nx;1,234\n", "a.csv:2", "decimals or thousands"),
        ("a;b\nx;10\ny;1.200\n", "a.csv:3", "decimals or thousands"),
        ("a,b\n\n1,\"open\n2,3\n", "a.csv:3", "never closes"),
        ("a,b\n1,2\n1,2,3\n", "a.csv:3", "this row 3"),
        ("term\nfailure, acute\nstenosis, aortic\n", "a.csv:2", "this row 2"),
        ("a,a\n1,2\n", "a.csv:1", "named `a`"),
        ("1,2\n3,4\n", "a.csv:1", "holds numbers"),
        ("\n", "a.csv", "empty"),
    ] {
        let error = read(text, json!({})).unwrap_err();
        assert_eq!(error.place.as_deref(), Some(place), "{error}");
        assert!(error.message.contains(cause) && error.hint.is_some(), "{error}");
    }
    let told = read("a;b\nx;1,234\n", json!({"decimal": "comma"})).unwrap();
    assert_eq!(rows(&told), json!([{"a": "x", "b": 1.234}]));
    for text in ["a;b\nx;1.234,5", "a;b\nx;1 234,5", "a,b\nx,\"1,234.5\""] {
        assert_eq!(rows(&read(text, json!({})).unwrap()), json!([{"a": "x", "b": 1234.5}]));
    }
}

#[test]
fn an_exported_file_reads_back() {
    let table = table![
        TERM => texts(&["=1+1", "'t Hooft", "say \"a,\nb\""]),
        SCORE => vec![0.1, -2.0, 1e-7],
    ]
    .unwrap();
    for format in [Format::Csv, Format::Tsv] {
        let file = SourceFile::new("a", written(format, &table).unwrap());
        assert_eq!(read_files(vec![file], json!({})).unwrap(), table);
    }
}

#[test]
fn a_workbook_keeps_text_as_text_and_has_no_date() {
    let table = table![
        TERM => texts(&["=1+1", "007"]),
        Column::<Option<f64>>::new("score") => vec![Some(0.5), None],
        Column::<i64>::new("id") => vec![3, 9_007_199_254_740_993],
        Column::<bool>::new("kept") => vec![true, false],
        TOKENS => vec![texts(&["a b", "c"]), texts(&[])],
    ]
    .unwrap();
    let bytes = written(Format::Xlsx, &table).unwrap();
    let mut workbook = Xlsx::new(Cursor::new(&bytes)).unwrap();
    let sheet = workbook.worksheet_range("Sheet1").unwrap();
    let text = |text: &str| Data::String(text.to_owned());
    let expected = [
        ["term", "score", "id", "kept", "tokens"].map(text),
        [text("=1+1"), Data::Float(0.5), Data::Float(3.0), Data::Bool(true), text("a b | c")],
        [text("007"), Data::Empty, text("9007199254740993"), Data::Bool(false), Data::Empty],
    ];
    assert_eq!(sheet.rows().collect::<Vec<_>>(), expected);
    assert!(workbook.worksheet_formula("Sheet1").unwrap().is_empty());

    // A workbook's dates count whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert!(written(Format::Xlsx, &table).unwrap() == bytes);
}

#[test]
fn a_table_past_excels_limits_is_refused() {
    let refusal = |table: Result<Table, Error>| written(Format::Xlsx, &table.unwrap()).unwrap_err();
    assert!(refusal(table![COUNT => vec![0; 1 << 20]]).message.contains("1,048,575 rows"));
    let long = refusal(table![TEXT => vec![String::new(), "a".repeat(32_768)]]);
    assert!(long.message.contains("row 2 of column `text`"), "{long}");
}

#[test]
fn an_exported_column_with_commas_and_semicolons_reads_back() {
    let terms = ["rotor", "1,2-dichloroethane", "hub; blade", "tower"].map(str::to_owned);
    let table = termflow_api::table![termflow_api::schema::TERM => terms.to_vec()].unwrap();
    for format in [Format::Csv, Format::Tsv] {
        let text = String::from_utf8(written(format, &table).unwrap()).unwrap();
        assert_eq!(read(&text, json!({})).unwrap().get_named::<String>("term").unwrap(), terms);
    }
}
