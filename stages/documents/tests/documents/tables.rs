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
