fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "calamine",
        "forust-ml",
        "quick-xml",
        "regex",
        "rmp",
        "rust-stemmers",
        "stop-words",
        "unicode-normalization",
    ])
}
