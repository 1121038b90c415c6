//! What the headings of Google's and Outlook's exports mean, and those that people write themselves.

use std::collections::BTreeMap;

use crate::adapters::csv::{Column, ColumnType, Layout};

use super::slot::{Label, Slot};

/// Each field with its headings, folded. Of several, the first that a file has counts.
const SINGLES: &[(&str, &[&str])] = &[
    ("full_name", &["fullname", "name", "displayname", "contactname"]),
    ("given_name", &["firstname", "givenname", "forename"]),
    ("middle_name", &["middlename", "additionalname"]),
    ("family_name", &["lastname", "familyname", "surname"]),
    ("nickname", &["nickname"]),
    ("organization", &["organizationname", "organization1name", "company", "organization", "organisation"]),
    ("department", &["organizationdepartment", "organization1department", "department"]),
    ("title", &["organizationtitle", "organization1title", "jobtitle", "title"]),
    // Beside a job title, Outlook's title is Dr or Ms.
    ("name_prefix", &["nameprefix", "prefix", "title"]),
    ("name_suffix", &["namesuffix", "suffix"]),
    ("role", &["profession", "occupation", "role"]),
    ("note", &["notes", "note"]),
    ("birthday", &["birthday", "dateofbirth", "birthdate"]),
    ("anniversary", &["anniversary"]),
    ("uid", &["uid"]),
];

/// Google numbers its columns, and has the label in one of its own: `Phone 2 - Label`.
const NUMBERED: &[(&str, &str)] =
    &[("email", "emails"), ("phone", "phones"), ("website", "urls"), ("address", "addresses")];

/// Headings that imply their label, without any digits.
const LABELLED: &[(&str, &str, &[&str])] = &[
    ("emails", "", &["email", "emailaddress", "mail", "primaryemail", "secondaryemail", "otheremail"]),
    ("emails", "home", &["homeemail", "personalemail"]),
    ("emails", "work", &["workemail", "businessemail"]),
    ("phones", "", &["phone", "phonenumber", "telephone", "tel", "primaryphone", "otherphone"]),
    ("phones", "cell", &["mobile", "mobilephone", "mobilenumber", "cell", "cellphone"]),
    ("phones", "home", &["homephone"]),
    ("phones", "work", &["businessphone", "workphone"]),
    ("phones", "home,fax", &["homefax"]),
    ("phones", "work,fax", &["businessfax", "workfax"]),
    ("phones", "fax", &["fax", "faxnumber", "otherfax"]),
    ("phones", "pager", &["pager"]),
    ("phones", "car", &["carphone"]),
    ("phones", "main", &["companymainphone"]),
    ("urls", "", &["website", "webpage", "url", "homepage", "personalwebpage"]),
    ("categories", "", &["categories", "labels", "groupmembership"]),
];

const ADDRESS_LABELS: &[(&str, &str)] =
    &[("home", "home"), ("business", "work"), ("work", "work"), ("other", ""), ("", "")];

const ADDRESS_PARTS: &[(&str, &[&str])] = &[
    ("street", &["street", "streetaddress", "address1", "addressline1"]),
    ("extended", &["extendedaddress", "street2", "address2", "addressline2"]),
    ("po_box", &["pobox", "addresspobox"]),
    ("city", &["city", "town"]),
    ("region", &["region", "state", "province"]),
    ("postal_code", &["postalcode", "postcode", "zip", "zipcode"]),
    ("country", &["country", "countryregion"]),
    (WHOLE, &["formatted", "address"]),
];

/// An address in one cell.
const WHOLE: &str = "whole";
const LABEL: &str = "label";

fn folded(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A column of an element of a set.
struct Meaning {
    field: &'static str,
    /// Tells the element from others of the field.
    slot: String,
    /// `None` where another column has it.
    label: Option<&'static str>,
    part: &'static str,
}

fn address_part(name: &str) -> Option<&'static str> {
    ADDRESS_PARTS.iter().find(|(_, names)| names.contains(&name)).map(|(part, _)| *part)
}

fn meaning(name: &str) -> Option<Meaning> {
    let numbered = |&(stem, field): &(&str, &'static str)| {
        let rest = name.strip_prefix(stem)?;
        let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).filter(|at| *at > 0)?);
        let part = match rest {
            "label" | "type" => LABEL,
            _ if field == "addresses" => address_part(rest)?,
            _ => (rest == "value").then_some("value")?,
        };
        Some(Meaning { field, slot: number.into(), label: None, part })
    };
    let bare = name.replace(|c: char| c.is_ascii_digit(), "");
    let labelled = || {
        let &(field, label, _) = LABELLED.iter().find(|(.., names)| names.contains(&&*bare))?;
        Some(Meaning { field, slot: name.into(), label: Some(label), part: "value" })
    };
    let address = |&(stem, label): &(&str, &'static str)| {
        let part = address_part(name.strip_prefix(stem)?)?;
        Some(Meaning { field: "addresses", slot: stem.into(), label: Some(label), part })
    };
    NUMBERED.iter().find_map(numbered).or_else(labelled).or_else(|| ADDRESS_LABELS.iter().find_map(address))
}

pub(super) fn is_known(heading: &str) -> bool {
    let name = folded(heading);
    SINGLES.iter().any(|(_, names)| names.contains(&&*name)) || meaning(&name).is_some()
}

pub(super) fn for_new_files() -> Vec<String> {
    let singles = "Name,First Name,Middle Name,Last Name,Name Prefix,Name Suffix,Nickname,Organization Name,\
                   Organization Title,Organization Department,Birthday,Notes,Labels";
    let (value, address) =
        ("Label,Value", "Label,Street,City,PO Box,Region,Postal Code,Country,Extended Address");
    let sets = [("E-mail", 3, value), ("Phone", 4, value), ("Address", 2, address), ("Website", 2, value)];
    let columns = |(stem, count, parts): (&'static str, u8, &'static str)| {
        (1..=count).flat_map(move |n| parts.split(',').map(move |part| format!("{stem} {n} - {part}")))
    };
    singles.split(',').map(Into::into).chain(sets.into_iter().flat_map(columns)).collect()
}

/// What a [`ContactSheet`](super::ContactSheet) takes a file's columns for.
#[derive(Clone, Debug)]
pub struct Headings {
    pub(super) singles: BTreeMap<&'static str, String>,
    pub(super) slots: Vec<Slot>,
    left_alone: Vec<String>,
}

impl Headings {
    /// `None` if nothing in the row could tell one contact from another.
    pub(super) fn new(row: &[String]) -> Option<Self> {
        let mut left: Vec<(String, &String)> = row.iter().map(|heading| (folded(heading), heading)).collect();
        let mut take =
            |name: &&str| Some(left.remove(left.iter().position(|(other, _)| other == name)?).1.clone());
        let singles = SINGLES
            .iter()
            .filter_map(|(field, names)| Some((*field, names.iter().find_map(&mut take)?)))
            .collect();
        let mut groups = Vec::<(Meaning, BTreeMap<&str, String>)>::new();
        for (name, heading) in left {
            let Some(meaning) = meaning(&name) else { continue };
            match groups
                .iter_mut()
                .find(|(other, _)| (other.field, &other.slot) == (meaning.field, &meaning.slot))
            {
                Some((_, parts)) => _ = parts.entry(meaning.part).or_insert_with(|| heading.clone()),
                None => {
                    let parts = [(meaning.part, heading.clone())].into();
                    groups.push((meaning, parts));
                }
            }
        }
        let mut headings =
            Self { singles, slots: groups.into_iter().filter_map(slot).collect(), left_alone: Vec::new() };
        let is_unused =
            |heading: &&String| !heading.is_empty() && headings.columns().all(|(_, used)| used != *heading);
        headings.left_alone = row.iter().filter(is_unused).cloned().collect();
        (!headings.names().is_empty()).then_some(headings)
    }

    /// Each synced column's field and heading.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let slots = self.slots.iter().flat_map(|slot| slot.headings().map(|heading| (slot.field, heading)));
        self.singles.iter().map(|(field, heading)| (*field, heading.as_str())).chain(slots)
    }

    /// The headings of the columns that are not synced.
    pub fn left_alone(&self) -> &[String] {
        &self.left_alone
    }

    /// Each synced column's heading, under a name that stays when it is spelled another way.
    pub(super) fn roles(&self) -> impl Iterator<Item = (String, &str)> {
        let is_single = |field| self.singles.contains_key(field);
        self.columns().map(move |(field, heading)| {
            (if is_single(field) { field.into() } else { folded(heading) }, heading)
        })
    }

    /// Whether `full_name` has no column, and is put together from the parts of the name.
    pub fn makes_up_full_names(&self) -> bool {
        !self.singles.contains_key("full_name")
            && ["given_name", "family_name"].iter().any(|f| self.singles.contains_key(f))
    }

    /// The columns that a row is recognised by, with the given name first.
    fn names(&self) -> Vec<&str> {
        let choices: [&[&str]; 4] =
            [&["given_name", "full_name", "family_name"], &["emails"], &["organization"], &["phones"]];
        let of = |fields: &[&str]| {
            let headings = |field| self.columns().filter(move |(other, _)| *other == field).map(|(_, it)| it);
            Vec::from_iter(fields.iter().copied().flat_map(headings))
        };
        choices.into_iter().map(of).find(|headings| !headings.is_empty()).unwrap_or_default()
    }

    /// Its fields are named as the headings are.
    pub(super) fn layout(&self) -> Layout {
        let column = |(field, heading)| match field {
            "birthday" | "anniversary" => Column::new(heading).holds(ColumnType::Date),
            _ => Column::new(heading),
        };
        self.columns().map(column).fold(Layout::recognised_by(self.names()), Layout::column)
    }
}

fn slot(
    (Meaning { field, slot, label, .. }, mut parts): (Meaning, BTreeMap<&'static str, String>),
) -> Option<Slot> {
    let separator = match (field, label) {
        ("categories", _) if slot == "categories" => Some(";"),
        ("categories", _) | (_, None) => Some(" ::: "),
        _ => None,
    };
    let label = parts.remove(LABEL).map_or(Label::Implied(label.unwrap_or_default()), Label::Column);
    let mut whole = parts.remove(WHOLE);
    if !parts.contains_key("street") {
        parts.extend(whole.take().map(|heading| ("street", heading)));
    }
    (!parts.is_empty()).then_some(Slot { field, label, parts, whole, separator })
}
