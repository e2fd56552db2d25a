//! SQL with DuckDB's meaning, run on polars. A query reads the tables that it is given and nothing
//! else, and its rows come out in the same order each time.
//!
//! `bind` turns the parsed text into a typed [`plan`], and refuses by name whatever it does not
//! know. `run` carries the plan out. polars' own SQL layer is not used, because it answers many
//! valid queries differently from other engines.

mod bind;
mod bridge;
mod dialect;
mod error;
mod functions;
mod mentions;
mod plan;
mod run;
mod text;
mod types;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use arrow_array::BooleanArray;
use arrow_schema::Fields;
use sqlparser::{
    ast::{self, Statement},
    tokenizer::{Token, TokenWithSpan},
};
use termflow_api::{Error, Result, Table};
pub use text::{Piece, SqlText};

use self::{
    error::{Outcome, invalid},
    mentions::Mentions,
};

/// One `select` statement.
#[derive(Debug, Clone)]
pub struct Query {
    /// A syntax tree is not kept: even dropping a deep one needs the stack of [`guarded`].
    tokens: Vec<TokenWithSpan>,
    mentions: Mentions,
}

impl Query {
    pub fn parse(text: &SqlText) -> Result<Self> {
        let tokens = text.tokens()?;
        let mentions = guarded(|| Ok(Mentions::of(&statement(&tokens)?)))?;
        Ok(Self { tokens, mentions })
    }

    /// The tables that it must be given.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        self.mentions.tables.iter()
    }

    /// The columns of a table that it may read. One is always kept, for the number of rows.
    pub fn columns_read(&self, table: &Fields) -> Fields {
        let named = table.iter().filter(|field| self.mentions.may_read(field.name()));
        let named: Fields = named.cloned().collect();
        if named.is_empty() { table.iter().take(1).cloned().collect() } else { named }
    }

    pub fn run(&self, tables: &BTreeMap<String, Table>) -> Result<Table> {
        let fields = tables.iter().map(|(name, table)| (name.clone(), table.fields().clone()));
        guarded(|| {
            let result = bind::query(&*statement(&self.tokens)?, &fields.collect())?;
            let frames = tables.values().map(bridge::to_frame).collect::<Outcome<_>>()?;
            let frame = run::Runner::new(frames).run(&result.plan, None)?;
            let stored = |(column, values): (&bind::Named, _)| {
                Ok((column.name.clone(), bridge::to_array(&values, &column.kind)?))
            };
            let columns = result.columns.iter().zip(frame.columns).map(stored);
            Ok(Table::new(columns.collect::<Outcome<Vec<_>>>()?)?)
        })
    }

    /// The result's columns, without running it.
    pub fn fields(&self, tables: &BTreeMap<String, Fields>) -> Result<Fields> {
        guarded(|| {
            let result = bind::query(&*statement(&self.tokens)?, tables)?;
            Ok(result
                .columns
                .iter()
                .map(|column| column.kind.stored().field(&column.name))
                .collect())
        })
    }
}

/// A condition on the rows of one table.
#[derive(Debug, Clone)]
pub struct Predicate {
    tokens: Vec<TokenWithSpan>,
    canonical: String,
    mentions: Mentions,
    /// Unless it is empty, only the parts between `and`s that read these columns count.
    about: Vec<String>,
}

impl Predicate {
    pub fn parse(text: &SqlText) -> Result<Self> {
        let tokens = text.tokens()?;
        let mentions = guarded(|| Ok(Mentions::of(&condition(&tokens)?)))?;
        Ok(Self { canonical: text::canonical(&tokens), mentions, tokens, about: Vec::new() })
    }

    /// What it says of these columns alone: `lang = 'en'` of `lang = 'en' and score > 0.5`.
    pub fn about(&self, columns: &Fields) -> Option<Self> {
        let about: Vec<String> = columns.iter().map(|field| field.name().clone()).collect();
        let parts =
            || Ok(parts_about(condition(&self.tokens)?, &about).map(|kept| Mentions::of(&kept)));
        let mentions = guarded(parts).ok()??;
        let canonical = format!("{about:?} {}", self.canonical);
        Some(Self { tokens: self.tokens.clone(), canonical, mentions, about })
    }

    fn syntax(&self) -> Outcome<ast::Expr> {
        let whole = condition(&self.tokens)?;
        if self.about.is_empty() {
            return Ok(whole);
        }
        Ok(parts_about(whole, &self.about).unwrap_or(ast::Expr::value(ast::Value::Boolean(true))))
    }

    /// The same text for predicates that differ only in spacing, comments or the case of `and`.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    pub fn reads(&self, column: &str) -> bool {
        self.mentions.may_read(column)
    }

    pub fn check(&self, fields: &Fields) -> Result<()> {
        guarded(|| bind::condition(&self.syntax()?, fields).map(drop))
    }

    /// Which of `rows` rows pass. `table` needs only the columns that the predicate reads.
    pub fn mask(&self, table: &Table, rows: usize) -> Result<BooleanArray> {
        guarded(|| {
            let plan = bind::condition(&self.syntax()?, table.fields())?;
            let frame = run::Frame { height: rows, ..bridge::to_frame(table)? };
            let answers = run::Runner::new(vec![frame]).run(&plan, None)?;
            Ok(answers.columns[0].bool()?.iter().map(|passes| Some(passes == Some(true))).collect())
        })
    }
}

/// Runs `work` on a stack that holds the deepest expression that the limit on SQL's length allows.
/// Only the pages that it touches are ever allocated.
fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Result<T> {
    const STACK_BYTES: usize = 128 << 20;
    match catch_unwind(AssertUnwindSafe(|| stacker::grow(STACK_BYTES, work))) {
        Ok(outcome) => Ok(outcome?),
        Err(_) => Err(Error::input("polars cannot run this query")),
    }
}

fn statement(tokens: &[TokenWithSpan]) -> Outcome<Box<ast::Query>> {
    let mut parser = dialect::parser(tokens)?;
    let statement = parser.parse_statement()?;
    while parser.consume_token(&Token::SemiColon) {}
    parser.expect_token(&Token::EOF)?;
    match statement {
        Statement::Query(query) => Ok(query),
        _ => Err(invalid(
            "a query is one `select` statement",
            "it reads its inputs, and changes none",
        )),
    }
}

fn condition(tokens: &[TokenWithSpan]) -> Outcome<ast::Expr> {
    let mut parser = dialect::parser(tokens)?;
    let condition = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    Ok(condition)
}

fn parts_about(condition: ast::Expr, columns: &[String]) -> Option<ast::Expr> {
    match condition {
        ast::Expr::Nested(inner) => parts_about(*inner, columns),
        ast::Expr::BinaryOp { left, op: op @ ast::BinaryOperator::And, right } => {
            match (parts_about(*left, columns), parts_about(*right, columns)) {
                (Some(left), Some(right)) => {
                    Some(ast::Expr::BinaryOp { left: left.into(), op, right: right.into() })
                }
                (left, right) => left.or(right),
            }
        }
        part => Mentions::of(&part).reads_only(columns).then_some(part),
    }
}
