//! How a text writes a term, and sentences that show it.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use foldhash::HashSet;

use crate::text::{Case, Text};

/// The lengths, in tokens, of a sentence that makes a good example.
const READABLE: Range<usize> = 8..41;
/// A longer one is cut to this many tokens on each side of the term.
const MARGIN: usize = 30;

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The commonest written form. The start of a sentence says little, since it has a capital anyway.
pub fn usual_form(text: &Text, places: &[Range<usize>]) -> Option<String> {
    let mut forms: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for tokens in places {
        let (within, anywhere) = forms.entry(text.written(tokens)).or_default();
        *within += usize::from(text.neighbours(tokens)[0].is_some());
        *anywhere += 1;
    }
    // Of equal counts the last wins, and small letters sort after capitals.
    let (form, (within, _)) = forms.into_iter().max_by_key(|&(_, counts)| counts)?;
    let form = single_spaced(form);
    let first = text.word_of(&text.tokens[places[0].start]);
    let mut letters = form.chars();
    let initial = letters.next()?;
    let is_common =
        first.count_in(Case::Lower) > 0 && !letters.as_str().contains(char::is_uppercase);
    Some(if within == 0 && is_common {
        initial.to_lowercase().chain(letters).collect()
    } else {
        form
    })
}

/// Distinct sentences: those of a readable length first, and among them one from each document.
pub fn examples(text: &Text, places: Vec<&Range<usize>>, most: usize) -> Vec<String> {
    let mut documents = HashSet::default();
    let rate = |tokens: &Range<usize>| {
        let sentence = text.sentence_of(tokens);
        let is_readable = READABLE.contains(&sentence.tokens.len());
        (Reverse((is_readable, documents.insert((is_readable, sentence.document)))), tokens.clone())
    };
    let mut rated: Vec<_> = places.into_iter().map(rate).collect();
    rated.sort_by_key(|(rating, _)| *rating);

    let (mut examples, mut shown_before) = (Vec::new(), HashSet::default());
    for (_, tokens) in rated {
        if examples.len() == most {
            break;
        }
        let whole = text.sentence_of(&tokens).tokens.clone();
        let shown = if whole.len() <= 2 * MARGIN {
            whole.clone()
        } else {
            tokens.start.saturating_sub(MARGIN).max(whole.start)..whole.end.min(tokens.end + MARGIN)
        };
        if shown_before.insert(text.written(&whole)) {
            let before = if shown.start > whole.start { "… " } else { "" };
            let after = if shown.end < whole.end { " …" } else { "" };
            examples.push([before, &single_spaced(text.written(&shown)), after].concat());
        }
    }
    examples
}
