fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "burn",
        "gemm",
        "tch",
        "tk",
        "tokenizers",
        "unicode-normalization",
    ])
}
