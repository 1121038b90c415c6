//! A contact's fields in Graph.

use chrono::{Datelike as _, TimeDelta, Utc};

use crate::adapters::cloud::json::{Json, Paths as _, as_text, json, part};
use crate::adapters::cloud::table::Column::{Coded, Kept, Text, Texts};
use crate::adapters::cloud::table::{Table, Words, put_list};
use crate::adapters::cloud::{Unfit, zones};
use crate::{Record, Timestamp, Value};

pub(super) static CONTACT: Table = Table(&[
    Kept("uid", "/kept/uid"),
    Text("full_name", "/displayName"),
    Text("given_name", "/givenName"),
    Text("middle_name", "/middleName"),
    Text("family_name", "/surname"),
    Text("name_prefix", "/title"),
    Text("name_suffix", "/generation"),
    Text("nickname", "/nickName"),
    Text("organization", "/companyName"),
    Text("department", "/department"),
    Text("title", "/jobTitle"),
    Text("role", "/profession"),
    Text("note", "/personalNotes"),
    Texts("categories", "/categories"),
    Coded(&["birthday"], read_birthday, write_birthday),
    Coded(&["emails"], read_emails, write_emails),
    Coded(&["phones"], read_phones, write_phones),
    Coded(&["addresses"], read_addresses, write_addresses),
    Coded(&["urls"], read_url, write_url),
]);

pub(super) const MOST_EMAILS: usize = 3;
/// The year of a birthday that has none.
const NO_YEAR: i32 = 1604;

/// A place for some elements of a set: their label, its path, and how many it holds.
struct Slot(&'static str, &'static str, usize);

/// A number goes to the first whose label it has. One that is left over goes to a free one of its sort, from the last up.
const PHONES: [Slot; 7] = [
    Slot("home,fax", "/homeFax", 1),
    Slot("work,fax", "/businessFax", 1),
    Slot("pager", "/pager", 1),
    Slot("cell", "/mobilePhone", 1),
    Slot("work", "/businessPhones", 2),
    Slot("home", "/homePhones", 2),
    Slot("", "/otherPhone", 1),
];
const ADDRESSES: [Slot; 3] =
    [Slot("work", "/businessAddress", 1), Slot("home", "/homeAddress", 1), Slot("", "/otherAddress", 1)];
const ADDRESS_PARTS: Words = &[
    ("street", "street"),
    ("city", "city"),
    ("region", "state"),
    ("postal_code", "postalCode"),
    ("country", "countryOrRegion"),
];

/// The elements for each slot. Where there is a choice, one stays in the slot that `has` it now. A fax is never put among
/// the numbers to call, nor such a number among the faxes.
fn fill<'v>(
    slots: &[Slot],
    elements: &'v [Value],
    has: impl Fn(&Slot, &Value) -> bool,
) -> Vec<Vec<&'v Value>> {
    let words =
        |label: &str| Vec::from_iter(label.to_lowercase().split(',').map(|word| word.trim().to_owned()));
    let sort = |words: &[String]| ["fax", "pager"].map(|it| words.iter().any(|word| word == it));
    let mut filled = vec![Vec::new(); slots.len()];
    let mut left = Vec::from_iter(elements.iter().filter(|it| !it.is_blank()));
    for (needs_label, must_stay) in [(true, true), (true, false), (false, true), (false, false)] {
        left.retain(|element| {
            let own = words(&part(element, "label").unwrap_or_default());
            let fits = |at: &usize| {
                let slot @ Slot(label, _, room) = &slots[*at];
                filled[*at].len() < *room
                    && sort(&words(label)) == sort(&own)
                    && (!needs_label || words(label).iter().all(|it| own.contains(it)))
                    && (!must_stay || has(slot, element))
            };
            let at = if needs_label { (0..slots.len()).find(fits) } else { (0..slots.len()).rfind(fits) };
            at.inspect(|at| filled[*at].push(*element)).is_none()
        });
    }
    filled
}

fn numbers<'j>(item: &'j Json, path: &str) -> impl Iterator<Item = &'j str> + use<'j> {
    item.list(path).iter().chain([item.at(path)]).filter_map(|it| it.text(""))
}

fn labelled(mut parts: Record, label: &str) -> Record {
    parts.extend((!label.is_empty()).then_some(("label", label)));
    parts
}

fn plain(text: &str) -> Record {
    Record::new().with("value", text)
}

fn read_phones(item: &Json, contact: &mut Record) -> Result<(), Unfit> {
    let numbers = PHONES
        .iter()
        .flat_map(|Slot(label, path, _)| numbers(item, path).map(|it| labelled(plain(it), label)));
    put_list(contact, "phones", numbers);
    Ok(())
}

fn write_phones(contact: &Record, item: &mut Json) -> Result<(), Unfit> {
    let has = |Slot(_, path, _): &Slot, phone: &Value| {
        numbers(item, path).any(|it| phone.unlabelled().as_text() == Some(it))
    };
    for (Slot(_, path, room), elements) in PHONES.iter().zip(fill(&PHONES, contact.elements("phones"), has)) {
        let numbers = Vec::from_iter(elements.into_iter().filter_map(as_text));
        if !numbers.is_empty() || item.text(path).is_some() || !item.list(path).is_empty() {
            item.put(path, if *room > 1 { Json::from(numbers) } else { numbers.concat().into() });
        }
    }
    Ok(())
}

fn read_addresses(item: &Json, contact: &mut Record) -> Result<(), Unfit> {
    let address = |Slot(label, path, _): &Slot| {
        let text = |(own, theirs): &(&'static str, &str)| {
            Some((*own, item.text(&format!("{path}/{theirs}"))?.replace("\r\n", "\n")))
        };
        Some(Record::from_iter(ADDRESS_PARTS.iter().filter_map(text)))
            .filter(|it| !it.is_empty())
            .map(|it| labelled(it, label))
    };
    put_list(contact, "addresses", ADDRESSES.iter().filter_map(address));
    Ok(())
}

/// Each part is named, since one that is left out of a change may stay as it was.
fn write_addresses(contact: &Record, item: &mut Json) -> Result<(), Unfit> {
    let has = |Slot(_, path, _): &Slot, address: &Value| {
        part(address, "street").is_some_and(|it| item.at(path)["street"] == it)
    };
    for (Slot(_, path, _), elements) in
        ADDRESSES.iter().zip(fill(&ADDRESSES, contact.elements("addresses"), has))
    {
        let text = |own: &str| match elements.first()? {
            address @ Value::Structure(_) => part(address, own),
            street => as_text(street).filter(|_| own == "street"),
        };
        if !elements.is_empty() || item.at(path).as_object().is_some_and(|it| !it.is_empty()) {
            item.put(
                path,
                Json::from_iter(
                    ADDRESS_PARTS.iter().map(|(own, theirs)| (*theirs, text(own).unwrap_or_default())),
                ),
            );
        }
    }
    Ok(())
}

fn read_emails(item: &Json, contact: &mut Record) -> Result<(), Unfit> {
    put_list(
        contact,
        "emails",
        item.list("/emailAddresses").iter().filter_map(|it| it.text("/address")).map(plain),
    );
    Ok(())
}

fn write_emails(contact: &Record, item: &mut Json) -> Result<(), Unfit> {
    let own = |address: String| {
        let old = item.list("/emailAddresses").iter().find(|it| it["address"] == address);
        old.cloned().unwrap_or_else(|| json!({"address": address, "name": address}))
    };
    let emails =
        Vec::from_iter(contact.elements("emails").iter().filter_map(as_text).take(MOST_EMAILS).map(own));
    item.put("/emailAddresses", emails);
    Ok(())
}

fn read_url(item: &Json, contact: &mut Record) -> Result<(), Unfit> {
    put_list(contact, "urls", item.text("/businessHomePage").map(plain));
    Ok(())
}

fn write_url(contact: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put("/businessHomePage", contact.elements("urls").iter().find_map(as_text).unwrap_or_default());
    Ok(())
}

/// Outlook writes 11:59 in UTC, and older programs midnight wherever they were.
fn read_birthday(item: &Json, contact: &mut Record) -> Result<(), Unfit> {
    let time =
        item.text("/birthday").and_then(|it| it.parse::<Timestamp>().ok()).map(chrono::DateTime::<Utc>::from);
    let day = time
        .and_then(|time| time.checked_add_signed(TimeDelta::minutes(11 * 60 + 59)))
        .map(|time| time.date_naive());
    contact.extend(day.filter(|day| day.year() > 1).map(|day| match day.year() {
        NO_YEAR => ("birthday", Value::from(format!("--{:02}{:02}", day.month(), day.day()))),
        _ => ("birthday", day.into()),
    }));
    Ok(())
}

fn write_birthday(contact: &Record, item: &mut Json) -> Result<(), Unfit> {
    let day = |value: &Value| zones::day(value).or_else(|| zones::day_of_year(value)?.with_year(NO_YEAR));
    // Exchange counts time from 1601.
    let day = contact.get("birthday").and_then(day).filter(|day| (1601..=9999).contains(&day.year()));
    item.put("/birthday", day.map(|day| format!("{day}T11:59:00Z")));
    Ok(())
}
