//! Which suspect rows belong to the accidents that a context's survey has found.

use std::collections::{BTreeMap, BTreeSet};

use super::shuffle::Shuffle;
use super::signs::{FieldEdit, Signs};
use crate::reconcile::rules::context::Env;
use crate::record::{FieldName, Timestamp};
use crate::store::{Entry, HoldKind, Step};

/// The accidents that a context has had. By default there are none.
#[derive(Default)]
pub struct Ruling {
    /// The time that it has gone back to.
    pub rollback: Option<Timestamp>,
    /// The last step before that time.
    pub last_kept: Option<Step>,
    pub shuffle: Option<Shuffle>,
    /// The fields that too many records have lost.
    pub clears: BTreeSet<FieldName>,
    /// For each field whose clears pass, how many records are known to keep it.
    pub keepers: BTreeMap<FieldName, u64>,
}

impl Ruling {
    /// The hold that a suspect row belongs in, and the fields that are held. `None` if it passes. A row
    /// `is_back` if the hub had it as deleted.
    pub fn hold(&self, is_back: bool, signs: &Signs) -> Option<(HoldKind, BTreeSet<FieldName>)> {
        if self.rollback.is_some() {
            // An edit on top of a restored value would take the loss of the later one with it.
            let edited =
                signs.edits.iter().filter(|edit| edit.follows > self.last_kept).map(|edit| &edit.field);
            let reverted = signs.reverted.iter().map(|former| &former.field);
            let fields = BTreeSet::from_iter(reverted.chain(edited).chain(&signs.cleared).cloned());
            if is_back || !fields.is_empty() {
                return Some((HoldKind::Rollback, fields));
            }
        }
        if let Some(shuffle) = self.shuffle.as_ref().filter(|shuffle| shuffle.involves(signs)) {
            let moved = signs.edits.iter().filter(|edit| shuffle.takes_in(edit));
            return Some((HoldKind::Shuffle, moved.map(|edit| edit.field.clone()).collect()));
        }
        let cleared = &self.clears & &signs.cleared;
        (!cleared.is_empty()).then_some((HoldKind::Clears, cleared))
    }

    /// The changed fields whose new values no accident explains, so that someone may have typed them.
    pub fn unexplained(&self, signs: &Signs) -> BTreeSet<FieldName> {
        let is_explained = |edit: &FieldEdit| {
            signs.cleared.contains(&edit.field)
                || signs.reverted.iter().any(|former| former.field == edit.field)
                || self.shuffle.as_ref().is_some_and(|shuffle| shuffle.explains(edit))
        };
        signs.edits.iter().filter(|edit| !is_explained(edit)).map(|edit| edit.field.clone()).collect()
    }
}

/// The signs in an entry's suspect change, unless a person has decided about it.
pub fn undecided_signs(env: Env<'_>, entry: &Entry) -> Option<Signs> {
    let link = entry.link(env.context.id)?;
    let suspect = link.suspect().filter(|it| it.has_grown || !it.review.is_decided())?;
    Some(Signs::of(env, &entry.record()?.fields, link, suspect))
}

/// Whether an entry's row, as last read, has a value in a field, and has lost no part of it.
pub fn keeps(env: Env<'_>, entry: &Entry, field: &FieldName) -> bool {
    let Some(link) = entry.link(env.context.id) else { return false };
    let row = link.suspect().map_or(&link.bases.seen, |suspect| &suspect.fields);
    env.context.translator.read(field, row).is_some_and(|value| !value.is_blank())
        && undecided_signs(env, entry).is_none_or(|signs| !signs.cleared.contains(field))
}
