fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&["layout-rs", "maud", "plotters", "unicode-normalization"])
}
