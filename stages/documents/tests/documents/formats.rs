use pdf_extract::{Document, Stream, dictionary};
use serde_json::json;
use termflow_api::{SourceFile, schema::TEXT};

use crate::{fixture, read, support::Task, task};

#[test]
fn windows_encodings_read_like_utf8() {
    let text = "La fraction d’éjection du cœur est très réduite.";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let legacy = encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16, legacy] {
        assert_eq!(read("a.txt", bytes).column(TEXT), [text.replace('’', "'")]);
    }
    read("a.txt", [text.as_bytes(), b"\n\xff"].concat())
        .assert_outcome("unreadable: line 2: this is not UTF-8");
}

#[test]
fn markdown_gives_its_prose_with_positions_in_the_source() {
    let source = "---\ntitle: x\n---\n# Café\nThe **yaw** [drive](http://a.b) of\n`V90` turns.\n\n\
                  ```\nlet code;\n```\n\n| Oil filter | Hub |\n|---|---|\n\n- one\n- two\n";
    let found = read("a.md", source);
    assert_eq!(
        found.column(TEXT),
        ["Café", "The yaw drive of V90 turns.", "Oil filter", "Hub", "one", "two"]
    );
    assert_eq!(found.slices(source).join(" "), found.sentences().join(" "));
}

#[test]
fn html_gives_what_a_page_shows() {
    let page = "<title>Hub</title><style>p {}</style><nav>Home</nav><h1>Rotor</h1><p>The <b>bl</b>ade\n\
                &amp; CO<sub>2</sub> tank<sup><a href=#n>1</a></sup><script>x()</script><table><td>Oil<td>filter";
    assert_eq!(
        read("a.HTML", page).column(TEXT),
        ["Hub", "Rotor", "The blade & CO2 tank", "Oil", "filter"]
    );
    assert_eq!(read("a.html", "<span>".repeat(20_000) + "deep").column(TEXT), ["deep"]);
    let page = r#"<?xml version="1.0"?><html><head><title/><script src="a.js"/></head>
                  <body><p>Oil&nbsp;&amp; filter<br/>Hub</p></body></html>"#;
    assert_eq!(read("a.xhtml", page).column(TEXT), ["Oil & filter", "Hub"]);
}

#[test]
fn docx_joins_runs_and_accepts_changes() {
    let expected = [
        "Gearbox care",
        "R&D checks the planetary gear twice a year.",
        "Oil filter",
        "Main bearing",
    ];
    assert_eq!(read("a.docx", fixture("manual.docx")).column(TEXT), expected);
}

#[test]
fn pdf_mends_hyphens_and_pages_and_drops_running_heads() {
    let expected = [
        "Gearbox wear",
        "A long-term study of the drivetrain found that the gearbox of a modern turbine wears \
         sooner than planned, and the wear affects the whole drivetrain of the turbine and its tower.",
        "Owners therefore sign for a long-term service plan, which covers the main bearing as \
         well as the pitch control of each blade.",
        "oil filter",
        "yaw drive",
    ];
    assert_eq!(read("a.pdf", fixture("report.pdf")).column(TEXT), expected);
}

/// Chromium's print of `<p>Since 2019 the tur&shy;bine has of&shy;fered 3,450 kW.`
#[test]
fn a_browser_s_pdf_has_no_spaces_inside_words() {
    let found = read("a.pdf", fixture("printed.pdf")).column(TEXT);
    assert_eq!(found, ["Since 2019 the turbine has offered 3,450 kW."]);
}

#[test]
fn a_bad_pdf_page_costs_only_that_page() {
    // Text before any font makes pdf-extract panic, and the form would overflow its stack.
    for content in ["BT (a) Tj ET", "/Loop Do"] {
        let mut pdf = Document::load_mem(&fixture("report.pdf")).unwrap();
        let page = pdf.get_pages()[&2];
        let form = pdf.add_object(Stream::new(dictionary! {"Subtype" => "Form"}, content.into()));
        pdf.add_xobject(page, "Loop", form).unwrap();
        pdf.change_page_content(page, content.into()).unwrap();
        let mut bytes = Vec::new();
        pdf.save_to(&mut bytes).unwrap();
        let found = read("a.pdf", bytes);
        found.assert_outcome("partial: page 2: ");
        assert!(found.column(TEXT).contains(&"Gearbox wear".to_owned()));
    }
}

#[test]
fn files_that_give_no_text_are_named_with_the_cause() {
    for name in ["manual.docx", "report.pdf", "reviews.xlsx", "reviews.parquet"] {
        let bytes = fixture(name);
        read(name, &bytes[..bytes.len() / 2]).assert_outcome("unreadable: ");
        read(name, "").assert_outcome("empty: ");
    }
    read("a.doc", "x").assert_outcome("unsupported: `.doc` files are not read; save it as");
    read("program", b"\x7fELF\0\xff").assert_outcome("unreadable: ");

    let files = [
        SourceFile::new("a.txt", "Fine."),
        SourceFile::new("b.pdf", "no"),
        SourceFile::new(".env", "x"),
    ];
    let warning = task(json!({}));
    let listed = warning.read(&files).unwrap().table("files").unwrap().clone();
    assert_eq!(listed.rows(), 2);
    let warnings = warning.stage.warnings(&listed).unwrap();
    assert!(matches!(&warnings[..], [line] if line.starts_with("b.pdf: ")));
    let error = task(json!({"if_unreadable": "fail"})).read(&files).unwrap_err();
    assert_eq!(error.place.as_deref(), Some("b.pdf"));
}

#[test]
fn a_language_must_be_a_code() {
    let refused =
        Task::new(termflow_documents::stages(), "read.documents", json!({"lang": "English"}));
    crate::support::assert_refused(refused, "`English` is no language code");
}
