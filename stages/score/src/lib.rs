//! Scores of term lists, spans, tags and parses, and tests of the differences between them.

mod bootstrap;
mod checked_spans;
mod compare;
mod coverage;
mod delta_recall;
mod groups;
mod lists;
mod same_sentences;
mod spans;
mod syntax;
mod tally;
mod terms;
mod types;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<terms::ScoreTerms>(code),
        StageType::of::<types::ScoreTypes>(code),
        StageType::of::<spans::ScoreSpans>(code),
        StageType::of::<delta_recall::DeltaRecall>(code),
        StageType::of::<syntax::ScorePos>(code),
        StageType::of::<syntax::ScoreParse>(code),
        StageType::of::<compare::Compare>(code),
    ]
}
