//! Who hears of a write. A copy of a meeting has its people among our own data, where the service mails none of them.

use super::Unfit;
use super::json::{Json, Paths as _, as_text};
use super::schedule;
use super::settings::Settings;
use super::table::Column::Kept;
use super::table::{Table, put_list};
use crate::{AdapterError, Call, Occasion, Record, Value};

pub(crate) const PEOPLE: [&str; 2] = ["organizer", "attendees"];
static KEPT_PEOPLE: Table =
    Table(&[Kept("organizer", "/kept/organizer"), Kept("attendees", "/kept/attendees")]);
/// Google has room for 32 kB of properties on an event.
const MOST_KEPT_BYTES: usize = 24_000;
/// Neither service can show an event as cancelled, so its title does.
const CANCELLED: &str = "Cancelled: ";

pub(crate) fn address(person: &Value) -> Option<String> {
    as_text(person)
        .map(|it| it.trim().to_lowercase())
        .filter(|it| it.contains('@') && !it.contains([':', ' ']))
}

pub(crate) fn is_at(person: &Value, own: &str) -> bool {
    address(person).is_some_and(|it| it.eq_ignore_ascii_case(own))
}

/// Whether the service is to invite the attendees. `occasion` is `None` if a user has added them to a plain event.
pub(crate) fn invites(
    settings: &Settings,
    call: &Call<'_>,
    event: &Record,
    occasion: Option<Occasion>,
) -> bool {
    settings.sends_invitations
        && occasion != Some(Occasion::Copy)
        && event.get("attendees").is_some()
        && event.get("organizer").is_some_and(|it| is_at(it, settings.address(call)))
        && event.text("status") != Some("cancelled")
        && !schedule::is_over(event, call.now())
}

/// The people of an event: those that the service has, which `own` reads, and those among our data.
pub(crate) fn read_people(own: &Table, item: &Json) -> Result<Record, Unfit> {
    let kept = KEPT_PEOPLE.read(item)?;
    if item.list("/attendees").is_empty() {
        return Ok(kept);
    }
    let mut people = own.read(item)?;
    let invited = people.elements("attendees").to_vec();
    let others = kept.elements("attendees").iter().filter(|it| !is_among(it, &invited));
    put_list(&mut people, "attendees", invited.iter().chain(others));
    people.extend(kept.get("organizer").map(|organizer| ("organizer", organizer)));
    Ok(people)
}

fn is_among(person: &Value, all: &[Value]) -> bool {
    address(person).is_some_and(|address| all.iter().any(|it| is_at(it, &address)))
}

/// Puts an event's people among our data. Attendees for whom there is no room are left out.
pub(crate) fn keep_people(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let (mut people, mut bytes) = (event.clone(), 0);
    let fit = event.elements("attendees").iter().take_while(|person| {
        bytes += serde_json::to_string(person).map_or(0, |text| text.len() + 1);
        bytes <= MOST_KEPT_BYTES
    });
    people.remove("attendees");
    put_list(&mut people, "attendees", fit);
    KEPT_PEOPLE.write(&people, item).map(|written| *item = written)
}

/// An event that is there already, with these people. Whoever is among our data stays there, and so is never invited.
pub(crate) fn write_people(
    settings: &Settings,
    call: &Call<'_>,
    own: &Table,
    event: &Record,
    item: &Json,
) -> Result<Json, Unfit> {
    let (kept, mut item) = (KEPT_PEOPLE.read(item)?, item.clone());
    let is_first_invitation = kept.get("attendees").is_none() && invites(settings, call, event, None);
    if item.list("/attendees").is_empty() && !is_first_invitation {
        return keep_people(event, &mut item).map(|()| item);
    }
    let invited = own.read(&item)?;
    let is_kept = |it: &&Value| {
        is_among(it, kept.elements("attendees")) && !is_among(it, invited.elements("attendees"))
    };
    let (others, invited): (Vec<_>, Vec<_>) = event.elements("attendees").iter().partition(is_kept);
    let mut people =
        Record::from_iter(kept.get("organizer").and(event.get("organizer")).map(|it| ("organizer", it)));
    put_list(&mut people, "attendees", others);
    keep_people(&people, &mut item)?;
    own.write(&event.clone().with("attendees", Value::list(invited)), &item)
}

/// A copy and a delete would cancel a meeting, or cut its user off from it. `title` is the path of its title.
pub(crate) fn refuse_to_move(meeting: Option<&Json>, title: &str) -> Result<(), AdapterError> {
    let Some(meeting) = meeting else { return Ok(()) };
    Err(AdapterError::rejected(format!(
        "the meeting {:?} cannot be moved to another calendar from here. Move it back, or move it in the service's own app",
        meeting.text(title).unwrap_or_default()
    )))
}

/// Fails unless people may be mailed.
pub(crate) fn need_consent(settings: &Settings) -> Result<(), Unfit> {
    let why = "the service would mail people about it. \
               It waits until you let the sync send invitations (--send-invitations, or `send_invitations`)";
    if settings.sends_invitations { Ok(()) } else { Err(why.into()) }
}

/// Shows in the title that an event is cancelled, and notes that we did.
pub(crate) fn mark_cancelled(event: &Record, item: &mut Json, title: &str) {
    let is_cancelled = event.text("status") == Some("cancelled");
    let mark = if is_cancelled { CANCELLED } else { "" };
    item.put(title, format!("{mark}{}", event.get("title").and_then(as_text).unwrap_or_default()));
    if is_cancelled || !item.at("/kept/cancelled").is_null() {
        item.put("/kept/cancelled", is_cancelled);
    }
}

/// Reads the title, and the status if the title shows that.
pub(crate) fn read_title(item: &Json, title: &str, event: &mut Record) {
    let whole = item.text(title).unwrap_or_default();
    let rest = whole.strip_prefix(CANCELLED.trim_end()).filter(|_| *item.at("/kept/cancelled") == true);
    event.extend(rest.map(|_| ("status", "cancelled")));
    let title = rest.map_or(whole, |rest| rest.strip_prefix(' ').unwrap_or(rest));
    event.extend((!title.is_empty()).then_some(("title", title)));
}
