//! What values mean, whatever their spelling. [`compare`] is the way in; each other file knows one kind of value.

pub mod addresses;
pub mod companies;
pub mod compare;
pub mod days;
pub mod names;
pub mod phones;
pub mod properties;
pub mod words;
