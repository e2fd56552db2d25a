//! From YAML to a [`Plan`]. Every mistake that can be found without running anything is found here.

mod actions;
mod axes;
mod best;
mod document;
mod fault;
mod implied;
mod input;
mod join;
mod limits;
mod links;
mod locations;
mod order;
mod parameters;
mod plan;
mod planner;
mod schedule;
pub mod shapes;
pub mod spec;
mod template;

pub use axes::Axis;
pub use input::*;
pub use parameters::Setting;
pub use plan::*;
pub use planner::{load, load_scheduled, read_schedule};
pub use schedule::Schedule;
pub use template::text_of;
