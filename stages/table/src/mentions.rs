//! Which columns a query could read, judged from its words. Too many cost a rerun at worst.

use std::collections::BTreeSet;

use sqlparser::{
    dialect::GenericDialect,
    keywords::Keyword,
    tokenizer::{Token, Tokenizer},
};

/// The query's words in lower case, or `None` if it may read columns without naming them.
pub fn words(query: &str) -> Option<BTreeSet<String>> {
    let mut tokens = Tokenizer::new(&GenericDialect, query).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let mut words = BTreeSet::new();
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Mul if is_wildcard(&tokens[..at], tokens.get(at + 1)) => return None,
            // polars reads a quoted `^...$` as a pattern of names.
            Token::Word(word) if word.value.contains(['*', '^']) => return None,
            Token::Word(word) => match word.keyword {
                Keyword::COLUMNS | Keyword::NATURAL | Keyword::TABLE => return None,
                Keyword::FROM if starts_query(&tokens[..at]) => return None,
                _ => words.insert(word.value.to_lowercase()),
            },
            _ => false,
        };
    }
    Some(words)
}

fn is_wildcard(before: &[Token], next: Option<&Token>) -> bool {
    match (before, next) {
        ([.., Token::Word(function), Token::LParen], _) => function.keyword != Keyword::COUNT,
        ([.., Token::Word(operand)], _) if operand.keyword == Keyword::NoKeyword => false,
        (_, Some(Token::Number(..))) | ([.., Token::Number(..)], _) => false,
        _ => true,
    }
}

/// A query may start with `from`, and then takes every column.
fn starts_query(before: &[Token]) -> bool {
    let keyword = |token: &Token| {
        if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
    };
    let count = |wanted| before.iter().filter(|token| keyword(token) == wanted).count();
    count(Keyword::FROM) >= count(Keyword::SELECT)
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn only_a_query_that_names_its_columns_has_words() {
        for query in ["select count(*), 100 * f1, f1 * x from t", "select a from (select a from t)"]
        {
            assert!(words(query).is_some(), "{query}");
        }
        for query in [
            "select count(*) from (select distinct * from t)",
            "select a, t.* from t",
            "select distinct on (a) * from t",
            "select columns('a.') from t",
            "select a from t natural join u",
            "select count(*) from (from t)",
            r#"select "^a.$" from t"#,
        ] {
            assert!(words(query).is_none(), "{query}");
        }
    }
}
