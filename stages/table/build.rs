fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&[
        "arrow",
        "csv",
        "jiff",
        "parquet",
        "polars",
        "regex",
        "rust_xlsxwriter",
        "serde_json",
        "sqlparser",
        "strsim",
        "unicode-normalization",
        "unicode-segmentation",
    ])
}
