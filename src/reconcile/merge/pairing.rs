//! Knowing an element of a set again after a system has respelt or cut it.

use crate::config::ElementKey;
use crate::reconcile::meaning::compare;
use crate::reconcile::values::elements::Pairs;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Value};
use crate::store::Bases;

/// Pairs what a system holds with what it was sent, allowing for what it did to the elements.
pub fn pair_seen(
    bases: &Bases,
    field: &FieldName,
    rule: &ElementKey,
    seen: &[Value],
    sent: &[Value],
) -> Pairs {
    let mut keys = elements::keys(rule, seen);
    let sent_keys = elements::keys(rule, sent);
    for respelling in bases
        .respellings_in(field)
        .filter(|it| sent_keys.contains(&it.ours) && !sent_keys.contains(&it.theirs))
    {
        keys.iter_mut().filter(|key| **key == respelling.theirs).for_each(|key| *key = respelling.ours);
    }
    let mut pairs = elements::pair_by_keys((seen, &keys), (sent, &sent_keys));
    elements::pair_loosely(&mut pairs, seen, sent, |seen, sent| compare::are_one_element(rule, seen, sent));
    elements::pair_loosely(&mut pairs, seen, sent, |seen, sent| match rule {
        ElementKey::Phone
            if let (Some(a), Some(b)) = (elements::key_text(rule, seen), elements::key_text(rule, sent)) =>
        {
            a.len().min(b.len()) >= damage::LEAST_DIGITS && (a.ends_with(&*b) || b.ends_with(&*a))
                || b.starts_with(&*a)
        }
        _ => damage::is_cut_of(sent.unlabelled(), seen.unlabelled()),
    });
    pairs
}

/// An element of the row, spelt as the one among `sent` that its system is known to have made it of.
pub fn in_our_spelling<'v>(
    bases: &Bases,
    field: &FieldName,
    rule: &ElementKey,
    element: &Value,
    mut sent: impl Iterator<Item = &'v Value>,
) -> Value {
    let key =
        (!bases.respellings.is_empty()).then(|| bases.our_key(field, elements::key(rule, element))).flatten();
    let ours = key.and_then(|key| sent.find(|it| elements::key(rule, it) == key));
    ours.map_or_else(|| element.clone(), |ours| damage::respell(rule, ours, element))
}
