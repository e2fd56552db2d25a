//! The list that follows `select`: its values, wildcards and names.

use sqlparser::ast::{
    self, AccessExpr, ExcludeSelectItem, RenameSelectItem, SelectItem,
    SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};
use termflow_api::suggest;

use super::{
    Named, dotted, same_name,
    scope::{Scope, Visible},
};
use crate::sql::{
    error::{Outcome, invalid, refuse, unsupported},
    functions::structs,
    plan::{Expr, Op},
    types::Type,
};

#[derive(Clone)]
pub struct Item {
    pub value: Expr,
    pub column: Named,
    /// It got its name from `as`.
    pub is_alias: bool,
}

impl Item {
    pub fn new(name: &str, value: Expr, is_alias: bool) -> Self {
        Self { column: Named::new(name, value.kind.clone()), value, is_alias }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.is_alias && same_name(&self.column.name, name)
    }
}

impl Scope<'_> {
    /// An item may use the names of those before it.
    pub fn select_list(&self, list: &[SelectItem]) -> Outcome<Vec<Item>> {
        let mut items = Vec::new();
        for item in list {
            let scope = Scope { items: &items, ..*self };
            let more = match item {
                SelectItem::UnnamedExpr(expr) => scope.unnamed(expr)?,
                SelectItem::ExprWithAlias { expr, alias } => {
                    vec![Item::new(&alias.value, scope.expr(expr)?, true)]
                }
                SelectItem::Wildcard(options) => scope.wildcard(
                    self.columns.iter().filter(|column| !column.hidden).cloned().collect(),
                    options,
                )?,
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    options,
                ) => scope.wildcard(scope.columns_of(name)?, options)?,
                other => return Err(unsupported(format!("`{other}`"))),
            };
            items.extend(more);
        }
        if items.is_empty() {
            return Err(invalid(
                "the query selects no column",
                "`*` needs a `from`, and must keep a column",
            ));
        }
        Ok(items)
    }

    fn unnamed(&self, expr: &ast::Expr) -> Outcome<Vec<Item>> {
        // `unnest` of a struct gives its fields as columns.
        if let Some(value) = self.unnested_struct(expr)? {
            return Ok(fields(&value)?
                .into_iter()
                .map(|field| Item::new(&field.name, field.value, false))
                .collect());
        }
        let value = self.expr(expr)?;
        if let Some(written) = last_name(expr) {
            let column = self
                .columns
                .iter()
                .find(|column| column.value == value && same_name(&column.name, written));
            return Ok(vec![Item::new(
                column.map_or(written, |column| &column.name),
                value,
                false,
            )]);
        }
        let mut item = Item::new(&expr.to_string(), value, false);
        item.column.short_name = Some(self.short_name(&item.value));
        Ok(vec![item])
    }

    /// An expression goes by the first column or field that it reads, and `count(*)` by `len`.
    fn short_name(&self, value: &Expr) -> String {
        if let Some(column) = self.columns.iter().find(|column| column.value == *value) {
            return column.name.clone();
        }
        match (&value.op, value.args.as_slice()) {
            (Op::Call(function), _) if let Some(field) = function.name.strip_prefix('.') => {
                field.to_owned()
            }
            (Op::Aggregate(_), [_filter]) => "len".to_owned(),
            (Op::Case, [_, first, ..]) | (_, [first, ..]) => self.short_name(first),
            _ => "literal".to_owned(),
        }
    }

    /// What `name.*` stands for: a table's columns, or a struct's fields.
    fn columns_of(&self, name: &ast::ObjectName) -> Outcome<Vec<Visible>> {
        let columns: Vec<Visible> =
            self.columns.iter().filter(|column| column.is_of(&dotted(name))).cloned().collect();
        if !columns.is_empty() {
            return Ok(columns);
        }
        fields(&self.named(
            &name.0.iter().filter_map(|part| part.as_ident().cloned()).collect::<Vec<_>>(),
        )?)
    }

    fn wildcard(
        &self,
        mut columns: Vec<Visible>,
        options: &WildcardAdditionalOptions,
    ) -> Outcome<Vec<Item>> {
        let WildcardAdditionalOptions {
            wildcard_token: _,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        refuse([(opt_ilike.is_some(), "`* ilike`"), (opt_alias.is_some(), "a name for `*`")])?;
        let is_meant = |column: &Visible, name: &str| {
            same_name(&column.name, name)
                || name.rsplit_once('.').is_some_and(|(table, name)| {
                    column.is_of(table) && same_name(&column.name, name)
                })
        };
        let find = |columns: &[Visible], name: &str| {
            let found: Vec<usize> =
                (0..columns.len()).filter(|&at| is_meant(&columns[at], name)).collect();
            if found.is_empty() {
                Err(invalid(
                    format!("no column `{name}`"),
                    suggest(name, columns.iter().map(|column| &column.name)),
                ))
            } else {
                Ok(found)
            }
        };
        let only = |columns: &[Visible], name: &str| match find(columns, name)?[..] {
            [only] => Ok(only),
            _ => Err(unsupported(format!(
                "replacing or renaming `{name}`, which several columns are called,"
            ))),
        };

        let mut excluded: Vec<String> = match opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => vec![dotted(name)],
            Some(ExcludeSelectItem::Multiple(names)) => names.iter().map(dotted).collect(),
            None => Vec::new(),
        };
        excluded.extend(
            opt_except
                .iter()
                .flat_map(|except| {
                    [&except.first_element].into_iter().chain(&except.additional_elements)
                })
                .map(|name| name.value.clone()),
        );
        for name in &excluded {
            find(&columns, name)?;
            columns.retain(|column| !is_meant(column, name));
        }
        let mut items: Vec<Item> = columns
            .iter()
            .map(|column| Item::new(&column.name, column.value.clone(), false))
            .collect();
        for replaced in opt_replace.iter().flat_map(|replace| &replace.items) {
            let name = &replaced.column_name.value;
            items[only(&columns, name)?] = Item::new(name, self.expr(&replaced.expr)?, true);
        }
        let renames = match opt_rename {
            Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for rename in renames {
            let item = &mut items[only(&columns, &rename.ident.value)?];
            *item = Item::new(&rename.alias.value, item.value.clone(), true);
        }
        Ok(items)
    }
}

fn fields(value: &Expr) -> Outcome<Vec<Visible>> {
    let Type::Struct(fields) = &value.kind else {
        return Err(unsupported(format!("`.*` of {}", value.kind)));
    };
    let field = |(name, _): &(String, _)| {
        Ok(Visible {
            table: None,
            name: name.clone(),
            value: structs::field(value.clone(), name)?,
            hidden: false,
        })
    };
    fields.iter().map(field).collect()
}

/// The name of the column or field that an expression only names.
fn last_name(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::Identifier(name) => Some(&name.value),
        ast::Expr::CompoundIdentifier(names) => Some(&names.last()?.value),
        ast::Expr::Nested(inner) => last_name(inner),
        ast::Expr::CompoundFieldAccess { access_chain, .. }
            if let Some(AccessExpr::Dot(field)) = access_chain.last() =>
        {
            last_name(field)
        }
        _ => None,
    }
}
