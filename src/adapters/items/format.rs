//! Which format holds a domain's records.

use crate::config::Class;
use crate::ical::Component;
use crate::{AdapterError, Call, Domain, Fields, vcard};

/// A format, and the kind of item in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Card,
    Calendar(Component),
}

impl Format {
    /// The format for a domain's class, if there is one.
    pub fn of(domain: &Domain) -> Option<Self> {
        match domain.class() {
            Class::Contact => Some(Self::Card),
            class => Component::of(class).map(Self::Calendar),
        }
    }

    /// The format for a call's domain.
    pub fn of_call(call: &Call<'_>) -> Result<Self, AdapterError> {
        Self::of(call.domain()).ok_or_else(|| {
            let name = call.domain().name();
            AdapterError::misconfigured(format!("neither vCard nor iCalendar holds the records of {name}"))
        })
    }

    /// The fields that it has properties for. It keeps any other in an extension.
    pub fn fields(self) -> Fields {
        match self {
            Self::Card => Fields::only(vcard::fields()).with_extensions(),
            Self::Calendar(kind) => Fields::only(kind.fields()).with_extensions(),
        }
    }

    /// What its files' names end in, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Card => "vcf",
            Self::Calendar(_) => "ics",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Card => "text/vcard",
            Self::Calendar(_) => "text/calendar",
        }
    }

    /// The name after `BEGIN:`.
    pub fn component(self) -> &'static str {
        match self {
            Self::Card => "VCARD",
            Self::Calendar(kind) => kind.name(),
        }
    }
}
