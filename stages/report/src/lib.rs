//! Plots and the HTML report.

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    Vec::new()
}
