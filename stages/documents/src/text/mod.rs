//! From a block of text to sentences of words.

mod borders;
mod clean;
pub mod language;
mod words;

use std::ops::Range;

use termflow_api::schema::Offset;

use crate::block::Block;

pub struct Sentence {
    pub text: String,
    bytes: Vec<Range<usize>>,
    /// The tokens' code points in `text`.
    pub offsets: Vec<Offset>,
    /// Their code points in the input, or none.
    pub positions: Vec<Offset>,
}

impl Sentence {
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.bytes.iter().map(|bytes| &self.text[bytes.clone()])
    }

    /// `origins` has an entry for each code point from the start of `text`, or none.
    fn new(text: &str, bytes: Vec<Range<usize>>, origins: &[Offset]) -> Self {
        let (mut cursor, ascii) = (Cursor::new(text), text.is_ascii());
        let mut place = |byte| if ascii { byte } else { cursor.advance(byte) };
        let offsets: Vec<Offset> =
            bytes.iter().map(|it| Offset { start: place(it.start), end: place(it.end) }).collect();
        let position = |it: &Offset| {
            Some(Offset { start: origins.get(it.start)?.start, end: origins.get(it.end - 1)?.end })
        };
        let mut positions = Vec::with_capacity(offsets.len().min(origins.len()));
        positions.extend(offsets.iter().map_while(position));
        Self { text: text.to_owned(), bytes, offsets, positions }
    }
}

/// Turns rising byte positions into code points.
pub struct Cursor<'a> {
    text: &'a str,
    byte: usize,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, byte: 0, position: 0 }
    }

    pub fn advance(&mut self, byte: usize) -> usize {
        if byte < self.byte {
            *self = Self::new(self.text);
        }
        self.position += self.text[self.byte..byte].chars().count();
        self.byte = byte;
        self.position
    }

    /// The position of `part`, which is a slice of the text.
    pub fn advance_to(&mut self, part: &str) -> usize {
        self.advance(part.as_ptr().addr() - self.text.as_ptr().addr())
    }
}

pub fn sentences(block: &Block, lang: &str) -> Vec<Sentence> {
    let (text, origins) = clean::clean(block);
    let rules = sentencex::language_factory(lang);
    let mut cursor = Cursor::new(&text);
    let sentence = |part: &str| {
        let origins = origins.get(cursor.advance_to(part)..).unwrap_or_default();
        Sentence::new(part, words::split(part, lang, &*rules), origins)
    };
    let parts = borders::split(&text, lang, &*rules).into_iter().map(str::trim_ascii);
    parts.filter(|part| part.contains(char::is_alphanumeric)).map(sentence).collect()
}
