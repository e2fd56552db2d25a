fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&["maud", "plotters", "plotters-svg", "unicode-normalization"])
}
