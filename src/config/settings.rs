//! Sizes, times and thresholds.

use std::time::Duration;

use serde::Deserialize;

use super::{ConfigError, span};

/// Sizes, times and thresholds for a whole hub. Start from the default and change its fields. With
/// serde, lengths of time are text such as `90s`, `15m`, `12h` or `30d`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// More deletes than this from one context are held. Default 500.
    pub hold_deletes_over: u64,
    /// From this many deletes on, they are held if they are too large a share of the context.
    /// Default 5.
    pub hold_share_from: u64,
    /// The share, in percent, above which they are held. Default 50.
    pub hold_share_over: u64,
    /// How many records a session has in memory, and commits, at a time. Default 1,000.
    pub page_size: usize,
    /// How many examples of each kind a report keeps for a context. Default 100.
    pub report_samples: usize,
    /// How often a context with a feed is scanned in full, because feeds do drop changes. Default
    /// 7 days.
    #[serde(deserialize_with = "span::deserialize")]
    pub full_scan_every: Duration,
    /// The deadline that each call to an adapter is given. Default 1 minute.
    #[serde(deserialize_with = "span::deserialize")]
    pub call_timeout: Duration,
    /// How long a silent session keeps others from its user. Default 5 minutes.
    #[serde(deserialize_with = "span::deserialize")]
    pub lease: Duration,
    /// The wait after a record's first failure. It doubles with each further one. Default 1 minute.
    #[serde(deserialize_with = "span::deserialize")]
    pub retry_after: Duration,
    /// The longest such wait. Default 6 hours.
    #[serde(deserialize_with = "span::deserialize")]
    pub retry_after_at_most: Duration,
    /// How long a user's history of sessions is kept. Default 30 days.
    #[serde(deserialize_with = "span::deserialize")]
    pub keep_history: Duration,
    /// How long the journal is kept, and so how far back a change can be explained or undone. Default
    /// 30 days.
    #[serde(deserialize_with = "span::deserialize")]
    pub keep_journal: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hold_deletes_over: 500,
            hold_share_from: 5,
            hold_share_over: 50,
            page_size: 1000,
            report_samples: 100,
            full_scan_every: Duration::from_hours(7 * 24),
            call_timeout: Duration::from_mins(1),
            lease: Duration::from_mins(5),
            retry_after: Duration::from_mins(1),
            retry_after_at_most: Duration::from_hours(6),
            keep_history: Duration::from_hours(30 * 24),
            keep_journal: Duration::from_hours(30 * 24),
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let mistake = match self {
            Self { page_size: 0, .. } => "page_size must be at least 1",
            Self { hold_share_over: 101.., .. } => "hold_share_over is a percentage, so at most 100",
            _ if self.call_timeout.is_zero() || self.retry_after.is_zero() => {
                "call_timeout and retry_after cannot be zero"
            }
            _ if self.retry_after_at_most < self.retry_after => {
                "retry_after_at_most is shorter than retry_after"
            }
            _ if self.lease < self.call_timeout.saturating_mul(2) => {
                "lease must be at least twice call_timeout, or one slow call could outlast it"
            }
            _ => return Ok(()),
        };
        Err(ConfigError::new(mistake).within("settings"))
    }
}
