//! A contact's fields in the People API.

use chrono::{Datelike as _, NaiveDate};

use crate::adapters::cloud::json::{Json, Paths as _, as_text, json, part};
use crate::adapters::cloud::table::Column::{Coded, Kept, Text, Texts, Word};
use crate::adapters::cloud::table::{Table, Words, put_list};
use crate::adapters::cloud::{Unfit, zones};
use crate::{Record, Value};

/// `labels` is not Google's: it has the names of the contact's groups.
pub(super) static PERSON: Table = Table(&[
    Kept("uid", "/kept/uid"),
    Coded(&["full_name"], read_full_name, write_full_name),
    Text("given_name", "/names/0/givenName"),
    Text("middle_name", "/names/0/middleName"),
    Text("family_name", "/names/0/familyName"),
    Text("name_prefix", "/names/0/honorificPrefix"),
    Text("name_suffix", "/names/0/honorificSuffix"),
    Text("nickname", "/nicknames/0/value"),
    Text("organization", "/organizations/0/name"),
    Text("department", "/organizations/0/department"),
    Text("title", "/organizations/0/title"),
    Text("role", "/occupations/0/value"),
    Text("note", "/biographies/0/value"),
    Word("gender", "/genders/0/value", &[("", ""), ("F", "female"), ("M", "male")]),
    Coded(&["birthday"], read_birthday, write_birthday),
    Coded(&["anniversary"], read_anniversary, write_anniversary),
    Coded(&["emails"], |item, fields| EMAILS.read(item, fields), |fields, item| EMAILS.write(fields, item)),
    Coded(&["phones"], |item, fields| PHONES.read(item, fields), |fields, item| PHONES.write(fields, item)),
    Coded(&["urls"], |item, fields| URLS.read(item, fields), |fields, item| URLS.write(fields, item)),
    Coded(
        &["addresses"],
        |item, fields| ADDRESSES.read(item, fields),
        |fields, item| ADDRESSES.write(fields, item),
    ),
    Texts("categories", "/labels"),
]);

/// The properties that the table reads, and those that the connector does.
pub(super) const MASK: &str = "names,nicknames,organizations,occupations,biographies,genders,birthdays,events,\
                               emailAddresses,phoneNumbers,urls,addresses,memberships,photos,clientData,metadata";

const VALUE: Words = &[("value", "value")];
const EMAILS: Set = Set { field: "emails", property: "/emailAddresses", parts: VALUE, labels: &[] };
const URLS: Set =
    Set { field: "urls", property: "/urls", parts: VALUE, labels: &[("_$!<HomePage>!$_", "homePage")] };
const PHONES: Set = Set {
    field: "phones",
    property: "/phoneNumbers",
    parts: VALUE,
    labels: &[
        ("cell", "mobile"),
        ("work,cell", "workMobile"),
        ("home,fax", "homeFax"),
        ("work,fax", "workFax"),
        ("fax", "otherFax"),
        ("work,pager", "workPager"),
        ("home,cell", "mobile"),
    ],
};
const ADDRESSES: Set = Set {
    field: "addresses",
    property: "/addresses",
    parts: &[
        ("street", "streetAddress"),
        ("po_box", "poBox"),
        ("extended", "extendedAddress"),
        ("city", "city"),
        ("region", "region"),
        ("postal_code", "postalCode"),
        ("country", "country"),
    ],
    labels: &[],
};

/// A list whose elements each have a type. A label that is not among `labels` is a type as it stands.
struct Set {
    field: &'static str,
    property: &'static str,
    /// The first is what plain text is taken for.
    parts: Words,
    labels: Words,
}

impl Set {
    fn element(&self, element: &Json) -> Option<Record> {
        let text = |name: &str| element.text(&format!("/{name}")).map(|it| it.replace("\r\n", "\n"));
        let mut parts: Record =
            self.parts.iter().filter_map(|(own, theirs)| Some((*own, text(theirs)?))).collect();
        if parts.is_empty() {
            parts.insert(self.parts.first()?.0, text("formattedValue")?);
        }
        let label = |kind: String| {
            self.labels.iter().find(|(_, it)| *it == kind).map_or(kind, |(own, _)| (*own).into())
        };
        parts.extend(text("type").map(|kind| ("label", label(kind))));
        Some(parts)
    }

    fn read(&self, item: &Json, fields: &mut Record) -> Result<(), Unfit> {
        put_list(fields, self.field, item.list(self.property).iter().filter_map(|it| self.element(it)));
        Ok(())
    }

    fn write(&self, fields: &Record, item: &mut Json) -> Result<(), Unfit> {
        let own = |element: &Value| {
            let text = |(at, (name, _)): (usize, &(&str, &str))| match element {
                Value::Structure(_) => part(element, name),
                plain => as_text(plain).filter(|_| at == 0),
            };
            let texts = self.parts.iter().enumerate().filter_map(|it| Some((it.1.1, text(it)?)));
            let kind = |label: String| {
                self.labels.iter().find(|(it, _)| *it == label).map_or(label, |(_, kind)| (*kind).into())
            };
            let new = Json::from_iter(texts.chain(part(element, "label").map(|label| ("type", kind(label)))));
            let reading = self.element(&new)?;
            // One that is as it was keeps whatever else Google has for it.
            Some(
                item.list(self.property)
                    .iter()
                    .find(|old| self.element(old).as_ref() == Some(&reading))
                    .cloned()
                    .unwrap_or(new),
            )
        };
        let elements = Vec::from_iter(fields.elements(self.field).iter().filter_map(own));
        item.put(self.property, elements);
        Ok(())
    }
}

/// `displayName` cannot be written, and follows the reader's language.
fn read_full_name(item: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let name = item.text("/names/0/unstructuredName").or(item.text("/names/0/displayName"));
    fields.extend(name.map(|name| ("full_name", name)));
    Ok(())
}

fn write_full_name(fields: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put("/names/0/unstructuredName", fields.get("full_name").and_then(as_text).unwrap_or_default());
    item.pointer_mut("/names/0").map(|name| name.remove("displayName"));
    Ok(())
}

/// A day with no year is text, as in vCard.
fn read_date(date: &Json) -> Option<Value> {
    let number = |path| date.at(path).as_u64().and_then(|it| u32::try_from(it).ok()).filter(|it| *it > 0);
    Some(match (number("/year"), number("/month"), number("/day")) {
        (Some(year), Some(month), Some(day)) => {
            NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?.into()
        }
        (None, Some(month), Some(day)) => format!("--{month:02}{day:02}").into(),
        _ => return None,
    })
}

fn write_date(value: &Value) -> Option<Json> {
    match zones::day(value) {
        Some(day) => (1..=9999)
            .contains(&day.year())
            .then(|| json!({"year": day.year(), "month": day.month(), "day": day.day()})),
        None => zones::day_of_year(value).map(|day| json!({"month": day.month(), "day": day.day()})),
    }
}

fn read_birthday(item: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let day =
        read_date(item.at("/birthdays/0/date")).or_else(|| item.text("/birthdays/0/text").map(Value::from));
    fields.extend(day.map(|day| ("birthday", day)));
    Ok(())
}

fn write_birthday(fields: &Record, item: &mut Json) -> Result<(), Unfit> {
    let own = |day| {
        write_date(day).map(|date| json!({"date": date})).or_else(|| Some(json!({"text": as_text(day)?})))
    };
    item.put("/birthdays", Vec::from_iter(fields.get("birthday").and_then(own)));
    Ok(())
}

fn anniversary(item: &Json) -> Option<usize> {
    item.list("/events").iter().position(|event| event.text("/type") == Some("anniversary"))
}

fn read_anniversary(item: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let day = anniversary(item).and_then(|at| read_date(item.at(&format!("/events/{at}/date"))));
    fields.extend(day.map(|day| ("anniversary", day)));
    Ok(())
}

fn write_anniversary(fields: &Record, item: &mut Json) -> Result<(), Unfit> {
    let (mut events, own) = (item.list("/events").to_vec(), fields.get("anniversary").and_then(write_date));
    let place = anniversary(item).map_or(events.len()..events.len(), |at| at..at + 1);
    events.splice(place, own.map(|date| json!({"type": "anniversary", "date": date})));
    item.put("/events", events);
    Ok(())
}

/// A contact with these fields. An element that they have left blank is taken out of its list.
pub(super) fn write(fields: &Record, item: &Json) -> Result<Json, Unfit> {
    let mut written = PERSON.write(fields, item)?;
    let says_nothing = |element: &Json| {
        let is_own = |name: &str| {
            !["metadata", "type", "formattedType", "contentType", "current"].contains(&name)
                && !name.starts_with("display")
        };
        element.as_object().is_some_and(|parts| parts.iter().all(|(name, part)| !is_own(name) || *part == ""))
    };
    for (name, list) in written.as_object_mut().into_iter().flatten() {
        if item.get(name) != Some(list) {
            list.as_array_mut().into_iter().for_each(|list| list.retain(|element| !says_nothing(element)));
        }
    }
    Ok(written)
}
