//! The arithmetic behind gridstride's launches: device limits, occupancy, candidates and tuning.
//!
//! Nothing here touches a driver, a clock or a file.

#![forbid(unsafe_code)]

mod advice;
mod candidates;
mod cards;
mod catalogue;
mod choice;
mod limits;
mod occupancy;
mod tuner;
mod work;

pub use advice::{Advice, Finding, FindingKind, GridFill, Suggestion, advise, suggest};
pub use catalogue::{UnknownCard, catalogue, find_card};
pub use choice::{Choice, Grid, Variant};
pub use limits::{Capability, DeviceLimits, WARP};
pub use occupancy::{KernelResources, Limit, Occupancy, Unfit, occupancy};
pub use tuner::{Measured, Ticket, Tuner};
#[doc(hidden)]
pub use work::{Accesses, Loop, Step, Work};
