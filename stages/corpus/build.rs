fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&["csv", "roxmltree", "serde_json", "unicode-normalization"])
}
