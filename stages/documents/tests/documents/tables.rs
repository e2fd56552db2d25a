use serde_json::json;
use termflow_api::schema::{DOC, TEXT};

use crate::{fixture, read, read_with};

const REVIEWS: [&str; 2] =
    ["The grinder is loud, but it works.", "A sturdy carafe with a café look."];

#[test]
fn every_form_of_a_table_gives_its_text_column() {
    let [first, second] = REVIEWS;
    for (name, text) in [
        ("a.csv", format!("id,words\n1,\"{first}\"\n2,{second}\n")),
        (
            "a.csv",
            format!(
                "Export of May, 2024\r\n\r\nid;words;stars\r\n1;{first};4,5\r\n;;\r\n2;{second};5\r\n"
            ),
        ),
        ("a.csv", format!("sep=;\nid;words\n1;{first}\nid;words\n2;{second}")),
        ("a.csv", format!(",words\n0,\"{first}\"\n1,{second}\n")),
        ("a.csv", format!("Our reviews\nreview\n{first}\n{second}\n")),
        ("a.csv", format!("{first}\n{second}\n")),
        ("a.csv", format!("Name;What did you think of it?\nAnn;{first}\nBo;{second}\n")),
        (
            "a.csv",
            format!("Reviews;May;\nitem;stars;words\nAcme Pro;5;{first}\nAcme Mini;4;{second}"),
        ),
        ("a.csv", format!("Reviews;May 2024\nitem;review\nAcme Pro;{first}\nAcme Mini;{second}")),
        ("a.tsv", format!("1\t{first}\n2\t{second}\n")),
        (
            "a.jsonl",
            format!("{}\n\n{}\n", json!({"id": 1, "a": {"b": first}}), json!({"a": {"b": second}})),
        ),
        ("a.json", json!([{"text": first}, {"text": null}, {"text": second}]).to_string()),
    ] {
        let found = read(name, text.clone());
        assert_eq!(found.column(TEXT), REVIEWS, "{text}\n{}", found.outcome());
    }
    for name in ["reviews.xlsx", "reviews.parquet"] {
        assert_eq!(read(name, fixture(name)).column(TEXT), REVIEWS);
    }
}

#[test]
fn the_further_header_rows_of_a_survey_are_no_answers() {
    let [first, second] = REVIEWS;
    let answers = format!("2026-05-01,4,\"{first}\"\n2026-05-02,5,{second}\n");
    let questions = "StartDate,Q1,Q2\nStart Date,How many stars does it get?,Tell us why.\n";
    let ids =
        ["startDate", "QID1", "QID2_TEXT"].map(|id| format!(r#""{{""ImportId"":""{id}""}}""#));
    for (header, names) in [
        (format!("{questions}{}\n", ids.join(",")), ["Q2", "Tell us why."]),
        (format!("sep=,\nOur survey\n{questions}{}\n", ids.join(",")), ["Q2", "3"]),
        (questions.to_owned(), ["3", "Tell us why."]),
        (
            "Start Date,Stars,Tell us why.\n,Response,Open-Ended Response\n".to_owned(),
            ["3", "Tell us why."],
        ),
        ("Start Date,Stars,\n,Open-Ended Response,Why so\n".to_owned(), ["3", "Why so"]),
    ] {
        for name in names.map(Some).into_iter().chain([None]) {
            let found = read_with(json!({"text_column": name}), "a.csv", header.clone() + &answers);
            assert_eq!(found.column(TEXT), REVIEWS, "{header}{name:?}\n{}", found.outcome());
        }
    }
}

#[test]
fn a_short_first_row_beside_a_number_is_no_header() {
    let rest = format!("4;{}\n3;{}\n", REVIEWS[0], REVIEWS[1]);
    for name in [None, Some("2")] {
        let found = read_with(json!({"text_column": name}), "a.csv", format!("5;Good cup\n{rest}"));
        assert_eq!(found.column(TEXT), ["Good cup", REVIEWS[0], REVIEWS[1]]);
    }
    for header in ["0;1", "2026;Review"] {
        assert_eq!(read("a.csv", format!("{header}\n{rest}")).column(TEXT), REVIEWS, "{header}");
    }
}

#[test]
fn a_document_is_named_after_its_line_or_row() {
    let found = read("a.csv", "text\r\n\"Two short\r\n\r\nparts\"\r\n\r\nThe last one\r\n");
    assert_eq!(found.column(DOC), ["a.csv#2", "a.csv#2", "a.csv#6"]);
    let found = read("a.xlsx", fixture("reviews.xlsx"));
    assert_eq!(found.column(DOC), ["a.xlsx#May:4", "a.xlsx#May:6"]);
    found.assert_outcome("read: column `What they wrote`");
}

#[test]
fn an_unclear_table_is_refused_with_its_cause() {
    let two = "pros,cons\nquick to heat up,hard to keep clean\n";
    for (text, outcome) in [
        (two, "the text could be in `pros` or `cons`; name"),
        ("a,b\n1,2\n", "no column holds running text"),
        (
            "id,text\n1,good cup\n2,hot, but weak\n3,nice lid\n",
            "line 3: it has 3 cells, and the header has 2",
        ),
        ("id,text\n1,good cup\n2,\"hot cup\n3,nice lid\n", "line 3: a quote opens in this row"),
        ("term,score,frequency\nheart failure,1,2\n", "it is a term list"),
    ] {
        read("a.csv", text).assert_outcome(&format!("unreadable: {outcome}"));
    }
    read("a.jsonl", "{}\n{oops}")
        .assert_outcome("unreadable: this is not JSON: key must be a string at line 2");
    assert_eq!(
        read_with(json!({"text_column": "Cons"}), "a.csv", two).column(TEXT),
        ["hard to keep clean"]
    );
    for (text, column) in [
        ("1,a very good cup,it is too hot.\n2,a very good lid,it is too weak.\n3,,", "3"),
        ("a,b\nit is too hot.,x\nit is too weak.,y", "1"),
        (",0,1\n0,x,it is too hot.\n1,y,it is too weak.", "1"),
    ] {
        let found = read_with(json!({"text_column": column}), "a.csv", text);
        assert_eq!(found.column(TEXT), ["it is too hot.", "it is too weak."], "{text}");
    }
    read_with(json!({"text_column": "con"}), "a.csv", two)
        .assert_outcome("unreadable: it has no column `con`; did you mean `cons`?");
}
