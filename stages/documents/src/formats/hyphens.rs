//! A hyphen at the end of a line may split a word (`cardio-myopathy`) or belong to it (`long-term`).
//! The rest of the document tells which.

use std::{cell::OnceCell, collections::HashSet};

const HYPHENS: [char; 3] = ['-', '\u{2010}', '\u{ad}'];
/// After these, the hyphen stands for a part that is left out: `pre- and post-operative`.
const CONJUNCTIONS: [&str; 6] = ["and", "or", "et", "ou", "en", "of"];

pub struct Hyphens<'a> {
    document: &'a str,
    /// The words that no line break splits, in lower case.
    words: OnceCell<HashSet<String>>,
    splits_words: OnceCell<bool>,
}

fn in_word(letter: char) -> bool {
    letter.is_alphanumeric() || HYPHENS.contains(&letter)
}

/// The words before and after a hyphen that ends `line`.
fn halves<'a>(line: &'a str, next: &'a str) -> Option<(&'a str, &'a str)> {
    let stem = line.strip_suffix(HYPHENS).filter(|it| it.ends_with(char::is_alphanumeric))?;
    Some((stem.rsplit(|it| !in_word(it)).next()?, next.split(|it| !in_word(it)).next()?))
}

impl<'a> Hyphens<'a> {
    pub fn new(document: &'a str) -> Self {
        Self { document, words: OnceCell::new(), splits_words: OnceCell::new() }
    }

    /// What to keep of `line`, and what goes between that and `next`.
    pub fn join<'b>(&self, line: &'b str, next: &str) -> (&'b str, &'static str) {
        let Some((head, tail)) = halves(line, next) else { return (line, " ") };
        let is_split = match self.is_split(head, tail) {
            _ if line.ends_with('\u{ad}') => true,
            Some(known) => known,
            None if CONJUNCTIONS.contains(&tail) => return (line, " "),
            None => {
                let is_compound = head.len() > 2 && self.has(head) && self.has(tail);
                let in_lower_case =
                    head.ends_with(char::is_lowercase) && tail.starts_with(char::is_lowercase);
                in_lower_case && !is_compound && self.splits_words()
            }
        };
        (if is_split { line.trim_end_matches(HYPHENS) } else { line }, "")
    }

    /// Known if the word occurs elsewhere, in either spelling.
    fn is_split(&self, head: &str, tail: &str) -> Option<bool> {
        let spellings = [(format!("{head}{tail}"), true), (format!("{head}-{tail}"), false)];
        spellings.into_iter().find(|(word, _)| self.has(word)).map(|(_, is_split)| is_split)
    }

    /// Many programs break a line only at a hyphen that was there.
    fn splits_words(&self) -> bool {
        *self.splits_words.get_or_init(|| {
            let lines = || self.document.lines().map(str::trim);
            let breaks = lines().zip(lines().skip(1)).filter_map(|(line, next)| halves(line, next));
            let (split, kept): (Vec<bool>, Vec<bool>) =
                breaks.filter_map(|(head, tail)| self.is_split(head, tail)).partition(|it| *it);
            split.len() >= kept.len()
        })
    }

    fn has(&self, word: &str) -> bool {
        let folded = |word: &str| word.to_lowercase().replace('\u{2010}', "-");
        let words = self.words.get_or_init(|| {
            let words = self.document.split(|it| !in_word(it)).filter(|word| !word.is_empty());
            let mut after_hyphen = false;
            let whole = words.filter(|word| {
                !std::mem::replace(&mut after_hyphen, word.ends_with(HYPHENS)) && !after_hyphen
            });
            whole.map(folded).collect()
        });
        words.contains(&folded(word))
    }
}
