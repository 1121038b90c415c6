//! Taking the answer to a read to whichever decision fits the row's entry.

use std::collections::BTreeMap;

use super::reading::ReadReason;
use super::{observe, unmatched};
use crate::connector::Read;
use crate::reconcile::effects::Effects;
use crate::reconcile::forgetting::{deleted, recovery};
use crate::reconcile::guard::suspect;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::shared::withdrawal;
use crate::record::RowId;
use crate::store::{Body, ContextState, Entry, Intent, RecordEntry, UnmatchedRow};

/// What is the same for every row of a page.
pub struct Intake<'a> {
    pub env: Env<'a>,
    pub reason: ReadReason,
    pub referents: &'a Referents,
    /// The context has creates in doubt.
    pub expects_copies: bool,
}

impl Intake<'_> {
    /// `body` is vacant if the hub has not met the row.
    pub fn take(
        &self,
        state: &mut ContextState,
        body: &mut Body,
        id: RowId,
        read: Read,
        effects: &mut Effects,
    ) {
        match body {
            Body::Record(entry) if let Some(former) = self.former_id(entry, &read) => {
                entry.link_mut(self.env.context.id).into_iter().for_each(|link| link.set_row_id(&former));
                self.linked(entry, &former, Read::Absent, effects);
                let unknown = unmatched::unknown(self.env.context.id, id, self.expects_copies);
                let new = self.unmatched(state, &unknown, read, effects);
                effects.detached.push(new);
            }
            Body::Record(entry) => self.linked(entry, &id, read, effects),
            Body::Unmatched(earlier) => *body = self.unmatched(state, earlier, read, effects),
            Body::Vacant => {
                let unknown = unmatched::unknown(self.env.context.id, id, self.expects_copies);
                *body = self.unmatched(state, &unknown, read, effects);
            }
            Body::LostCreate(_) => {}
        }
    }

    /// If the system has given a link's id to another row, an id that no row has, for the link to remember its own by.
    fn former_id(&self, entry: &RecordEntry, read: &Read) -> Option<RowId> {
        let (Read::Found(row), true) = (read, self.env.context.capabilities.reuses_ids) else { return None };
        let link = entry.link(self.env.context.id)?;
        let is_first_sight = link.unseen_write().is_some_and(Intent::is_create) && link.data.is_none();
        let data = row.data.as_ref().filter(|_| row.data != link.data && !is_first_sight)?;
        Some(format!("{} (before use {})", row.id, String::from_utf8_lossy(data)).into())
    }

    fn linked(&self, entry: &mut RecordEntry, id: &RowId, read: Read, effects: &mut Effects) {
        let (env, is_erased) = (self.env, entry.record.is_erased());
        let Some(link) = entry.link_mut(env.context.id) else { return };
        let read = match read {
            Read::Found(row) if is_erased => return deleted::await_delete(env, link, &row),
            Read::Found(row) if withdrawal::is_filtered_away(env.context, link, &row) => Read::Withdrawn,
            Read::Found(row) => {
                return recovery::recover_for(env, entry, &row, effects, |entry, effects| {
                    suspect::screen(env, entry, &row, self.reason, self.referents, effects)
                });
            }
            other => other,
        };
        suspect::forget(link);
        match read {
            Read::Unreadable(why) => observe::unreadable(link, id, &why),
            // A system may say the same of a row that the hub has deleted.
            Read::Withdrawn if !link.is_taken_back() => withdrawal::withdraw(env, entry, effects),
            _ => observe::absent(env, entry),
        }
    }

    fn unmatched(
        &self,
        state: &mut ContextState,
        earlier: &UnmatchedRow,
        read: Read,
        effects: &mut Effects,
    ) -> Body {
        match read {
            Read::Found(row) => {
                let mut row = unmatched::found(self.env, earlier, row, state.scan, effects);
                suspect::screen_unmatched(self.env, &state.guard, earlier, &mut row);
                row.into()
            }
            Read::Absent | Read::Withdrawn => {
                unmatched::absent(earlier, self.reason).map_or(Body::Vacant, Body::from)
            }
            Read::Unreadable(why) => {
                state.has_new_unreadable_row |= earlier.is_new();
                unmatched::unreadable(earlier, &why).into()
            }
        }
    }
}

/// Gives links the new ids of their rows, unless another record has that id. `entries` are those that have any of
/// the ids. Returns the moves that it could follow.
pub fn follow_moves<'m>(
    env: Env<'_>,
    mut entries: Vec<&mut Entry>,
    moves: &[[&'m RowId; 2]],
) -> Vec<[&'m RowId; 2]> {
    let ids = entries.iter().map(|entry| entry.row_id(env.context.id).cloned());
    let mut places: BTreeMap<RowId, usize> = ids.zip(0..).filter_map(|(id, at)| Some((id?, at))).collect();
    let mut followed = Vec::new();
    for &[from, to] in moves {
        let Some(at) = places.get(from).copied().filter(|at| entries[*at].record().is_some()) else {
            continue;
        };
        match places.get(to) {
            Some(other) if entries[*other].record().is_some() => continue,
            Some(other) => entries[*other].body = Body::Vacant,
            None => {}
        }
        if let Some(link) = entries[at].link_mut(env.context.id) {
            link.set_row_id(to);
            link.set_version(None);
            link.is_unannounced = env.collection.is_referred_to;
        }
        places.remove(from);
        places.insert(to.clone(), at);
        followed.push([from, to]);
    }
    followed
}
