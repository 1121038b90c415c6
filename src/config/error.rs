//! Mistakes in configuration.

use std::fmt::Display;

/// A mistake in a hub's or a user's configuration. Its message names the place and the mistake.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(mistake: impl Display) -> Self {
        Self(mistake.to_string())
    }

    pub(crate) fn within(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }

    /// Refuses the first of `items` whose key an earlier one has, and lets `describe` name both.
    pub(crate) fn refuse_repeats<T: Copy, K: Ord>(
        items: impl IntoIterator<Item = T>,
        key: impl Fn(T) -> K,
        describe: impl Fn(T, T) -> String,
    ) -> Result<(), Self> {
        let mut met = std::collections::BTreeMap::new();
        items.into_iter().try_for_each(|item| match met.insert(key(item), item) {
            Some(earlier) => Err(Self(describe(earlier, item))),
            None => Ok(()),
        })
    }
}
