//! The ready-made domains.

use super::{Class, Domain, ElementKey, Field, JoinKey, ValueKind};

const ADDRESS_PARTS: [&str; 7] = ["po_box", "extended", "street", "city", "region", "postal_code", "country"];
const NAME_FORMS: &[&[&str]] = &[&["full_name"], &["given_name", "family_name"]];

impl Domain {
    /// People, under the name `contacts`.
    ///
    /// | Fields | Rule |
    /// |---|---|
    /// | `full_name`, `given_name`, `middle_name`, `family_name`, `name_prefix`, `name_suffix`, `nickname`, `organization`, `department`, `title`, `role`, `note`, `birthday`, `photo` | single |
    /// | `emails`, `phones`, `urls` | sets of [labelled values](crate::Value::labelled) |
    /// | `addresses` | set of `po_box`, `extended`, `street`, `city`, `region`, `postal_code`, `country`, `label` |
    /// | `categories`, `extras` | sets |
    /// | `uid`, `vcard_uid` | identity |
    /// | `revision`, `product`, `vcard_rev`, `vcard_prodid`, `vcard_version` | volatile |
    ///
    /// Rows join by UID, then by name with a shared e-mail address, then by name with a shared phone
    /// number. A name, an address or a number alone joins no one.
    pub fn contacts() -> Self {
        Self::item("contacts", Class::Contact)
            .all(
                ["full_name", "given_name", "middle_name", "family_name", "name_prefix", "name_suffix"],
                text(),
            )
            .all(["nickname", "organization", "department", "title", "role"], text())
            .field("vcard_uid", Field::identity())
            .all(["vcard_rev", "vcard_prodid", "vcard_version"], Field::volatile())
            .field("birthday", Field::single().kind(ValueKind::Date))
            .field("photo", Field::single().kind(ValueKind::Bytes))
            .field("emails", Field::set(ElementKey::Email).kind(ValueKind::Text))
            .field("phones", Field::set(ElementKey::Phone).kind(ValueKind::Text))
            .field("urls", Field::set(ElementKey::Value).kind(ValueKind::Text))
            .field("addresses", set_by(&ADDRESS_PARTS))
            .key(JoinKey::new(["emails"]).any_form(NAME_FORMS))
            .key(JoinKey::new(["phones"]).any_form(NAME_FORMS))
            .described_by(["full_name", "given_name", "family_name", "emails", "phones", "organization"])
    }

    /// Events, under the name `calendar`. A series with its exceptions is one record.
    ///
    /// | Fields | Rule |
    /// |---|---|
    /// | `start`, `end`, `duration`, `recurrence` | the group `schedule` |
    /// | `title`, `note`, `location`, `status`, `visibility`, `transparency`, `priority`, `url`, `organizer` | single |
    /// | `attendees` | set, by e-mail address |
    /// | `exceptions` | set, by the part `recurrence_id` |
    /// | `alarms` | set, by the parts `trigger`, `from_end` and `action` |
    /// | `time_zones` | set, by the part `name` |
    /// | `excluded_dates`, `added_dates`, `categories`, `extras` | sets |
    /// | `uid`, `ical_uid` | identity |
    /// | `created`, `revision`, `product`, `stamp`, `sequence`, and iCalendar's own bookkeeping | volatile |
    ///
    /// Rows join by UID, then by title and start. Date filters see only the start of a series; with
    /// the feature `ical`, `ical::Component::domain` gives this domain with its occurrences.
    pub fn calendar() -> Self {
        Self::scheduled("calendar", Class::Calendar, &["start", "end"])
            .key(JoinKey::new(["title", "start"]))
            .described_by(["title", "start"])
    }

    /// Things to do, under the name `tasks`. The fields are those of [`calendar`](Self::calendar),
    /// with `due` for `end`, and with `status`, `completed` and `percent_complete` as the group
    /// `progress`. Rows join by UID, then by title and due date.
    pub fn tasks() -> Self {
        Self::scheduled("tasks", Class::Task, &["start", "due"])
            .field("status", Field::group("progress").kind(ValueKind::Text))
            .field("completed", Field::group("progress").kind(ValueKind::Date))
            .field("percent_complete", Field::group("progress").kind(ValueKind::Number))
            .key(JoinKey::new(["title", "due"]))
            .described_by(["title", "due"])
    }

    /// Dated notes, under the name `journals`. The fields are those of [`calendar`](Self::calendar),
    /// without `end`. Rows join by UID, then by title and start.
    pub fn journals() -> Self {
        Self::scheduled("journals", Class::Journal, &["start"])
            .key(JoinKey::new(["title", "start"]))
            .described_by(["title", "start"])
    }

    fn item(name: &str, class: Class) -> Self {
        Self { class, ..Self::new(name) }
            .field("uid", Field::identity().kind(ValueKind::Text))
            .field("note", text())
            .field("categories", Field::set(ElementKey::Text).kind(ValueKind::Text))
            .field("extras", Field::set(ElementKey::Whole))
            .all(["revision", "product"], Field::volatile())
            .key(JoinKey::new(["uid"]))
    }

    fn scheduled(name: &str, class: Class, times: &[&str]) -> Self {
        let time = Field::group("schedule").kind(ValueKind::Date);
        times
            .iter()
            .fold(Self::item(name, class), |domain, name| domain.field(*name, time.clone()))
            .all(["duration", "recurrence"], Field::group("schedule"))
            .all(["title", "location", "status", "visibility", "transparency", "url", "organizer"], text())
            .field("priority", Field::single().kind(ValueKind::Number))
            .field("attendees", Field::set(ElementKey::Email).kind(ValueKind::Text))
            .field("exceptions", set_by(&["recurrence_id"]))
            .field("alarms", set_by(&["trigger", "from_end", "action"]))
            .field("time_zones", set_by(&["name"]))
            .all(["excluded_dates", "added_dates"], Field::set(ElementKey::Whole))
            .field("ical_uid", Field::identity())
            .all(["created", "stamp", "sequence"], Field::volatile())
            .all(["ical_created", "ical_dtstamp", "ical_last_modified", "ical_sequence"], Field::volatile())
            .all(["ical_calendar", "ical_stamps", "ical_zones"], Field::volatile())
    }

    fn all<const N: usize>(self, names: [&str; N], field: Field) -> Self {
        names.into_iter().fold(self, |domain, name| domain.field(name, field.clone()))
    }
}

fn set_by(parts: &[&str]) -> Field {
    Field::set(ElementKey::Parts(parts.iter().map(|part| (*part).into()).collect()))
        .kind(ValueKind::Structure)
}

fn text() -> Field {
    Field::single().kind(ValueKind::Text)
}
