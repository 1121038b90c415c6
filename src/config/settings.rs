//! Sizes, times and thresholds.

use std::time::Duration;

use serde::Deserialize;

use super::{ConfigError, span};

/// Sizes, times and thresholds for a whole hub. With serde, lengths of time are text such as `90s`,
/// `15m`, `12h` or `30d`.
///
/// ```
/// use std::time::Duration;
///
/// let settings = hubsync::config::Settings::new().hold_deletes_over(100).poll_every(Duration::from_mins(15));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// More deletes than this from one context in one session are held. Default 500.
    pub hold_deletes_over: u64,
    /// A context that had this many records or more, and is empty, is held. Default 2.
    pub hold_emptied_from: u64,
    /// From this many deletes within the window, they are held if they reach `hold_share_over`. Default 5.
    pub hold_share_from: u64,
    /// That share of the context's records, in percent. With 100 this limit holds nothing. Default 50.
    pub hold_share_over: u64,
    /// From this many deletes within the window, they are held if they exceed `hold_bulk_over`. Default 10.
    pub hold_bulk_from: u64,
    /// That share of the context's records, in percent. Default 10.
    pub hold_bulk_over: u64,
    /// Whether the same two shares hold clears of a field, among the records that had it. Default true.
    pub hold_clears: bool,
    /// Identifying values that change places among this many rows or more are held. Default 5.
    pub hold_shuffle_from: u64,
    /// A context that goes back to an earlier state in this many records or more is held. Default 3.
    pub hold_rollback_from: u64,
    /// The time over which deletes and clears are counted together. Default 1 day.
    #[serde(deserialize_with = "span::deserialize")]
    pub hold_window: Duration,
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
    /// The wait after the first failure of a record, a context or a session. It doubles with each further one. Default 1 minute.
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
    /// How long the links of an account that was removed wait for it to return. Default 365 days.
    #[serde(deserialize_with = "span::deserialize")]
    pub keep_dormant: Duration,
    /// How often a context without [events](crate::config::EventMode) is due. Default 5 minutes.
    #[serde(deserialize_with = "span::deserialize")]
    pub poll_every: Duration,
    /// How often a context with events is due although nothing marked it, because events do get lost.
    /// It is never taken to be less than `poll_every`. Default 6 hours.
    #[serde(deserialize_with = "span::deserialize")]
    pub safety_interval: Duration,
    /// How long a dispatched session runs before it gives way to other users. Default 1 minute.
    #[serde(deserialize_with = "span::deserialize")]
    pub time_slice: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hold_deletes_over: 500,
            hold_emptied_from: 2,
            hold_share_from: 5,
            hold_share_over: 50,
            hold_bulk_from: 10,
            hold_bulk_over: 10,
            hold_clears: true,
            hold_shuffle_from: 5,
            hold_rollback_from: 3,
            hold_window: Duration::from_hours(24),
            page_size: 1000,
            report_samples: 100,
            full_scan_every: Duration::from_hours(7 * 24),
            call_timeout: Duration::from_mins(1),
            lease: Duration::from_mins(5),
            retry_after: Duration::from_mins(1),
            retry_after_at_most: Duration::from_hours(6),
            keep_history: Duration::from_hours(30 * 24),
            keep_journal: Duration::from_hours(30 * 24),
            keep_dormant: Duration::from_hours(365 * 24),
            poll_every: Duration::from_mins(5),
            safety_interval: Duration::from_hours(6),
            time_slice: Duration::from_mins(1),
        }
    }
}

macro_rules! builders {
    ($($field:ident: $kind:ty,)*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(self, $field: $kind) -> Self {
            Self { $field, ..self }
        }
    )*};
}

impl Settings {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    builders! {
        hold_deletes_over: u64,
        hold_emptied_from: u64,
        hold_share_from: u64,
        hold_share_over: u64,
        hold_bulk_from: u64,
        hold_bulk_over: u64,
        hold_clears: bool,
        hold_shuffle_from: u64,
        hold_rollback_from: u64,
        hold_window: Duration,
        page_size: usize,
        report_samples: usize,
        full_scan_every: Duration,
        call_timeout: Duration,
        lease: Duration,
        retry_after: Duration,
        retry_after_at_most: Duration,
        keep_history: Duration,
        keep_journal: Duration,
        keep_dormant: Duration,
        poll_every: Duration,
        safety_interval: Duration,
        time_slice: Duration,
    }

    /// The longest that a healthy context goes without a session.
    pub(crate) fn longest_wait(&self) -> Duration {
        self.safety_interval.max(self.poll_every)
    }

    pub(super) fn check_guard(&self) -> Result<(), ConfigError> {
        let shares = [("hold_share_over", self.hold_share_over), ("hold_bulk_over", self.hold_bulk_over)];
        match shares.into_iter().find(|(_, percent)| *percent > 100) {
            Some((name, _)) => Err(ConfigError::new(format_args!("{name} is a percentage, so at most 100"))),
            None => Ok(()),
        }
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        self.check_guard().map_err(|error| error.within("settings"))?;
        let mistake = match self {
            Self { page_size: 0, .. } => "page_size must be at least 1",
            _ if self.call_timeout.is_zero() || self.retry_after.is_zero() || self.poll_every.is_zero() => {
                "poll_every, call_timeout and retry_after cannot be zero"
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
