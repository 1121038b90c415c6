//! A write that takes several requests, and may have stopped between two of them.

use crate::config::Rule;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{Record, Value};
use crate::store::{Bases, Intent};

/// `seen` is the row as these writes would have left it, had they finished. In a field that they may not have reached,
/// whatever is missing from `observed`, or still as it was `before`, is no edit and is owed again.
pub fn owe_again<'w>(
    env: Env<'_>,
    writes: impl Iterator<Item = &'w Intent> + Clone,
    bases: &mut Bases,
    seen: &mut Record,
    [before, observed]: [&Record; 2],
) {
    let apart = elements::changed(env.domain(), seen, observed)
        .filter(|field| writes.clone().any(|write| env.context.may_leave_unfinished(write, field)));
    for field in Vec::from_iter(apart.cloned()) {
        let left = match env.domain().rule(&field) {
            Rule::Set(rule) => {
                let (whole, found) = (seen.elements(&field), observed.elements(&field));
                let is_old = |element: &Value| before.elements(&field).contains(element);
                let pairs = found.iter().zip(elements::pair(rule, found, whole));
                elements::to_value(pairs.filter_map(|(element, at)| match is_old(element) {
                    true => Some(element.clone()),
                    false => Some(whole[at?].clone()),
                }))
            }
            _ => match observed.get(&field) {
                Some(found) if before.get(&field) != Some(found) => continue,
                found => found.cloned(),
            },
        };
        if !elements::same(env.domain(), &field, left.as_ref(), seen.get(&field)) {
            seen.put(&field, left.as_ref());
            bases.resend.extend(env.context.receives_edit(&field).then_some(field));
        }
    }
}
