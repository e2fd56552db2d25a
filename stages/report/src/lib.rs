//! Plots and the HTML report.

mod cells;
mod page;
mod plot;
mod stage;

pub use page::{CORPUS_COLUMNS, Dataset, Kind, Page, Picture, State, Step, TaskRun, is_repeat};
use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![StageType::of::<plot::Plot>(code), StageType::of::<stage::Report>(code)]
}
