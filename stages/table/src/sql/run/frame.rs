//! The rows that pass from one step of a plan to the next.

use std::collections::BTreeSet;

use polars::prelude::{BooleanChunked, DataFrame, IdxSize, Series};

use super::rows;
use crate::sql::error::Outcome;

#[derive(Clone)]
pub struct Frame {
    pub columns: Vec<Series>,
    pub height: usize,
}

impl Frame {
    pub fn take(&self, picked: &[IdxSize]) -> Outcome<Self> {
        let columns = self.columns.iter().map(|column| rows::take(column, picked));
        Ok(Self { columns: columns.collect::<Outcome<_>>()?, height: picked.len() })
    }

    /// As [`Frame::take`], but only the columns that are `needed` have values.
    pub fn take_some(&self, picked: &[IdxSize], needed: &BTreeSet<usize>) -> Outcome<Self> {
        let column =
            |(at, column)| rows::take(column, if needed.contains(&at) { picked } else { &[] });
        Ok(Self {
            columns: self.columns.iter().enumerate().map(column).collect::<Outcome<_>>()?,
            height: picked.len(),
        })
    }

    pub fn filter(&self, passes: &BooleanChunked) -> Outcome<Self> {
        let height = passes.num_trues();
        if height == self.height {
            return Ok(self.clone());
        }
        let columns = self.columns.iter().map(|column| Ok(column.filter(passes)?));
        Ok(Self { columns: columns.collect::<Outcome<_>>()?, height })
    }

    /// With these columns after its own.
    pub fn with(mut self, columns: impl IntoIterator<Item = Series>) -> Self {
        self.columns.extend(columns);
        self
    }

    /// Columns are named by their position.
    pub fn to_polars(&self) -> Outcome<DataFrame> {
        let named =
            |(at, column): (usize, &Series)| column.clone().with_name(at.to_string().into()).into();
        Ok(DataFrame::new(self.height, self.columns.iter().enumerate().map(named).collect())?)
    }
}
