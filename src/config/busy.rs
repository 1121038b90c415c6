//! A copy of a calendar that tells only when its owner is busy.

use super::{Binding, Class, ConfigError, Domain, FieldMap, Level, Mapping, Untaken};
use crate::record::{Record, Value};

/// The fields that say when. The last two hold the definitions of time zones.
const TIMES: [&str; 9] = [
    "start",
    "end",
    "duration",
    "ical_duration",
    "recurrence",
    "excluded_dates",
    "added_dates",
    "time_zones",
    "ical_zones",
];
/// The fields and values by which an event, or one occurrence of a series, leaves its time free.
pub const FREE: [(&str, &str); 2] = [("status", "cancelled"), ("transparency", "transparent")];
/// Marks the UIDs of copies, so that the account's own invitation to the same meeting is not taken for one.
const UID_PREFIX: &str = "busy-";

impl Binding {
    /// The system gets a copy of a calendar with only its times, under this title. Nothing in it enters
    /// the hub, changes to the copies are reverted, and its own events are left alone.
    ///
    /// A cancelled or free event is not copied. A copy whose event becomes so, and such an occurrence of a
    /// series, is marked as that.
    #[must_use]
    pub fn busy_only(mut self, title: impl Into<String>) -> Self {
        self.busy_only = Some(title.into());
        self
    }

    /// This binding, with what `busy_only` stands for spelt out.
    pub(crate) fn resolved(&self, domain: &Domain) -> Result<Self, ConfigError> {
        let Some(title) = &self.busy_only else { return Ok(self.clone()) };
        if domain.class() != Class::Calendar {
            return Err(ConfigError::new("busy_only is for a calendar"));
        }
        if !self.mapping.fields.is_empty() {
            return Err(ConfigError::new("busy_only brings its own mapping, so it cannot be given another"));
        }
        let max_level = self.max_level.intersect(Level::InboundOnly);
        Ok(Self { max_level, mapping: mapping(title), untaken: Untaken::Mirror, ..self.clone() })
    }
}

fn is_word(value: &Value, word: &str) -> bool {
    value.as_text().is_some_and(|text| text.eq_ignore_ascii_case(word))
}

/// Whether any occurrence of an event makes its owner busy. An exception inherits nothing from its series.
pub fn takes_time(event: &Record) -> bool {
    let is_busy =
        |part: &Record| !FREE.iter().any(|(field, word)| part.get(field).is_some_and(|it| is_word(it, word)));
    let exceptions = event.elements("exceptions");
    // An invitation to single occurrences has no times but theirs.
    let has_own_times = exceptions.is_empty() || event.get("start").is_some();
    has_own_times && is_busy(event) || exceptions.iter().filter_map(Value::as_structure).any(is_busy)
}

fn mapping(title: &str) -> Mapping {
    // Another title is another revision, so that it is written to the copies that exist.
    let revision = title.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let (busy, written, within) = (Value::from(title), Value::from(title), Value::from(title));
    // A constant would leave only the times to compare, and an own event at the same time would be joined
    // and retitled. Read like this, no other title is equal to one in the hub.
    let read_title =
        move |title: &Value| Some(if *title == busy { title.clone() } else { Value::labelled(title, "own") });
    let moved = move |exception: &Value| {
        let mut parts: Record = exception.as_structure()?.clone();
        parts.retain(|name, value| {
            matches!(name.as_str(), "recurrence_id" | "this_and_future")
                || TIMES.contains(&name.as_str())
                || FREE.iter().any(|(field, word)| name == field && is_word(value, word))
        });
        Some(parts.with("title", &within))
    };
    // Other values, such as a tentative status, are withheld.
    let only_free = |(field, word): (&str, &'static str)| {
        let pass = move |value: &Value| is_word(value, word).then(|| word.into());
        FieldMap::new(field).convert(0, pass, pass)
    };
    FREE.into_iter()
        .map(only_free)
        .fold(Mapping::new(), Mapping::field)
        .keep(TIMES)
        .field(FieldMap::new("title").convert(revision, read_title, move |_| Some(written.clone())))
        .field(FieldMap::new("exceptions").convert(
            // One more, so that copies whose exceptions have only their times are written again.
            revision.wrapping_add(1),
            |exceptions| Some(exceptions.clone()),
            move |exceptions| Some(Value::list(exceptions.elements().iter().filter_map(&moved))),
        ))
        .field(FieldMap::new("uid").convert(
            0,
            |uid| Some(uid.as_text()?.strip_prefix(UID_PREFIX)?.into()),
            |uid| Some(format!("{UID_PREFIX}{}", uid.as_text()?).into()),
        ))
        .only_listed()
}
