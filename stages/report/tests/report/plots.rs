use serde_json::{Value, json};
use termflow_api::{Column, Table, table};

use crate::{Image, MARKUP, columns, run};

fn plot(parameters: Value, table: Table) -> Image {
    Image::new(&run("plot", parameters, &[("table", table)]).unwrap())
}

#[test]
fn a_line_joins_means_from_left_to_right_and_a_scatter_keeps_each_row() {
    let table = columns(&[("k", "3 1 1 2"), ("f1", "50 10 30 NaN")]);
    let with = |kind| json!({"kind": kind, "x": "k", "y": "f1", "reach": [0, 60]});
    assert_eq!(plot(with("line"), table.clone()).heights("0", "60"), [20.0, 50.0]);
    assert_eq!(plot(with("scatter"), table).heights("0", "60"), [10.0, 30.0, 50.0]);
}

#[test]
fn bars_start_at_zero_and_turn_when_names_are_long() {
    for (names, length) in [("a b", "height"), (&*format!("{0}a {0}b", "long".repeat(8)), "width")]
    {
        let table = columns(&[("name", names), ("f1", "40 80")]);
        let lengths =
            plot(json!({"kind": "bar", "x": "name", "y": "f1"}), table).numbers("rect", length);
        assert!((2.0 * lengths[1] - lengths[2]).abs() <= 2.0, "{lengths:?}");
    }
}

#[test]
fn a_heat_map_puts_each_mean_in_its_row_and_column() {
    let table = columns(&[("from", "a a b"), ("to", "b b a"), ("f1", "40 45 60")]);
    let image = plot(json!({"kind": "heat_map", "x": "to", "y": "from", "value": "f1"}), table);
    let [first, second] =
        ["42.5", "60.0"].map(|cell| ["x", "y"].map(|it| image.numbers(cell, it)[0]));
    assert!(first[0] > second[0] && first[1] < second[1], "{first:?} {second:?}");
}

#[test]
fn text_stays_text_and_any_numbers_draw() {
    let extremes: [&[f64]; 7] = [
        &[],
        &[0.0],
        &[f64::MAX, f64::MIN, f64::INFINITY],
        &[1e-320, 2e-320],
        &[1e149, -1e149],
        &[1e15, 1e15 + 1.0],
        &[-3e-7, -3e-7],
    ];
    for (values, kind) in
        extremes.iter().flat_map(|it| ["line", "bar", "scatter"].map(|kind| (it, kind)))
    {
        let names = vec!["<b>\u{1}&\"".to_owned(); values.len()];
        let table = table![Column::new("n") => values.to_vec(), Column::new("name") => names];
        let with = json!({"kind": kind, "x": "n", "y": "n", "series": "name", "title": MARKUP});
        let image = plot(with, table.unwrap());
        assert!(image.texts().contains(&MARKUP) && image.0.len() < 60, "{values:?}");
        assert_eq!(image.texts().contains(&"<b> &\""), !values.is_empty());
    }
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let table = columns(&[("n", "1 2 3 4 5 6 7 8 9 10 11")]);
    for (with, cause) in [
        (json!({"x": "n", "y": "n", "series": "n"}), "has 11 values"),
        (json!({"x": "m", "y": "n"}), "no column `m`"),
        (json!({"x": "n", "y": "n", "kind": "heat_map"}), "needs `value`"),
    ] {
        let error = run("plot", with, &[("table", table.clone())]).unwrap_err();
        assert!(error.message.contains(cause) && error.hint.is_some(), "{error}");
    }
}
