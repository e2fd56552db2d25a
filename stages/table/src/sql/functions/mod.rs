//! The functions that a query may call. Each says which types it takes and gives, and computes a
//! column from columns: by polars' kernel where that means what DuckDB does, and else row by row.

/// A [`Function`] from a closure over one row's values. It is null where an argument is, and where
/// the closure returns `Ok(None)`.
macro_rules! by_row {
    (|$($name:ident: $kind:ident $(($scale:expr))?),*| -> $gives:ident $(($given:expr))? $body:block) => {
        $crate::sql::functions::Function::new(
            vec![$(Type::$kind $(($scale))?),*],
            Type::$gives $(($given))?,
            move |columns, _| {
                let [$($name),*] = columns else { unreachable!("a call has the arguments that it takes") };
                let height = columns[0].len();
                $(let mut $name = values!($kind, $name)?.iter();)*
                let rows = (0..height).map(|_| -> Outcome<Option<_>> {
                    let ($(Some($name),)*) = ($($name.next().flatten(),)*) else { return Ok(None) };
                    Ok(Some($body))
                });
                column!($gives, rows)
            },
        )
    };
}

macro_rules! values {
    (Text, $column:expr) => {
        $column.str()
    };
    (Boolean, $column:expr) => {
        $column.bool()
    };
    (Integer, $column:expr) => {
        $column.i64()
    };
    (Date, $column:expr) => {
        $column.i64()
    };
    (Decimal, $column:expr) => {
        $column.i128()
    };
    (Real, $column:expr) => {
        $column.f64()
    };
    (Number, $column:expr) => {
        $column.f64()
    };
}

macro_rules! column {
    (Text, $rows:expr) => { column!(as StringChunked, $rows) };
    (Boolean, $rows:expr) => { column!(as BooleanChunked, $rows) };
    (Integer, $rows:expr) => { column!(as Int64Chunked, $rows) };
    (Date, $rows:expr) => { column!(as Int64Chunked, $rows) };
    (Decimal, $rows:expr) => { column!(as Int128Chunked, $rows) };
    (Real, $rows:expr) => { column!(as Float64Chunked, $rows) };
    (Number, $rows:expr) => { column!(as Float64Chunked, $rows) };
    (List, $rows:expr) => { $crate::sql::functions::lists::of_texts($rows) };
    (as $chunked:ident, $rows:expr) => {
        Ok(polars::prelude::IntoSeries::into_series($rows.collect::<Outcome<polars::prelude::$chunked>>()?))
    };
}

pub mod aggregates;
pub mod cast;
mod compare;
mod dates;
pub mod lists;
pub mod numbers;
mod patterns;
pub mod structs;
mod text;

use std::rc::Rc;

use polars::prelude::Series;

use super::{
    error::{Outcome, SqlError, invalid, unsupported},
    plan::{Expr, Op},
    types::Type,
};

type Kernel = dyn Fn(&[Series], usize) -> Outcome<Series>;

#[derive(Clone)]
pub struct Function {
    pub name: String,
    takes: Vec<Type>,
    gives: Type,
    kernel: Rc<Kernel>,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Function {
    /// `kernel` gets the arguments and the number of rows.
    fn new(
        takes: Vec<Type>,
        gives: Type,
        kernel: impl Fn(&[Series], usize) -> Outcome<Series> + 'static,
    ) -> Self {
        Self { name: String::new(), takes, gives, kernel: Rc::new(kernel) }
    }

    pub fn apply(&self, columns: &[Series], height: usize) -> Outcome<Series> {
        (self.kernel)(columns, height)
    }

    /// A call of it, with each argument converted to the type that it takes.
    fn called(mut self, name: &str, args: Vec<Expr>) -> Outcome<Expr> {
        let fits = |(arg, wanted): (&Expr, &Type)| {
            arg.is_quoted() || arg.kind.common(wanted).as_ref() == Some(wanted)
        };
        if args.len() != self.takes.len() || !args.iter().zip(&self.takes).all(fits) {
            return Err(mismatch(name, &args));
        }
        let args = args.into_iter().zip(&self.takes).map(|(arg, wanted)| cast::to(arg, wanted));
        let (args, kind) = (args.collect::<Outcome<_>>()?, self.gives.clone());
        self.name = name.to_owned();
        Ok(Expr::new(Op::Call(self), args, kind))
    }
}

/// A call of the function or operator with this name.
pub fn call(name: &str, args: Vec<Expr>) -> Outcome<Expr> {
    // Lists come before text, since both have a `length`.
    let families =
        [compare::call, numbers::call, lists::call, text::call, patterns::call, dates::call];
    let mut args = args;
    for family in families {
        match family(name, args)? {
            Found::Call(call) => return Ok(call),
            Found::Nothing(unused) => args = unused,
        }
    }
    Err(unsupported(format!("the function `{name}`")))
}

/// What a family of functions has under a name.
enum Found {
    Call(Expr),
    /// It hands the arguments back.
    Nothing(Vec<Expr>),
}

impl Found {
    fn of(function: Function, name: &str, args: Vec<Expr>) -> Outcome<Self> {
        function.called(name, args).map(Self::Call)
    }
}

pub fn mismatch(name: &str, args: &[Expr]) -> SqlError {
    let kinds: Vec<String> = args.iter().map(|arg| arg.kind.to_string()).collect();
    invalid(
        format!("`{name}` cannot take ({})", kinds.join(", ")),
        "check its arguments, or convert one with `cast(x as double)` or `cast(x as text)`",
    )
}

/// The type that holds all of some values. Text in quotes takes the type of the others.
pub fn common_type<'a>(values: impl Iterator<Item = &'a Expr> + Clone) -> Option<Type> {
    let typed = values.clone().filter(|value| !value.is_quoted());
    match typed.map(|value| &value.kind).try_fold(Type::Null, |all, kind| all.common(kind))? {
        Type::Null if values.into_iter().any(Expr::is_quoted) => Some(Type::Text),
        kind => Some(kind),
    }
}

/// Converts values that stand for one another, as those of `coalesce` do, to one type.
pub fn unify(name: &str, values: Vec<Expr>) -> Outcome<(Vec<Expr>, Type)> {
    let kind = common_type(values.iter()).ok_or_else(|| mismatch(name, &values))?;
    Ok((values.into_iter().map(|value| cast::to(value, &kind)).collect::<Outcome<_>>()?, kind))
}

/// An argument that must be a whole number written in the query.
pub fn whole_constant(name: &str, arg: &Expr) -> Outcome<i64> {
    let value =
        arg.as_constant().filter(|_| arg.kind == Type::Integer).and_then(|value| value.extract());
    value.ok_or_else(|| {
        unsupported(format!("`{name}` with anything but a plain whole number there"))
    })
}

/// An argument that must be text written in the query.
pub fn text_constant(name: &str, arg: &Expr) -> Outcome<String> {
    let value = arg.as_constant().and_then(|value| value.get_str()).map(str::to_owned);
    value.ok_or_else(|| unsupported(format!("`{name}` with anything but text in quotes there")))
}
