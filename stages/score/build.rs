fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&["rand", "rand_chacha", "statrs", "unicode-normalization"])
}
