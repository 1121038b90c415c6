//! Between a system's rows and the hub's fields: the mapping, and the limits that the system declares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;

use crate::config::{
    Domain, ElementKey, FieldMap, Level, Mapping, Rule, Scope, Slot, Translation, Unlisted, Untaken,
};
use crate::connector::{Fields, Limit};
use crate::reconcile::values::{elements, maps};
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::Shape;

/// A name that no system has, to ask how fields without a mapping or a limit are treated.
pub const ANY_OTHER: &str = "\0";

pub struct Translator {
    domain: Arc<Domain>,
    maps: BTreeMap<FieldName, FieldMap>,
    unlisted: Unlisted,
    shape: Shape,
    /// The connector's own fields, if it has said. No other passes unless it is mapped.
    own: Option<HashSet<FieldName>>,
    /// Names that pass neither way: those that the mapping uses for other fields, and references
    /// that have no context to point into.
    blocked: BTreeSet<FieldName>,
    /// Fields that `view` must look at one by one.
    special: Vec<FieldName>,
}

enum Route<'a> {
    Direct,
    Mapped(&'a FieldMap),
    Nowhere,
}

impl Translator {
    pub fn new(
        domain: Arc<Domain>,
        mapping: &Mapping,
        fields: Fields,
        shape: Shape,
        withheld: BTreeSet<FieldName>,
    ) -> Self {
        let maps: BTreeMap<_, _> = (mapping.fields.iter().filter(|map| !withheld.contains(&map.field)))
            .map(|map| (map.field.clone(), map.clone()))
            .collect();
        let mut blocked = withheld;
        blocked.extend(mapping.fields.iter().flat_map(FieldMap::their_fields).cloned());
        let shaped = domain
            .fields
            .iter()
            .filter(|(_, field)| matches!(field.rule, Rule::Set(_)) || field.refers_to.is_some());
        let special =
            BTreeSet::from_iter(shaped.map(|(name, _)| name).chain(maps.keys()).chain(shape.limits.keys()));
        let special = special.into_iter().cloned().collect();
        let own = fields.names.map(|names| names.into_iter().chain([ANY_OTHER.into()]).collect());
        Self { domain, maps, unlisted: mapping.unlisted, shape, own, blocked, special }
    }

    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    fn route(&self, field: &FieldName) -> Route<'_> {
        match self.maps.get(field) {
            Some(map) if map.effective_level() == Level::None => Route::Nowhere,
            Some(map) => Route::Mapped(map),
            None if self.unlisted == Unlisted::Ignore || self.blocked.contains(field) => Route::Nowhere,
            None if self.is_own(field) => Route::Direct,
            None => Route::Nowhere,
        }
    }

    fn is_own(&self, theirs: &FieldName) -> bool {
        self.own.as_ref().is_none_or(|own| own.contains(theirs))
    }

    /// Whether the system keeps this field in a form that other programs may drop.
    pub fn is_extension(&self, field: &FieldName) -> bool {
        self.maps.get(field).is_some_and(|map| map.their_fields().iter().any(|theirs| !self.is_own(theirs)))
    }

    pub fn level(&self, field: &FieldName) -> Level {
        match self.route(field) {
            Route::Direct => Level::Full,
            Route::Mapped(map) => map.effective_level(),
            Route::Nowhere => Level::None,
        }
    }

    pub fn scope(&self, field: &FieldName) -> Scope {
        self.maps.get(field).map_or(Scope::Always, |map| map.scope)
    }

    pub fn untaken(&self, field: &FieldName) -> Untaken {
        self.maps.get(field).map_or(Untaken::Stand, |map| map.untaken)
    }

    fn has_room_for(&self, theirs: &FieldName) -> bool {
        self.shape.fields.as_ref().is_none_or(|fields| fields.contains(theirs))
    }

    /// Whether the system has anywhere to keep this field.
    pub fn holds(&self, field: &FieldName) -> bool {
        match self.route(field) {
            Route::Direct => self.has_room_for(field),
            Route::Mapped(map) => map.their_fields().into_iter().any(|theirs| self.has_room_for(theirs)),
            Route::Nowhere => false,
        }
    }

    /// The system's names for a field.
    pub fn their_fields<'a>(&'a self, field: &'a FieldName) -> Vec<&'a FieldName> {
        self.maps.get(field).map_or_else(|| vec![field], FieldMap::their_fields)
    }

    /// Gives the row `to` what the row `from` has of one of the hub's fields.
    pub fn copy_field(&self, field: &FieldName, from: &Record, to: &mut Record) {
        for theirs in self.their_fields(field) {
            to.put(theirs, from.get(theirs));
        }
    }

    /// Whether it is written from something other than the hub's field of that name.
    pub fn is_computed(&self, field: &FieldName) -> bool {
        self.maps.get(field).is_some_and(|map| {
            matches!(map.translate, Translation::WriteConstant(_) | Translation::WriteDerived { .. })
        })
    }

    /// Whether it is read from several of the system's fields.
    pub fn is_derived(&self, field: &FieldName) -> bool {
        self.maps.get(field).is_some_and(|map| matches!(map.translate, Translation::ReadDerived { .. }))
    }

    /// Whether the system has said that it has no place for a field which would otherwise be read.
    pub fn lacks(&self, field: &FieldName) -> bool {
        !self.holds(field) && self.maps.get(field).is_none_or(|map| !map.their_fields().is_empty())
    }

    /// The fields that may have to be written although the hub has no value under their name.
    pub fn implicit_fields(&self) -> impl Iterator<Item = &FieldName> {
        self.maps.keys().chain(self.shape.limits.keys().filter(|name| !self.maps.contains_key(*name)))
    }

    /// Every field that is not treated as all others are.
    pub fn named_fields(&self) -> BTreeSet<&FieldName> {
        self.special.iter().chain(&self.blocked).chain(self.shape.fields.iter().flatten()).collect()
    }

    /// Whether these fields are the same in a row as in the hub.
    pub fn is_transparent(&self, fields: &Record) -> bool {
        self.maps.is_empty()
            && self.unlisted == Unlisted::Pass
            && self.blocked.is_empty()
            && self.shape == Shape::default()
            && (self.own.is_none() || fields.iter().all(|(name, _)| self.is_own(name)))
            && self.domain.map_fields().all(|field| fields.get(field).is_none())
    }

    /// A row in the hub's names. References are still row ids.
    pub fn view(&self, row: &Record) -> Record {
        let (mut view, is_transparent) = (row.clone(), self.is_transparent(row));
        if !is_transparent {
            view.retain(|name, _| matches!(self.route(name), Route::Direct));
        }
        for field in &self.special {
            let stands = match row.get(field) {
                Some(value) => {
                    is_transparent
                        && self.domain.fields.get(field).is_some_and(|it| elements::is_normal_list(it, value))
                }
                None => !self.maps.contains_key(field),
            };
            if !stands {
                view.put(field, self.read(field, row).as_ref());
            }
        }
        view
    }

    /// Quick to ask, and mostly false: only a mapping makes something of a field that the row lacks.
    pub fn may_read(&self, field: &str, row: &Record) -> bool {
        row.get(field).is_some() || self.maps.contains_key(field)
    }

    /// One field of the view.
    pub fn read(&self, field: &FieldName, row: &Record) -> Option<Value> {
        let get = |theirs: &FieldName| {
            let stand_in = self.shape.limits.get(theirs).and_then(|limit| limit.stand_in.as_ref());
            row.get(theirs).filter(|value| Some(*value) != stand_in)
        };
        let value = match self.route(field) {
            Route::Nowhere => return None,
            Route::Direct => get(field)?.clone(),
            Route::Mapped(map) => match &map.translate {
                Translation::AsIs | Translation::WriteConstant(_) | Translation::WriteDerived { .. } => {
                    get(map.their_name())?.clone()
                }
                Translation::Table(pairs) => {
                    look_up(get(map.their_name())?, pairs.iter().map(|(hub, theirs)| (theirs, hub)))
                }
                Translation::Convert { read, .. } => read.0(get(map.their_name())?)?,
                Translation::ReadConstant(value) => value.clone(),
                Translation::ReadDerived { derive, .. } => derive.0(row)?,
                Translation::Slots(slots) => Value::list(slots.iter().filter_map(|slot| {
                    let value = get(&slot.theirs).filter(|value| !value.is_blank())?;
                    Some(if slot.label.is_empty() { value.clone() } else { with_label(value, &slot.label) })
                })),
            },
        };
        match self.domain.fields.get(field) {
            Some(declared)
                if declared.rule == Rule::Set(ElementKey::Entry) && self.slots(field).is_none() =>
            {
                maps::to_entries(&value)
            }
            declared => elements::normalise(declared, value),
        }
    }

    fn slots(&self, field: &FieldName) -> Option<&[Slot]> {
        if let Translation::Slots(slots) = &self.maps.get(field)?.translate { Some(slots) } else { None }
    }

    /// The elements of a set for which the mapping has no slot.
    pub fn without_slot<'h>(&self, field: &FieldName, hub: &'h Record) -> Vec<&'h Value> {
        self.slots(field).map(|slots| fill(slots, hub.elements(field)).1).unwrap_or_default()
    }

    /// What the system's fields should hold for one field of `hub`.
    pub fn write(&self, field: &FieldName, hub: &Record) -> Vec<(FieldName, Option<Value>)> {
        let map = hub.get(field).filter(|_| self.domain.is_map(field)).map(maps::from_entries);
        let value = map.as_ref().or(hub.get(field));
        let mut written = match self.route(field) {
            Route::Nowhere => Vec::new(),
            Route::Direct => vec![(field.clone(), value.cloned())],
            Route::Mapped(map) => {
                let one = |value| vec![(map.their_name().clone(), value)];
                match &map.translate {
                    Translation::AsIs => one(value.cloned()),
                    Translation::Table(pairs) => {
                        one(value.map(|v| look_up(v, pairs.iter().map(|(hub, theirs)| (hub, theirs)))))
                    }
                    Translation::Convert { write, .. } => one(value.and_then(|value| write.0(value))),
                    Translation::WriteConstant(value) => one(Some(value.clone())),
                    Translation::WriteDerived { derive, .. } => one(derive.0(hub)),
                    Translation::Slots(slots) => fill(slots, hub.elements(field)).0,
                    Translation::ReadConstant(_) | Translation::ReadDerived { .. } => Vec::new(),
                }
            }
        };
        written.retain(|(theirs, _)| self.has_room_for(theirs));
        for (theirs, value) in &mut written {
            if let Some(limit) = self.shape.limits.get(theirs) {
                let stand_in = limit.stand_in.as_ref().filter(|_| value.as_ref().is_none_or(Value::is_blank));
                *value = stand_in.cloned().or_else(|| value.as_ref().map(|value| fit(limit, value)));
            }
        }
        written
    }

    /// As much of a value as the system could hold.
    pub fn reduce(&self, field: &FieldName, value: &Value) -> Option<Value> {
        let is_whole = match self.route(field) {
            Route::Nowhere => return None,
            Route::Direct => self.has_room_for(field) && !self.shape.limits.contains_key(field),
            Route::Mapped(map) => match map.translate {
                Translation::WriteConstant(_)
                | Translation::WriteDerived { .. }
                | Translation::ReadConstant(_) => return None,
                Translation::ReadDerived { .. } => true,
                Translation::Slots(_) => false,
                _ => self.has_room_for(map.their_name()) && !self.shape.limits.contains_key(map.their_name()),
            },
        };
        if is_whole {
            return Some(value.clone());
        }
        let written = self.write(field, &Record::new().with(field, value));
        self.read(field, &written.into_iter().filter_map(|(theirs, value)| Some((theirs, value?))).collect())
    }

    /// As much of a record as the system could hold.
    pub fn reduce_all(&self, fields: &Record) -> Record {
        fields.iter().filter_map(|(name, value)| Some((name, self.reduce(name, value)?))).collect()
    }

    /// Whether a row holds a value that a declared limit may have cut to fit.
    pub fn may_be_cut(&self, row: &Record) -> bool {
        let is_at = |limit: &Limit, value: &Value| match value.unlabelled() {
            Value::Text(text) => limit.chars == Some(text.chars().count()),
            Value::Date(_) => limit.date_only,
            _ => false,
        };
        self.shape
            .limits
            .iter()
            .any(|(name, limit)| row.elements(name).iter().any(|value| is_at(limit, value)))
    }

    /// Whether `reduce` can ever lose anything.
    pub fn is_lossy(&self) -> bool {
        let loses = |map: &FieldMap| {
            use Translation::{AsIs, Convert, ReadDerived, Table};
            map.effective_level() == Level::None
                || !matches!(map.translate, AsIs | Table(_) | Convert { .. } | ReadDerived { .. })
        };
        self.unlisted == Unlisted::Ignore || self.shape != Shape::default() || self.maps.values().any(loses)
    }

    /// A hash of what the system's values mean for this field, if it is read at all.
    pub fn meaning(&self, field: &FieldName) -> Option<Digest> {
        let digest = Digest::new("meaning");
        match self.route(field) {
            Route::Direct => Some(digest),
            // It was not read before it was mapped, unlike the fields that nothing names.
            Route::Mapped(map) if self.is_extension(field) => Some(map.digest_translation(digest)),
            Route::Mapped(map) if matches!(map.translate, Translation::AsIs) && map.their_name() == field => {
                Some(digest)
            }
            Route::Mapped(map) => Some(map.digest_translation(digest)),
            Route::Nowhere => None,
        }
    }

    /// Adds what the system can hold of this field.
    pub fn digest_room(&self, digest: Digest, field: &FieldName) -> Digest {
        let size = |size: Option<usize>| size.map_or(u64::MAX, |size| size as u64);
        self.their_fields(field).into_iter().fold(digest, |digest, theirs| {
            let digest = digest.number(self.has_room_for(theirs).into());
            let Some(limit) = self.shape.limits.get(theirs) else { return digest };
            let digest =
                digest.number(size(limit.chars)).number(size(limit.elements)).number(limit.date_only.into());
            limit.stand_in.iter().fold(digest, Digest::value)
        })
    }
}

fn look_up<'a>(value: &'a Value, pairs: impl Iterator<Item = (&'a Value, &'a Value)> + Clone) -> Value {
    let one = |value: &'a Value| pairs.clone().find(|(from, _)| *from == value).map_or(value, |(_, to)| to);
    match value {
        Value::List(elements) => Value::list(elements.iter().map(one)),
        _ => one(value).clone(),
    }
}

fn with_label(value: &Value, label: &str) -> Value {
    match value {
        Value::Structure(parts) => parts.clone().with("label", label).into(),
        _ => Value::labelled(value, label),
    }
}

/// Labelled slots choose first, so that an unlabelled one does not take the only mobile number.
/// Also returns the elements that are left over.
fn fill<'v>(slots: &[Slot], elements: &'v [Value]) -> (Vec<(FieldName, Option<Value>)>, Vec<&'v Value>) {
    let mut left: Vec<&Value> = elements.iter().collect();
    let (labelled, unlabelled): (Vec<&Slot>, Vec<&Slot>) =
        slots.iter().partition(|slot| !slot.label.is_empty());
    let fill_one = |slot: &Slot| {
        let fits = |element: &&Value| {
            let mut labels = element.label().and_then(Value::as_text).unwrap_or_default().split(',');
            slot.label.is_empty() || labels.any(|label| label.trim().eq_ignore_ascii_case(&slot.label))
        };
        (slot.theirs.clone(), left.iter().position(fits).map(|at| left.remove(at).unlabelled().clone()))
    };
    (labelled.into_iter().chain(unlabelled).map(fill_one).collect(), left)
}

fn fit(limit: &Limit, value: &Value) -> Value {
    match value {
        Value::Text(text) => match limit.chars.and_then(|most| text.char_indices().nth(most)) {
            Some((end, _)) => text[..end].into(),
            None => value.clone(),
        },
        Value::DateTime(time) if limit.date_only => time.local().date().into(),
        Value::List(elements) => {
            Value::list(elements.iter().take(limit.elements.unwrap_or(usize::MAX)).map(|e| fit(limit, e)))
        }
        Value::Structure(parts) => match parts.get("value") {
            Some(inner) => parts.clone().with("value", fit(limit, inner)).into(),
            None => value.clone(),
        },
        _ => value.clone(),
    }
}
