//! Which of an account's collections are followed.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// Which of an account's own calendars, address books or other folders the hub [follows](crate::Account::follow).
///
/// A pattern is matched with a folder's name and with its id, whatever their case. In it `*` stands for any text, and
/// `?` for one character. With serde this is a map of `only` and `except`, each a list of patterns.
///
/// ```
/// let most = hubsync::Collections::all().except("Birthdays").except("*(archive)");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Collections {
    /// If there are any of these patterns, a folder must match one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// It must match none of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

impl Collections {
    /// All of them, now and later.
    pub fn all() -> Self {
        Self::default()
    }

    /// Just those that match this pattern, or another that is given so.
    #[must_use]
    pub fn only(mut self, pattern: impl Into<String>) -> Self {
        self.only.push(pattern.into());
        self
    }

    /// Leaves out those that match this pattern.
    #[must_use]
    pub fn except(mut self, pattern: impl Into<String>) -> Self {
        self.except.push(pattern.into());
        self
    }

    pub(crate) fn admits(&self, id: &str, name: &str) -> bool {
        let matches = |pattern: &String| {
            let pattern = WildMatch::new_case_insensitive(pattern);
            pattern.matches(id) || pattern.matches(name)
        };
        (self.only.is_empty() || self.only.iter().any(matches)) && !self.except.iter().any(matches)
    }
}
