//! The evidence that stops a join although a key matches.

use crate::config::{Domain, JoinKey, Meaning};
use crate::reconcile::groups::forms;
use crate::reconcile::keys;
use crate::reconcile::meaning::compare;
use crate::reconcile::rules::context::{CollectionRules, Env};
use crate::record::{FieldName, Record};
use crate::store::HubRecord;

/// The first field in which two that share a key of this rule are seen to be different records. A difference that
/// `is_excused` does not count.
///
/// A key of a number, an address or a day is only a rough likeness, so such a part must be confirmed here too.
pub fn find<'r>(
    domain: &Domain,
    rule: &'r JoinKey,
    [left, right]: [&Record; 2],
    is_excused: impl Fn(&FieldName) -> bool,
) -> Option<&'r FieldName> {
    let is_rough = |field: &&FieldName| domain.meaning_of(field).is_some_and(|it| it != Meaning::Name);
    let rough = rule.parts.iter().filter(|forms| forms.len() == 1).flatten().flatten().filter(is_rough);
    let is_one_sided = |field| compare::has(domain, field, left) != compare::has(domain, field, right);
    // Most that share a key have the very same values, which need not be read for their meaning.
    let naming_differs = left.differences(right).any(|(field, ..)| compare::is_naming(domain, field));
    let may_tell = |field: &&FieldName| match compare::is_naming(domain, field) {
        true => naming_differs,
        false => left.get(field) != right.get(field),
    };
    let differing = rough
        .chain(rule.vetoes())
        .filter(may_tell)
        .filter(|field| compare::differ(domain, field, left, right));
    differing
        .chain(rule.only_if_equal.iter().filter(may_tell).filter(|field| is_one_sided(field)))
        .find(|field| !is_excused(field))
}

/// Whether two records are told apart under a rule. A group is never a person, whatever it is called.
pub fn stop(
    domain: &Domain,
    rule: &JoinKey,
    pair: [&Record; 2],
    is_excused: impl Fn(&FieldName) -> bool,
) -> bool {
    let [left, right] = pair.map(|fields| forms::is_group(domain, fields));
    let is_by_name = rule.fields().any(|field| domain.meaning_of(field) == Some(Meaning::Name));
    left != right && rule.vetoes().next().is_some()
        || is_by_name && compare::have_other_accents(domain, pair[0], pair[1])
        || find(domain, rule, pair, is_excused).is_some()
}

/// The same for a row and a record. What a system's limits account for is no evidence.
pub fn stop_join(env: Env<'_>, rule: &JoinKey, row: &Record, record: &HubRecord) -> bool {
    let source = env.collection.source_of(&record.origin);
    let is_excused = |field: &FieldName| match (row.get(field), record.fields.get(field)) {
        (Some(row), Some(hub)) => {
            env.context.cuts_to(field, hub, row) || source.is_some_and(|it| it.cuts_to(field, row, hub))
        }
        (None, Some(_)) => env.context.drops(field),
        (Some(_), None) => source.is_some_and(|it| it.drops(field)),
        (None, None) => false,
    };
    stop(env.domain(), rule, [row, &record.fields], is_excused)
}

/// The place of the strongest rule by which two records are one. Equal content comes after the domain's own.
pub fn rule_that_joins(collection: &CollectionRules, pair: [&Record; 2]) -> Option<usize> {
    let (domain, [ours, theirs]) = (&collection.domain, pair.map(|fields| keys::by_rule(collection, fields)));
    (0..ours.len()).find(|at| {
        ours[*at].iter().any(|key| theirs[*at].contains(key))
            && domain.keys.get(*at).is_none_or(|rule| !stop(domain, rule, pair, |_| false))
    })
}
