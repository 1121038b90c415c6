//! Attendees' answers, which a server that schedules changes on purpose.

use crate::ical::Component;
use crate::{Record, Timestamp, Value};

const ATTENDEES: &str = "attendees";
/// The parts of an attendee that say how they have answered.
const ANSWER: [&str; 2] = ["status", "rsvp"];
/// Servers raise SEQUENCE by themselves, also to cancel, and the hub may not have seen the last of that.
const SEQUENCE_STEP: i64 = 10;

/// `fields`, with each structure in one of its lists changed.
fn with_each(fields: &Record, list: &str, change: impl Fn(&Record) -> Record) -> Record {
    let each = |element: &Value| {
        element.as_structure().map_or_else(|| element.clone(), |parts| change(parts).into())
    };
    match fields.get(list) {
        Some(_) => fields.clone().with(list, Value::list(fields.elements(list).iter().map(each))),
        None => fields.clone(),
    }
}

pub(super) fn address(person: &Value) -> Option<String> {
    let text = person.as_structure().map_or(person.as_text(), |parts| parts.text("value"));
    text.map(str::to_lowercase)
}

/// A meeting as it was `found`, with the answers that it was `sent` with. A server resets them when a meeting moves
/// (RFC 6638, section 3.2.8).
pub(super) fn as_sent(sent: &Record, found: &Record) -> Record {
    let answered = with_each(found, ATTENDEES, |attendee| {
        let (mut attendee, own) = (attendee.clone(), attendee.text("value").map(str::to_lowercase));
        let before =
            sent.elements(ATTENDEES).iter().find(|it| address(it) == own).and_then(Value::as_structure);
        let status = |parts: &Record| parts.text("status").unwrap_or("needs-action").to_owned();
        for (part, before) in before
            .filter(|it| status(it) != status(&attendee))
            .into_iter()
            .flat_map(|it| ANSWER.map(|part| (part, it)))
        {
            attendee.remove(part);
            attendee.extend(before.get(part).map(|value| (part, value)));
        }
        attendee
    });
    with_each(&answered, "exceptions", |exception| {
        let mut all = sent.elements("exceptions").iter().filter_map(Value::as_structure);
        all.find(|it| it.get("recurrence_id") == exception.get("recurrence_id"))
            .map_or_else(|| exception.clone(), |sent| as_sent(sent, exception))
    })
}

/// A meeting that was cancelled, as a new invitation to it. No one has answered that, and programs would ignore it if its
/// SEQUENCE were not past the cancellation's.
pub(super) fn renewed(meeting: &Record) -> Record {
    let organizer = meeting.get("organizer").and_then(address);
    let unanswered = with_each(meeting, ATTENDEES, |attendee| {
        match attendee.text("value").map(str::to_lowercase) == organizer {
            true => attendee.clone(),
            false => attendee.clone().with("status", "needs-action"),
        }
    });
    let sequence =
        meeting.get("sequence").and_then(Value::as_integer).unwrap_or(0).saturating_add(SEQUENCE_STEP);
    with_each(&unanswered, "exceptions", renewed).with("sequence", sequence)
}

/// Whether a meeting or a task has nothing left to invite anyone to.
pub(super) fn is_over(kind: Component, fields: &Record, now: Timestamp) -> bool {
    let last =
        |it: &Record| ["end", "due", "start"].iter().find_map(|field| it.get(*field)?.approximate_instant());
    // The first few may have begun before now.
    let occurrences = kind.occurrences(fields, now);
    occurrences.is_some_and(|all| all.take(100).all(|it| last(&it).is_some_and(|last| last < now)))
}
