//! Groups of people. A group card that lists its members, and a category on each of them, are one fact in two
//! forms. [`forms`] learns which each context uses, and where they differ [`bridge`] keeps the hub's two in step.

pub mod bridge;
pub mod forms;
