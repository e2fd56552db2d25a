//! The options of `run` that say where tasks run and which cache they share.

use crate::{error::Result, run::Options};

#[derive(clap::Args, Clone, Default)]
pub struct PlacementArguments {}

impl PlacementArguments {
    pub fn apply(&self, options: Options) -> Result<Options> {
        Ok(options)
    }
}
