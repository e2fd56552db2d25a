//! Path patterns between opinion and aspect terms (Klein et al. 2022).

mod graph;
mod patterns;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    vec![StageType::of::<patterns::Patterns>(env!("TERMFLOW_CODE"))]
}
