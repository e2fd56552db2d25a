//! How SQL is parsed. sqlparser has a dialect for DuckDB, but its operators bind in another order
//! than DuckDB's: it reads `'a' || 1 + 2` as `('a' || 1) + 2`.

use std::any::TypeId;

use sqlparser::{
    ast::{BinaryOperator, Expr, UnaryOperator},
    dialect::{Dialect, DuckDbDialect, Precedence},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::{Token, TokenWithSpan},
};

use super::{
    error::{Outcome, unsupported},
    text::MARK,
};

#[derive(Debug)]
pub struct Grammar;

pub fn parser(tokens: &[TokenWithSpan]) -> Outcome<Parser<'static>> {
    const MAX_NESTING: usize = 250;
    let is_among = |token: &TokenWithSpan, words: &[&str]| {
        matches!(&token.token, Token::Word(word) if word.quote_style.is_none()
            && words.iter().any(|known| word.value.eq_ignore_ascii_case(known)))
    };
    // Else `a positional join b` would be a plain join of a table that is called `positional`.
    if let Some([kind, _]) = tokens.array_windows().find(|[kind, next]| {
        is_among(kind, &["asof", "positional"])
            && is_among(next, &["join", "inner", "left", "right", "full"])
    }) {
        return Err(unsupported(format!("`{kind} join`")));
    }
    let parser = Parser::new(&Grammar).with_recursion_limit(MAX_NESTING);
    Ok(parser.with_tokens_with_locations(tokens.to_vec()))
}

// Places on sqlparser's scale, on which `is` has 17, `in` 20, `+` 30, `*` 40 and `::` 50.
const COMPARISON: u8 = 18;
const TEXT_OPERATOR: u8 = 21;
const POWER: u8 = 45;
const SIGN: u8 = 46;

macro_rules! enable {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_' || c == MARK
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit()
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Eq => COMPARISON,
            other => DuckDbDialect {}.prec_value(other),
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(POWER)),
            Token::StringConcat
            | Token::Tilde
            | Token::TildeAsterisk
            | Token::ExclamationMarkTilde
            | Token::ExclamationMarkTildeAsterisk => Some(Ok(TEXT_OPERATOR)),
            // It only separates the bounds of a slice.
            Token::Colon => Some(Ok(self.prec_unknown())),
            _ => None,
        }
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let negative = |expr| Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(expr) };
        parser.consume_token(&Token::Minus).then(|| parser.parse_subexpr(SIGN).map(negative))
    }

    /// `x in tokens` looks into a list. sqlparser would read it as `x in (tokens)`.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let is = |at, keyword| matches!(&parser.peek_nth_token_ref(at).token, Token::Word(word) if word.keyword == keyword);
        let negated = is(0, Keyword::NOT);
        let length = 1 + usize::from(negated);
        if !is(length - 1, Keyword::IN) || parser.peek_nth_token_ref(length).token == Token::LParen
        {
            return None;
        }
        (0..length).for_each(|_| parser.advance_token());
        Some(parser.parse_subexpr(precedence).map(|list| {
            let op = BinaryOperator::Custom("in".to_owned());
            let found = Expr::BinaryOp { left: left.clone().into(), op, right: list.into() };
            if negated {
                Expr::UnaryOp { op: UnaryOperator::Not, expr: found.into() }
            } else {
                found
            }
        }))
    }

    enable! {
        supports_array_typedef_with_brackets
        supports_comma_separated_trim
        supports_cte_materialization
        supports_dictionary_syntax
        supports_filter_during_aggregation
        supports_from_first_select
        supports_group_by_expr
        supports_in_empty_list
        supports_lambda_functions
        supports_named_fn_args_with_assignment_operator
        supports_nested_comments
        supports_notnull_operator
        supports_numeric_literal_underscores
        supports_order_by_all
        supports_parens_around_table_factor
        supports_select_wildcard_except
        supports_select_wildcard_exclude
        supports_select_wildcard_rename
        supports_select_wildcard_replace
        supports_string_escape_constant
        supports_tilde_like_match_operator
        supports_trailing_commas
        supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }
}
