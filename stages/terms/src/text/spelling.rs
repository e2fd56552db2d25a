//! Spells sentences as `term_at` spells their terms.

use std::ops::Range;

use termflow_api::{
    Error, Result,
    schema::{Offset, normalise_term},
};

use super::{Case, Token};

/// Positions are kept in 32 bits, and normalising can triple a text's bytes.
const MAX_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Speller {
    pub spelled: String,
    pub tokens: Vec<Token>,
    read: usize,
    /// The byte at which each character of the current sentence starts, and then its length.
    bytes: Vec<usize>,
}

impl Speller {
    /// Adds a sentence, and gives the range of its tokens. Blank ones are left out.
    pub fn add(&mut self, text: &str, offsets: &[Offset], sentence: usize) -> Result<Range<usize>> {
        self.read += text.len().max(offsets.len()) + 1;
        if self.read > MAX_BYTES {
            return Err(Error::input("one language and domain has over 1 GiB of text")
                .hint("divide it into several domains, or take a sample"));
        }
        self.bytes.clear();
        self.bytes.extend(text.char_indices().map(|(at, _)| at).chain([text.len()]));
        let first = self.tokens.len();
        let mut previous = Offset { start: 0, end: 0 };
        for (position, &offset) in (0..).zip(offsets) {
            if offset == previous {
                if let Some(token) = self.tokens[first..].last_mut() {
                    token.positions.end += u32::from(token.positions.end == position);
                }
                continue;
            }
            if !(previous.end <= offset.start && offset.start <= offset.end)
                || offset.end >= self.bytes.len()
            {
                let Offset { start, end } = offset;
                return Err(Error::input(format!(
                    "a token cannot lie at {start}..{end} of: {text}"
                ))
                .hint("`offsets` count the characters of `text` from 0, in ascending order"));
            }
            let [gap, start, end] =
                [previous.end, offset.start, offset.end].map(|at| self.bytes[at]);
            let token = text[start..end].trim_start();
            let (start, token) = (end - token.len(), token.trim_end());
            self.append(&text[gap..start]);
            if !token.is_empty() {
                let begins = self.spelled.len();
                self.append(token);
                self.tokens.push(Token {
                    spelled: begins as u32..self.spelled.len() as u32,
                    written: start as u32..(start + token.len()) as u32,
                    positions: position..position + 1,
                    word: 0,
                    sentence: sentence as u32,
                    case: case_of(token),
                    tag: 0,
                });
            }
            self.append(&text[start + token.len()..end]);
            previous = offset;
        }
        Ok(first..self.tokens.len())
    }

    /// Adds a piece of text in `normalise_term`'s form, keeping one space for any at its ends.
    fn append(&mut self, piece: &str) {
        let spelled = &mut self.spelled;
        if piece.bytes().all(|byte| byte.is_ascii_graphic()) {
            let start = spelled.len();
            spelled.push_str(piece);
            spelled[start..].make_ascii_lowercase();
            return;
        }
        let space = |spelled: &mut String| spelled.extend((!spelled.ends_with(' ')).then_some(' '));
        if piece.starts_with(char::is_whitespace) {
            space(spelled);
        }
        if !piece.trim_start().is_empty() {
            spelled.push_str(&normalise_term(piece));
            if piece.ends_with(char::is_whitespace) {
                space(spelled);
            }
        }
    }
}

fn case_of(token: &str) -> Case {
    let mut letters = token.chars();
    let starts_high = letters.next().is_some_and(char::is_uppercase);
    if (starts_high && letters.as_str().is_empty()) || letters.any(char::is_uppercase) {
        Case::Capitals
    } else if starts_high {
        Case::Title
    } else {
        Case::Lower
    }
}
