//! What all readers make of file names and line endings.

use termflow_api::{Result, SourceFile};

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

/// The split that is a word of the file's name, if exactly one is.
pub fn split_named_by(path: &str) -> Option<&'static str> {
    let words = || base_name(path).split(|letter: char| !letter.is_alphanumeric());
    let mut named = ["train", "dev", "test"]
        .into_iter()
        .filter(|split| words().any(|word| word.eq_ignore_ascii_case(split)));
    named.next().filter(|_| named.next().is_none())
}

/// The file's text, with `\n` for every line ending.
pub fn text_of(file: &SourceFile) -> Result<String> {
    let text = file.text()?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// Lines with their numbers, without spaces and tabs at their ends. A blank line is empty.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(|line| if line.trim().is_empty() { "" } else { line.trim_ascii() }))
}
