use std::process::ExitCode;

use super::arguments::CacheArgument;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn job(_cache: &CacheArgument, _arguments: Arguments) -> Result<ExitCode> {
    Err(Error::invalid("`job` is not written yet", "see `termflow --help` for the other commands"))
}
