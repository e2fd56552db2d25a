//! Users' files to sentences and words.

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    Vec::new()
}
