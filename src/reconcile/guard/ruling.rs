//! Which suspect rows belong to the accidents that a context's survey has found.

use std::collections::BTreeSet;

use super::shuffle::Shuffle;
use super::signs::{Edit, Signs};
use crate::reconcile::{Scene, Side};
use crate::record::{FieldName, Timestamp};
use crate::store::{Entry, HoldKind, Link, Review, Standing, Step};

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
}

impl Ruling {
    /// The hold that a suspect row belongs in, and the fields that are held. `None` if it passes.
    pub fn hold(&self, link: &Link, signs: &Signs) -> Option<(HoldKind, BTreeSet<FieldName>)> {
        let suspect = link.suspect.as_ref()?;
        let is_back = matches!(suspect.standing, Standing::Absent | Standing::Unjoined(_));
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
        let is_explained = |edit: &Edit| {
            signs.cleared.contains(&edit.field)
                || signs.reverted.iter().any(|former| former.field == edit.field)
                || self.shuffle.as_ref().is_some_and(|shuffle| shuffle.explains(edit))
        };
        signs.edits.iter().filter(|edit| !is_explained(edit)).map(|edit| edit.field.clone()).collect()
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
