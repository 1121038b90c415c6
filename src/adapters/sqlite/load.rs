//! Answering a look-up.

use std::collections::BTreeSet;

use super::database::{Id, UserNumber, Work};
use super::failure::{Failure, Result};
use crate::RecordId;
use crate::store::{Lookup, Mark};

/// What the ids of a page must exceed. Every id exceeds the empty one.
fn bound(after: Option<RecordId>) -> Vec<u8> {
    after.map(|id| id.to_bytes().into()).unwrap_or_default()
}

/// The documents of the entries that `lookup` describes, in its order.
pub(super) fn documents(work: Work<'_>, user: UserNumber, lookup: &Lookup<'_>) -> Result<Vec<Vec<u8>>> {
    let sql = work.sql;
    let mut found = BTreeSet::<Id>::new();
    match *lookup {
        Lookup::Ids(ids) => {
            found.extend(ids.iter().map(|id| id.to_bytes()));
            return Ok(work
                .firsts(&sql.entry, found.iter().map(|id| (user, id)))?
                .into_iter()
                .flatten()
                .collect());
        }
        Lookup::Collection { collection, after, limit } => {
            return work.column(&sql.collection, (user, collection.0, bound(after)), limit);
        }
        Lookup::Due { context, by, after, limit } => {
            let (due, id) = after.map_or((i64::MIN, None), |(due, id)| (due.as_micros(), Some(id)));
            let ids = work.column(&sql.due, (user, context.0, due, bound(id), by.as_micros()), limit)?;
            return indexed(work, user, ids);
        }
        Lookup::Rows { context, rows } => {
            found.extend(
                work.firsts::<Id>(&sql.row, rows.iter().map(|row| (user, context.0, row.as_str())))?
                    .into_iter()
                    .flatten(),
            );
        }
        Lookup::Keys { keys, lacking, limit_each } => {
            found = super::keys::find(work, user, keys, lacking, limit_each)?;
        }
        Lookup::Referring { keys, after, limit } => {
            let after = bound(after);
            for key in BTreeSet::from_iter(keys) {
                found.extend(work.column::<Id>(&sql.referring, (user, key.0, &after), limit)?);
                while found.len() > limit {
                    found.pop_last();
                }
            }
        }
        Lookup::Marked { context, mark: Mark::Linked, after, limit } => {
            found.extend(work.column::<Id>(&sql.linked, (user, context.0, bound(after)), limit)?);
        }
        Lookup::Marked { context, mark, after, limit } => {
            found.extend(work.column::<Id>(
                &sql.marked,
                (user, context.0, mark.bit(), bound(after)),
                limit,
            )?);
        }
    }
    indexed(work, user, found)
}

/// The documents of entries that an index names.
fn indexed(work: Work<'_>, user: UserNumber, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Vec<u8>>> {
    let missing = |id| Failure::Corrupt(format!("the entry {} is missing", RecordId::from_bytes(id)));
    let ids = Vec::from_iter(ids);
    let documents = work.firsts(&work.sql.entry, ids.iter().map(|id| (user, id)))?;
    documents.into_iter().zip(ids).map(|(document, id)| document.ok_or_else(|| missing(id))).collect()
}
