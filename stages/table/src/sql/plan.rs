//! A query whose names are resolved and whose types are known. Columns go by their position.

use std::{collections::BTreeSet, rc::Rc};

use polars::prelude::{AnyValue, Scalar};

use super::{
    error::Outcome,
    functions::{Function, aggregates::Aggregate},
    types::Type,
};

#[derive(Clone)]
pub enum Plan {
    /// One of the query's inputs.
    Table(usize),
    /// A `with` table, which runs once however often it is read.
    Shared(Rc<Plan>),
    /// Inside a subquery that names columns of the query around it: a number from 0, and then each
    /// distinct combination of those columns. The subquery answers for all of them at once.
    OuterRows,
    Values(Vec<Vec<Expr>>),
    Filter(Box<Plan>, Expr),
    Project(Box<Plan>, Vec<Expr>),
    Join(Box<Join>),
    /// Gives the keys and then the aggregates, a row for each group.
    Group {
        input: Box<Plan>,
        keys: Vec<Expr>,
        aggregates: Vec<Expr>,
        whole: bool,
    },
    /// Adds a column for each window function.
    Windows(Box<Plan>, Vec<Expr>),
    /// Repeats each row for the items of some lists, and adds a column for each list.
    Unnest(Box<Plan>, Vec<Expr>),
    Sort(Box<Plan>, Vec<(Expr, Direction)>),
    /// Of the rows that share their `keys`, skips `offset` and keeps `count`. With a `count` of 1
    /// this is `distinct`, and with no keys it is `limit`.
    Limit {
        input: Box<Plan>,
        keys: Vec<Expr>,
        offset: usize,
        count: usize,
    },
    Set {
        operator: SetOperator,
        all: bool,
        sides: Box<[Plan; 2]>,
    },
}

#[derive(Clone)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Plan,
    pub right: Plan,
    /// The number of the left side's columns, which come first.
    pub split: usize,
    /// All must hold.
    pub conditions: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SetOperator {
    Union,
    Except,
    Intersect,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub kind: Type,
}

#[derive(Clone, PartialEq)]
pub enum Op {
    Column(usize),
    /// A column of [`Plan::OuterRows`], until its position among the others is known.
    Outer(usize),
    Constant(Scalar),
    Call(Function),
    And,
    Or,
    /// Pairs of a condition and a result, and then the result for all other rows.
    Case,
    Coalesce,
    Aggregate(AggregateCall),
    Window(Box<Window>),
    Unnest,
    /// Its arguments are the values to look for, if any, and then the columns of its outer rows.
    Subquery(Subquery),
}

/// Its arguments are the function's, then the keys of `order`, and last the `filter`.
#[derive(Clone, PartialEq)]
pub struct AggregateCall {
    pub function: Aggregate,
    pub distinct: bool,
    pub order: Vec<Direction>,
}

/// Its arguments are the function's, then the keys of the partition, and then those of `order`.
#[derive(Clone, PartialEq)]
pub struct Window {
    pub function: WindowFunction,
    pub arity: usize,
    pub order: Vec<Direction>,
    pub frame: [Bound; 2],
}

#[derive(Clone, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
    /// The value so many rows on, or else a default.
    Lead(i64),
    /// The value of the frame's row with this number, from 0.
    Nth(usize),
    Last,
    Aggregate(AggregateCall),
}

/// One end of a window's frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Partition,
    /// The rows that tie with this one.
    Peers,
    /// So many rows on from this one.
    Rows(i64),
}

#[derive(Clone)]
pub struct Subquery {
    pub asks: Question,
    /// If it has outer rows, its last column is their number.
    pub plan: Rc<Plan>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Value,
    Exists,
    /// Whether it has a row with these values, of which there are so many.
    Has(usize),
}

impl PartialEq for Subquery {
    fn eq(&self, other: &Self) -> bool {
        self.asks == other.asks && Rc::ptr_eq(&self.plan, &other.plan)
    }
}

impl Plan {
    /// The rows for which `condition` holds. Its parts go into inner joins where they can, so that
    /// `from a, b where a.x = b.x` never makes all pairs.
    pub fn filter(self, condition: Expr) -> Self {
        let Self::Join(mut join) = self else { return Self::Filter(Box::new(self), condition) };
        if join.kind != JoinKind::Inner {
            return Self::Filter(Box::new(Self::Join(join)), condition);
        }
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for part in condition.conjuncts() {
            match join.sides(&part) {
                [true, false] => left.push(part),
                [false, true] => right.push(part.shifted(-(join.split as isize))),
                _ => join.conditions.push(part),
            }
        }
        let narrowed = |side: Self, parts: Vec<Expr>| {
            if parts.is_empty() {
                side
            } else {
                side.filter(Expr::new(Op::And, parts, Type::Boolean))
            }
        };
        (join.left, join.right) = (narrowed(join.left, left), narrowed(join.right, right));
        Self::Join(join)
    }

    pub fn project(self, columns: Vec<Expr>) -> Self {
        Self::Project(Box::new(self), columns)
    }

    pub fn distinct(self, keys: Vec<Expr>) -> Self {
        Self::Limit { input: Box::new(self), keys, offset: 0, count: 1 }
    }
}

impl Join {
    /// Whether an expression reads the left side, and whether the right.
    pub fn sides(&self, expr: &Expr) -> [bool; 2] {
        let columns = expr.columns();
        [columns.range(..self.split).next().is_some(), columns.range(self.split..).next().is_some()]
    }
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, kind: Type) -> Self {
        Self { op, args, kind }
    }

    pub fn column(position: usize, kind: Type) -> Self {
        Self::new(Op::Column(position), Vec::new(), kind)
    }

    pub fn constant(value: AnyValue<'static>, kind: Type) -> Self {
        Self::new(Op::Constant(Scalar::new(kind.physical(), value)), Vec::new(), kind)
    }

    pub fn null(kind: Type) -> Self {
        Self::constant(AnyValue::Null, kind)
    }

    pub fn boolean(value: bool) -> Self {
        Self::constant(AnyValue::Boolean(value), Type::Boolean)
    }

    pub fn integer(value: i64) -> Self {
        Self::constant(AnyValue::Int64(value), Type::Integer)
    }

    pub fn text(value: &str) -> Self {
        Self::constant(AnyValue::StringOwned(value.into()), Type::Text)
    }

    pub fn as_constant(&self) -> Option<&AnyValue<'static>> {
        if let Op::Constant(scalar) = &self.op { Some(scalar.value()) } else { None }
    }

    /// Text in quotes, which takes the type of what it meets, as in `year = '2021'`.
    pub fn is_quoted(&self) -> bool {
        self.kind == Type::Text && self.as_constant().is_some_and(|value| !value.is_null())
    }

    /// This expression and all inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|next| waiting.extend(&next.args)))
    }

    pub fn columns(&self) -> BTreeSet<usize> {
        self.walk()
            .filter_map(|part| if let Op::Column(at) = part.op { Some(at) } else { None })
            .collect()
    }

    /// Replaces the outermost parts for which `replacement` gives something.
    pub fn replace(
        &mut self,
        replacement: &mut impl FnMut(&Expr) -> Outcome<Option<Op>>,
    ) -> Outcome<()> {
        match replacement(self)? {
            Some(op) => (self.op, self.args) = (op, Vec::new()),
            None => self.args.iter_mut().try_for_each(|arg| arg.replace(replacement))?,
        }
        Ok(())
    }

    /// The same over a table whose columns stand `by` places further on.
    pub fn shifted(mut self, by: isize) -> Self {
        if let Op::Column(at) = &mut self.op {
            *at = at.saturating_add_signed(by);
        }
        self.args = self.args.into_iter().map(|arg| arg.shifted(by)).collect();
        self
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(self) -> Vec<Self> {
        if self.op == Op::And {
            self.args.into_iter().flat_map(Self::conjuncts).collect()
        } else {
            vec![self]
        }
    }
}
