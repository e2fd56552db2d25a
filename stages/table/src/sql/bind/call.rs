//! Calls of functions: plain ones, aggregates and window functions.

use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, NamedWindowExpr, OrderByExpr, OrderByOptions, OrderBySort, WindowFrame,
    WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::{dotted, expr::case, same_name, scope::Scope};
use crate::sql::{
    error::{Outcome, invalid, refuse, unsupported},
    functions::{aggregates::Aggregate, call, cast, mismatch, structs, whole_constant},
    plan::{AggregateCall, Bound, Direction, Expr, Op, Window, WindowFunction},
    types::Type,
};

/// A call as it is written.
struct Call<'a> {
    name: String,
    args: Vec<&'a ast::Expr>,
    /// Those of `struct_pack(start := 1)`.
    names: Vec<String>,
    distinct: bool,
    order: &'a [OrderByExpr],
    filter: Option<&'a ast::Expr>,
}

impl<'a> Call<'a> {
    fn of(function: &'a ast::Function) -> Outcome<Self> {
        let refused = || unsupported(format!("`{function}`"));
        let ast::Function {
            name,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(list),
            within_group,
            filter,
            null_treatment: None,
            over: _,
        } = function
        else {
            return Err(refused());
        };
        let mut call = Self {
            name: dotted(name).to_lowercase(),
            args: Vec::new(),
            names: Vec::new(),
            distinct: list.duplicate_treatment == Some(DuplicateTreatment::Distinct),
            order: &[],
            filter: filter.as_deref(),
        };
        for arg in &list.args {
            match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                    if call.name == "count" && list.args.len() == 1 && !call.distinct => {}
                FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) if call.name != "struct_pack" => {
                    call.args.push(arg)
                }
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(arg), .. }
                    if call.name == "struct_pack" =>
                {
                    call.names.push(name.value.clone());
                    call.args.push(arg);
                }
                _ => return Err(refused()),
            }
        }
        match (list.clauses.as_slice(), within_group.as_slice(), call.name.as_str()) {
            ([], [], _) => {}
            ([FunctionArgumentClause::OrderBy(order)], [], _) => call.order = order,
            ([], [key], "percentile_cont" | "percentile_disc")
                if direction(&key.options)? == Direction::default() =>
            {
                call.name = call.name.replace("percentile", "quantile");
                call.args.insert(0, &key.expr);
            }
            _ => return Err(refused()),
        }
        let is_plain = !call.distinct && call.order.is_empty() && call.filter.is_none();
        if is_plain || Aggregate::is_named(&call.name) { Ok(call) } else { Err(refused()) }
    }
}

/// Nulls come last in both directions.
pub fn direction(options: &OrderByOptions) -> Outcome<Direction> {
    refuse([(matches!(options.sort, Some(OrderBySort::Using(_))), "`order by ... using`")])?;
    Ok(Direction {
        descending: options.sort == Some(OrderBySort::Desc),
        nulls_first: options.nulls_first == Some(true),
    })
}

impl Scope<'_> {
    pub fn function(&self, function: &ast::Function) -> Outcome<Expr> {
        let written = Call::of(function)?;
        if let Some(window) = &function.over {
            return self.window(&written, window);
        }
        if Aggregate::is_named(&written.name) {
            // Inside an aggregate, a name means the column again.
            return Scope { keys: None, ..*self }.aggregate(&written);
        }
        if let ("normalize", [text, ast::Expr::Identifier(form)]) = (&*written.name, &*written.args)
        {
            return call(
                &format!("{}_normalize", form.value.to_lowercase()),
                vec![self.expr(text)?],
            );
        }
        let mut args = self.exprs(written.args)?;
        match (written.name.as_str(), args.as_slice()) {
            ("struct_pack", _) => structs::pack(written.names.into_iter().zip(args).collect()),
            ("if", [_, _, _]) => case(vec![cast::to(args.remove(0), &Type::Boolean)?], args),
            ("date", [_]) => cast::to(args.remove(0), &Type::Date),
            ("unnest", [Expr { kind: Type::List(item), .. }]) => {
                let kind = (**item).clone();
                Ok(Expr::new(Op::Unnest, args, kind))
            }
            (name @ ("unnest" | "if"), _) => Err(mismatch(name, &args)),
            (name @ ("row_number" | "rank" | "dense_rank" | "lag" | "lead"), _) => Err(invalid(
                format!("`{name}` needs a window"),
                format!("write `{name}(...) over (order by ...)`"),
            )),
            (name, _) => call(name, args),
        }
    }

    /// The struct of `unnest(struct)`, if that is what an expression is.
    pub fn unnested_struct(&self, expr: &ast::Expr) -> Outcome<Option<Expr>> {
        let ast::Expr::Function(function @ ast::Function { over: None, .. }) = expr else {
            return Ok(None);
        };
        match Call::of(function)? {
            Call { name, args, .. } if name == "unnest" && args.len() == 1 => {
                Ok(Some(self.expr(args[0])?).filter(|value| matches!(value.kind, Type::Struct(_))))
            }
            _ => Ok(None),
        }
    }

    fn sort_keys(&self, keys: &[OrderByExpr]) -> Outcome<(Vec<Expr>, Vec<Direction>)> {
        keys.iter().map(|key| Ok((self.expr(&key.expr)?, direction(&key.options)?))).collect()
    }

    fn aggregate(&self, written: &Call) -> Outcome<Expr> {
        let given = self.exprs(written.args.iter().copied())?;
        let (keys, order) = self.sort_keys(written.order)?;
        refuse([(
            written.distinct && !keys.iter().all(|key| given.contains(key)),
            "a `distinct` aggregate that is ordered by something else",
        )])?;
        let (function, args, kind) = Aggregate::resolve(&written.name, given)?;
        refuse([(
            matches!(function, Aggregate::Quantile { .. })
                && order.iter().any(|key| key.descending),
            "`order by ... desc` in a quantile",
        )])?;
        let filter =
            written.filter.map_or(Ok(Expr::boolean(true)), |filter| self.condition(filter))?;
        let call = AggregateCall { function, distinct: written.distinct, order };
        Ok(Expr::new(Op::Aggregate(call), [args, keys, vec![filter]].concat(), kind))
    }

    fn window(&self, written: &Call, window: &WindowType) -> Outcome<Expr> {
        let spec = match window {
            WindowType::WindowSpec(spec) => self.completed(spec, self.windows.len())?,
            WindowType::NamedWindow(name) => self.named_window(name, self.windows.len())?,
        };
        let (function, args, kind) = self.window_function(written)?;
        let (keys, order) = self.sort_keys(&spec.order_by)?;
        let window = Window {
            function,
            arity: args.len(),
            order,
            frame: self.frame(spec.window_frame.as_ref())?,
        };
        Ok(Expr::new(
            Op::Window(Box::new(window)),
            [args, self.exprs(&spec.partition_by)?, keys].concat(),
            kind,
        ))
    }

    fn window_function(&self, written: &Call) -> Outcome<(WindowFunction, Vec<Expr>, Type)> {
        use WindowFunction::{
            CumeDist, DenseRank, Last, Lead, Nth, Ntile, PercentRank, Rank, RowNumber,
        };
        let name = written.name.as_str();
        if Aggregate::is_named(name) {
            let Expr { op: Op::Aggregate(call), args, kind } = self.aggregate(written)? else {
                return Err(unsupported("this window"));
            };
            return Ok((WindowFunction::Aggregate(call), args, kind));
        }
        let args = self.exprs(written.args.iter().copied())?;
        let from_one = |arg| match usize::try_from(whole_constant(name, arg)?) {
            Ok(number @ 1..) => Ok(number),
            _ => Err(invalid(format!("`{name}` counts from 1"), "give it a positive number")),
        };
        let of_value = |function, value: &Expr| (function, vec![value.clone()], value.kind.clone());
        Ok(match (name, args.as_slice()) {
            ("row_number", []) => (RowNumber, args, Type::Integer),
            ("rank", []) => (Rank, args, Type::Integer),
            ("dense_rank", []) => (DenseRank, args, Type::Integer),
            ("percent_rank", []) => (PercentRank, args, Type::Number),
            ("cume_dist", []) => (CumeDist, args, Type::Number),
            ("ntile", [buckets]) => (Ntile(from_one(buckets)?), Vec::new(), Type::Integer),
            ("first_value", [value]) => of_value(Nth(0), value),
            ("last_value", [value]) => of_value(Last, value),
            ("nth_value", [value, at]) => of_value(Nth(from_one(at)? - 1), value),
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let rows = rest.first().map_or(Ok(1), |rows| whole_constant(name, rows))?;
                let default =
                    cast::to(rest.get(1).cloned().unwrap_or(Expr::null(Type::Null)), &value.kind)?;
                (
                    Lead(if name == "lag" { rows.saturating_neg() } else { rows }),
                    vec![value.clone(), default],
                    value.kind.clone(),
                )
            }
            _ => return Err(unsupported(format!("`{name}` with these arguments over a window"))),
        })
    }

    /// One of the first `known` windows of the `window` clause. Each may build on those before it.
    fn named_window(&self, name: &ast::Ident, known: usize) -> Outcome<WindowSpec> {
        let at =
            self.windows[..known].iter().position(|window| same_name(&window.0.value, &name.value));
        let at = at.ok_or_else(|| {
            invalid(format!("no window `{name}`"), format!("define it: `window {name} as (...)`"))
        })?;
        match &self.windows[at].1 {
            NamedWindowExpr::NamedWindow(other) => self.named_window(other, at),
            NamedWindowExpr::WindowSpec(spec) => self.completed(spec, at),
        }
    }

    fn completed(&self, spec: &WindowSpec, known: usize) -> Outcome<WindowSpec> {
        let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
        let base = self.named_window(name, known)?;
        let overrides = !spec.partition_by.is_empty()
            || base.window_frame.is_some()
            || !(base.order_by.is_empty() || spec.order_by.is_empty());
        refuse([(overrides, "changing a part of a named window")])?;
        Ok(WindowSpec {
            order_by: [base.order_by, spec.order_by.clone()].concat(),
            window_frame: spec.window_frame.clone(),
            ..base
        })
    }

    fn frame(&self, frame: Option<&WindowFrame>) -> Outcome<[Bound; 2]> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let Some(WindowFrame { units, start_bound, end_bound }) = frame else {
            return Ok([Bound::Partition, Bound::Peers]);
        };
        let by_rows = *units == WindowFrameUnits::Rows;
        let bound = |bound: &WindowFrameBound, is_start: bool| match bound {
            Preceding(None) if is_start => Ok(Bound::Partition),
            Following(None) if !is_start => Ok(Bound::Partition),
            CurrentRow => Ok(if by_rows { Bound::Rows(0) } else { Bound::Peers }),
            Preceding(Some(rows)) | Following(Some(rows))
                if by_rows
                    && let rows @ 0.. = whole_constant("rows between", &self.expr(rows)?)? =>
            {
                Ok(Bound::Rows(if matches!(bound, Preceding(_)) { -rows } else { rows }))
            }
            other => Err(unsupported(format!("a frame of `{units} ... {other}`"))),
        };
        Ok([bound(start_bound, true)?, bound(end_bound.as_ref().unwrap_or(&CurrentRow), false)?])
    }
}
