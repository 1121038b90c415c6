//! Extended properties: our own data, and the numbers that Outlook shows and Graph has no names for.

use std::time::Duration;

use crate::Timestamp;
use crate::adapters::cloud::json::{Json, KEPT, Paths as _, json, without_nulls};

const LIST: &str = "singleValueExtendedProperties";
/// Each with the name at which the tables have it. The numbers are those of MS-OXPROPS.
pub(super) const OURS: (&str, &str) = (KEPT, "String {5f0b8c0e-6d1a-4c57-9a3e-7b2d41c8e9f6} Name hubsync");
pub(super) const NUMBERS: [(&str, &str); 4] = [
    ("otherPhone", "String 0x3A1F"),
    ("pager", "String 0x3A21"),
    ("businessFax", "String 0x3A24"),
    ("homeFax", "String 0x3A25"),
];
/// An item that was made this much later than our data says is a user's copy of ours.
const COPIED_AFTER: Duration = Duration::from_mins(15);

/// The `$expand` that gets these.
pub(super) fn expand(properties: &[(&str, &str)]) -> String {
    let ids = Vec::from_iter(properties.iter().map(|(_, id)| format!("id eq '{id}'")));
    format!("{LIST}($filter={})", ids.join(" or "))
}

/// Our data on an item, from its text. A copy that a user makes of the item has that too, but is another item.
pub(super) fn kept(item: &Json, text: Option<&str>) -> Json {
    let kept: Json = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let time = |json: &Json, path| json.text(path)?.parse::<Timestamp>().ok();
    match time(item, "/createdDateTime").zip(time(&kept, "/made")) {
        Some((created, made)) if created > made + COPIED_AFTER => Json::Null,
        _ => kept,
    }
}

/// The reverse. `now` is on the service's clock.
pub(super) fn kept_text(item: &Json, now: Timestamp) -> String {
    let mut kept = item[KEPT].clone();
    kept.put("/made", item.text("/createdDateTime").map_or_else(|| now.to_string(), str::to_owned));
    kept.to_string()
}

/// An item with its extended properties where the tables have them.
pub(super) fn unpack(mut item: Json) -> Json {
    let list = item.remove(LIST);
    let value = |id: &str| {
        list.list("")
            .iter()
            .find(|it| it.text("/id").is_some_and(|it| it.eq_ignore_ascii_case(id)))?
            .text("/value")
    };
    for (name, number) in NUMBERS.iter().filter_map(|(name, id)| Some((name, value(id)?))) {
        item.put(&format!("/{name}"), number);
    }
    item.put("/kept", kept(&item, value(OURS.1)));
    item
}

/// The reverse, for those that differ from `old`'s.
pub(super) fn pack(old: &Json, mut new: Json, now: Timestamp) -> Json {
    let mut list = Vec::from_iter(
        (new[KEPT] != old[KEPT]).then(|| json!({"id": OURS.1, "value": kept_text(&new, now)})),
    );
    new.remove(KEPT);
    for (name, id) in NUMBERS {
        let number = new.remove(name);
        if number.text("") != old[name].text("") {
            list.push(json!({"id": id, "value": number.text("").unwrap_or_default()}));
        }
    }
    if !list.is_empty() {
        new.put(&format!("/{LIST}"), list);
    }
    if old.is_null() { without_nulls(new) } else { new }
}

/// The reply to a write has no extended properties, so it is given those of what was sent.
pub(super) fn with_those_of(sent: &Json, mut reply: Json) -> Json {
    for (name, _) in NUMBERS.iter().chain([&OURS]) {
        reply.put(&format!("/{name}"), sent[name].clone());
    }
    reply
}
