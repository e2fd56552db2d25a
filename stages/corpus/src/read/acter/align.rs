//! Finds tokenised sentences in their original text.
//!
//! ACTER's tokens are its texts without white space and without `"`, which may even be gone from
//! the middle of a token. So both sides are compared with those characters left out.

use termflow_api::schema::Offset;

use crate::sentence::Sentence;

/// How many characters may lie between two sentences, beyond those of sentences that were not
/// found. Without a limit, a short sentence could match far ahead and strand all before it.
const SLACK: usize = 500;

fn is_kept(letter: char) -> bool {
    !letter.is_whitespace() && letter != '"'
}

/// Gives each sentence its original text and offsets. Returns how many were not found: those stay
/// as they are.
pub fn restore_text(sentences: &mut [Sentence], original: &str) -> usize {
    let letters: Vec<char> = original.chars().collect();
    let (positions, kept): (Vec<usize>, Vec<char>) =
        letters.iter().copied().enumerate().filter(|&(_, letter)| is_kept(letter)).unzip();

    // `next` is in `kept` and `taken` in `letters`: both follow the last sentence found.
    let (mut next, mut taken, mut reach, mut lost) = (0, 0, SLACK, 0);
    for sentence in sentences {
        let mut wanted = Vec::with_capacity(sentence.text.len());
        let mut tokens = Vec::with_capacity(sentence.tokens.len());
        for token in &sentence.tokens {
            let start = wanted.len();
            wanted.extend(token.chars().filter(|&letter| is_kept(letter)));
            tokens.push(start..wanted.len());
        }
        let found =
            (next..kept.len().min(next + reach)).find(|&at| kept[at..].starts_with(&wanted));
        let Some(at) = found.filter(|_| tokens.iter().all(|token| !token.is_empty())) else {
            reach += wanted.len();
            lost += 1;
            continue;
        };
        (next, reach) = (at + wanted.len(), SLACK);

        // Quotation marks that touch the sentence belong to it.
        let is_quote = |letter: &&char| **letter == '"';
        let (first, last) = (positions[at], positions[next - 1] + 1);
        let start = first - letters[taken..first].iter().rev().take_while(is_quote).count();
        taken = last + letters[last..].iter().take_while(is_quote).count();

        sentence.text = String::from_iter(&letters[start..taken]).into();
        for (offset, token) in sentence.offsets.iter_mut().zip(tokens) {
            *offset = Offset {
                start: positions[at + token.start] - start,
                end: positions[at + token.end - 1] + 1 - start,
            };
        }
    }
    lost
}
