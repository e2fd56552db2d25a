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
}

fn in_word(letter: char) -> bool {
    letter.is_alphanumeric() || HYPHENS.contains(&letter)
}

impl<'a> Hyphens<'a> {
    pub fn new(document: &'a str) -> Self {
        Self { document, words: OnceCell::new() }
    }

    /// What to keep of `line`, and what goes between that and `next`.
    pub fn join<'b>(&self, line: &'b str, next: &str) -> (&'b str, &'static str) {
        let stem = line.strip_suffix(HYPHENS).filter(|it| it.ends_with(char::is_alphanumeric));
        let Some(stem) = stem else { return (line, " ") };
        let head = stem.rsplit(|letter| !in_word(letter)).next().unwrap_or_default();
        let tail = next.split(|letter| !in_word(letter)).next().unwrap_or_default();
        let seen = |word: &str| self.words().contains(&word.to_lowercase());
        let lower_case = head.ends_with(char::is_lowercase) && tail.starts_with(char::is_lowercase);
        if line.ends_with('\u{ad}') || seen(&format!("{head}{tail}")) {
            (stem, "")
        } else if CONJUNCTIONS.contains(&tail) {
            (line, " ")
        } else if !lower_case || seen(&format!("{head}-{tail}")) || (seen(head) && seen(tail)) {
            (line, "")
        } else {
            (stem, "")
        }
    }

    fn words(&self) -> &HashSet<String> {
        self.words.get_or_init(|| {
            let words = self.document.split(|it| !in_word(it)).filter(|word| !word.is_empty());
            let mut after_hyphen = false;
            let whole = words.filter(|word| {
                !std::mem::replace(&mut after_hyphen, word.ends_with(HYPHENS)) && !after_hyphen
            });
            whole.map(|word| word.to_lowercase().replace('\u{2010}', "-")).collect()
        })
    }
}
