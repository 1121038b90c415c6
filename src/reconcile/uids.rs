//! References by UID, such as a group's members and a sub-task's parent.
//!
//! The hub names a record by the record's own UID, or by its id if it has none. Most rows have that UID too, and
//! need nothing from here. One that joined with another has an *alias*, which a referring link keeps in its
//! `targets`. A UID that no record has is plain text.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::keys;
use super::meaning::properties;
use super::rules::context::{CollectionRules, ContextRules};
use crate::config::{Domain, ElementKey, Rule, UID};
use crate::record::{Digest, Record, Value};
use crate::store::{ContextState, Entry, Key, Link, Targets};

/// vCard writes a UID as a URI, and a card's own UID with this or without.
const PREFIX: &str = "urn:uuid:";
/// The properties that name a record, where they are among its extras.
const NAMING: [&str; 4] = ["RELATED-TO", "RELATED", "MEMBER", "X-ADDRESSBOOKSERVER-MEMBER"];

/// A record's UID in one system, and in the hub.
#[derive(PartialEq, Eq)]
pub struct Alias {
    pub theirs: String,
    pub ours: String,
}

/// What one context calls some records.
#[derive(Default)]
pub struct Aliases {
    to_hub: HashMap<String, String>,
    to_row: HashMap<String, String>,
}

pub fn bare(uid: &str) -> &str {
    uid.split_at_checked(PREFIX.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(PREFIX))
        .map_or(uid, |it| it.1)
}

pub fn as_uri(uid: &str) -> Value {
    [PREFIX, uid].concat().into()
}

fn text_of<'v>(rule: &Rule, element: &'v Value) -> Option<&'v str> {
    let names = *rule != Rule::Set(ElementKey::Property)
        || properties::name(element).is_some_and(|it| NAMING.contains(&it));
    element.unlabelled().as_text().filter(|_| names)
}

/// The UIDs in a field's value.
pub fn in_value<'v>(rule: &'v Rule, value: &'v Value) -> impl Iterator<Item = &'v str> {
    value.elements().iter().filter_map(|element| text_of(rule, element)).map(bare)
}

/// The UIDs that a record names.
pub fn in_record<'r>(domain: &'r Domain, fields: &'r Record) -> impl Iterator<Item = &'r str> {
    domain.uid_fields().filter_map(|field| Some(in_value(domain.rule(field), fields.get(field)?))).flatten()
}

/// The same of a row in its system's field names.
pub fn in_row(context: &ContextRules, row: &Record) -> Vec<String> {
    let (domain, mut uids) = (context.domain(), Vec::new());
    for (field, value) in domain.uid_fields().filter_map(|it| Some((it, context.translator.read(it, row)?))) {
        uids.extend(in_value(domain.rule(field), &value).map(str::to_owned));
    }
    uids
}

/// A field's value with other UIDs in place of those for which `other` gives any.
pub fn replace(rule: &Rule, value: &Value, mut other: impl FnMut(&str) -> Option<String>) -> Value {
    let mut one = |element: &Value| {
        let text = text_of(rule, element)?;
        let new = Value::from([&text[..text.len() - bare(text).len()], &other(bare(text))?].concat());
        Some(element.as_structure().map_or(new.clone(), |parts| parts.clone().with("value", new).into()))
    };
    match value {
        // Two UIDs may stand for one record.
        Value::List(elements) => Value::list(indexmap::IndexSet::<Value>::from_iter(
            elements.iter().map(|it| one(it).unwrap_or_else(|| it.clone())),
        )),
        _ => one(value).unwrap_or_else(|| value.clone()),
    }
}

/// What the hub calls a record.
pub fn of_entry(entry: &Entry) -> String {
    let uid = entry.record().and_then(|record| record.fields.text(UID)).map(bare).filter(|it| !it.is_empty());
    uid.map_or_else(|| entry.id.to_string(), str::to_owned)
}

/// A record's two UIDs, if its row in this context has one. They may be the same.
fn pair(context: &ContextRules, entry: &Entry) -> Option<Alias> {
    let link = entry.link(context.id).filter(|link| link.is_present())?;
    let theirs = context.translator.read(&UID.into(), &link.bases.seen)?;
    Some(Alias { theirs: bare(theirs.as_text()?).to_owned(), ours: of_entry(entry) })
}

pub fn alias(context: &ContextRules, entry: &Entry) -> Option<Alias> {
    pair(context, entry).filter(|alias| alias.theirs != alias.ours)
}

/// The keys under which a record with this UID is found, whether that is its own or a row's.
pub fn keys_of_owner(collection: &CollectionRules, uid: &str) -> [Key; 2] {
    [uid.into(), as_uri(uid)].map(|uid| keys::identity(collection, &UID.into(), &uid))
}

/// The key under which the records that name this UID are found.
pub fn key_of_referrers(collection: &CollectionRules, uid: &str) -> Key {
    Key::new(&Digest::new("names uid").number(collection.id.0.cast_unsigned()).text(uid))
}

impl Aliases {
    pub fn learn(&mut self, context: &ContextRules, entry: &Entry) {
        let Some(Alias { theirs, ours }) = pair(context, entry) else { return };
        // Of two rows with one UID, it stands for the one whose record has it too.
        if theirs == ours || !self.to_hub.contains_key(&theirs) {
            self.to_hub.insert(theirs.clone(), ours.clone());
        }
        self.to_row.insert(ours, theirs);
    }

    /// The aliases of the UIDs in a view. One whose record has gone keeps its `earlier` meaning.
    pub fn of_view(&self, domain: &Domain, view: &Record, earlier: &Targets) -> BTreeMap<String, String> {
        if self.to_hub.is_empty() && earlier.uids.is_empty() {
            return BTreeMap::new();
        }
        let alias = |theirs: &str| {
            let ours = self.to_hub.get(theirs).or_else(|| earlier.uids.get(theirs))?;
            (ours != theirs).then(|| (theirs.to_owned(), ours.clone()))
        };
        in_record(domain, view).filter_map(alias).collect()
    }

    /// A hub value in a system's UIDs. `targets` has the aliases that the link knew, and gains the others.
    pub fn to_rows(&self, rule: &Rule, value: &Value, targets: &mut Targets) -> Value {
        let earlier =
            HashMap::<String, String>::from_iter(targets.uids.iter().map(|(a, b)| (b.clone(), a.clone())));
        replace(rule, value, |ours| {
            let theirs =
                self.to_row.get(ours).or_else(|| earlier.get(ours)).filter(|theirs| *theirs != ours)?;
            targets.uids.insert(theirs.clone(), ours.to_owned());
            Some(theirs.clone())
        })
    }
}

/// Puts the hub's UIDs into a view.
pub fn resolve(domain: &Domain, view: &mut Record, targets: &Targets) {
    for field in domain.uid_fields().take_while(|_| !targets.uids.is_empty()) {
        let ours =
            view.get(field).map(|it| replace(domain.rule(field), it, |uid| targets.uids.get(uid).cloned()));
        view.put(field, ours.as_ref());
    }
}

/// Has the rows announced whose aliases have changed. That begins only once a record of the collection names
/// another, since most never do, and one that does so later looks its aliases up itself.
pub fn track(
    collection: &CollectionRules,
    states: &mut [ContextState],
    before: Option<&Entry>,
    after: &mut Entry,
) {
    let is_own = |state: &ContextState| collection.context(state.id).is_some();
    let names_any = || match (after.record(), after.body.unmatched()) {
        (Some(record), _) => {
            !record.references.is_empty() && in_record(&collection.domain, &record.fields).next().is_some()
        }
        (_, Some(row)) => {
            collection.context(row.context).is_some_and(|it| !in_row(it, &row.fields()).is_empty())
        }
        _ => false,
    };
    if !states.iter().any(|state| state.has_uid_references && is_own(state)) && !names_any() {
        return;
    }
    states.iter_mut().filter(|state| is_own(state)).for_each(|state| state.has_uid_references = true);
    for context in &collection.contexts {
        if alias(context, after) != before.and_then(|entry| alias(context, entry))
            && let Some(link) = after.link_mut(context.id).filter(|link| link.is_present())
        {
            link.is_unannounced = true;
        }
    }
}

/// Has every row announced that has an alias. An earlier configuration may have sent the hub's UIDs for it.
pub fn announce_aliases(collection: &CollectionRules, entry: &mut Entry) {
    for context in collection.contexts.iter().filter(|it| it.domain().uid_fields().next().is_some()) {
        if alias(context, entry).is_some()
            && let Some(link) = entry.link_mut(context.id)
        {
            link.is_unannounced = true;
        }
    }
}

/// Has a link send again the fields that name a record by a UID which its system does not know it by. `arrived`
/// has the system's UID for each of the hub's.
pub fn resend_arrivals(
    context: &ContextRules,
    fields: &Record,
    link: &mut Link,
    arrived: &HashMap<String, String>,
) {
    let domain = context.domain();
    for field in domain.uid_fields().filter(|field| context.receives_edit(field)) {
        let is_unsent = |ours: &str| {
            arrived.get(ours).is_some_and(|theirs| !link.bases.targets.uids.contains_key(theirs))
        };
        let is_owed =
            fields.get(field).is_some_and(|value| in_value(domain.rule(field), value).any(is_unsent));
        if is_owed && (link.is_present() || link.is_creating()) {
            link.bases.resend.insert(field.clone());
        }
    }
}
