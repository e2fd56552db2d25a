//! Acronyms that a text defines, as in `heart failure (HF)`, by the method of Schwartz and Hearst.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use foldhash::HashMap;

use crate::text::{Kind, Text};

/// Whether a written form looks like `HF`, `ICDs` or `HFpEF`.
pub fn is_acronym(form: &str) -> bool {
    let (length, capitals) = (form.chars().count(), form.matches(char::is_uppercase).count());
    length <= 10 && capitals >= 2 && 2 * capitals >= length && !form.contains(' ')
}

/// The shortest run of tokens up to `end` that has the acronym's letters in order, and starts with
/// its first.
fn spelled_out(text: &Text, acronym: &str, start: usize, end: usize) -> Option<Range<usize>> {
    let plain = acronym.strip_suffix('s').unwrap_or(acronym).to_lowercase();
    let letters: Vec<char> = plain.chars().filter(|letter| letter.is_alphanumeric()).collect();
    let most_words = (2 * letters.len()).min(letters.len() + 5);
    let words = |&at: &usize| text.word_of(&text.tokens[at]).kind;
    let starts = (start..end).rev().take(most_words).take_while(|at| words(at) != Kind::Mark);
    starts.filter(|at| words(at) == Kind::Content).map(|start| start..end).find(|run| {
        let long = text.spell(run);
        let mut rest = long.chars();
        long.len() > acronym.len() + 2
            && long.chars().next() == letters.first().copied()
            && letters.iter().all(|letter| rest.any(|own| own == *letter))
    })
}

/// For the key of each acronym, that of the long form that most often defines it.
pub fn long_forms(text: &Text, key: impl Fn(&str) -> String) -> HashMap<String, String> {
    let mut definitions: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    for sentence in &text.sentences {
        let tokens = &text.tokens[sentence.tokens.clone()];
        for (opening, three) in sentence.tokens.clone().zip(tokens.windows(3)) {
            let [before, short, after] = [0, 1, 2].map(|at| text.word_of(&three[at]));
            let written = || text.written(&(opening + 1..opening + 2));
            // Terms are counted in any casing, so `AS` would bring every `as` with it.
            if before.spelled == "("
                && [")", ";", ","].contains(&&*after.spelled)
                && short.is_mostly_capitals()
                && is_acronym(written())
                && let Some(long) = spelled_out(text, written(), sentence.tokens.start, opening)
            {
                let long_forms = definitions.entry(key(&short.spelled)).or_default();
                *long_forms.entry(key(text.spell(&long))).or_default() += 1;
            }
        }
    }
    let commonest = |(short, long_forms): (String, BTreeMap<String, usize>)| {
        Some((short, long_forms.into_iter().min_by_key(|&(_, count)| Reverse(count))?.0))
    };
    definitions.into_iter().filter_map(commonest).collect()
}
