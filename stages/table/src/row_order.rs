//! Makes a query's row order definite. Left alone, polars groups, joins and breaks ties in the
//! order of its hash tables and threads, so even which rows a `limit` keeps could vary.

use std::sync::Arc;

use polars::prelude::{DslPlan, LazyFrame, MaintainOrderJoin, UniqueKeepStrategy};
use polars_plan::plans::DslFunction;
use termflow_api::{Error, Result};

/// Has every step keep the order of its input.
pub fn make_definite(frame: LazyFrame) -> Result<LazyFrame> {
    let mut plan = frame.logical_plan;
    keep_order(&mut plan)?;
    Ok(LazyFrame::from(plan))
}

fn keep_order(plan: &mut DslPlan) -> Result<()> {
    let inputs: Vec<&mut DslPlan> = match plan {
        DslPlan::IR { dsl, .. } => {
            *plan = DslPlan::clone(dsl);
            vec![plan]
        }
        DslPlan::GroupBy { input, maintain_order, .. } => {
            *maintain_order = true;
            vec![Arc::make_mut(input)]
        }
        DslPlan::Sort { input, sort_options, .. } => {
            sort_options.maintain_order = true;
            vec![Arc::make_mut(input)]
        }
        DslPlan::Distinct { input, options } => {
            options.maintain_order = true;
            if options.keep_strategy == UniqueKeepStrategy::Any {
                options.keep_strategy = UniqueKeepStrategy::First;
            }
            vec![Arc::make_mut(input)]
        }
        DslPlan::Join { input_left, input_right, options, .. } => {
            Arc::make_mut(options).args.maintain_order = MaintainOrderJoin::LeftRight;
            vec![Arc::make_mut(input_left), Arc::make_mut(input_right)]
        }
        DslPlan::Union { inputs, args } => {
            args.maintain_order = true;
            inputs.iter_mut().collect()
        }
        DslPlan::HConcat { inputs, .. } => inputs.iter_mut().collect(),
        DslPlan::ExtContext { input, contexts } => {
            contexts.iter_mut().chain([Arc::make_mut(input)]).collect()
        }
        DslPlan::MapFunction { input, function: DslFunction::Explode { options, .. } } => {
            // In SQL, `unnest` gives no row for an empty list.
            (options.empty_as_null, options.keep_nulls) = (false, false);
            vec![Arc::make_mut(input)]
        }
        DslPlan::Filter { input, .. }
        | DslPlan::Cache { input, .. }
        | DslPlan::Select { input, .. }
        | DslPlan::HStack { input, .. }
        | DslPlan::Slice { input, .. }
        | DslPlan::MatchToSchema { input, .. }
        | DslPlan::MapFunction { input, .. } => vec![Arc::make_mut(input)],
        DslPlan::PipeWithSchema { input, .. } => Arc::make_mut(input).iter_mut().collect(),
        DslPlan::DataFrameScan { .. } => Vec::new(),
        _ => {
            return Err(Error::input(
                "this query has a step whose result termflow cannot make repeatable",
            ));
        }
    };
    inputs.into_iter().try_for_each(keep_order)
}
