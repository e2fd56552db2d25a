use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

/// The text of a UTF-8 file, or of a UTF-16 one with a byte-order mark. `shown` names it in errors.
pub fn decode_text(bytes: &[u8], shown: &str) -> Result<String> {
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut decoded).map_err(|error| Error::input(error).at(shown))?;
    let refuse = |before: &[u8]| {
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        Error::input("this is not UTF-8 text")
            .at(format!("{shown}:{line}"))
            .hint("save the file as UTF-8")
    };
    // NUL is valid UTF-8, but only binary files and unmarked UTF-16 hold it.
    if decoded.contains(&0) {
        return Err(refuse(decoded.split(|&byte| byte == 0).next().unwrap_or_default()));
    }
    String::from_utf8(decoded)
        .map_err(|error| refuse(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
}
