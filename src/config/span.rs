//! Lengths of time as configuration writes them: `90s`, `15m`, `12h`, `30d`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::record::ParseValueError;

/// Longer text can make humantime 2.4 overflow and panic, as `18446744073709551615s 1000ms` does.
const MAX_TEXT_BYTES: usize = 24;

/// None for a fraction of a second, which a filter could not keep.
pub(super) fn parse_seconds(text: &str) -> Option<u64> {
    // humantime takes `5M` for months, but it is as likely to be a slip for minutes.
    if text.len() > MAX_TEXT_BYTES || text.contains('M') {
        return None;
    }
    let span = humantime::parse_duration(text).ok()?;
    (span.subsec_nanos() == 0).then_some(span.as_secs())
}

/// In the largest unit that divides it. A filter's stored hash covers this text, so it must stay `30d`
/// where humantime writes `30days`.
pub(super) fn format_seconds(seconds: u64) -> String {
    let units = [('d', 86_400), ('h', 3600), ('m', 60)];
    let (unit, size) = units.into_iter().find(|(_, size)| seconds.is_multiple_of(*size)).unwrap_or(('s', 1));
    format!("{}{unit}", seconds / size)
}

/// Reads a length of time as configuration writes it: whole seconds, as in `90s`, `15m`, `1h 30m` or `30d`.
pub fn parse_duration(text: &str) -> Result<Duration, ParseValueError> {
    let span = parse_seconds(text).map(Duration::from_secs);
    span.ok_or_else(|| ParseValueError::new(text, "a length of time such as 90s, 15m, 12h or 30d"))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back() {
        for (text, seconds) in [
            ("90s", 90),
            ("15m", 900),
            ("12h", 43_200),
            ("30d", 2_592_000),
            ("18446744073709551615s", u64::MAX),
        ] {
            assert_eq!((parse_seconds(text), format_seconds(seconds).as_str()), (Some(seconds), text));
        }
    }

    #[test]
    fn anything_but_whole_seconds_with_a_unit_is_refused() {
        assert_eq!(parse_seconds("1h 30m"), Some(5400));
        for text in ["", "30", "-1s", "500ms", "5M", "18446744073709551615d", "18446744073709551615s 1000ms"]
        {
            assert_eq!(parse_seconds(text), None, "{text}");
        }
    }
}
