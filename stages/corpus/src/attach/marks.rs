//! The characters by which two tokenisations of a sentence are compared.

use std::{collections::BTreeMap, ops::Range};

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::sentence::Sentence;

/// How the Penn Treebank, and parsers that were trained on it, write brackets.
const ESCAPES: [(&str, &str); 6] = [
    ("-LRB-", "("),
    ("-RRB-", ")"),
    ("-LSB-", "["),
    ("-RSB-", "]"),
    ("-LCB-", "{"),
    ("-RCB-", "}"),
];
/// How far ahead a punctuation mark's counterpart is looked for.
const LOOK_AHEAD: usize = 16;

/// A character in lower case and without accents, with one kind of quote and one of dash.
pub struct Mark {
    pub character: char,
    /// One word, or all those of a token such as French `du`.
    words: Range<usize>,
}

impl Mark {
    pub fn is_letter(&self) -> bool {
        self.character.is_alphanumeric()
    }
}

/// Adds a sentence's marks, counting its words from `first`. White space has none.
pub fn add_marks(marks: &mut Vec<Mark>, sentence: &Sentence, first: usize) {
    for token in sentence.surface() {
        let escape = ESCAPES.iter().find(|(escape, _)| escape.eq_ignore_ascii_case(token.form));
        let form = escape.map_or(token.form, |(_, bracket)| bracket);
        let mut previous = ' ';
        let mut add = |character: char| {
            // Two quotes or hyphens stand for one character: `''` for `"`, and `--` for a dash.
            if character != previous || !matches!(character, '\'' | '-') {
                let words = first + token.words.start..first + token.words.end;
                marks.push(Mark { character, words });
            }
            previous = character;
        };
        for character in form.chars() {
            match character {
                '"' | '`' | '´' | '«' | '»' | '\u{2018}'..='\u{201f}' => add('\''),
                '\u{2010}'..='\u{2015}' | '\u{2212}' => add('-'),
                '!'..='~' => add(character.to_ascii_lowercase()),
                _ => decompose_compatible(character, |part| {
                    let is_accent = is_combining_mark(part) && !part.is_alphanumeric();
                    if !is_accent && !part.is_whitespace() {
                        part.to_lowercase().for_each(&mut add);
                    }
                }),
            }
        }
    }
}

pub fn marks_of(sentence: &Sentence) -> Vec<Mark> {
    let mut marks = Vec::new();
    add_marks(&mut marks, sentence, 0);
    marks
}

/// The letters and digits among some marks.
pub fn letters(marks: &[Mark]) -> impl Iterator<Item = char> {
    marks.iter().filter(|mark| mark.is_letter()).map(|mark| mark.character)
}

/// For each word of the parser and word of the corpus that share a mark, how many letters they
/// share. `ours` has the letters that `theirs` starts with, so only punctuation can be left over.
pub fn overlaps(mut theirs: &[Mark], mut ours: &[Mark]) -> BTreeMap<(usize, usize), usize> {
    let mut shared = BTreeMap::new();
    let mut join = |their: &Mark, our: &Mark| {
        for step in 0..their.words.len().max(our.words.len()) {
            let nth = |words: &Range<usize>| (words.start + step).min(words.end - 1);
            *shared.entry((nth(&their.words), nth(&our.words))).or_default() +=
                usize::from(our.is_letter());
        }
    };
    // A mark that repeats the last one matched goes with it: `-` `-` for a dash.
    let mut last: Option<&Mark> = None;
    while let [our, our_rest @ ..] = ours {
        let mut our_gap = ours.iter().take(LOOK_AHEAD).take_while(|mark| !mark.is_letter());
        match theirs {
            [their, their_rest @ ..] if their.character == our.character => {
                join(their, our);
                (theirs, ours, last) = (their_rest, our_rest, Some(their));
            }
            [their, their_rest @ ..]
                if !their.is_letter() && !our_gap.any(|mark| mark.character == their.character) =>
            {
                theirs = their_rest;
            }
            _ => {
                if let Some(their) = last.filter(|their| their.character == our.character) {
                    join(their, our);
                }
                ours = our_rest;
            }
        }
    }
    shared
}
