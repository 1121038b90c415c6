//! The kinds of item.

use super::names::field;
use super::occurrences::occurrences;
use crate::config::{Class, Occurrences};
use crate::{Domain, Record, Timestamp};

/// What an [`Item`](super::Item) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Component {
    /// A VEVENT.
    Event,
    /// A VTODO.
    Task,
    /// A VJOURNAL.
    Journal,
}

impl Component {
    /// The kind that holds the records of a domain of this class, if one does.
    pub fn of(class: Class) -> Option<Self> {
        match class {
            Class::Calendar => Some(Self::Event),
            Class::Task => Some(Self::Task),
            Class::Journal => Some(Self::Journal),
            _ => None,
        }
    }

    /// Its name in iCalendar, such as `VEVENT`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Event => "VEVENT",
            Self::Task => "VTODO",
            Self::Journal => "VJOURNAL",
        }
    }

    /// [`Domain::calendar`], [`Domain::tasks`] or [`Domain::journals`], with date filters that see a
    /// series by its [occurrences](Self::occurrences).
    pub fn domain(self) -> Domain {
        let domain = match self {
            Self::Event => Domain::calendar(),
            Self::Task => Domain::tasks(),
            Self::Journal => Domain::journals(),
        };
        domain.occurrences(move |record, from| self.occurrences(record, from))
    }

    /// The occurrences of a record of this kind, as [`Domain::occurrences`] wants them: in order,
    /// from the last that ends before `from`. None if the record has no time.
    ///
    /// Each has its `start` and its `end` or `due`, and an exception its other fields too. A time in a
    /// known zone comes with its distance from UTC. A record that does not recur has one occurrence.
    pub fn occurrences(self, record: &Record, from: Timestamp) -> Option<Occurrences> {
        occurrences(record, self.end_field(), from)
    }

    /// The field in which an item of this kind ends.
    pub(super) fn end_field(self) -> Option<&'static str> {
        match self {
            Self::Event => Some(field::END),
            Self::Task => Some(field::DUE),
            Self::Journal => None,
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Event, Self::Task, Self::Journal].into_iter().find(|kind| kind.name() == name)
    }
}
