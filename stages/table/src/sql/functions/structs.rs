//! Building structs, and reading their fields.

use polars::prelude::{IntoSeries, Series, StructChunked};
use termflow_api::suggest;

use super::{Function, cast::cast};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    plan::Expr,
    types::Type,
};

pub fn pack(fields: Vec<(String, Expr)>) -> Outcome<Expr> {
    let (names, values): (Vec<String>, Vec<Expr>) = fields.into_iter().unzip();
    let distinct: std::collections::HashSet<String> =
        names.iter().map(|name| name.to_lowercase()).collect();
    if names.is_empty() || distinct.len() < names.len() {
        return Err(invalid(
            "a struct needs fields, each with a name of its own",
            "write `{'start': a, 'end': b}`",
        ));
    }
    let kinds: Vec<Type> = values.iter().map(|value| value.kind.clone()).collect();
    let kind = Type::Struct(names.iter().cloned().zip(kinds.clone()).collect());
    let kernel = move |columns: &[Series], height| {
        Ok(of_fields(names.iter().zip(columns.to_vec()), height)?.into_series())
    };
    Function::new(kinds, kind, kernel).called("struct_pack", values)
}

pub fn field(value: Expr, name: &str) -> Outcome<Expr> {
    let Type::Struct(fields) = &value.kind else {
        return Err(invalid(
            format!("{} has no field `{name}`", value.kind),
            "only a struct has fields; `unnest` gives a list's items",
        ));
    };
    let Some((name, kind)) =
        fields.iter().find(|(known, _)| known.to_lowercase() == name.to_lowercase()).cloned()
    else {
        return Err(invalid(
            format!("no field `{name}`"),
            suggest(name, fields.iter().map(|(name, _)| name)),
        ));
    };
    let called = format!(".{name}");
    let kernel = move |columns: &[Series], _| Ok(columns[0].struct_()?.field_by_name(&name)?);
    Function::new(vec![value.kind.clone()], kind, kernel).called(&called, vec![value])
}

/// The same structs with other types for their fields, which are matched by name.
pub fn convert(values: &Series, from: &[(String, Type)], to: &[(String, Type)]) -> Outcome<Series> {
    let structs = values.struct_()?;
    let mut fields = Vec::new();
    for (name, kind) in to {
        let known = from.iter().find(|(known, _)| known == name);
        let (_, known) =
            known.ok_or_else(|| unsupported("converting between structs with other fields"))?;
        fields.push((name, cast(&structs.field_by_name(name)?, known, kind)?));
    }
    Ok(of_fields(fields.into_iter(), values.len())?
        .with_outer_validity(values.rechunk_validity())
        .into_series())
}

fn of_fields<'a>(
    fields: impl Iterator<Item = (&'a String, Series)>,
    height: usize,
) -> Outcome<StructChunked> {
    let fields: Vec<Series> = fields.map(|(name, values)| values.with_name(name.into())).collect();
    Ok(StructChunked::from_series("".into(), height, fields.iter())?)
}
