//! Term lists and their filters.

mod cvalue;
mod gold;
mod occurrences;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![StageType::of::<gold::GoldTerms>(code), StageType::of::<cvalue::CValueFilter>(code)]
}
