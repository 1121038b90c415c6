//! Many users: their accounts, dispatch, events, instances, time slices, history and the worker.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test")]

mod accounts;
mod clocks;
mod dispatch;
mod events;
mod extremes;
mod history;
#[path = "../shared/hubs.rs"]
mod hubs;
mod instances;
mod office;
mod slices;
#[path = "../shared/time.rs"]
mod time;
mod worker;
#[path = "../shared/wrong_clock.rs"]
mod wrong_clock;
