fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "calamine",
        "csv",
        "forust-ml",
        "quick-xml",
        "rust-stemmers",
        "stop-words",
        "unicode-normalization",
    ])
}
