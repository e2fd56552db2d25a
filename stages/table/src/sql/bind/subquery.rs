//! `in`, `exists`, and subqueries that stand for a value.

use std::rc::Rc;

use sqlparser::ast::{self, InTarget};

use super::{
    Relation,
    expr::logic,
    of_rows,
    scope::{Outer, Scope},
};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    functions::{call, cast, common_type, mismatch},
    plan::{Expr, Op, Question, Subquery},
    types::Type,
};

impl Scope<'_> {
    /// A subquery, and the values of this query that it names.
    fn subquery(&self, query: &ast::Query) -> Outcome<(Relation, Vec<Expr>)> {
        let outer = Outer::new(*self);
        Ok((self.tables.query(query, Some(&outer))?, outer.values()))
    }

    pub fn exists(&self, query: &ast::Query) -> Outcome<Expr> {
        let (answer, captured) = self.subquery(query)?;
        Ok(Expr::new(
            Op::Subquery(Subquery { asks: Question::Exists, plan: Rc::new(answer.plan) }),
            captured,
            Type::Boolean,
        ))
    }

    pub fn value_of(&self, query: &ast::Query) -> Outcome<Expr> {
        let (answer, captured) = self.subquery(query)?;
        check_width(&answer, 1)?;
        let kind = answer.columns[0].kind.clone();
        Ok(Expr::new(
            Op::Subquery(Subquery { asks: Question::Value, plan: Rc::new(answer.plan) }),
            captured,
            kind,
        ))
    }

    pub fn membership(&self, sought: &ast::Expr, target: &InTarget) -> Outcome<Expr> {
        match target {
            InTarget::Subquery(query) => self.in_subquery(sought, query),
            InTarget::List(items) => self.in_list(self.expr(sought)?, items),
            _ => Err(unsupported("`in` with anything but a list or a subquery in brackets")),
        }
    }

    pub fn equals_any(&self, sought: &ast::Expr, known: &ast::Expr) -> Outcome<Expr> {
        match known {
            ast::Expr::Subquery(query) => self.in_subquery(sought, query),
            list => match self.exprs([list, sought])? {
                args if matches!(args[0].kind, Type::List(_)) => call("= any", args),
                args => Err(mismatch("= any", &args)),
            },
        }
    }

    fn in_subquery(&self, sought: &ast::Expr, query: &ast::Query) -> Outcome<Expr> {
        let sought = match sought {
            ast::Expr::Tuple(values) => self.exprs(values)?,
            value => vec![self.expr(value)?],
        };
        let (known, captured) = self.subquery(query)?;
        looked_up(sought, known, captured)
    }

    fn in_list(&self, sought: Expr, items: &[ast::Expr]) -> Outcome<Expr> {
        /// More constants than this are looked up in a hash table.
        const FEW: usize = 8;
        // In `x in (${list})`, the parameter's items are the candidates.
        let items = items.iter().flat_map(|item| match item {
            ast::Expr::Array(list) if !matches!(sought.kind, Type::List(_)) => &list.elem,
            item => std::slice::from_ref(item),
        });
        let mut items = self.exprs(items)?;
        let kind = common_type(items.iter().chain([&sought]));
        // As in `=`, text is read as a number where it meets one.
        let other_than_text =
            || common_type(items.iter().chain([&sought]).filter(|value| value.kind != Type::Text));
        let kind = kind.or_else(other_than_text).ok_or_else(|| {
            mismatch(
                "in",
                &[std::slice::from_ref(&sought), &items[..items.len().min(FEW)]].concat(),
            )
        })?;
        let sought = cast::to(sought, &kind)?;
        items = items.into_iter().map(|item| cast::to(item, &kind)).collect::<Outcome<_>>()?;
        if items.len() > FEW && items.iter().all(|item| item.as_constant().is_some()) {
            return looked_up(
                vec![sought],
                of_rows(items.into_iter().map(|item| vec![item]).collect())?,
                Vec::new(),
            );
        }
        let tests = items.into_iter().map(|item| call("=", vec![sought.clone(), item]));
        Ok(logic(Op::Or, tests.collect::<Outcome<_>>()?))
    }
}

fn looked_up(sought: Vec<Expr>, known: Relation, captured: Vec<Expr>) -> Outcome<Expr> {
    let count = sought.len();
    check_width(&known, count)?;
    let (mut args, mut columns) = (Vec::new(), Vec::new());
    for pair in sought.into_iter().zip(known.values()).map(<[Expr; 2]>::from) {
        let kind = common_type(pair.iter()).ok_or_else(|| mismatch("in", &pair))?;
        let [sought, known] = pair;
        args.push(cast::to(sought, &kind)?);
        columns.push(cast::to(known, &kind)?);
    }
    columns.extend((!captured.is_empty()).then(|| Expr::column(count, Type::Integer)));
    let subquery =
        Subquery { asks: Question::Has(count), plan: Rc::new(known.plan.project(columns)) };
    Ok(Expr::new(Op::Subquery(subquery), [args, captured].concat(), Type::Boolean))
}

fn check_width(answer: &Relation, wanted: usize) -> Outcome<()> {
    if answer.columns.len() == wanted {
        return Ok(());
    }
    Err(invalid(
        format!("a subquery gives {} columns where {wanted} must stand", answer.columns.len()),
        "select only what is compared",
    ))
}
