//! termflow's content-addressed store. It knows nothing of pipelines or language.
//!
//! *Objects* are immutable files named by their digest. A *record* maps a key to a value and links
//! to the objects and records that the value needs. A *project* holds one pipeline's history, and
//! the records that clean-up must keep. Everything is published by a rename and verified when read.
//! A *remote* holds objects and records for several machines.

mod claim;
mod digest;
mod error;
mod hashing;
mod link;
mod nfs;
mod object;
mod project;
mod record;
mod remote;
mod store;
mod upkeep;

pub use claim::Claim;
pub use digest::Digest;
pub use error::{Error, Result};
pub use hashing::{copy_hashed, hash_file};
pub use object::Object;
pub use project::Project;
pub use record::{Durability, Links};
pub use remote::{Credentials, Exchanged, Refusal, Remote};
pub use store::{Access, Store};
pub use upkeep::{Collected, Retention, Stats, Verified};
