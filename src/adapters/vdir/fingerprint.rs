//! Hashes of an item with no UID, which stay the same when it is renamed.

use crate::Record;
use crate::adapters::files::digest;

/// Fields that say who or when, and how surely. Two colleagues may be alike in all the others, and a
/// household shares its address.
pub(super) const TELLING: [(&str, usize); 6] =
    [("emails", 2), ("phones", 1), ("addresses", 0), ("birthday", 1), ("start", 1), ("due", 1)];
/// Besides the name itself, what changes along with it.
const INCIDENTAL: [&str; 12] = [
    "middle_name",
    "name_prefix",
    "name_suffix",
    "vcard_fn",
    "vcard_n",
    "ical_summary",
    "revision",
    "product",
    "stamp",
    "sequence",
    "ical_calendar",
    "ical_zones",
];

/// What an item is known by, but for its name. Zero stands for nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Fingerprint {
    /// A hash of all its other fields, if any of them is telling.
    pub rest: u64,
    /// A hash of each telling field.
    pub traits: [u32; TELLING.len()],
}

pub(super) fn fingerprint(record: &Record, name_fields: &[&str]) -> Fingerprint {
    let hash = |field| Some((digest(&serde_json::to_vec(record.get(field)?).ok()?) as u32).max(1));
    let traits = TELLING.map(|(field, _)| hash(field).unwrap_or(0));
    let mut rest = record.clone();
    rest.retain(|field, _| !name_fields.contains(&field.as_str()) && !INCIDENTAL.contains(&field.as_str()));
    let json = serde_json::to_vec(&rest).ok().filter(|_| traits.iter().any(|hash| *hash != 0));
    Fingerprint { rest: json.map_or(0, |json| digest(&json)), traits }
}
