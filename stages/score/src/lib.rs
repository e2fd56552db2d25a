//! Precision, recall and F1, of term lists and of spans.

mod groups;
mod spans;
mod tally;
mod terms;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![StageType::of::<terms::ScoreTerms>(code), StageType::of::<spans::ScoreSpans>(code)]
}
