//! The index of keys.
//!
//! Hashes fall all over it, so a commit that adds thousands would rewrite most of its pages. Such commits
//! stage their keys instead, and the next ordinary commit files them all in order.

use std::collections::{BTreeMap, BTreeSet};

use super::database::{Id, UserNumber, Work};
use super::failure::{Failure, Result};
use crate::RecordId;
use crate::store::{ContextId, Edits, Key};

/// A commit with fewer keys files them at once.
const LEAST_STAGED: usize = 1024;
/// Every look-up reads all that are staged, and filing them takes as much memory.
const MOST_STAGED_BYTES: i64 = 16 << 20;

/// A hash, little-endian, and an id.
type Staged = [u8; 24];

fn each_staged(work: Work<'_>, user: UserNumber, mut visit: impl FnMut(Key, Id)) -> Result<()> {
    let mut statement = work.statement(&work.sql.staged_keys)?;
    let mut rows = statement.query([user])?;
    while let Some(row) = rows.next()? {
        let Ok((all, [])) = row.get_ref(0)?.as_blob().map(<[u8]>::as_chunks::<{ size_of::<Staged>() }>)
        else {
            return Err(Failure::Corrupt("its staged keys cannot be read".into()));
        };
        for (hash, id) in all.iter().filter_map(|staged| staged.first_chunk().zip(staged.last_chunk())) {
            visit(Key(i64::from_le_bytes(*hash)), *id);
        }
    }
    Ok(())
}

pub(super) fn write(work: Work<'_>, user: UserNumber, edits: &Edits<(Key, RecordId)>) -> Result<()> {
    let (sql, mut new) = (work.sql, Vec::new());
    let staged = work.first::<Option<i64>>(&sql.staged_bytes, [user])?.flatten();
    if edits.removed.is_empty() && edits.put.len() >= LEAST_STAGED && staged < Some(MOST_STAGED_BYTES) {
        let bytes =
            edits.put.iter().flat_map(|(key, id)| key.0.to_le_bytes().into_iter().chain(id.to_bytes()));
        return work.execute(&sql.stage_keys, (user, Vec::from_iter(bytes))).map(drop);
    }
    if let Some(bytes) = staged {
        new.reserve_exact(usize::try_from(bytes).unwrap_or(0) / size_of::<Staged>());
        each_staged(work, user, |key, id| new.push((key, RecordId::from_bytes(id))))?;
        work.execute(&sql.unstage_keys, [user])?;
        new.sort_unstable();
    }
    let row = |(key, id): &(Key, RecordId)| (user, key.0, id.to_bytes());
    work.each(&sql.add_key, new.iter().map(row))?;
    work.each(&sql.remove_key, edits.removed.iter().map(row))?;
    work.each(&sql.add_key, edits.put.iter().map(row))
}

/// The ids that [`Lookup::Keys`](crate::store::Lookup::Keys) asks for.
pub(super) fn find(
    work: Work<'_>,
    user: UserNumber,
    keys: &[Key],
    lacking: Option<ContextId>,
    limit_each: usize,
) -> Result<BTreeSet<Id>> {
    let lacking = lacking.map(|context| context.0);
    let mut staged: BTreeMap<Key, Vec<Id>> = keys.iter().map(|key| (*key, Vec::new())).collect();
    // Nearly all staged keys are not sought, which their low bits show without a search.
    let (low, mut is_sought) = (|key: Key| usize::from(key.0 as u16), vec![false; 1 << 16]);
    keys.iter().for_each(|key| is_sought[low(*key)] = true);
    each_staged(work, user, |key, id| {
        if let Some(ids) = is_sought[low(key)].then(|| staged.get_mut(&key)).flatten() {
            ids.push(id);
        }
    })?;
    let (mut found, mut keyed) = (BTreeSet::new(), work.statement(&work.sql.keyed)?);
    for (key, mut staged) in staged {
        let filed = keyed.query_map((user, key.0, lacking), |row| row.get(0))?.take(limit_each);
        let mut ids = filed.collect::<rusqlite::Result<Vec<Id>>>()?;
        let most = ids.len().saturating_add(limit_each);
        staged.sort_unstable();
        for id in staged {
            if ids.len() < most && work.first::<bool>(&work.sql.is_present, (user, lacking, id))?.is_none() {
                ids.push(id);
            }
        }
        ids.sort_unstable();
        found.extend(ids.into_iter().take(limit_each));
    }
    Ok(found)
}
