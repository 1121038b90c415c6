//! The elements of sets: what identifies one, and which two are the same.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use crate::config::{Domain, ElementKey, Field, Rule};
use crate::reconcile::meaning::compare;
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{CellId, Key};

/// For each element of one list, the index of its partner in another.
pub type Pairs = Vec<Option<usize>>;

/// Pairing by likeness compares every two leftovers, so it is tried only on this many.
const MOST_LOOSE: usize = 32;
/// Up to this many elements, a search is cheaper than a table.
const MOST_SEARCHED: usize = 8;
/// And so are this many searches of a longer list.
const SCANS_BEFORE_TABLE: usize = 3;

/// Lower case, with single spaces between words.
pub fn fold(text: &str) -> Cow<'_, str> {
    // With no early exit, the processor checks many bytes at once.
    if text.bytes().fold(true, |is_word, byte| is_word & byte.is_ascii_graphic()) {
        let has_capitals = text.bytes().fold(false, |has, byte| has | byte.is_ascii_uppercase());
        return if has_capitals { text.to_ascii_lowercase().into() } else { text.into() };
    }
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !folded.is_empty() {
            folded.push(' ');
        }
        if word.is_ascii() {
            let start = folded.len();
            folded.push_str(word);
            folded[start..].make_ascii_lowercase();
        } else {
            folded.extend(word.chars().flat_map(char::to_lowercase));
        }
    }
    folded.into()
}

/// A value that a system gave, in the one form that the hub compares.
pub fn normalise(field: Option<&Field>, value: Value) -> Option<Value> {
    let Some(field) = field.filter(|field| !is_normal_list(field, &value)) else { return Some(value) };
    match (&value, &field.rule) {
        (Value::List(elements), Rule::Set(_)) if elements.is_empty() => None,
        (Value::Text(_), Rule::Set(_)) if value.is_blank() => None,
        (Value::List(_), _) | (_, Rule::Set(_)) => Some(Value::list(
            value.elements().iter().map(|e| normal_form(field, e).unwrap_or_else(|| e.clone())),
        )),
        _ => Some(normal_form(field, &value).unwrap_or(value)),
    }
}

/// Whether a value is a list that is in that form already, as most are.
pub fn is_normal_list(field: &Field, value: &Value) -> bool {
    matches!(value, Value::List(all) if !all.is_empty() && all.iter().all(|it| normal_form(field, it).is_none()))
}

/// An element in that form, unless it is in it already.
fn normal_form(field: &Field, element: &Value) -> Option<Value> {
    let labelled = matches!(field.rule, Rule::Set(ElementKey::Email | ElementKey::Phone | ElementKey::Value));
    match element {
        Value::Text(id) if field.refers_to.is_some() && !id.is_empty() => Some(Value::reference(&**id)),
        Value::Integer(id) if field.refers_to.is_some() => Some(Value::reference(id.to_string())),
        Value::Text(_) if labelled => Some(Record::new().with("value", element).into()),
        _ => None,
    }
}

/// The text that identifies an element, unless it is blank or the whole element counts.
pub fn key_text<'v>(rule: &ElementKey, element: &'v Value) -> Option<Cow<'v, str>> {
    let text = match rule {
        ElementKey::Whole | ElementKey::Property => return None,
        ElementKey::Text | ElementKey::Email => fold(element.unlabelled().as_text()?),
        ElementKey::Phone => {
            let mut digits = element.unlabelled().as_text()?.to_owned();
            digits.retain(char::is_numeric);
            digits.into()
        }
        ElementKey::Value => element.unlabelled().as_text()?.into(),
        // The empty key is a key too.
        ElementKey::Entry => {
            return Some(
                element
                    .label()
                    .and_then(Value::as_text)
                    .map(|key| format!("={key}").into())
                    .unwrap_or_default(),
            );
        }
        ElementKey::Parts(_) | ElementKey::Address | ElementKey::Alarm => {
            let parts = element.as_structure()?;
            let text = |name: &str| match parts.get(name) {
                Some(Value::Text(text)) => fold(text),
                other => other
                    .map(|value| Digest::new("part").value(value).finish().to_string().into())
                    .unwrap_or_default(),
            };
            rule.parts().map(text).collect::<Vec<_>>().join("\n").into()
        }
    };
    (!text.trim_start().is_empty()).then_some(text)
}

pub fn key(rule: &ElementKey, element: &Value) -> Key {
    let digest = Digest::new("element");
    Key::new(&match (key_text(rule, element), rule) {
        (Some(text), _) => digest.text(&text),
        (None, _) if ignores_labels(rule) => digest.value(element.unlabelled()),
        (None, _) => digest.value(element),
    })
}

/// All that is kept of a value once it has been [forgotten](crate::reconcile::forgetting::fading).
pub fn faded(value: &Value) -> Key {
    Key(Digest::new("faded").value(value).finish().cast_signed())
}

/// Whether elements that differ only in their labels are one.
pub fn ignores_labels(rule: &ElementKey) -> bool {
    matches!(rule, ElementKey::Text | ElementKey::Email | ElementKey::Phone | ElementKey::Value)
}

/// The cell that holds a field, or in a set this element of it.
pub fn cell(domain: &Domain, field: &FieldName, element: Option<&Value>) -> CellId {
    match domain.rule(field) {
        Rule::Set(rule) => CellId { field: field.clone(), element: element.map(|it| key(rule, it)) },
        Rule::Group(group) => CellId::of_field(group),
        _ => CellId::of_field(field),
    }
}

/// A set's elements, or any other field's value.
pub fn cell_values<'a>(domain: &Domain, field: &FieldName, fields: &'a Record) -> &'a [Value] {
    match domain.rule(field) {
        Rule::Set(_) => fields.elements(field),
        _ => fields.get(field).map_or(&[], std::slice::from_ref),
    }
}

pub fn keys(rule: &ElementKey, elements: &[Value]) -> Vec<Key> {
    elements.iter().map(|element| key(rule, element)).collect()
}

/// Pairs elements that have one key, and then those that mean the same. Repeats pair by value, then by label,
/// then in order.
pub fn pair(rule: &ElementKey, left: &[Value], right: &[Value]) -> Pairs {
    if left == right {
        return (0..left.len()).map(Some).collect();
    }
    let mut pairs = pair_by_keys((left, &keys(rule, left)), (right, &keys(rule, right)));
    pair_loosely(&mut pairs, left, right, |ours, theirs| compare::are_one_element(rule, ours, theirs));
    pairs
}

/// Pairs the elements of a set with what they have become since.
pub fn pair_over_time(rule: &ElementKey, old: &[Value], new: &[Value]) -> Pairs {
    let mut pairs = pair(rule, old, new);
    pair_loosely(&mut pairs, old, new, |gone, come| compare::may_be_edit(rule, gone, come));
    pairs
}

pub fn pair_by_keys<'a>(left: (&'a [Value], &'a [Key]), right: (&'a [Value], &'a [Key])) -> Pairs {
    fn pass<'a, K: Hash + Eq>(
        pairs: &mut Pairs,
        sides: [(&'a [Value], &'a [Key]); 2],
        likeness: impl Fn(&'a Value) -> K,
    ) {
        let [left, right] = sides;
        if right.0.len() <= MOST_SEARCHED && left.0.len() <= MOST_SEARCHED {
            for at in 0..pairs.len() {
                let fits = |other: &usize| {
                    left.1[at] == right.1[*other]
                        && !pairs.contains(&Some(*other))
                        && likeness(&left.0[at]) == likeness(&right.0[*other])
                };
                pairs[at] = pairs[at].or_else(|| (0..right.0.len()).find(fits));
            }
            return;
        }
        let mut free: HashMap<(Key, K), VecDeque<usize>> = HashMap::default();
        for at in unpaired(pairs, right.0.len()) {
            free.entry((right.1[at], likeness(&right.0[at]))).or_default().push_back(at);
        }
        for (at, partner) in pairs.iter_mut().enumerate().filter(|(_, partner)| partner.is_none()) {
            *partner = free.get_mut(&(left.1[at], likeness(&left.0[at]))).and_then(VecDeque::pop_front);
        }
    }
    let mut pairs = pair_single_keys(left.1, right.1);
    pass(&mut pairs, [left, right], |element| element);
    pass(&mut pairs, [left, right], Value::label);
    pass(&mut pairs, [left, right], |_| ());
    pairs
}

/// Pairs the keys that each of two long lists has once, which leaves few to be told apart by their elements.
fn pair_single_keys(left: &[Key], right: &[Key]) -> Pairs {
    let mut pairs = vec![None; left.len()];
    if left.len().max(right.len()) > MOST_SEARCHED {
        let mut places = HashMap::<Key, [(usize, usize); 2]>::default();
        places.reserve(left.len());
        for (side, keys) in [left, right].into_iter().enumerate() {
            for (at, key) in keys.iter().enumerate() {
                let (count, place) = &mut places.entry(*key).or_default()[side];
                (*count, *place) = (*count + 1, at);
            }
        }
        for sides in places.into_values() {
            if let [(1, ours), (1, theirs)] = sides {
                pairs[ours] = Some(theirs);
            }
        }
    }
    pairs
}

/// Also pairs leftovers that are `alike`, where neither is like any other.
pub fn pair_loosely(
    pairs: &mut Pairs,
    left: &[Value],
    right: &[Value],
    alike: impl Fn(&Value, &Value) -> bool,
) {
    if !pairs.contains(&None) {
        return;
    }
    let lefts: Vec<usize> = (0..left.len()).filter(|at| pairs[*at].is_none()).collect();
    let rights = unpaired(pairs, right.len());
    if lefts.len() > MOST_LOOSE || rights.len() > MOST_LOOSE {
        return;
    }
    let all = lefts.iter().flat_map(|l| rights.iter().map(move |r| (*l, *r)));
    let matches: Vec<(usize, usize)> = all.filter(|(l, r)| alike(&left[*l], &right[*r])).collect();
    for &(l, r) in &matches {
        if matches.iter().filter(|other| other.0 == l || other.1 == r).count() == 1 {
            pairs[l] = Some(r);
        }
    }
}

/// The indexes below `count` that are nobody's partner.
pub fn unpaired(pairs: &Pairs, count: usize) -> Vec<usize> {
    let mut taken = vec![false; count];
    pairs.iter().flatten().for_each(|at| taken[*at] = true);
    (0..count).filter(|at| !taken[*at]).collect()
}

/// The same pairs from the other list, which has `count` elements.
pub fn invert(pairs: &Pairs, count: usize) -> Pairs {
    let mut inverse = vec![None; count];
    pairs
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((at, (*it)?)))
        .for_each(|(at, it)| inverse[it] = Some(at));
    inverse
}

/// A set's value: none if it has no elements.
pub fn to_value(elements: impl IntoIterator<Item = Value>) -> Option<Value> {
    let elements: Vec<Value> = elements.into_iter().collect();
    (!elements.is_empty()).then(|| elements.into())
}

pub fn same_elements<'a>(
    left: impl IntoIterator<Item = &'a Value>,
    right: impl IntoIterator<Item = &'a Value>,
) -> bool {
    let mut counts: HashMap<&Value, i64> = HashMap::default();
    left.into_iter().for_each(|element| *counts.entry(element).or_default() += 1);
    right.into_iter().for_each(|element| *counts.entry(element).or_default() -= 1);
    counts.values().all(|count| *count == 0)
}

/// The cells in which two records differ, once for each value that only one of them has.
pub fn changed_cells(domain: &Domain, old: &Record, new: &Record) -> Vec<CellId> {
    changed(domain, old, new).flat_map(|field| changed_in(domain, field, old, new)).collect()
}

/// The same for one field.
pub fn changed_in(domain: &Domain, field: &FieldName, old: &Record, new: &Record) -> Vec<CellId> {
    match domain.rule(field) {
        Rule::Set(_) => {
            let changed = differing(old.elements(field), new.elements(field));
            changed.iter().map(|element| cell(domain, field, Some(element))).collect()
        }
        _ if old.get(field) == new.get(field) => Vec::new(),
        _ => vec![cell(domain, field, None); [old, new].iter().filter_map(|it| it.get(field)).count()],
    }
}

/// The elements that only one of two sets has.
pub fn differing(left: &[Value], right: &[Value]) -> Vec<Value> {
    lacking(left, right).chain(lacking(right, left)).cloned().collect()
}

/// The elements of one set that another lacks. Sets mostly keep their order, so each is first looked for just after the
/// last that was found.
pub fn lacking<'v>(these: &'v [Value], others: &'v [Value]) -> impl Iterator<Item = &'v Value> {
    let (mut next, mut searches, mut places) = (0, 0, HashMap::<&Value, usize>::default());
    these.iter().filter(move |element| {
        let found = if others.get(next) == Some(element) {
            Some(next)
        } else if searches < SCANS_BEFORE_TABLE || others.len() <= MOST_SEARCHED {
            searches += 1;
            others.iter().position(|other| other == *element)
        } else {
            if places.is_empty() {
                places.extend(others.iter().zip(0..));
            }
            places.get(*element).copied()
        };
        next = found.map_or(next, |at| at + 1);
        found.is_none()
    })
}

/// Whether two values of a field are equal, the order of a set aside.
pub fn same(domain: &Domain, field: &FieldName, left: Option<&Value>, right: Option<&Value>) -> bool {
    let (a, b) = (left.map_or(&[][..], Value::elements), right.map_or(&[][..], Value::elements));
    let is_reordered = || lacking(a, b).next().is_none() && same_elements(a, b);
    left == right || a.len() == b.len() && matches!(domain.rule(field), Rule::Set(_)) && is_reordered()
}

/// Whether a field can be changed at all: identities and volatile fields cannot.
pub fn counts(domain: &Domain, field: &FieldName) -> bool {
    !matches!(domain.rule(field), Rule::Identity | Rule::Volatile)
}

/// The fields in which two records really differ.
pub fn changed<'a>(
    domain: &'a Domain,
    left: &'a Record,
    right: &'a Record,
) -> impl Iterator<Item = &'a FieldName> {
    left.differences(right)
        .filter(|(field, a, b)| counts(domain, field) && !same(domain, field, *a, *b))
        .map(|(field, ..)| field)
}

pub fn same_content(domain: &Domain, left: &Record, right: &Record) -> bool {
    changed(domain, left, right).next().is_none()
}
