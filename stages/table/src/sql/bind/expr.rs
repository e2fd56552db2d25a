//! Expressions: literals, operators and SQL's special forms, as calls of functions.

use sqlparser::ast::{
    self, AccessExpr, ArrayElemTypeDef, BinaryOperator, CastKind, CeilFloorKind, DataType,
    DateTimeField, ExactNumberInfo, Subscript, TrimWhereField, UnaryOperator, Value,
};

use super::scope::Scope;
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    functions::{
        call,
        cast::{self, Target},
        numbers, structs, text_constant, unify,
    },
    plan::{Expr, Op},
    types::{MAX_DIGITS, Type},
};

pub fn negated(value: Expr, negates: bool) -> Outcome<Expr> {
    if negates { call("not", vec![value]) } else { Ok(value) }
}

pub fn logic(op: Op, operands: Vec<Expr>) -> Expr {
    Expr::new(op, operands, Type::Boolean)
}

/// There is one result more than there are conditions: that for all other rows.
pub fn case(conditions: Vec<Expr>, results: Vec<Expr>) -> Outcome<Expr> {
    let (results, kind) = unify("case", results)?;
    let mut conditions = conditions.into_iter();
    Ok(Expr::new(
        Op::Case,
        results
            .into_iter()
            .flat_map(|result| conditions.next().into_iter().chain([result]))
            .collect(),
        kind,
    ))
}

impl Scope<'_> {
    pub fn expr(&self, expr: &ast::Expr) -> Outcome<Expr> {
        const MAX_DEPTH: usize = 1000;
        const MAX_PARTS: usize = 200_000;
        let too_large = || {
            invalid(
                "an expression is too large, or nested over 1,000 deep",
                "compute parts of it in a `with` table",
            )
        };
        if self.depth > MAX_DEPTH {
            return Err(too_large());
        }
        let bound = Scope { depth: self.depth + 1, ..*self }.form(expr)?;
        // An item that is named twice, or the operand of `between`, is copied, which can double it
        // at every level.
        if bound.walk().nth(MAX_PARTS).is_some() {
            return Err(too_large());
        }
        Ok(bound)
    }

    pub fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Outcome<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn condition(&self, expr: &ast::Expr) -> Outcome<Expr> {
        cast::to(self.expr(expr)?, &Type::Boolean)
    }

    fn apply<'e>(
        &self,
        name: &str,
        args: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Outcome<Expr> {
        call(name, self.exprs(args)?)
    }

    fn form(&self, expr: &ast::Expr) -> Outcome<Expr> {
        use ast::Expr::*;
        let differs = |value, from: bool| {
            call("is distinct from", vec![self.condition(value)?, Expr::boolean(from)])
        };
        match expr {
            Identifier(name) => self.named(std::slice::from_ref(name)),
            CompoundIdentifier(names) => self.named(names),
            CompoundFieldAccess { root, access_chain } => self.accessed(root, access_chain),
            Nested(inner) => self.expr(inner),
            Value(value) => literal(&value.value),
            TypedString(typed) => {
                cast::explicit(literal(&typed.value.value)?, &target(&typed.data_type)?)
            }
            Array(list) => self.apply("list_value", &list.elem),
            Dictionary(fields) => structs::pack(
                fields
                    .iter()
                    .map(|field| Ok((field.key.value.clone(), self.expr(&field.value)?)))
                    .collect::<Outcome<_>>()?,
            ),
            Function(function) => self.function(function),

            UnaryOp { op: UnaryOperator::Not, expr } => negated(self.condition(expr)?, true),
            UnaryOp { op: UnaryOperator::Minus, expr }
                if let Value(ast::ValueWithSpan {
                    value: ast::Value::Number(digits, _), ..
                }) = &**expr
                    && !digits.starts_with('-') =>
            {
                numbers::literal(&format!("-{digits}"))
            }
            UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                self.apply(&op.to_string(), [&**expr])
            }
            BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                self.chain(expr, op)
            }
            BinaryOp { left, op, right } => self.operator(left, op, right),
            IsNull(value) | IsUnknown(value) => self.apply("is null", [&**value]),
            IsNotNull(value) | IsNotUnknown(value) => {
                negated(self.apply("is null", [&**value])?, true)
            }
            IsTrue(value) => negated(differs(value, true)?, true),
            IsFalse(value) => negated(differs(value, false)?, true),
            IsNotTrue(value) => differs(value, true),
            IsNotFalse(value) => differs(value, false),
            IsDistinctFrom(a, b) => self.apply("is distinct from", [&**a, b]),
            IsNotDistinctFrom(a, b) => negated(self.apply("is distinct from", [&**a, b])?, true),
            Between { expr, negated: negates, low, high } => {
                let (values, _) = unify("between", self.exprs([&**expr, low, high])?)?;
                let within =
                    |name, bound: usize| call(name, vec![values[0].clone(), values[bound].clone()]);
                negated(logic(Op::And, vec![within(">=", 1)?, within("<=", 2)?]), *negates)
            }
            Like { negated: negates, any: false, expr: text, pattern, escape_char }
            | ILike { negated: negates, any: false, expr: text, pattern, escape_char } => {
                let name = if matches!(expr, Like { .. }) { "like" } else { "ilike" };
                negated(
                    self.apply(name, [&**text, pattern].into_iter().chain(escape_char.as_deref()))?,
                    *negates,
                )
            }
            SimilarTo { negated: negates, expr, pattern, escape_char: None } => {
                negated(self.apply("regexp_full_match", [&**expr, pattern])?, *negates)
            }
            Case { operand, conditions, else_result, .. } => {
                let test = |when: &ast::CaseWhen| match operand {
                    Some(operand) => self.apply("=", [&**operand, &when.condition]),
                    None => self.condition(&when.condition),
                };
                let mut results = self.exprs(
                    conditions.iter().map(|when| &when.result).chain(else_result.as_deref()),
                )?;
                results.resize(conditions.len() + 1, Expr::null(Type::Null));
                case(conditions.iter().map(test).collect::<Outcome<_>>()?, results)
            }
            Cast { kind, expr, data_type, format: None } if *kind != CastKind::SafeCast => {
                cast::explicit(
                    self.expr(expr)?,
                    &Target { lenient: *kind == CastKind::TryCast, ..target(data_type)? },
                )
            }

            Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.apply("floor", [&**expr])
            }
            Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.apply("ceil", [&**expr])
            }
            Position { expr, r#in } => self.apply("strpos", [&**r#in, expr]),
            Extract { field, expr, .. } => {
                call("date_part", vec![Expr::text(&field.to_string()), self.expr(expr)?])
            }
            Substring { expr, substring_from, substring_for, .. } => {
                let start = substring_from
                    .as_ref()
                    .map_or(Ok(Expr::integer(1)), |start| self.expr(start))?;
                call(
                    "substr",
                    [vec![self.expr(expr)?, start], self.exprs(substring_for.as_deref())?].concat(),
                )
            }
            Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "trim",
                };
                self.apply(
                    name,
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten()),
                )
            }

            In { expr, target, negated: negates, global: false } => {
                negated(self.membership(expr, target)?, *negates)
            }
            AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => {
                self.equals_any(left, right)
            }
            AllOp { left, compare_op: BinaryOperator::NotEq, right } => {
                negated(self.equals_any(left, right)?, true)
            }
            Exists { subquery, negated: negates } => negated(self.exists(subquery)?, *negates),
            Subquery(query) => self.value_of(query),
            other => Err(unsupported(format!("`{other}`"))),
        }
    }

    /// `a or b or c` becomes one list, so that a long condition is not a deep one.
    fn chain(&self, mut rest: &ast::Expr, operator: &BinaryOperator) -> Outcome<Expr> {
        let mut operands = Vec::new();
        while let ast::Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            operands.push(&**right);
            rest = left;
        }
        operands.push(rest);
        let operands = operands.into_iter().rev().map(|operand| self.condition(operand));
        Ok(logic(
            if *operator == BinaryOperator::And { Op::And } else { Op::Or },
            operands.collect::<Outcome<_>>()?,
        ))
    }

    fn operator(&self, left: &ast::Expr, op: &BinaryOperator, right: &ast::Expr) -> Outcome<Expr> {
        use BinaryOperator::*;
        let mut args = self.exprs([left, right])?;
        let name = match op {
            Plus | Minus | Multiply | Divide | Modulo | DuckIntegerDivide | StringConcat | Gt
            | Lt | GtEq | LtEq | Eq | NotEq => &op.to_string(),
            // This is `^`.
            BitwiseXor => "pow",
            PGRegexMatch | PGRegexNotMatch | PGRegexIMatch | PGRegexNotIMatch => "regexp_matches",
            PGLikeMatch | PGNotLikeMatch => "like",
            PGILikeMatch | PGNotILikeMatch => "ilike",
            PGStartsWith => "starts_with",
            Custom(name) if name == "in" => {
                if !matches!(args[1].kind, Type::List(_)) {
                    let hint = "write `x in (a, b)`, `x in ${parameter}` or `contains(text, part)`";
                    return Err(invalid("`in` without brackets takes a list", hint));
                }
                args.reverse();
                "list_contains"
            }
            other => return Err(unsupported(format!("the operator `{other}`"))),
        };
        args.extend(matches!(op, PGRegexIMatch | PGRegexNotIMatch).then(|| Expr::text("i")));
        negated(
            call(name, args)?,
            matches!(op, PGRegexNotMatch | PGRegexNotIMatch | PGNotLikeMatch | PGNotILikeMatch),
        )
    }

    /// `t.spans[1].label`
    fn accessed(&self, root: &ast::Expr, chain: &[AccessExpr]) -> Outcome<Expr> {
        let field = |access: &AccessExpr| {
            if let AccessExpr::Dot(ast::Expr::Identifier(name)) = access {
                Some(name.clone())
            } else {
                None
            }
        };
        let (root, rest) = match root {
            ast::Expr::Identifier(first) => {
                let names: Vec<_> =
                    [first.clone()].into_iter().chain(chain.iter().map_while(field)).collect();
                (self.named(&names)?, &chain[names.len() - 1..])
            }
            other => (self.expr(other)?, chain),
        };
        rest.iter().try_fold(root, |value, access| match access {
            _ if let Some(name) = field(access) => structs::field(value, &name.value),
            AccessExpr::Subscript(Subscript::Index { index }) => match self.expr(index)? {
                name if matches!(value.kind, Type::Struct(_)) => {
                    structs::field(value, &text_constant("[]", &name)?)
                }
                index => call("[]", vec![value, index]),
            },
            AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                let bound = |given: &Option<ast::Expr>, default| {
                    given.as_ref().map_or(Ok(Expr::integer(default)), |given| self.expr(given))
                };
                call("[:]", vec![value, bound(lower_bound, 1)?, bound(upper_bound, -1)?])
            }
            other => Err(unsupported(format!("`{other}`"))),
        })
    }
}

fn literal(value: &Value) -> Outcome<Expr> {
    match value {
        Value::Number(digits, false) => numbers::literal(digits),
        Value::SingleQuotedString(text) => Ok(Expr::text(text)),
        Value::Boolean(value) => Ok(Expr::boolean(*value)),
        Value::Null => Ok(Expr::null(Type::Null)),
        other => Err(unsupported(format!("`{other}`"))),
    }
}

fn target(data_type: &DataType) -> Outcome<Target> {
    use DataType::*;
    let integer = |bits: u32| Target {
        range: [-(1 << (bits - 1)), (1 << (bits - 1)) - 1],
        ..Target::of(&Type::Integer)
    };
    let refused = || unsupported(format!("the type `{data_type}`"));
    Ok(match data_type {
        TinyInt(None) => integer(8),
        SmallInt(None) | Int2(None) => integer(16),
        Int(None) | Integer(None) | Int4(None) | Int32 => integer(32),
        BigInt(None) | Int8(None) | Int64 => integer(64),
        Real | Float4 | Float(ExactNumberInfo::None | ExactNumberInfo::Precision(1..=24)) => {
            Target::of(&Type::Real)
        }
        Double(ExactNumberInfo::None)
        | DoublePrecision
        | Float8
        | Float(ExactNumberInfo::Precision(25..=53)) => Target::of(&Type::Number),
        Decimal(size) | Numeric(size) | Dec(size) => {
            let (digits, scale) = match *size {
                ExactNumberInfo::None => (18, 3),
                ExactNumberInfo::Precision(digits) => (digits, 0),
                ExactNumberInfo::PrecisionAndScale(digits, scale) => (digits, scale),
            };
            if !(1..=MAX_DIGITS.into()).contains(&digits) || !(0..=digits as i64).contains(&scale) {
                return Err(refused());
            }
            let largest = numbers::power_of_ten(digits as u32) - 1;
            Target { range: [-largest, largest], ..Target::of(&Type::Decimal(scale as u32)) }
        }
        Text | String(None) | Varchar(_) | Char(_) | Character(_) | CharacterVarying(_) => {
            Target::of(&Type::Text)
        }
        Bool | Boolean => Target::of(&Type::Boolean),
        Date => Target::of(&Type::Date),
        Array(ArrayElemTypeDef::SquareBracket(item, None)) => {
            Target::of(&Type::list_of(target(item)?.kind))
        }
        _ => return Err(refused()),
    })
}
