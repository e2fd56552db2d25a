/// The engine's own cached steps, such as `where` and `gather`, have this digest in their keys.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    termflow_code_digest::emit_for(&["src/artifact", "src/pipeline", "src/run/gather"], &["arrow"])
}
