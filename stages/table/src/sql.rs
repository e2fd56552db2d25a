//! SQL on polars, sealed and repeatable: a query reads the tables that it is given and nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use arrow_array::{BooleanArray, cast::AsArray};
use arrow_schema::Fields;
use polars::{
    prelude::{DataFrame, IntoLazy, LazyFrame, PolarsError},
    sql::SQLContext,
};
use sqlparser::{
    ast::{Expr, Ident, ObjectName, Statement, TableFactor, VisitMut, VisitorMut},
    dialect::GenericDialect,
    parser::{Parser, ParserError, ParserOptions},
    tokenizer::Token,
};
use termflow_api::{Error, Result, Table, suggest};

use crate::{bridge, mentions, row_order, standard};

/// One `select` statement.
#[derive(Debug, Clone)]
pub struct Query {
    text: String,
    names: Names,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let mut statements = parser(text)?.parse_statements().map_err(syntax_error)?;
        let [statement @ Statement::Query(_)] = statements.as_mut_slice() else {
            return Err(Error::input("a query is one `select` statement"));
        };
        let names = Names::of(statement)?;
        standard::enforce(statement)?;
        Ok(Self { text: statement.to_string(), names })
    }

    /// The tables that it must be given.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        self.names.tables.difference(&self.names.defined)
    }

    /// The columns of a table that it may read. One is always kept, for the number of rows.
    pub fn columns_read(&self, table: &Fields) -> Fields {
        let Some(words) = mentions::words(&self.text).filter(|_| !self.names.by_position) else {
            return table.clone();
        };
        let named = table.iter().filter(|field| words.contains(&field.name().to_lowercase()));
        let named: Fields = named.cloned().collect();
        if named.is_empty() { table.iter().take(1).cloned().collect() } else { named }
    }

    pub fn run(&self, tables: &BTreeMap<String, Table>) -> Result<Table> {
        self.evaluate(tables, LazyFrame::collect)
    }

    /// The result's columns, without running it.
    pub fn fields(&self, tables: &BTreeMap<String, Fields>) -> Result<Fields> {
        let empty = tables
            .iter()
            .map(|(name, fields)| (name.clone(), Table::empty(fields.clone())))
            .collect();
        let result = self.evaluate(&empty, |mut frame| {
            Ok(DataFrame::empty_with_arc_schema(frame.collect_schema()?))
        })?;
        Ok(result.fields().clone())
    }

    fn evaluate(
        &self,
        tables: &BTreeMap<String, Table>,
        finish: impl FnOnce(LazyFrame) -> Result<DataFrame, PolarsError>,
    ) -> Result<Table> {
        let explain = |error| self.explain(&error, tables);
        let evaluate = || {
            let mut context = SQLContext::new();
            for (name, table) in tables {
                context.register(name, bridge::to_frame(table)?.lazy());
            }
            let frame = row_order::make_definite(context.execute(&self.text).map_err(explain)?)?;
            bridge::to_table(&finish(frame).map_err(explain)?)
        };
        // polars panics on some SQL that it does not support.
        catch_unwind(AssertUnwindSafe(evaluate))
            .unwrap_or_else(|_| Err(Error::input("polars cannot run this query")))
    }

    fn explain(&self, error: &PolarsError, tables: &BTreeMap<String, Table>) -> Error {
        let text = error.to_string();
        // Further lines hold polars' plan.
        let message = text.lines().next().unwrap_or_default();
        let columns: BTreeSet<&str> =
            tables.values().flat_map(Table::columns).map(|(name, _)| name).collect();
        let named = |name: &&String| {
            ['"', '\''].iter().any(|quote| message.contains(&format!("{quote}{name}{quote}")))
        };
        if let Some(table) = self.tables().filter(|name| !tables.contains_key(*name)).find(named) {
            return Error::input(format!("no table `{table}`")).hint(suggest(table, tables.keys()));
        }
        match self.names.columns.iter().filter(|name| !columns.contains(name.as_str())).find(named)
        {
            Some(column) => Error::input(format!("no column `{column}`"))
                .hint(format!("{} (text goes in 'single quotes')", suggest(column, columns))),
            None if message.contains("duplicate") => {
                Error::input("two columns of the result have one name").hint("name each with `as`")
            }
            // The rest of such a message is polars' syntax tree.
            None => Error::input(message.split(['{', '[']).next().unwrap_or(message).trim_end())
                .hint("the page on pipelines lists the SQL that is supported"),
        }
    }
}

/// A condition on the rows of one table.
#[derive(Debug, Clone)]
pub struct Predicate(Query);

impl Predicate {
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = parser(text)?;
        let condition = parser.parse_expr().map_err(syntax_error)?;
        parser.expect_token(&Token::EOF).map_err(syntax_error)?;
        Query::parse(&format!("select ({condition}) as __keep, __row from rows")).map(Self)
    }

    /// The same text for predicates that differ only in spacing or the case of keywords.
    pub fn canonical(&self) -> &str {
        &self.0.text
    }

    pub fn reads(&self, column: &str) -> bool {
        self.0.names.columns.contains(column)
    }

    pub fn check(&self, fields: &Fields) -> Result<()> {
        self.mask(&Table::empty(fields.clone()), 0).map(drop)
    }

    /// Which of `rows` rows pass. `table` needs only the columns that the predicate reads.
    pub fn mask(&self, table: &Table, rows: usize) -> Result<BooleanArray> {
        // Selecting a column as well gives a constant condition one value a row.
        let row = ("__row", arrow_array::new_null_array(&arrow_schema::DataType::Boolean, rows));
        let table =
            Table::new(table.columns().map(|(name, array)| (name, array.clone())).chain([row]))?;
        let result = self.0.run(&BTreeMap::from([("rows".to_owned(), table)]))?;
        let keep = result.array("__keep")?;
        match keep.as_boolean_opt().filter(|_| result.rows() == rows) {
            Some(keep) => Ok(keep.iter().map(|passes| Some(passes == Some(true))).collect()),
            None => Err(Error::input("this is not a condition that is true or false for each row")
                .hint("compare a column with a value, as in `domain = 'wind'`")),
        }
    }
}

fn parser(text: &str) -> Result<Parser<'static>> {
    /// Parsing and planning recurse over an expression, so its length must be bounded.
    const MAX_BYTES: usize = 64 << 10;
    if text.len() > MAX_BYTES {
        return Err(Error::input("SQL is limited to 64 KiB")
            .hint("put long lists of values in a table, and join it"));
    }
    let options = ParserOptions::new().with_trailing_commas(true);
    Parser::new(&GenericDialect).with_options(options).try_with_sql(text).map_err(syntax_error)
}

fn syntax_error(error: ParserError) -> Error {
    Error::input(error.to_string().replace("sql parser error", "this is not valid SQL"))
}

/// The names in a statement.
#[derive(Debug, Clone, Default)]
struct Names {
    tables: BTreeSet<String>,
    /// By its own `with` clauses.
    defined: BTreeSet<String>,
    columns: BTreeSet<String>,
    /// It renames a table's columns by their position: `from t as u(a, b)`.
    by_position: bool,
}

impl Names {
    fn of(statement: &mut Statement) -> Result<Self> {
        let mut names = Self::default();
        statement.visit(&mut names).break_value().map_or(Ok(names), Err)
    }
}

impl VisitorMut for Names {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut sqlparser::ast::Query) -> ControlFlow<Error> {
        self.defined.extend(
            query
                .with
                .iter()
                .flat_map(|with| &with.cte_tables)
                .map(|table| table.alias.name.value.clone()),
        );
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } =
            factor
        {
            let refusal =
                Error::input(format!("`{name}` is refused: a query reads only its input tables"));
            return ControlFlow::Break(
                refusal.hint("make the file an input, through `read.parquet`"),
            );
        }
        if let TableFactor::Table { name, alias, .. } = factor {
            self.by_position |= alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
            let parts: Vec<&str> =
                name.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect();
            let whole = parts.join(".");
            // polars would read `stage.output` as `stage`.
            if parts.len() > 1 {
                *name = ObjectName::from(vec![Ident::with_quote('"', &whole)]);
            }
            self.tables.insert(whole);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        match expr {
            Expr::Identifier(name) => self.columns.extend([name.value.clone()]),
            Expr::CompoundIdentifier(names) => {
                self.columns.extend(names.iter().map(|name| name.value.clone()))
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
