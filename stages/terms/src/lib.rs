//! Candidates, termhood measures, rankers, filters and term-list exports.
//!
//! Every stage that counts works on a `Text`, the interned tokens of one language and domain, and
//! on the `Phrases` found in it: either a list's terms or every run of tokens that passes a test.

mod candidates;
mod describe;
mod ensemble;
mod features;
mod filter;
mod frequencies;
mod gold;
mod list;
mod matches;
mod measures;
mod patterns;
mod phrases;
mod rank;
mod reference;
mod survey;
mod tbx;
mod text;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<frequencies::ReadFrequencies>(code),
        StageType::of::<gold::GoldTerms>(code),
        StageType::of::<matches::MatchTerms>(code),
        StageType::of::<candidates::Candidates>(code),
        StageType::of::<measures::Measures>(code),
        StageType::of::<features::Features>(code),
        StageType::of::<ensemble::Ensemble>(code),
        StageType::of::<describe::Describe>(code),
        StageType::of::<rank::Statistical>(code),
        StageType::of::<rank::Fit>(code),
        StageType::of::<rank::Apply>(code),
        StageType::of::<filter::BestFilter>(code),
        StageType::of::<filter::CValueFilter>(code),
        StageType::of::<filter::PatternFilter>(code),
        StageType::of::<filter::ThresholdFilter>(code),
        StageType::of::<tbx::WriteTbx>(code),
    ]
}
