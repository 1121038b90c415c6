//! The hashes by which a row finds its record.
//!
//! A system with limits holds only part of a record, so keys come in several spaces. Plain keys are of
//! fields as they are. A record also has keys as each limited system would hold it, for that system's
//! rows to find. And a record that came from a limited system has keys for fuller rows to find, once
//! those are reduced in the same way.

use std::sync::Arc;

use super::rules::context::{CollectionRules, ContextRules};
use super::values::elements;
use crate::config::{ElementKey, JoinKey, Rule};
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{ContextId, HubRecord, Key, Link};

/// One rule gives a record no more keys than this, however large its sets.
const MOST_PER_RULE: usize = 256;

const USUAL_NAME_BYTES: usize = 64;

/// What a row looks for.
pub struct Probe {
    /// The keys of each rule, strongest first. The last rule is equal content.
    pub rules: Vec<Vec<Key>>,
    pub identities: Vec<Key>,
}

fn space(name: &str, of: i64) -> Key {
    Key::new(&Digest::new(name).number(of.cast_unsigned()))
}

fn seed<'a>(collection: &CollectionRules, fields: impl Iterator<Item = &'a FieldName>) -> Digest {
    fields.fold(Digest::new("key").number(collection.id.0.cast_unsigned()), |digest, field| {
        digest.text(field.as_str())
    })
}

fn hash_text(text: &str) -> u64 {
    Digest::new("").text(text).finish()
}

/// Appends the values that one form of a key's part has in a record.
fn form_values(collection: &CollectionRules, form: &[FieldName], fields: &Record, values: &mut Vec<u64>) {
    let [field] = form else {
        let mut text = String::with_capacity(USUAL_NAME_BYTES);
        for field in form {
            match fields.get(field).filter(|value| !value.is_blank()) {
                Some(Value::Text(part)) => text.push_str(part),
                Some(part) => text.push_str(&part.to_string()),
                None => return,
            }
            text.push(' ');
        }
        values.push(hash_text(&elements::fold(&text)));
        return;
    };
    let exact = |value: &Value| Digest::new("").value(value).finish();
    match (collection.domain.rule(field), fields.get(field).filter(|value| !value.is_blank())) {
        (_, None) => {}
        (Rule::Set(ElementKey::Whole), Some(set)) => {
            values.extend(set.elements().iter().filter(|e| !e.is_blank()).map(exact))
        }
        (Rule::Set(rule), Some(set)) => {
            values.extend(
                set.elements()
                    .iter()
                    .filter_map(|element| elements::key_text(rule, element))
                    .map(|text| hash_text(&text)),
            );
        }
        (Rule::Single | Rule::Group(_), Some(Value::Text(text))) => {
            values.push(hash_text(&elements::fold(text)))
        }
        (_, Some(value)) => values.push(exact(value)),
    }
}

/// Appends a key for each way of taking one value from every part.
fn rule_keys(collection: &CollectionRules, rule: &JoinKey, fields: &Record, keys: &mut Vec<Key>) {
    fn combine(digest: Digest, values: &[u64], counts: &[usize], keys: &mut Vec<Key>, most: usize) {
        let Some((count, counts)) = counts.split_first() else { return keys.push(Key::new(&digest)) };
        let (these, others) = values.split_at(*count);
        for value in these {
            if keys.len() < most {
                combine(digest.clone().number(*value), others, counts, keys, most);
            }
        }
    }
    let (mut values, mut counts, mut part_values) = (Vec::new(), Vec::new(), Vec::new());
    for part in &rule.parts {
        part.iter().for_each(|form| form_values(collection, form, fields, &mut part_values));
        if part_values.is_empty() {
            return;
        }
        part_values.sort_unstable();
        part_values.dedup();
        counts.push(part_values.len());
        values.append(&mut part_values);
    }
    combine(seed(collection, rule.fields()), &values, &counts, keys, keys.len() + MOST_PER_RULE);
}

fn content_key(collection: &CollectionRules, fields: &Record) -> Option<Key> {
    // Asked of all at once, the processor fetches their texts together.
    let (mut digest, has_blanks) = (None, fields.iter().any(|(_, value)| value.is_blank()));
    for (name, value) in fields.iter().filter(|(_, value)| !(has_blanks && value.is_blank())) {
        let field = collection.domain.fields.get(name);
        let rule = field.map_or(&Rule::Single, |field| &field.rule);
        if matches!(rule, Rule::Identity | Rule::Volatile)
            || field.is_some_and(|field| field.refers_to.is_some())
        {
            continue;
        }
        let named = digest.unwrap_or_else(|| seed(collection, std::iter::empty())).text(name.as_str());
        digest = Some(match rule {
            // A sum does not depend on order.
            Rule::Set(_) => named.number(
                value.elements().iter().fold(0, |sum, e| Digest::new("").value(e).finish().wrapping_add(sum)),
            ),
            _ => named.value(value),
        });
    }
    digest.as_ref().map(Key::new)
}

/// The plain keys of each rule, then of equal content.
pub fn by_rule(collection: &CollectionRules, fields: &Record) -> Vec<Vec<Key>> {
    let content = content_key(collection, fields);
    let declared = collection.domain.keys.iter().map(|rule| {
        let mut keys = Vec::new();
        rule_keys(collection, rule, fields, &mut keys);
        keys
    });
    declared.chain([Vec::from_iter(content)]).collect()
}

/// The same keys that a rule made of just that identity field would give.
pub fn identities(collection: &CollectionRules, fields: &Record) -> Vec<Key> {
    let declared = collection.domain.fields.iter().filter(|(_, field)| field.rule == Rule::Identity);
    let key = |(name, _)| {
        let value = fields.get(name).filter(|value| !value.is_blank())?;
        Some(Key::new(&seed(collection, std::iter::once(name)).number(Digest::new("").value(value).finish())))
    };
    declared.filter_map(key).collect()
}

/// One context for each different set of limits.
fn limited_contexts(collection: &CollectionRules) -> impl Iterator<Item = (&ContextRules, Key)> {
    let is_first = |context: &ContextRules| {
        collection
            .contexts
            .iter()
            .find(|other| other.limits_hash == context.limits_hash)
            .is_some_and(|first| first.id == context.id)
    };
    collection
        .contexts
        .iter()
        .filter_map(move |context| Some((context, context.limits_hash.filter(|_| is_first(context))?)))
}

fn reduced(collection: &CollectionRules, context: &ContextRules, fields: &Record) -> Vec<Vec<Key>> {
    match context.limits_hash {
        Some(_) => by_rule(collection, &context.translator.reduce_all(fields)),
        None => by_rule(collection, fields),
    }
}

fn finish(mut keys: Vec<Key>) -> Arc<[Key]> {
    keys.sort_unstable();
    keys.dedup();
    keys.into()
}

pub fn of_record(collection: &CollectionRules, record: &HubRecord) -> Arc<[Key]> {
    let plain = by_rule(collection, &record.fields).concat();
    let source = collection.source_of(&record.origin).and_then(|context| context.limits_hash);
    let mut keys = identities(collection, &record.fields);
    for (context, limits) in limited_contexts(collection) {
        let (as_held, as_given) = (space("as held", limits.0), space("as given", limits.0));
        for key in reduced(collection, context, &record.fields).concat() {
            keys.push(key.tagged(as_held));
            // Where the hub has more than the system could have given, it is compared whole.
            keys.extend((source == Some(limits) && plain.contains(&key)).then(|| key.tagged(as_given)));
        }
    }
    keys.extend(plain);
    finish(keys)
}

/// The keys of a link's row that its record may lack.
pub fn of_link(
    collection: &CollectionRules,
    context: &ContextRules,
    link: &Link,
    fields: &Record,
    record_keys: &[Key],
) -> Arc<[Key]> {
    // A row that is its record, as most are, has no identity of its own.
    let is_record = || link.is_present() && context.translator.is_transparent() && link.bases.seen == *fields;
    if link.bases.seen.is_empty() || is_record() {
        return Arc::default();
    }
    let view = context.view(&link.bases.seen);
    let mut keys = identities(collection, &view);
    keys.retain(|key| !record_keys.contains(key));
    if !link.is_present() {
        let space = vanished(context);
        keys.extend(reduced(collection, context, &view).concat().into_iter().map(|key| key.tagged(space)));
    }
    finish(keys)
}

/// Where a context's rows find a vanished row of their own, however much its record has changed.
fn vanished(context: &ContextRules) -> Key {
    space("vanished", context.id.0.into())
}

pub fn probe(collection: &CollectionRules, context: &ContextRules, view: &Record) -> Probe {
    let mut rules = reduced(collection, context, view);
    let spaces = [Some(vanished(context)), context.limits_hash.map(|limits| space("as held", limits.0))];
    for keys in &mut rules {
        let plain = keys.len();
        for space in spaces.iter().flatten() {
            keys.extend_from_within(..plain);
            keys.iter_mut().rev().take(plain).for_each(|key| *key = key.tagged(*space));
        }
    }
    for (other, limits) in
        limited_contexts(collection).filter(|(_, limits)| Some(*limits) != context.limits_hash)
    {
        let space = space("as given", limits.0);
        for (keys, more) in rules.iter_mut().zip(reduced(collection, other, view)) {
            keys.extend(more.into_iter().map(|key| key.tagged(space)));
        }
    }

    Probe { rules, identities: identities(collection, view) }
}

/// Moves keys into the space of one context's kept-out rows. Such a row is stored under what it would
/// look for, so a record finds it under what the record has.
pub fn kept_out(context: ContextId, keys: impl IntoIterator<Item = Key>) -> Arc<[Key]> {
    let space = space("kept out", context.0.into());
    finish(keys.into_iter().map(|key| key.tagged(space)).collect())
}
