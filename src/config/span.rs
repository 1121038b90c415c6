//! Lengths of time as configuration writes them: `90s`, `15m`, `12h`, `30d`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::record::ParseValueError;

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];

pub(super) fn parse_seconds(text: &str) -> Option<u64> {
    UNITS.iter().find_map(|&(unit, size)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(size))
}

pub(super) fn format_seconds(seconds: u64) -> String {
    let (unit, size) = UNITS.into_iter().find(|(_, size)| seconds.is_multiple_of(*size)).unwrap_or(('s', 1));
    format!("{}{unit}", seconds / size)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    parse_seconds(&text).map(Duration::from_secs).ok_or_else(|| {
        de::Error::custom(ParseValueError::new(&text, "a length of time such as 90s, 15m, 12h or 30d"))
    })
}
