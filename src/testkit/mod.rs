//! *Feature `testkit`.* Tests for the authors of stores, connectors and delta sources.
//!
//! One macro call gives one named test for each clause of a trait's contract:
//! [`store_conformance!`](crate::store_conformance), [`connector_conformance!`](crate::connector_conformance)
//! and [`delta_source_conformance!`](crate::delta_source_conformance). A [`Suite`] runs the same
//! clauses from code. The [`Simulator`] plays whole histories against the engine, on any store.

mod conformance;
mod simulator;

pub use conformance::{HookError, StoreFixture, Suite, SystemFixture, Verdict, Violation};
pub use simulator::{Breach, Coverage, Simulator, Tally};
