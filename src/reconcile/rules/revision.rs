//! Noticing that configuration has changed since a row was read or a key worked out.

use super::context::{CollectionRules, ContextRules};
use super::translate::{ANY_OTHER, Translator};
use crate::config::{Domain, ElementKey, Filter, Level, Meaning, Rule};
use crate::record::{Digest, FieldName};
use crate::store::{ConfigHistory, FieldHistory, Key, Revision};

fn field_hashes(context: &ContextRules, field: &FieldName) -> (Option<i64>, Option<i64>) {
    let meaning = context.translator.meaning(field);
    let written = meaning.clone().filter(|_| context.receives_edit(field));
    let write = written
        .map(|digest| context.translator.digest_room(digest, field).number(context.mirrors(field).into()));
    let read = meaning.map(|digest| digest.number(context.translator.lacks(field).into()));
    (read.map(|digest| Key::new(&digest).0), write.map(|digest| Key::new(&digest).0))
}

/// A context's history with its present configuration added. That is a new revision if any row could be treated
/// differently.
pub fn advance(context: &ContextRules, old: &ConfigHistory) -> ConfigHistory {
    let other = FieldName::from(ANY_OTHER);
    let mut names = context.translator.named_fields();
    // Here and below, a digest's label is part of a stored hash, and must not be reworded.
    let mut digest = (Digest::new("terms")
        .number(context.level as u64)
        .number(context.gives.bits())
        .number(context.receives.bits()))
    .number(context.untaken as u64)
    .number(context.filtered_out as u64);
    digest = context.filters.iter().fold(digest, Filter::digest);
    // A row that is kept out is remembered only by its keys.
    digest = digest_keys(digest, context.domain());
    for field in names.iter().copied().chain([&other]) {
        let (read, write) = field_hashes(context, field);
        let uses = [context.gives_new(field), context.gives_edit(field), context.receives_new(field)];
        digest =
            uses.into_iter().fold(digest.text(field.as_str()), |digest, used| digest.number(used.into()));
        digest = [read, write]
            .into_iter()
            .fold(digest, |digest, hash| digest.number(hash.unwrap_or(0).cast_unsigned()));
    }
    let fingerprint = Key::new(&digest).0;
    if old.revision.0 > 0 && fingerprint == old.fingerprint {
        return old.clone();
    }
    let revision = Revision(old.revision.0.saturating_add(1));
    // Nothing is read or written while a context is switched off, so its bases stay good.
    if context.level == Level::None {
        return ConfigHistory { revision, fingerprint, ..old.clone() };
    }
    let advanced = |field: &FieldName| {
        let ((read, write), old) = (field_hashes(context, field), old.of(field));
        FieldHistory {
            read,
            write,
            read_since: if read.is_some() && read != old.read { revision } else { old.read_since },
            write_since: if write.is_some() && write != old.write { revision } else { old.write_since },
        }
    };
    names.extend(old.fields.keys());
    let others = advanced(&other);
    let fields = names
        .into_iter()
        .map(|field| (field.clone(), advanced(field)))
        .filter(|(_, history)| *history != others);
    ConfigHistory { revision, fingerprint, fields: fields.collect(), others }
}

/// A hash of what a system can hold, unless that is everything.
pub fn limits_hash(translator: &Translator) -> Option<Key> {
    let other = FieldName::from(ANY_OTHER);
    let add = |digest: Digest, field: &FieldName| {
        let meaning = translator.meaning(field).map_or(0, |meaning| meaning.finish());
        translator.digest_room(digest.text(field.as_str()).number(meaning), field)
    };
    let names = translator.named_fields().into_iter().chain([&other]);
    translator.is_lossy().then(|| Key::new(&names.fold(Digest::new("lens"), add)))
}

/// Changes whenever the keys or due times of a collection's entries could.
pub fn fingerprint(collection: &CollectionRules) -> i64 {
    let mut digest = Digest::new("filled").number(collection.is_referred_to.into());
    for context in &collection.contexts {
        let limits = context.limits_hash.map_or(0, |hash| hash.0.cast_unsigned());
        digest = digest.number(context.id.0.into()).number(context.config.revision.0.into()).number(limits);
        digest = context.sharing.iter().fold(digest, |digest, it| digest.number(it.space.0.cast_unsigned()));
    }
    for context in collection.contexts.iter().filter(|_| collection.bridges_groups) {
        digest = digest.number(context.group_form as u64);
    }
    digest = digest_keys(digest, &collection.domain);
    for (name, field) in collection.domain.fields.iter() {
        let is_plain = matches!(field.rule, Rule::Single | Rule::Group(_))
            && field.refers_to.is_none()
            && !field.holds_uids;
        if !is_plain {
            digest = digest_rule(digest.text(name.as_str()), &field.rule)
                .number(u64::from(field.refers_to.is_some()) + 2 * u64::from(field.holds_uids));
        }
    }
    Key::new(&digest).0
}

fn digest_keys(mut digest: Digest, domain: &Domain) -> Digest {
    for key in &domain.keys {
        digest =
            key.fields().chain(&key.without).fold(digest.number(key.parts.len() as u64), |digest, field| {
                digest.text(field.as_str()).text(domain.meaning_of(field).map_or("", Meaning::label))
            });
    }
    digest
}

fn digest_rule(digest: Digest, rule: &Rule) -> Digest {
    match rule {
        Rule::Single => digest.text("single"),
        Rule::Identity => digest.text("identity"),
        Rule::Volatile => digest.text("volatile"),
        Rule::Group(name) => digest.text("group").text(name.as_str()),
        Rule::Set(ElementKey::Whole) => digest.text("whole"),
        Rule::Set(ElementKey::Text) => digest.text("text"),
        Rule::Set(ElementKey::Email) => digest.text("email"),
        Rule::Set(ElementKey::Phone) => digest.text("phone"),
        Rule::Set(ElementKey::Value) => digest.text("value"),
        Rule::Set(ElementKey::Address) => digest.text("address"),
        Rule::Set(ElementKey::Alarm) => digest.text("alarm"),
        Rule::Set(ElementKey::Property) => digest.text("property"),
        Rule::Set(ElementKey::Entry) => digest.text("entry"),
        Rule::Set(ElementKey::Parts(names)) => {
            names.iter().map(FieldName::as_str).fold(digest.text("parts"), Digest::text)
        }
    }
}
