//! Which property goes to which field.

use super::Component;
use super::names::{Set, field};

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// What people type.
    Prose,
    Identifier,
    /// The UID of another task. Any other relation is an extra.
    Parent,
    /// One of a few words, in lower case in a record.
    Word,
    Uri,
    Number,
    Time,
    /// The time of an occurrence, which a record gives in the zone of its series.
    Occurrence,
    Duration,
    /// A duration or a time.
    Trigger,
    Rule,
    Person,
}

/// A property that fills a single field. Its repeats are extras.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Single {
    pub property: &'static str,
    pub field: &'static str,
    /// The field for its parameters.
    pub details: &'static str,
    pub form: Form,
    pub flag: Option<Flag>,
}

/// A field that is true where a parameter has a certain value.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Flag {
    pub field: &'static str,
    pub parameter: &'static str,
    pub value: &'static str,
}

impl Single {
    pub fn fields(&self) -> impl Iterator<Item = &'static str> {
        [self.field, self.details].into_iter().chain(self.flag.as_ref().map(|flag| flag.field))
    }
}

const fn single(property: &'static str, field: &'static str, details: &'static str, form: Form) -> Single {
    Single { property, field, details, form, flag: None }
}

const TITLE: Single = single("SUMMARY", "title", "ical_summary", Form::Prose);
const NOTE: Single = single("DESCRIPTION", field::NOTE, "ical_description", Form::Prose);
const DURATION: Single = single("DURATION", field::DURATION, field::DURATION_DETAILS, Form::Duration);

static IDENTITY: [Single; 1] = [single("UID", field::UID, "ical_uid", Form::Identifier)];

pub(super) static VOLATILE: [Single; 4] = [
    single("DTSTAMP", field::STAMP, "ical_dtstamp", Form::Time),
    single("CREATED", "created", "ical_created", Form::Time),
    single("LAST-MODIFIED", "revision", "ical_last_modified", Form::Time),
    single("SEQUENCE", field::SEQUENCE, "ical_sequence", Form::Number),
];

static EXCEPTION: [Single; 1] = [Single {
    flag: Some(Flag { field: field::THIS_AND_FUTURE, parameter: "range", value: "THISANDFUTURE" }),
    ..single("RECURRENCE-ID", field::RECURRENCE_ID, "ical_recurrence_id", Form::Occurrence)
}];

static OPENING: [Single; 2] = [TITLE, single("DTSTART", field::START, "ical_dtstart", Form::Time)];

static EVENT: [Single; 2] = [single("DTEND", field::END, "ical_dtend", Form::Time), DURATION];

static TASK: [Single; 5] = [
    single("DUE", field::DUE, "ical_due", Form::Time),
    DURATION,
    single("COMPLETED", "completed", "ical_completed", Form::Time),
    single("PERCENT-COMPLETE", "percent_complete", "ical_percent_complete", Form::Number),
    single("RELATED-TO", "parent", "ical_related_to", Form::Parent),
];

static COMMON: [Single; 9] = [
    single("RRULE", field::RECURRENCE, "ical_rrule", Form::Rule),
    single("LOCATION", "location", "ical_location", Form::Prose),
    NOTE,
    single("STATUS", "status", "ical_status", Form::Word),
    single("CLASS", "visibility", "ical_class", Form::Word),
    single("TRANSP", "transparency", "ical_transp", Form::Word),
    single("PRIORITY", "priority", "ical_priority", Form::Number),
    single("URL", "url", "ical_url", Form::Uri),
    single("ORGANIZER", "organizer", "ical_organizer", Form::Person),
];

static ALARM: [Single; 6] = [
    single("ACTION", "action", "ical_action", Form::Word),
    Single {
        flag: Some(Flag { field: "from_end", parameter: "related", value: "END" }),
        ..single("TRIGGER", "trigger", "ical_trigger", Form::Trigger)
    },
    TITLE,
    NOTE,
    single("REPEAT", "repeat", "ical_repeat", Form::Number),
    single("DURATION", "interval", "ical_duration", Form::Duration),
];

pub(super) const VALARM: &str = "VALARM";

/// The fields that a component has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Series(Component),
    Exception(Component),
    Alarm,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Series(kind) | Self::Exception(kind) => kind.name(),
            Self::Alarm => VALARM,
        }
    }

    /// In the order of a new component.
    pub fn singles(self) -> impl Iterator<Item = &'static Single> {
        let own = |kind| -> &'static [Single] {
            match kind {
                Component::Event => &EVENT,
                Component::Task => &TASK,
                Component::Journal => &[],
            }
        };
        let runs: [&'static [Single]; 6] = match self {
            Self::Series(kind) => [&IDENTITY, &VOLATILE, &[], &OPENING, own(kind), &COMMON],
            Self::Exception(kind) => [&IDENTITY, &VOLATILE, &EXCEPTION, &OPENING, own(kind), &COMMON],
            Self::Alarm => [&ALARM, &[], &[], &[], &[], &[]],
        };
        runs.into_iter().flatten()
    }

    pub fn single(self, property: &str) -> Option<&'static Single> {
        self.singles().find(|single| single.property == property)
    }

    pub fn sets(self) -> &'static [Set] {
        match self {
            Self::Alarm => &[Set::Attendees, Set::Extras],
            _ => &[
                Set::ExcludedDates,
                Set::AddedDates,
                Set::Attendees,
                Set::Categories,
                Set::Extras,
                Set::Alarms,
            ],
        }
    }

    pub fn is_known(self, name: &str) -> bool {
        self.singles().flat_map(Single::fields).any(|field| field == name)
            || self.sets().iter().any(|set| set.field() == name)
            || matches!(self, Self::Series(_)) && field::OF_ITEMS.contains(&name)
    }
}

impl Component {
    /// The fields that it has properties for. Any other is written as an `X-HUBSYNC-FIELD`.
    pub fn fields(self) -> impl Iterator<Item = &'static str> {
        let layout = Layout::Series(self);
        let sets = layout.sets().iter().map(|set| set.field());
        layout.singles().flat_map(Single::fields).chain(sets).chain(field::OF_ITEMS)
    }
}
