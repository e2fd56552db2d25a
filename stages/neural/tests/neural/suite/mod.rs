//! The tests that every back end must pass. The crate that includes them supplies `backend()`.

mod errors;
pub mod heads;
mod prediction;
pub mod reference;
pub mod support;
pub mod training;
