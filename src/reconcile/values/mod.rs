//! Comparing values, with no knowledge of links or contexts.

pub mod damage;
pub mod elements;
pub mod maps;
