use std::io::{BufRead, BufReader, Cursor, Read};

use quick_xml::{Reader, escape::unescape, events::Event};
use termflow_api::{Error, Result};
use zip::ZipArchive;

use super::damaged;
use crate::block::{Block, Blocks};

const MAX_PART_BYTES: u64 = 1 << 30;

/// The body and its notes, as if all tracked changes were accepted. Headers and footers would count
/// their words on every document of a firm, so they are left out.
pub fn blocks(bytes: &[u8]) -> Result<Vec<Block>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|it| damaged("DOCX", it))?;
    // Word for the web writes the second.
    let body = ["word/document.xml", "word/document2.xml"]
        .into_iter()
        .find_map(|name| archive.index_for_name(name))
        .ok_or_else(|| damaged("DOCX", "it has no body"))?;
    let notes = ["word/footnotes.xml", "word/endnotes.xml"].map(|it| archive.index_for_name(it));
    let mut blocks = Blocks::default();
    for index in [body].into_iter().chain(notes.into_iter().flatten()) {
        let part = archive.by_index(index).map_err(|it| damaged("DOCX", it))?;
        if part.size() > MAX_PART_BYTES {
            return Err(Error::input("its text unpacks to over 1 GiB").hint("split the document"));
        }
        read_part(BufReader::new(part.take(MAX_PART_BYTES)), &mut blocks)
            .map_err(|it| damaged("DOCX", it))?;
    }
    Ok(blocks.finish())
}

fn read_part(xml: impl BufRead, blocks: &mut Blocks) -> quick_xml::Result<()> {
    let mut reader = Reader::from_reader(xml);
    let (mut buffer, mut skipped, mut in_text) = (Vec::new(), Vec::new(), false);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                "p" => blocks.end_block(),
                // A text box's second copy, text that was moved away, and formulas.
                "Fallback" | "moveFrom" | "oMath" => {
                    reader.read_to_end_into(tag.name(), &mut skipped)?;
                }
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "p" => blocks.end_block(),
                _ => {}
            },
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "br" | "cr" | "tab" => blocks.end_block(),
                "noBreakHyphen" => blocks.push("-"),
                _ => {}
            },
            Event::Text(text) if in_text => blocks.push(&text),
            Event::GeneralRef(name) if in_text => blocks.push(&unescape(&format!("&{};", &*name))?),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
