//! Noticing that configuration has changed since a row was read or a key worked out.

use super::{Collection, Side, Translator};
use crate::config::{Filter, Level, Rule};
use crate::record::{Digest, FieldName};
use crate::store::{FieldTerms, Key, Terms};

/// A name that no system has, to ask how fields without a mapping or a limit are treated.
const ANY_OTHER: &str = "\0";

fn field_terms(side: &Side, field: &FieldName) -> (Option<i64>, Option<i64>) {
    let meaning = side.translator.meaning(field);
    let written = meaning.clone().filter(|_| side.receives_edit(field));
    let write =
        written.map(|digest| side.translator.digest_room(digest, field).number(side.mirrors(field).into()));
    let read = meaning.map(|digest| digest.number(side.translator.lacks(field).into()));
    (read.map(|digest| Key::new(&digest).0), write.map(|digest| Key::new(&digest).0))
}

/// The terms that `side` now has, given the ones that it had. They have a new revision if any row
/// could be treated differently.
pub fn advance(side: &Side, old: &Terms) -> Terms {
    let other = FieldName::from(ANY_OTHER);
    let mut names = side.translator.named_fields();
    let mut digest = (Digest::new("terms")
        .number(side.level as u64)
        .number(side.gives.bits())
        .number(side.receives.bits()))
    .number(side.untaken as u64)
    .number(side.filtered_out as u64);
    digest = side.filters.iter().fold(digest, Filter::digest);
    for field in names.iter().copied().chain([&other]) {
        let (read, write) = field_terms(side, field);
        let uses = [side.gives_new(field), side.gives_edit(field), side.receives_new(field)];
        digest =
            uses.into_iter().fold(digest.text(field.as_str()), |digest, used| digest.number(used.into()));
        digest = [read, write]
            .into_iter()
            .fold(digest, |digest, hash| digest.number(hash.unwrap_or(0).cast_unsigned()));
    }
    let fingerprint = Key::new(&digest).0;
    if old.revision > 0 && fingerprint == old.fingerprint {
        return old.clone();
    }
    let revision = old.revision.saturating_add(1);
    // Nothing is read or written while a context is switched off, so its bases stay good.
    if side.level == Level::None {
        return Terms { revision, fingerprint, ..old.clone() };
    }
    let advanced = |field: &FieldName| {
        let ((read, write), old) = (field_terms(side, field), old.of(field));
        FieldTerms {
            read,
            write,
            read_since: if read.is_some() && read != old.read { revision } else { old.read_since },
            write_since: if write.is_some() && write != old.write { revision } else { old.write_since },
        }
    };
    names.extend(old.fields.keys());
    let others = advanced(&other);
    let fields =
        names.into_iter().map(|field| (field.clone(), advanced(field))).filter(|(_, terms)| *terms != others);
    Terms { revision, fingerprint, fields: fields.collect(), others }
}

/// Names what a system can hold, unless that is everything.
pub fn lens(translator: &Translator) -> Option<Key> {
    let other = FieldName::from(ANY_OTHER);
    let add = |digest: Digest, field: &FieldName| {
        let meaning = translator.meaning(field).map_or(0, |meaning| meaning.finish());
        translator.digest_room(digest.text(field.as_str()).number(meaning), field)
    };
    let names = translator.named_fields().into_iter().chain([&other]);
    translator.is_lossy().then(|| Key::new(&names.fold(Digest::new("lens"), add)))
}

/// Changes whenever the keys or due times of a collection's entries could.
pub fn fingerprint(collection: &Collection) -> i64 {
    let mut digest = Digest::new("filled").number(collection.is_referred_to.into());
    for side in &collection.sides {
        let lens = side.lens.map_or(0, |lens| lens.0.cast_unsigned());
        digest = digest.number(side.id.0.into()).number(side.terms.revision.into()).number(lens);
    }
    for key in &collection.domain.keys {
        digest = key
            .fields()
            .fold(digest.number(key.parts.len() as u64), |digest, field| digest.text(field.as_str()));
    }
    for (name, field) in &collection.domain.fields {
        let rule = match &field.rule {
            Rule::Single | Rule::Group(_) if field.refers_to.is_none() => continue,
            rule => format!("{rule:?}"),
        };
        digest = digest.text(name.as_str()).text(&rule).number(field.refers_to.is_some().into());
    }
    Key::new(&digest).0
}
