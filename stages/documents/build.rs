fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "calamine",
        "chardetng",
        "dom_query",
        "encoding_rs",
        "html5ever",
        "lopdf",
        "pdf-extract",
        "pulldown-cmark",
        "quick-xml",
        "sentencex",
        "serde_json",
        "unicode-normalization",
        "whatlang",
        "zip",
    ])
}
