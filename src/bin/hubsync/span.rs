//! A length of time on the command line.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

/// Longer could overflow a clock.
const SECONDS: RangeInclusive<u64> = 1..=u32::MAX as u64 * 86_400;

/// Whole seconds, as the library's settings are.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_usable = |span: &Duration| SECONDS.contains(&span.as_secs());
        let span = hubsync::config::parse_duration(text).ok().filter(is_usable);
        span.map(Self).ok_or_else(|| format!("{text:?} is not a length of time such as 90s, 15m, 12h or 30d"))
    }
}
