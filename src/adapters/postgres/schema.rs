//! The store's schema: its name, and the steps that make its tables.

use crate::adapters::relational::{Failure, Result};

/// Step `n` turns format `n` into format `n + 1`, and format 0 has no tables. A step that has been
/// released is never changed.
pub(super) const STEPS: &[&str] = &[include_str!("tables.sql"), include_str!("format_2.sql")];

/// A schema's name, which is safe to put into SQL.
pub(super) struct Schema(String);

impl Schema {
    pub fn new(name: &str) -> Result<Self> {
        let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '_'));
        if is_plain && name.len() <= 63 && !name.starts_with("pg_") {
            Ok(Self(name.into()))
        } else {
            Err(Failure::Refused(format!(
                "{name:?} cannot be the schema: use a lower-case letter and up to 62 more, digits and \
                 underscores, not starting with pg_"
            )))
        }
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// Puts the schema in place of each `{s}`.
    pub fn fill(&self, sql: &str) -> String {
        sql.replace("{s}", &format!("\"{}\"", self.0))
    }
}
