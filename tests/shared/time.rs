//! Spans of time, and a clock that moves only when it is told to.
#![allow(dead_code, reason = "each suite uses a part")]

use std::time::Duration;

use hubsync::host::ManualClock;

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// A clock at the start of 1 January 2030.
pub fn clock() -> ManualClock {
    ManualClock::new("2030-01-01T00:00:00Z".parse().unwrap())
}
