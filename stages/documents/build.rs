fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "calamine",
        "chardetng",
        "csv",
        "csv-core",
        "dom_query",
        "encoding_rs",
        "html5ever",
        "lopdf",
        "pdf-extract",
        "pulldown-cmark",
        "quick-xml",
        "sentencex",
        "unicode-normalization",
        "whatlang",
    ])
}
