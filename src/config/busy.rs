//! A copy of a calendar that tells only when its owner is busy.

use super::{Binding, Class, ConfigError, Domain, FieldMap, Level, Mapping, Untaken};
use crate::record::{Record, Value};

/// The fields that say when. The last two hold the definitions of time zones.
const TIMES: [&str; 8] =
    ["start", "end", "duration", "recurrence", "excluded_dates", "added_dates", "time_zones", "ical_zones"];
/// Marks the UIDs of copies, so that the account's own invitation to the same meeting is not taken for one.
const UID_PREFIX: &str = "busy-";

impl Binding {
    /// The system gets a copy of a calendar with only its times, under this title. Nothing in it enters
    /// the hub, changes to the copies are reverted, and its own events are left alone.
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
        parts.retain(|name, _| *name == "recurrence_id" || TIMES.contains(&name.as_str()));
        Some(parts.with("title", &within))
    };
    Mapping::new()
        .keep(TIMES)
        .field(FieldMap::new("title").convert(revision, read_title, move |_| Some(written.clone())))
        .field(FieldMap::new("exceptions").convert(
            revision,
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
