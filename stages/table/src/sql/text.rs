//! SQL as a pipeline holds it: text, with the values of parameters kept apart from it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan, Tokenizer},
};

use super::{
    dialect::Grammar,
    error::{Outcome, invalid},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "SQL is text")]
pub enum SqlText {
    Plain(String),
    Pieces(Vec<Piece>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Piece {
    Sql(String),
    /// A scalar or a list of scalars, and how it is spelt inside quotes, if it can stand there.
    Bound {
        name: String,
        value: Value,
        text: Option<String>,
    },
}

/// Stands on both sides of a value's position while the text is split into tokens.
pub const MARK: char = '\0';

impl From<&str> for SqlText {
    fn from(text: &str) -> Self {
        Self::Plain(text.to_owned())
    }
}

impl SqlText {
    /// The text is split into tokens before any value is put in, so no value can be read as SQL.
    pub(super) fn tokens(&self) -> Outcome<Vec<TokenWithSpan>> {
        /// Parsing recurses over an expression, so its length must be bounded.
        const MAX_BYTES: usize = 64 << 10;
        let pieces = match self {
            Self::Plain(text) => &vec![Piece::Sql(text.clone())],
            Self::Pieces(pieces) => pieces,
        };
        let mut text = String::new();
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Sql(sql) if sql.contains(MARK) => {
                    return Err(invalid("this SQL holds a NUL character", "write `chr(0)` for it"));
                }
                Piece::Sql(sql) => text.push_str(sql),
                Piece::Bound { .. } => text.push_str(&format!("{MARK}{index}{MARK}")),
            }
        }
        if text.len() > MAX_BYTES {
            let hint = "put long lists of values in a parameter, or in a table that you join";
            return Err(invalid("SQL is limited to 64 KiB", hint));
        }

        let mut tokens: Vec<TokenWithSpan> = Vec::new();
        for TokenWithSpan { token, span } in
            Tokenizer::new(&Grammar, &text).tokenize_with_location()?
        {
            let after_in = tokens.last().is_some_and(
                |last| matches!(&last.token, Token::Word(word) if word.keyword == Keyword::IN),
            );
            let after_number = tokens.last().is_some_and(|last| {
                matches!(last.token, Token::Number(..)) && last.span.end == span.start
            });
            let bound = match token {
                Token::Whitespace(_) => continue,
                // Else `0x10` would be read as `0 as x10`.
                Token::Word(word) if after_number => {
                    return Err(invalid(
                        format!("`{word}` follows a number"),
                        "put a space between them",
                    ));
                }
                Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => {
                    vec![Token::SingleQuotedString(quoted(&text, pieces)?)]
                }
                Token::DollarQuotedString(text) => {
                    vec![Token::SingleQuotedString(quoted(&text.value, pieces)?)]
                }
                Token::Word(word) if word.quote_style.is_some() => {
                    vec![Token::make_word(&quoted(&word.value, pieces)?, Some('"'))]
                }
                Token::Word(word) if word.value.contains(MARK) => {
                    unquoted(&word.value, pieces, after_in)?
                }
                other => vec![other],
            };
            tokens.extend(bound.into_iter().map(|token| TokenWithSpan { token, span }));
        }
        Ok(tokens)
    }
}

fn piece<'a>(position: &str, pieces: &'a [Piece]) -> Option<&'a Piece> {
    pieces.get(position.parse::<usize>().ok()?)
}

/// What stood between quotes, with the text of each value in its place.
fn quoted(marked: &str, pieces: &[Piece]) -> Outcome<String> {
    let part = |(index, part)| match piece(part, pieces).filter(|_| index % 2 == 1) {
        Some(Piece::Bound { text: Some(text), .. }) => Ok(text.as_str()),
        Some(Piece::Bound { name, .. }) => Err(invalid(
            format!("`{name}` is a list, a map or has no value, so it cannot be part of a text"),
            format!("write `${{{name}}}` outside the quotes"),
        )),
        _ => Ok(part),
    };
    marked.split(MARK).enumerate().map(part).collect()
}

fn unquoted(marked: &str, pieces: &[Piece], after_in: bool) -> Outcome<Vec<Token>> {
    let position = marked.strip_prefix(MARK).and_then(|rest| rest.strip_suffix(MARK));
    let Some(Piece::Bound { value, .. }) = position.and_then(|position| piece(position, pieces))
    else {
        let hint = "to build a name from it, quote the name: \"f1_${seed}\"";
        return Err(invalid("a parameter is a value, and here it touches a word", hint));
    };
    let mut tokens = Vec::new();
    match value {
        Value::Array(items) if after_in => list(items, [Token::LParen, Token::RParen], &mut tokens),
        single if after_in => {
            list(std::slice::from_ref(single), [Token::LParen, Token::RParen], &mut tokens)
        }
        value => literal(value, &mut tokens),
    }
    Ok(tokens)
}

fn literal(value: &Value, tokens: &mut Vec<Token>) {
    tokens.push(match value {
        Value::Array(items) => return list(items, [Token::LBracket, Token::RBracket], tokens),
        Value::String(text) => Token::SingleQuotedString(text.clone()),
        Value::Number(number) => Token::Number(
            match number.as_f64() {
                // The exponent makes it a double, where `0.1` would be a decimal.
                Some(fraction) if number.is_f64() => format!("{fraction:e}"),
                _ => number.to_string(),
            },
            false,
        ),
        Value::Bool(_) | Value::Null => Token::make_keyword(&value.to_string()),
        Value::Object(_) => Token::SingleQuotedString(value.to_string()),
    });
}

fn list(items: &[Value], [open, close]: [Token; 2], tokens: &mut Vec<Token>) {
    tokens.push(open);
    for (index, item) in items.iter().enumerate() {
        tokens.extend((index > 0).then_some(Token::Comma));
        literal(item, tokens);
    }
    tokens.push(close);
}

/// One text for each sequence of tokens, and another for every other.
pub fn canonical(tokens: &[TokenWithSpan]) -> String {
    use Keyword::{AND, BETWEEN, FALSE, IN, IS, LIKE, NOT, NULL, OR, TRUE};
    let spelt = |token: &TokenWithSpan| match &token.token {
        Token::SingleQuotedString(text) => format!("'{}'", text.replace('\'', "''")),
        Token::Word(word) if word.quote_style.is_some() => {
            format!("\"{}\"", word.value.replace('"', "\"\""))
        }
        // Other keywords, such as `text`, may be columns, whose case can matter.
        Token::Word(word)
            if matches!(
                word.keyword,
                AND | BETWEEN | FALSE | IN | IS | LIKE | NOT | NULL | OR | TRUE
            ) =>
        {
            word.value.to_lowercase()
        }
        other => other.to_string(),
    };
    tokens.iter().map(spelt).collect::<Vec<_>>().join(" ")
}
