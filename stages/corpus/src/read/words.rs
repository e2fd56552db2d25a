//! Tokens for formats that have none.

use termflow_api::schema::Offset;
use unicode_normalization::char::is_combining_mark;

/// Runs of letters and digits, and single other characters.
pub fn words(text: &str) -> Vec<Offset> {
    runs(text, |first, next| {
        (first.is_alphanumeric() && next.is_alphanumeric()) || is_combining_mark(next)
    })
}

/// What lies between white space.
pub fn spaced(text: &str) -> Vec<Offset> {
    runs(text, |_, _| true)
}

/// `continues` is given a token's first character and the one after its end.
fn runs(text: &str, continues: impl Fn(char, char) -> bool) -> Vec<Offset> {
    let (mut tokens, mut first) = (Vec::<Offset>::new(), ' ');
    for (at, letter) in text.chars().enumerate().filter(|(_, letter)| !letter.is_whitespace()) {
        match tokens.last_mut() {
            Some(token) if token.end == at && continues(first, letter) => token.end += 1,
            _ => {
                tokens.push(Offset { start: at, end: at + 1 });
                first = letter;
            }
        }
    }
    tokens
}
