//! The `read.frequencies` stage.

use std::io::Read;

use flate2::read::GzDecoder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, SourceFile, Stage,
    schema::{COUNT, LANG, normalise_term},
    table,
};

use crate::reference::{WORD, reference_fields};

const GZIP: [u8; 2] = [0x1f, 0x8b];
/// A title and notes may stand above the header.
const HEADER_LINES: usize = 10;
const MAX_UNPACKED: u64 = 256 << 20;
/// wordfreq gives shares. As counts, its rarest words are still well above an unseen one.
const WORDFREQ_CORPUS: f64 = 1e9;

/// Reads how often words occur in general language, which termhood measures compare a corpus with.
///
/// A file is one of wordfreq's `.msgpack.gz` lists, whose shares become counts in a billion words,
/// or text with a word and a whole number on each line. A space, tab, comma or semicolon separates
/// them, and a title and header are skipped. Read-me, licence and notice files are ignored.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReadFrequencies {
    /// The `lang` of every word. By default it is the code that starts or ends the file's name, as
    /// in `large_en.msgpack.gz` and `fr_50k.txt`. A list with none serves any language.
    lang: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum WordfreqItem {
    Words(Vec<String>),
    Header { format: String, version: u32 },
}

fn read_wordfreq(file: &SourceFile) -> Result<Vec<(String, usize)>> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::input(format!("this is no wordfreq list: {cause}"))
            .at(&file.shown)
            .hint("give a `.msgpack.gz` file of wordfreq, or unpack a list of words and counts")
    };
    let mut unpacked = Vec::new();
    let mut reader = GzDecoder::new(&file.bytes[..]).take(MAX_UNPACKED);
    reader.read_to_end(&mut unpacked).map_err(|error| refuse(&error))?;
    if reader.limit() == 0 {
        return Err(refuse(&"it unpacks to over 256 MiB"));
    }
    let items: Vec<_> = rmp_serde::from_slice(&unpacked).map_err(|error| refuse(&error))?;
    let mut items = items.into_iter();
    if !matches!(items.next(), Some(WordfreqItem::Header { format, version: 1 }) if format == "cB")
    {
        return Err(refuse(&"its header is not that of format cB, version 1"));
    }
    let mut counts = Vec::new();
    for (centibels, item) in items.enumerate() {
        let WordfreqItem::Words(words) = item else { return Err(refuse(&"it has two headers")) };
        let count = (WORDFREQ_CORPUS * 10f64.powf(-(centibels as f64) / 100.0)).round() as usize;
        counts.extend(words.into_iter().map(|word| (word, count)));
    }
    Ok(counts)
}

fn read_counts(file: &SourceFile) -> Result<Vec<(String, usize)>> {
    const SEPARATORS: [char; 4] = ['\t', ';', ',', ' '];
    let text = file.text()?.replace("\r\n", "\n");
    let lines: Vec<(usize, &str)> = (1..)
        .zip(text.split(['\n', '\r']))
        .map(|(number, line)| (number, line.trim().trim_end_matches(SEPARATORS)))
        .filter(|(_, line)| !line.is_empty())
        .collect();
    let most_lines_have = |separator: &char| {
        2 * lines.iter().filter(|(_, line)| line.contains(*separator)).count() > lines.len()
    };
    // With a comma and a space, the comma may group a count's thousands.
    let is_grouped = |line: &str| line.find(' ').is_some_and(|space| line.find(',') > Some(space));
    let separator = match SEPARATORS.into_iter().find(most_lines_have) {
        Some(',') if lines.iter().all(|(_, line)| !line.contains(',') || is_grouped(line)) => ' ',
        separator => separator.unwrap_or(' '),
    };

    let mut counts = Vec::new();
    for (position, &(number, line)) in lines.iter().enumerate() {
        let (word, count) = line.rsplit_once(separator).unwrap_or((line, ""));
        let word = word.trim();
        let quoted = word.strip_prefix('"').and_then(|word| word.strip_suffix('"'));
        match count.trim().trim_matches('"').parse::<u64>() {
            Ok(count @ ..0x4000_0000_0000_0000)
                if quoted.is_some() || !word.contains(separator) =>
            {
                counts.push((normalise_term(quoted.unwrap_or(word)), count as usize));
            }
            _ if counts.is_empty()
                && position < HEADER_LINES
                && !count.contains(char::is_numeric) => {}
            _ => {
                let shown: String = line.chars().take(60).collect();
                return Err(file
                    .error(number, format!("`{shown}` is not a word and its count"))
                    .hint(
                        "write lines such as `heart 1390`: two columns, and plain whole numbers",
                    ));
            }
        }
    }
    Ok(counts)
}

/// A file's name in lower case, without its folders and extensions.
fn stem(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_lowercase()
}

fn language_named_by(path: &str) -> String {
    let stem = stem(path);
    let words: Vec<&str> = stem.split(['_', '-', ' ']).collect();
    let is_code = |word: &&&str| stop_words::lookup(word).is_some();
    match words[..] {
        ["small" | "large", code] if path.ends_with(".msgpack.gz") => code,
        _ => words.last().into_iter().chain(words.first()).find(is_code).map_or("", |code| code),
    }
    .to_owned()
}

impl Stage for ReadFrequencies {
    const NAME: &'static str = "read.frequencies";

    fn signature(&self) -> Result<Signature> {
        Ok(Signature::new().input("files", InputKind::Files, "Word frequency lists.").output(
            "frequencies",
            OutputKind::Table(reference_fields()),
            "One row an entry of a list, in lower case.",
        ))
    }

    fn document_of(&self, file: &str) -> Option<String> {
        let is_data = !["", "licence", "license", "notice", "readme"].contains(&&*stem(file));
        is_data.then(|| file.to_owned())
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let (mut words, mut langs, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for file in inputs.files("files")? {
            let read = if file.bytes.starts_with(&GZIP) { read_wordfreq } else { read_counts };
            let entries = read(file)?;
            if entries.iter().all(|&(_, count)| count == 0) {
                return Err(Error::input("this list counts no word")
                    .at(&file.shown)
                    .hint("write lines such as `heart 1390`, with the word first"));
            }
            let lang = self.lang.clone().unwrap_or_else(|| language_named_by(&file.name));
            langs.extend(std::iter::repeat_n(lang, entries.len()));
            for (word, count) in entries {
                words.push(word);
                counts.push(count);
            }
        }
        let table = table![WORD => words, LANG => langs, COUNT => counts]?;
        Ok(Outputs::new().with("frequencies", table))
    }
}
