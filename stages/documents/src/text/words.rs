//! Words as ACTER and Universal Dependencies have them. Where those differ, on hyphens, a compound
//! stays whole, as in ACTER.

use std::ops::Range;

use sentencex::languages::Language;
use unicode_normalization::char::is_combining_mark;

const ELIDED: [&str; 13] =
    ["l", "d", "qu", "s", "n", "c", "j", "m", "t", "jusqu", "lorsqu", "puisqu", "quoiqu"];
const CLITICS: [&str; 7] = ["'s", "n't", "'re", "'ve", "'ll", "'d", "'m"];

/// The bytes of each token of a clean sentence.
pub fn split(sentence: &str, lang: &str, rules: &dyn Language) -> Vec<Range<usize>> {
    let mut tokens = Vec::with_capacity(sentence.len() / 4);
    let mut start = 0;
    while let Some(first) = sentence[start..].chars().next() {
        let rest = &sentence[start..];
        let length = match first {
            ' ' => {
                start += 1;
                continue;
            }
            '.' | '-' | '*' | '=' | '_' => rest.len() - rest.trim_start_matches(first).len(),
            '!' | '?' => rest.len() - rest.trim_start_matches(['!', '?']).len(),
            _ if first.is_alphanumeric() => word_length(rest, lang, rules),
            _ => first.len_utf8(),
        };
        let stem = if lang == "en" { without_clitic(&rest[..length]) } else { length };
        tokens.push(start..start + stem);
        tokens.extend((stem < length).then_some(start + stem..start + length));
        start += length;
    }
    tokens
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter))
}

/// The length of the word that `text` starts with.
fn word_length(text: &str, lang: &str, rules: &dyn Language) -> usize {
    let mut end = 0;
    loop {
        end = text.len() - text[end..].trim_start_matches(is_letter).len();
        let (word, mut after) = (&text[..end], text[end..].chars());
        let Some(mark) = after.next().filter(|mark| *mark != ' ') else { return end };
        let (after, through_mark) = (after.as_str(), end + mark.len_utf8());
        let continues = after.starts_with(char::is_alphanumeric);
        let in_number = word.ends_with(char::is_numeric) && after.starts_with(char::is_numeric);
        end = match mark {
            ':' if after.starts_with("//") => return address_length(text),
            '.' if continues && word == "www" => return address_length(text),
            '\'' if lang == "fr" && ELIDED.iter().any(|it| it.eq_ignore_ascii_case(word)) => {
                return through_mark;
            }
            // A range of numbers, unlike `2008-ENAM` or `SARS-CoV-2`.
            '-' | '–' if in_number && !word.contains(char::is_alphabetic) => return end,
            '-' | '–' | '\'' | '_' | '&' | '@' if continues => through_mark,
            ',' | ':' if in_number => through_mark,
            '.' if continues && !ends_sentence(word, after) => through_mark,
            '.' if after.starts_with('-') && word.contains('.') => through_mark,
            '.' if is_abbreviation(word, after, rules) => return through_mark,
            // The first part of `pre- and post-operative`, and the charge of `Ca2+`.
            '-' if after.starts_with([' ', ',']) && lang != "en" => return through_mark,
            '-' if after.starts_with(" and ") || after.starts_with(" or ") => return through_mark,
            '+' if !continues && word.contains(char::is_uppercase) => through_mark,
            _ => return end,
        };
    }
}

/// Whether the space is missing between two sentences, as in `great.The`.
pub fn ends_sentence(word: &str, after: &str) -> bool {
    after.starts_with(char::is_uppercase)
        && word.chars().rev().take_while(|letter| letter.is_lowercase()).count() > 1
}

/// Whether the full stop between `word` and `after` belongs to the word.
fn is_abbreviation(word: &str, after: &str, rules: &dyn Language) -> bool {
    let is_short = |part: &str| part.len() <= 2 && part.chars().all(char::is_alphabetic);
    let dotted = word.contains('.') && word.split('.').all(is_short);
    let known = || (word.len() == 1 && is_short(word)) || rules.is_abbreviation_for(word, ".");
    !after.starts_with('.') && (dotted || (!after.is_empty() && known()))
}

fn address_length(text: &str) -> usize {
    let address = text.split([' ', '"', '<', '>']).next().unwrap_or(text);
    address.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '\'']).len()
}

/// The length of an English word without its `'s` or `n't`.
fn without_clitic(word: &str) -> usize {
    if !word.bytes().rev().take(3).any(|byte| byte == b'\'') {
        return word.len();
    }
    let stem = |clitic: &&str| {
        let stem = word.len().checked_sub(clitic.len()).filter(|stem| *stem > 0)?;
        word.get(stem..)?.eq_ignore_ascii_case(clitic).then_some(stem)
    };
    CLITICS.iter().find_map(stem).unwrap_or(word.len())
}
