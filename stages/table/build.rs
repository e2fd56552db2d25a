fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit(&["arrow-cast", "csv", "parquet", "polars", "rust_xlsxwriter"])
}
