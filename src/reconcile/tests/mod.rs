//! Properties of the decisions, each tested with no session, store or connector.

mod fixture;
mod guard;
mod join;
mod merge;
mod read;
mod write;
