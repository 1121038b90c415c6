//! The names of fields and of their parts.

pub(super) mod field {
    pub const UID: &str = "uid";
    pub const START: &str = "start";
    pub const END: &str = "end";
    pub const DUE: &str = "due";
    pub const DURATION: &str = "duration";
    pub const DURATION_DETAILS: &str = "ical_duration";
    pub const NOTE: &str = "note";
    pub const RECURRENCE: &str = "recurrence";
    pub const RECURRENCE_ID: &str = "recurrence_id";
    pub const THIS_AND_FUTURE: &str = "this_and_future";
    pub const SEQUENCE: &str = "sequence";
    pub const STAMP: &str = "stamp";
    pub const EXCEPTIONS: &str = "exceptions";
    pub const PRODUCT: &str = "product";
    /// The zones that only their definition explains.
    pub const TIME_ZONES: &str = "time_zones";
    /// The definitions of the zones that are known by name. Servers add and rewrite them.
    pub const KNOWN_ZONES: &str = "ical_zones";
    /// The properties of the calendar around an item.
    pub const CALENDAR: &str = "ical_calendar";
    /// The volatile fields of the exceptions, which would be changes if they were within them.
    pub const STAMPS: &str = "ical_stamps";

    /// The fields that belong to no one component.
    pub const OF_ITEMS: [&str; 6] = [EXCEPTIONS, PRODUCT, TIME_ZONES, KNOWN_ZONES, CALENDAR, STAMPS];
}

/// The parts of elements and of details.
pub(super) mod part {
    pub const NAME: &str = "name";
    pub const VALUE: &str = "value";
    pub const PARAMETERS: &str = "parameters";
    /// A whole component, as text.
    pub const DEFINITION: &str = "definition";
    /// How many seconds of a duration were written as hours, minutes and seconds, if they come to a day.
    pub const EXACT_SECONDS: &str = "exact_seconds";
    /// The fingerprint of the text that details belong to, or the seconds of the duration.
    pub const DESCRIBES: &str = "describes";
}

/// A field with any number of elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Set {
    Attendees,
    Categories,
    ExcludedDates,
    AddedDates,
    Extras,
    Alarms,
}

impl Set {
    pub fn field(self) -> &'static str {
        match self {
            Self::Attendees => "attendees",
            Self::Categories => "categories",
            Self::ExcludedDates => "excluded_dates",
            Self::AddedDates => "added_dates",
            Self::Extras => "extras",
            Self::Alarms => "alarms",
        }
    }

    /// Whether one line can hold several elements. In such a set a repeat says nothing.
    pub fn is_listed(self) -> bool {
        matches!(self, Self::Categories | Self::ExcludedDates | Self::AddedDates)
    }
}
