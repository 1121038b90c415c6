//! The lines of vCard and iCalendar that have no field, and alarms.

use crate::record::Value;

/// Those that a card or a component may have only once.
const ONCE: [&str; 33] = [
    "ACKNOWLEDGED",
    "BIRTHPLACE",
    "CLASS",
    "COLOR",
    "CREATED",
    "DEATHDATE",
    "DEATHPLACE",
    "ESTIMATED-DURATION",
    "GEO",
    "LANGUAGE",
    "MAILER",
    "SORT-STRING",
    "TZ",
    "X-ABSHOWAS",
    "X-ABUID",
    "X-ALT-DESC",
    "X-ANNIVERSARY",
    "X-APPLE-SORT-ORDER",
    "X-APPLE-STRUCTURED-LOCATION",
    "X-APPLE-TRAVEL-ADVISORY-BEHAVIOR",
    "X-APPLE-TRAVEL-DURATION",
    "X-ASSISTANT",
    "X-GENDER",
    "X-GOOGLE-CONFERENCE",
    "X-MAIDENNAME",
    "X-MANAGER",
    "X-MOZ-GENERATION",
    "X-MOZ-LASTACK",
    "X-MOZ-SEND-INVITATIONS",
    "X-MOZILLA-HTML",
    "X-SORT-ORDER",
    "X-SPOUSE",
    "X-WR-ALARMUID",
];
/// So may each that begins with one of these.
const ONCE_BY_START: [&str; 6] =
    ["X-EVOLUTION-", "X-MICROSOFT-", "X-MOZ-SNOOZE-TIME", "X-MS-OL", "X-OC-", "X-PHONETIC-"];

pub fn part<'v>(element: &'v Value, name: &str) -> Option<&'v Value> {
    element.as_structure()?.get(name)
}

pub fn name(property: &Value) -> Option<&str> {
    part(property, "name")?.as_text()
}

/// Whether the two are values of one property that may occur only once.
pub fn are_rivals(left: &Value, right: &Value) -> bool {
    let is_once =
        |name: &str| ONCE.contains(&name) || ONCE_BY_START.iter().any(|start| name.starts_with(start));
    name(left) == name(right) && name(left).is_some_and(is_once)
}

/// Whether two lines differ only in their values.
pub fn are_of_one_kind(left: &Value, right: &Value) -> bool {
    name(left).is_some()
        && ["name", "parameters", "label"].into_iter().all(|it| part(left, it) == part(right, it))
}

fn alarm_uid(alarm: &Value) -> Option<&Value> {
    let mut extras = part(alarm, "extras")?.elements().iter();
    part(extras.find(|extra| matches!(name(extra), Some("UID" | "X-WR-ALARMUID")))?, "value")
}

pub fn are_one_alarm(left: &Value, right: &Value) -> bool {
    alarm_uid(left).is_some_and(|uid| alarm_uid(right) == Some(uid))
}

/// Many programs give an alarm no UID, or a new one each time that they save it.
pub fn are_alike_alarms(left: &Value, right: &Value) -> bool {
    part(left, "action") == part(right, "action")
}
