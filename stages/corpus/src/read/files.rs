//! What all readers make of file names, lines and fields.

use serde::de::DeserializeOwned;
use termflow_api::{Error, Result, SourceFile};

/// Files that data sets carry beside their data, whatever their extension.
const NOT_DATA: [&str; 8] =
    ["changelog", "copying", "labels", "licence", "license", "makefile", "notice", "readme"];

pub fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Whether the file or one of its folders is the work of a file manager, an editor or git.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') || part == "__MACOSX")
}

/// Whether the file is data with one of `extensions`, among which `""` stands for none.
pub fn is_data(path: &str, extensions: &[&str]) -> bool {
    let name = base_name(path).to_lowercase();
    let stem = name.split_once('.').map_or(name.as_str(), |(stem, _)| stem);
    let has = |extension: &&str| match name.strip_suffix(extension) {
        Some(_) if extension.is_empty() => stem == name,
        rest => rest.is_some_and(|rest| rest.ends_with('.')),
    };
    !is_hidden(path) && !NOT_DATA.contains(&stem) && extensions.iter().any(has)
}

/// The split that a file's path names. A file or folder that is called nothing but a split comes
/// first, so `test/train_station.txt` is for testing. Else it is a word of the nearest name.
pub fn split_named_by(path: &str) -> Option<&'static str> {
    let split = |word: &str| match word.to_ascii_lowercase().as_str() {
        "train" | "training" => Some("train"),
        "dev" | "devel" | "development" | "val" | "valid" | "validation" | "testa" => Some("dev"),
        "test" | "testing" | "testb" => Some("test"),
        _ => None,
    };
    let only_split = |name: &str| {
        let mut named = name.split(|letter: char| !letter.is_alphanumeric()).filter_map(split);
        named.next().filter(|first| named.all(|other| other == *first))
    };
    let whole = |name: &str| split(name.split_once('.').map_or(name, |(stem, _)| stem));
    path.rsplit('/').find_map(whole).or_else(|| path.rsplit('/').find_map(only_split))
}

/// The file's text, with `\n` for every line ending.
pub fn text_of(file: &SourceFile) -> Result<String> {
    let text = file.text()?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// Splits lines into their columns, with the same buffers for all.
#[derive(Default)]
pub struct Splitter<'a> {
    ends: Vec<usize>,
    cells: Vec<&'a str>,
}

impl<'a> Splitter<'a> {
    /// The parts of `line` between an ASCII `separator`, without spaces and tabs at their ends.
    pub fn split(&mut self, line: &'a str, separator: u8) -> &mut Vec<&'a str> {
        if self.ends.len() <= line.len() {
            self.ends.resize(line.len() + 1, 0);
        }
        // No branch on the byte: cells are so short that mispredicting their ends costs most.
        let (ends, mut found) = (&mut self.ends[..], 0);
        for (at, byte) in line.bytes().enumerate() {
            ends[found] = at;
            found += usize::from(byte == separator);
        }
        ends[found] = line.len();

        let mut start = 0;
        let cell = |&end: &usize| line[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        self.cells.clear();
        self.cells.extend(ends[..=found].iter().map(cell));
        &mut self.cells
    }
}

/// Lines with their numbers, without spaces and tabs at their ends. A blank line is empty.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().map(str::trim_ascii);
    (1..).zip(lines.map(|line| if line.chars().all(char::is_whitespace) { "" } else { line }))
}

/// As [`numbered_lines`], without the blank ones.
pub fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    numbered_lines(text).filter(|(_, line)| !line.is_empty())
}

/// The line of the first character from `byte` on that is not white space.
pub fn line_at(text: &str, byte: usize) -> usize {
    let rest = text.get(byte..).unwrap_or_default().trim_start();
    text[..text.len() - rest.len()].replace("\r\n", "\n").matches(['\n', '\r']).count() + 1
}

pub fn placed(error: Error, file: &SourceFile, line: usize) -> Error {
    Error { place: file.error(line, "").place, ..error }
}

/// A field of a parser's output, where `_` means that there is no value.
pub fn unless_underscore(field: &str) -> &str {
    if field == "_" { "" } else { field }
}

/// The lemma of the token `_` can be `_` itself.
pub fn lemma_of<'a>(form: &str, field: &'a str) -> &'a str {
    if form == "_" { field } else { unless_underscore(field) }
}

/// Visits the JSON values that follow each other in `text`. An error gets its value's line.
pub fn json_values<T: DeserializeOwned>(
    file: &SourceFile,
    text: &str,
    hint: &str,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    loop {
        let start = values.byte_offset();
        let Some(value) = values.next() else { return Ok(()) };
        let value = value.map_err(|error| file.error(error.line(), error).hint(hint))?;
        visit(value).map_err(|error| placed(error, file, line_at(text, start)))?;
    }
}
