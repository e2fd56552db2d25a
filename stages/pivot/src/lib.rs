//! Path patterns between opinion and aspect terms, and relational pivoting (Klein et al. 2022).

mod apply;
mod aspects;
mod graph;
mod links;
mod notation;
mod pairing;
mod pattern_set;
mod patterns;
mod sentence;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<patterns::Patterns>(code),
        StageType::of::<links::Links>(code),
        StageType::of::<apply::Apply>(code),
        StageType::of::<aspects::Aspects>(code),
    ]
}
