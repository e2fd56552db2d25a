use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Sandbox, bio, finish, left_out};

const MARKUP: &str = r#"</script><img/src=x/onerror=document.title="ran">"#;

const PIPELINE: &str = r#"
params: {least: 0}
stages:
  corpus:
    uses: read.bio
    inputs: {files: {path: text.txt}}
  terms:
    uses: read.csv
    inputs: {files: {path: terms.csv}}
  scores:
    uses: sql
    matrix: {seed: [1, 2, 3]}
    inputs: {terms: terms}
    with: {query: "select term as name, 40 + 2 * ${seed} + ${least} as f1 from terms limit 1"}
  bars:
    uses: plot
    inputs: {table: {from: scores, gather: true}}
    with: {kind: bar, x: name, y: f1}
  page:
    uses: report
    inputs: {corpus: corpus, terms: terms, scores: {from: scores, gather: true}}
outputs:
  out/bars.svg: bars
  out/page.html: page
  out/scores.xlsx: scores
"#;

fn project(more_terms: usize) -> Sandbox {
    let sandbox = Sandbox::new(PIPELINE);
    let tagged: String = ["😀", "Café", MARKUP].map(|token| format!("{token}\tO\n")).concat();
    sandbox.write("text.txt", tagged + "\n" + &bio(&["a café/B"]));
    let more: String = (0..more_terms).map(|number| format!("term {number},{number}\n")).collect();
    let quoted = MARKUP.replace('"', "\"\"");
    sandbox.write("terms.csv", format!("term,frequency\n\"{quoted}\",1\ncafé,2\n{more}"));
    sandbox
}

/// The cells of a column in the list of tasks.
fn tasks(page: &str, column: &str) -> Value {
    let data = page.split(r#"<script type="application/json">"#).nth(1).unwrap();
    let listing: Value = serde_json::from_str(data.split("</script>").next().unwrap()).unwrap();
    let columns = listing["columns"].as_array().unwrap();
    columns.iter().find(|it| it["name"] == column).unwrap()["cells"].clone()
}

#[test]
fn a_report_shows_what_is_cached_and_why_it_ran() {
    let sandbox = project(0);
    let report = |more: &[&str]| {
        let ended = sandbox.termflow(&[&["report", "p.yaml"], more].concat()).succeeded();
        (sandbox.read(ended.stdout.trim()), ended.stderr)
    };
    let (page, said) = report(&[]);
    assert_eq!(tasks(&page, "status"), json!(vec!["out of date"; 7]));
    assert!(said.contains("7 of 7 tasks") && !page.contains(r#"id="results""#), "{said}");
    assert_eq!(sandbox.run().ran().len(), 7);
    sandbox.assert_equals_a_cold_run();

    sandbox.edit("text.txt", "a\t", "the\t");
    sandbox.run();
    let (page, said) = report(&["--out", "new/r.html"]);
    let statuses = ["ran", "cached", "cached", "cached", "cached", "cached", "ran"];
    assert_eq!((tasks(&page, "status"), &*said), (json!(statuses), ""));
    assert_eq!(tasks(&page, "run"), json!(["2", "1", "1", "1", "1", "1", "2"]));
    assert!(tasks(&page, "cause")[0].as_str().unwrap().contains("changed"));
    assert!(page.contains("44.00<small> ± 2.00") && page.contains("<polyline"));

    let (page, _) = report(&["--set", "least=1"]);
    assert_eq!(tasks(&page, "status")[2], "out of date");
    assert!(!page.contains("44.00"));
}

#[test]
fn a_failure_is_shown_without_passwords_beside_the_tasks_that_worked() {
    let sandbox = Sandbox::new(
        r##"
stages:
  drawn:
    run: |
      [ "$n" = 1 ] || { echo "no https://me:hunter2@example.org/a" >&2; exit 3; }
      echo '<svg onload="alert(1)" fill="#fff"/>' > "$image"
    matrix: {n: [1, 2]}
    outputs: {image: file}
outputs:
  out/${n}.svg: drawn
"##,
    );
    sandbox.try_run(&["--keep-going"]).failed(1, &[]);
    sandbox.termflow(&["report", "p.yaml"]).succeeded();
    let page = sandbox.read("p.html");
    assert_eq!(tasks(&page, "status"), json!(["ran", "failed"]));
    assert!(!page.contains("hunter2") && !page.contains("<svg onload"));
    assert!(
        page.contains("data:image/svg+xml,&lt;svg onload=&quot;alert(1)&quot; fill=&quot;%23fff")
    );
}

#[test]
fn a_report_replaces_no_other_file() {
    let sandbox = project(0);
    sandbox.termflow(&["report", "p.yaml", "--out", "p.yaml"]).failed(2, &["is no report"]);
    assert_eq!(sandbox.read("p.yaml"), PIPELINE);
}

/// Uses the term list as a person would, and leaves what it saw in the page.
const VISIT: &str = r##"<script type="module">
const list = document.querySelector("#terms .listing");
const [search, grid] = [list.querySelector("input"), list.querySelector("[role=grid]")];
const texts = (selector) => [...list.querySelectorAll(selector)].map((node) => node.textContent);
const chosen = () => texts("[aria-selected=true] td")[0];
const press = (key) => grid.dispatchEvent(new KeyboardEvent("keydown", { key }));
const type = (text) => { search.value = text; search.dispatchEvent(new Event("input", { bubbles: true })); };
const seen = { first: [chosen(), ...texts("mark")], few: texts("tr").length < 50 };
press("End");
seen.last = [chosen(), grid.scrollTop > 1e6];
type("CAFE");
seen.found = [...texts("output"), ...texts("mark")];
type("");
list.querySelectorAll("th button")[1].click();
press("ArrowDown");
seen.sorted = chosen();
seen.intact = [document.title, document.images.length, performance.getEntriesByType("resource").length];
document.body.replaceChildren("SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN");
</script>"##;

#[test]
fn a_browser_searches_fifty_thousand_terms_and_runs_none_of_them() {
    if Command::new("chromium").arg("--version").output().is_err() {
        return left_out("the browser test, which needs chromium on PATH");
    }
    let sandbox = project(49_998);
    sandbox.run();
    sandbox.write("visited.html", sandbox.read("out/page.html") + VISIT);
    let mut chromium = sandbox.program("chromium");
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"])
        .args(["--disable-background-networking", "--disable-component-update", "--disable-sync"])
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", sandbox.side("profile").display()))
        .arg(sandbox.path("visited.html"));
    let shown = finish(chromium.spawn().unwrap()).succeeded().stdout;
    let seen = shown.split("SEEN").nth(1).unwrap();
    let (seen, _) = url::form_urlencoded::parse(seen.as_bytes()).next().unwrap();
    let expected = json!({
        "first": [MARKUP, MARKUP],
        "few": true,
        "last": ["term 49997", true],
        "found": ["1 of 50,000", "Café", "café"],
        "sorted": "term 49996",
        "intact": ["Report", 0, 0],
    });
    assert_eq!(serde_json::from_str::<Value>(&seen).unwrap(), expected);
}
