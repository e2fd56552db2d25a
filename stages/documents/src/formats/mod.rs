//! From a file's bytes to its documents.

mod contain;
mod delimited;
mod docx;
mod html;
mod hyphens;
mod markdown;
mod pdf;
mod pdf_lines;
mod pdf_repair;
mod plain;
mod sheet;
mod survey;
mod tables;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use termflow_api::{Error, Result, decode_text};

use crate::block::Content;

#[derive(Clone, Copy)]
pub enum Format {
    Plain,
    Markdown,
    Html,
    Xhtml,
    Docx,
    Pdf,
    Delimited,
    Workbook,
    Json,
    Parquet,
}

impl Format {
    pub fn of(path: &str) -> Result<Self> {
        let extension = std::path::Path::new(path).extension().unwrap_or_default();
        let extension = extension.to_string_lossy().to_lowercase();
        let hint = match extension.as_str() {
            "" | "txt" | "text" => return Ok(Self::Plain),
            "md" | "markdown" => return Ok(Self::Markdown),
            "html" | "htm" => return Ok(Self::Html),
            "xhtml" => return Ok(Self::Xhtml),
            "docx" | "docm" => return Ok(Self::Docx),
            "pdf" => return Ok(Self::Pdf),
            "csv" | "tsv" => return Ok(Self::Delimited),
            "xlsx" | "xlsm" | "xls" | "ods" => return Ok(Self::Workbook),
            "jsonl" | "ndjson" | "json" => return Ok(Self::Json),
            "parquet" => return Ok(Self::Parquet),
            "zip" | "tar" | "gz" | "tgz" | "xz" | "txz" => "unpack it",
            "png" | "jpg" | "jpeg" | "tif" | "tiff" => "if it is a scan, run OCR on it",
            _ => "save it as text, DOCX or PDF",
        };
        Err(Error::input(format!("`.{extension}` files are not read")).hint(hint))
    }

    pub fn read(self, bytes: &[u8], text_column: Option<&str>) -> Result<Content> {
        if bytes.is_empty() {
            return Ok(Content::default());
        }
        contain::panics(|| match self {
            Self::Plain => match text(bytes)? {
                // Excel's "Unicode Text" is a table in a `.txt` file.
                text if text_column
                    .is_some_and(|name| delimited::has_tabbed_header(&text, name)) =>
                {
                    delimited::sheet(&text)?.content(text_column)
                }
                text => Ok(plain::blocks(&text).into()),
            },
            Self::Markdown => Ok(markdown::blocks(&text(bytes)?).into()),
            Self::Html => Ok(html::blocks(&text(bytes)?).into()),
            Self::Xhtml => Ok(html::blocks(&html::from_xml(&text(bytes)?)?).into()),
            Self::Docx => Ok(docx::blocks(bytes)?.into()),
            Self::Pdf => pdf::content(bytes),
            Self::Delimited => delimited::sheet(&text(bytes)?)?.content(text_column),
            Self::Workbook => tables::workbook(bytes, text_column),
            Self::Json => tables::json(&text(bytes)?)?.content(text_column),
            Self::Parquet => tables::parquet(bytes)?.content(text_column),
        })
    }
}

/// A file's text. Not every parser takes a carriage return alone for the end of a line.
fn text(bytes: &[u8]) -> Result<String> {
    decode(bytes).map(|text| if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// Unicode, or else the legacy encoding that a browser would guess.
fn decode(bytes: &[u8]) -> Result<String> {
    decode_text(bytes, "").or_else(|refusal| {
        // A guess would garble a binary file, and UTF-8 with a few bad bytes.
        let chunks = || bytes.utf8_chunks();
        let good = chunks().flat_map(|it| it.valid().chars()).filter(|it| !it.is_ascii()).count();
        if bytes.contains(&0) || good >= chunks().count() {
            let line = refusal.place.clone().unwrap_or_default().replace(':', "line ");
            return Err(refusal.at(line));
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        // A Western domain settles close calls for Windows-1252.
        Ok(detector.guess(Some(b"fr"), Utf8Detection::Deny).decode(bytes).0.into_owned())
    })
}

/// An error on one line, for a cell of the `files` table.
pub fn describe(error: &Error) -> String {
    let place = error.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
    format!("{place}{}{hint}", error.message)
}

/// The error for a file that its format's library refuses.
fn damaged(format: &str, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("this is not a readable {format} file ({cause})"))
        .hint("save it again, without a password")
}
