//! Carrying a change of a group's members over to their categories, and the other way round.
//!
//! A record remembers in `bridged` what it last carried over, and waits while it differs from that. A change that
//! it is given goes into both, so that nothing comes back.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::forms;
use super::forms::CATEGORIES;
use crate::config::{Domain, UID};
use crate::reconcile::effects::Effects;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::values::elements;
use crate::reconcile::{edit, uids};
use crate::record::{Digest, Record, RecordId, Timestamp, Value};
use crate::store::{Body, Entry, HubRecord, Key, Origin, RecordEntry};

const NAME: &str = "full_name";
const MEMBERS: &str = "members";
/// Google's exports put every contact into these, which are no groups of their user's.
const NO_GROUPS: [&str; 2] = ["mycontacts", "starred"];

/// What some waiting records have for others.
#[derive(Default)]
pub struct Changes {
    /// By the person's UID.
    pub people: BTreeMap<String, Vec<CategoryChange>>,
    /// By the group's name, folded.
    pub groups: BTreeMap<String, MemberChanges>,
}

/// With both names it is a renaming.
pub struct CategoryChange {
    old: Option<Value>,
    new: Option<Value>,
    origin: Origin,
}

pub struct MemberChanges {
    name: Value,
    joined: BTreeSet<String>,
    left: BTreeSet<String>,
    origin: Origin,
}

/// What a record has to carry over.
fn share(domain: &Domain, record: &HubRecord) -> Record {
    let names: &[&str] =
        if forms::is_group(domain, &record.fields) { &[NAME, MEMBERS] } else { &[CATEGORIES] };
    let names = names.iter().filter(|_| record.deleted.is_none());
    names.filter_map(|name| Some((*name, record.fields.get(name)?))).collect()
}

fn members(fields: &Record) -> impl Iterator<Item = &str> {
    fields.elements(MEMBERS).iter().filter_map(Value::as_text).map(uids::bare)
}

fn folded(name: &Value) -> Option<String> {
    Some(elements::fold(name.as_text()?).into_owned()).filter(|name| !name.is_empty())
}

/// A deleted person leaves the groups as they are. A deleted group has yet to take its category along.
pub fn is_waiting(collection: &CollectionRules, record: &HubRecord) -> bool {
    collection.bridges_groups
        && match record.deleted {
            Some(_) => record.bridged.as_ref().is_some_and(|last| last.get(MEMBERS).is_some()),
            None => record.bridged.as_ref() != Some(&share(&collection.domain, record)),
        }
}

pub fn key_of_waiting(collection: &CollectionRules) -> Key {
    Key::new(&Digest::new("unbridged").number(collection.id.0.cast_unsigned()))
}

pub fn key_of_group(collection: &CollectionRules, folded_name: &str) -> Key {
    Key::new(&Digest::new("group").number(collection.id.0.cast_unsigned()).text(folded_name))
}

/// A live group's name, and the one that its members' categories still have if it has just been renamed.
pub fn names(domain: &Domain, record: &HubRecord) -> BTreeSet<String> {
    let is_group = record.deleted.is_none() && forms::is_group(domain, &record.fields);
    let forms = [&record.fields].into_iter().chain(&record.bridged).filter(|_| is_group);
    forms.filter_map(|fields| folded(fields.get(NAME)?)).collect()
}

/// The keys by which the bridge finds a record. It also forgets what is of no more use.
pub fn index(collection: &CollectionRules, record: &mut HubRecord) -> Vec<Key> {
    let is_waiting = is_waiting(collection, record);
    if !collection.bridges_groups || record.deleted.is_some() && !is_waiting {
        record.bridged = None;
        return Vec::new();
    }
    let names = names(&collection.domain, record);
    names
        .iter()
        .map(|name| key_of_group(collection, name))
        .chain(is_waiting.then(|| key_of_waiting(collection)))
        .collect()
}

/// Whoever last changed a record.
fn last_origin(record: &HubRecord, now: Timestamp) -> Origin {
    let last =
        record.origins.values().fold(&record.origin, |last, it| if it.at > last.at { it } else { last });
    match &record.deleted {
        Some(deletion) => Origin { connector: deletion.connector.clone(), ..Origin::operator(now) },
        None => Origin { at: now, ..last.clone() },
    }
}

impl Changes {
    /// Takes what a record has changed since it was last carried over.
    pub fn take(&mut self, domain: &Domain, entry: &mut Entry, now: Timestamp) {
        let uid = uids::of_entry(entry);
        let Some(record) = entry.body.record_mut().map(|entry| &mut entry.record) else { return };
        let (new, origin) = (share(domain, record), last_origin(record, now));
        let old = record.bridged.replace(new.clone()).unwrap_or_default();
        let [were_in, are_in] = [&old, &new].map(|fields| BTreeSet::from_iter(members(fields)));
        for member in were_in.union(&are_in) {
            let name = |fields: &Record, all: &BTreeSet<&str>| {
                fields.get(NAME).filter(|_| all.contains(member)).cloned()
            };
            self.recategorise(member, name(&old, &were_in), name(&new, &are_in), &origin);
        }
        let categories = |fields: &Record| -> BTreeMap<String, Value> {
            let named = fields.elements(CATEGORIES).iter().filter_map(|it| Some((folded(it)?, it.clone())));
            named.filter(|(name, _)| !NO_GROUPS.contains(&name.as_str())).collect()
        };
        let (had, has) = (categories(&old), categories(&new));
        for (key, name) in
            had.iter().chain(&has).filter(|(it, _)| had.contains_key(*it) != has.contains_key(*it))
        {
            let group = self.groups.entry(key.clone()).or_insert_with(|| MemberChanges {
                name: name.clone(),
                joined: BTreeSet::new(),
                left: BTreeSet::new(),
                origin: origin.clone(),
            });
            if has.contains_key(key) { &mut group.joined } else { &mut group.left }.insert(uid.clone());
        }
    }

    /// A group may have named these people before they had records.
    pub fn welcome(
        &mut self,
        domain: &Domain,
        group: &HubRecord,
        newcomers: &BTreeSet<String>,
        now: Timestamp,
    ) {
        let (fields, origin) = (share(domain, group), last_origin(group, now));
        for member in members(&fields).filter(|member| newcomers.contains(*member)) {
            self.recategorise(member, None, fields.get(NAME).cloned(), &origin);
        }
    }

    /// The names of the groups that have changes, or whose category someone is to lose.
    pub fn group_names(&self) -> BTreeSet<String> {
        let left = self.people.values().flatten().filter_map(|change| folded(change.old.as_ref()?));
        self.groups.keys().cloned().chain(left).collect()
    }

    /// Whoever is in this group keeps its category, although they have left another of that name.
    pub fn keep_members_of(&mut self, domain: &Domain, group: &HubRecord) {
        let fields = share(domain, group);
        let Some(name) = fields.get(NAME).and_then(folded) else { return };
        for member in members(&fields) {
            for change in self.people.get_mut(member).into_iter().flatten() {
                change.old.take_if(|old| {
                    folded(old).as_ref() == Some(&name) && change.new != fields.get(NAME).cloned()
                });
            }
        }
    }

    fn recategorise(&mut self, person: &str, old: Option<Value>, new: Option<Value>, origin: &Origin) {
        if old != new {
            let change = CategoryChange { old, new, origin: origin.clone() };
            self.people.entry(person.to_owned()).or_default().push(change);
        }
    }
}

/// Makes one change to a record, and to what it has carried over. It is not journalled: an undo takes back its
/// cause, and that is then carried over like any other change.
fn apply(domain: &Domain, entry: &mut Entry, origin: &Origin, change: impl Fn(&mut Record)) {
    let Some(mut fields) = entry.fields().cloned() else { return };
    change(&mut fields);
    edit::edit(domain, entry, fields, origin, &mut Effects::default());
    entry.body.record_mut().and_then(|it| it.record.bridged.as_mut()).into_iter().for_each(change);
}

impl CategoryChange {
    pub fn apply(&self, domain: &Domain, person: &mut Entry) {
        let change = |fields: &mut Record| {
            let mut categories = fields.elements(CATEGORIES).to_vec();
            let is_as = |name: &Option<Value>, category: &Value| {
                name.as_ref().is_some_and(|it| folded(it) == folded(category))
            };
            // Someone who has just left a group does not get its new name.
            let was_in =
                categories.extract_if(.., |it| is_as(&self.old, it)).count() > 0 || self.old.is_none();
            if was_in && !categories.iter().any(|it| is_as(&self.new, it)) {
                categories.extend(self.new.clone());
            }
            fields.put(&CATEGORIES.into(), elements::to_value(categories).as_ref());
        };
        if person.fields().is_some_and(|fields| !forms::is_group(domain, fields)) {
            apply(domain, person, &self.origin, change);
        }
    }
}

impl MemberChanges {
    /// Those who have left go from any group of this name, and those who have joined are added to the first that
    /// still has it.
    pub fn apply(&mut self, domain: &Domain, group: &mut Entry) {
        let has_name = group.fields().and_then(|fields| folded(fields.get(NAME)?)) == folded(&self.name);
        let joined = if has_name { std::mem::take(&mut self.joined) } else { BTreeSet::new() };
        let change = |fields: &mut Record| {
            let known = HashSet::<&str>::from_iter(members(fields));
            let has_left =
                |member: &&Value| member.as_text().is_some_and(|it| self.left.contains(uids::bare(it)));
            let kept = fields.elements(MEMBERS).iter().filter(|it| !has_left(it)).cloned();
            let new = joined.iter().filter(|uid| !known.contains(uid.as_str())).map(|uid| uids::as_uri(uid));
            let all = elements::to_value(kept.chain(new));
            fields.put(&MEMBERS.into(), all.as_ref());
        };
        apply(domain, group, &self.origin, change);
    }

    /// Whether some have joined a group that has no record.
    pub fn needs_group(&self) -> bool {
        !self.joined.is_empty()
    }

    /// A group of this name with no members yet.
    pub fn new_group(&self, id: RecordId) -> Body {
        let shared = Record::new().with(NAME, &self.name);
        // Apple's programs show the family name.
        let fields =
            shared.clone().with("family_name", &self.name).with("kind", "group").with(UID, id.to_string());
        let record = HubRecord { bridged: Some(shared), ..HubRecord::new(fields, self.origin.clone()) };
        Body::from(RecordEntry::new(record, Vec::new()))
    }
}
