//! The ready-made domains.

use super::{Class, Domain, ElementKey, Field, JoinKey, Meaning, ValueKind};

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
    /// | `kind`, `members` | A group has the kind `group`, and a set of its members' UIDs. |
    /// | `uid`, `vcard_uid` | identity |
    /// | `revision`, `product`, `vcard_rev`, `vcard_prodid`, `vcard_version` | volatile |
    ///
    /// Rows join by UID, or by a name with a shared e-mail address, number, or birthday and address. So do two that
    /// have no name and share an e-mail address, a number or a company, and two that have only a name. Different
    /// birthdays, given names or suffixes stop a join. `docs/matching.md` has the rules.
    pub fn contacts() -> Self {
        let person = |shared: &[&str]| {
            let vetoes = ["birthday", "given_name", "middle_name", "name_prefix", "name_suffix"];
            JoinKey::new(shared.iter().copied()).any_form(NAME_FORMS).unless_different(vetoes)
        };
        let nameless = |shared: &str| {
            JoinKey::new([shared]).without(["full_name", "given_name", "family_name"]).unless_different([
                "organization",
                "department",
                "emails",
                "phones",
                "addresses",
                "birthday",
            ])
        };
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
            .field("addresses", structures(ElementKey::Address))
            .field("members", Field::set(ElementKey::Whole).kind(ValueKind::Text).holds_uids())
            .meaning("full_name", Meaning::Name)
            .meaning("given_name", Meaning::Name)
            .meaning("middle_name", Meaning::Name)
            .meaning("family_name", Meaning::Name)
            .meaning("name_prefix", Meaning::NamePrefix)
            .meaning("name_suffix", Meaning::NameSuffix)
            .meaning("organization", Meaning::Company)
            .meaning("birthday", Meaning::Day)
            .key(person(&["emails"]))
            // A father may have no suffix, and shares the house and its line with Junior.
            .key(person(&["phones"]).only_if_equal(["name_suffix"]))
            .key(person(&["birthday", "addresses"]))
            .key(nameless("emails"))
            .key(nameless("phones"))
            .key(nameless("organization"))
            .key(
                person(&[])
                    .without(["emails", "phones", "addresses", "birthday"])
                    .unless_different(["nickname", "department", "title", "urls", "note"])
                    .only_if_equal(["name_suffix", "organization"]),
            )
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
    /// | `alarms` | set, by [`ElementKey::Alarm`] |
    /// | `time_zones` | set, by the part `name` |
    /// | `excluded_dates`, `added_dates`, `categories`, `extras` | sets |
    /// | `uid`, `ical_uid` | identity |
    /// | `created`, `revision`, `product`, `stamp`, `sequence`, and iCalendar's own bookkeeping | volatile |
    ///
    /// Rows join by UID, then by title and start unless their places or recurrences differ. Date filters see only
    /// the start of a series; with the feature `ical`, `ical::Component::domain` gives this domain with its occurrences.
    pub fn calendar() -> Self {
        Self::scheduled("calendar", Class::Calendar, &["start", "end"])
            .key(title_and("start"))
            .described_by(["title", "start"])
    }

    /// Things to do, under the name `tasks`. The fields are those of [`calendar`](Self::calendar),
    /// with `due` for `end`, and with `status`, `completed` and `percent_complete` as the group
    /// `progress`. A sub-task has the UID of its `parent`. Rows join by UID, then by title and due date.
    pub fn tasks() -> Self {
        Self::scheduled("tasks", Class::Task, &["start", "due"])
            .field("status", Field::group("progress").kind(ValueKind::Text))
            .field("completed", Field::group("progress").kind(ValueKind::Date))
            .field("percent_complete", Field::group("progress").kind(ValueKind::Number))
            .field("parent", text().holds_uids())
            .key(title_and("due"))
            .described_by(["title", "due"])
    }

    /// Dated notes, under the name `journals`. The fields are those of [`calendar`](Self::calendar),
    /// without `end`. Rows join by UID, then by title and start.
    pub fn journals() -> Self {
        Self::scheduled("journals", Class::Journal, &["start"])
            .key(title_and("start"))
            .described_by(["title", "start"])
    }

    fn item(name: &str, class: Class) -> Self {
        Self { class, ..Self::new(name) }
            .field("uid", Field::identity().kind(ValueKind::Text))
            .field("note", text())
            .field("categories", Field::set(ElementKey::Text).kind(ValueKind::Text))
            .field("extras", Field::set(ElementKey::Property).holds_uids())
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
            .field("alarms", structures(ElementKey::Alarm))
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

fn title_and(time: &str) -> JoinKey {
    JoinKey::new(["title", time]).unless_different(["location"]).only_if_equal(["recurrence"])
}

fn set_by(parts: &[&str]) -> Field {
    structures(ElementKey::Parts(parts.iter().map(|part| (*part).into()).collect()))
}

fn structures(key: ElementKey) -> Field {
    Field::set(key).kind(ValueKind::Structure)
}

fn text() -> Field {
    Field::single().kind(ValueKind::Text)
}
