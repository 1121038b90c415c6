//! Which suspect rows belong to the accidents that a context's survey has found.

use std::collections::BTreeSet;

use super::shuffle::Shuffle;
use super::signs::Signs;
use crate::reconcile::{Scene, Side};
use crate::record::{FieldName, Timestamp};
use crate::store::{Entry, HoldKind, Link, Review, Standing};

/// The accidents that a context has had. By default there are none.
#[derive(Default)]
pub struct Ruling {
    /// The time that it has gone back to.
    pub rollback: Option<Timestamp>,
    pub shuffle: Option<Shuffle>,
    /// The fields that too many records have lost.
    pub clears: BTreeSet<FieldName>,
}

impl Ruling {
    /// The hold that a suspect row belongs in, and the fields that are held. `None` if it passes.
    pub fn hold(&self, link: &Link, signs: &Signs) -> Option<(HoldKind, BTreeSet<FieldName>)> {
        let suspect = link.suspect.as_ref()?;
        let is_back = matches!(suspect.standing, Standing::Absent | Standing::Unjoined(_));
        if self.rollback.is_some() && (is_back || !signs.reverted.is_empty() || !signs.cleared.is_empty()) {
            let reverted = signs.reverted.iter().map(|former| &former.field);
            return Some((HoldKind::Rollback, reverted.chain(&signs.cleared).cloned().collect()));
        }
        if self.shuffle.as_ref().is_some_and(|shuffle| shuffle.involves(signs)) {
            // Other columns may have moved with the identifying ones.
            return Some((HoldKind::Shuffle, suspect.changes.clone()));
        }
        let cleared = &self.clears & &signs.cleared;
        (!cleared.is_empty()).then_some((HoldKind::Clears, cleared))
    }
}

/// The signs in a link's suspect change, unless a person has decided about it.
pub fn undecided_signs(scene: Scene<'_>, entry: &Entry, link: &Link) -> Option<Signs> {
    let suspect = link
        .suspect
        .as_ref()
        .filter(|it| it.has_grown || matches!(it.review, Review::Proposed | Review::Held(_)))?;
    Some(
        entry
            .record
            .as_ref()
            .map(|record| Signs::of(scene, &record.fields, link, suspect))
            .unwrap_or_default(),
    )
}

/// Whether a link's row, as last read, has a value in a field.
pub fn keeps(side: &Side, link: &Link, field: &FieldName) -> bool {
    let row = link.suspect.as_ref().map_or(&link.seen, |suspect| &suspect.fields);
    side.translator.read(field, row).is_some_and(|value| !value.is_blank())
}
