//! Who wins a conflict.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use crate::record::{ConnectorName, FieldName, Timestamp, Value};

/// Ranks two values that were entered for one cell, each without knowledge of the other. The loser
/// goes to the journal.
///
/// With serde it is `"priority"`, `"latest"` or `{ prefer = ["hr", "crm"] }`.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Policy(pub(crate) Ranking);

type Judge = dyn Fn(&FieldName, &Contender<'_>, &Contender<'_>) -> Winner + Send + Sync;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ranking {
    #[default]
    Priority,
    Latest,
    Prefer(Vec<ConnectorName>),
    #[serde(skip)]
    Custom(Arc<Judge>),
}

impl Policy {
    /// The binding with the best priority wins. This is the default.
    pub fn priority() -> Self {
        Self(Ranking::Priority)
    }

    /// The row that was changed last wins, by the systems' own clocks. Where one gives no time, or
    /// they tie, priority decides.
    pub fn latest() -> Self {
        Self(Ranking::Latest)
    }

    /// These connectors win, in this order. Among the others, priority decides.
    pub fn prefer(connectors: impl IntoIterator<Item = impl Into<ConnectorName>>) -> Self {
        Self(Ranking::Prefer(connectors.into_iter().map(Into::into).collect()))
    }

    /// A function decides, given the field (or group), the hub's value and the incoming one. It must
    /// give the same answer every time.
    pub fn custom(
        judge: impl Fn(&FieldName, &Contender<'_>, &Contender<'_>) -> Winner + Send + Sync + 'static,
    ) -> Self {
        Self(Ranking::Custom(Arc::new(judge)))
    }

    pub(crate) fn named_connectors(&self) -> &[ConnectorName] {
        if let Ranking::Prefer(connectors) = &self.0 { connectors } else { &[] }
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ranking::Priority => f.write_str("Priority"),
            Ranking::Latest => f.write_str("Latest"),
            Ranking::Prefer(connectors) => f.debug_tuple("Prefer").field(connectors).finish(),
            Ranking::Custom(_) => f.write_str("Custom"),
        }
    }
}

/// One side of a conflict.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contender<'a> {
    /// Its value, or `None` if it cleared the cell. A group is a structure of its fields.
    pub value: Option<&'a Value>,
    /// Where the value was entered.
    pub connector: &'a ConnectorName,
    /// When that system says the row was changed.
    pub modified: Option<Timestamp>,
}

/// The outcome of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Winner {
    /// The value that the hub already has.
    Hub,
    /// The value that has just been read.
    Incoming,
}
