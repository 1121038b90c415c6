//! Why a struct is no record, or a record not that struct.

use std::fmt::{self, Display};

use crate::record::Printable;

/// A value that does not fit. Its message names the field, as in `address.city` or `phones[1]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordError {
    path: String,
    message: String,
    pub(super) missing: Option<Missing>,
}

/// A field that serde wants a value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Missing {
    pub field: &'static str,
    /// The name and the fields of its struct, once that is known.
    pub owner: Option<(&'static str, &'static [&'static str])>,
}

impl RecordError {
    pub(super) fn new(message: impl Display) -> Self {
        Self { path: String::new(), message: message.to_string(), missing: None }
    }

    pub(super) fn in_field(mut self, name: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{name}{dot}{}", self.path);
        self
    }

    pub(super) fn in_element(self, at: usize) -> Self {
        self.in_field(&format!("[{at}]"))
    }
}

impl Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "field {}: ", Printable(&self.path))?;
        }
        Printable(&self.message).fmt(f)
    }
}

impl std::error::Error for RecordError {}

impl serde::ser::Error for RecordError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for RecordError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn missing_field(field: &'static str) -> Self {
        Self { missing: Some(Missing { field, owner: None }), ..Self::no_value() }.in_field(field)
    }
}

impl RecordError {
    pub(super) fn no_value() -> Self {
        Self::new("it has no value; make it an Option, or give it a serde default")
    }
}
