//! Answering a look-up.

use std::collections::BTreeSet;

use super::database::{UserNumber, Work};
use super::difference::Id;
use super::failure::{Failure, Result};
use crate::RecordId;
use crate::store::{Lookup, Mark};

/// What the ids of a page must exceed. Every id exceeds the empty one.
fn bound(after: Option<RecordId>) -> Vec<u8> {
    after.map(|id| id.to_bytes().into()).unwrap_or_default()
}

/// The documents of the entries that `lookup` describes, in its order.
pub(super) fn documents(work: Work<'_>, user: UserNumber, lookup: &Lookup<'_>) -> Result<Vec<String>> {
    let sql = work.sql;
    let mut found = BTreeSet::<Id>::new();
    match *lookup {
        Lookup::Ids(ids) => {
            found.extend(ids.iter().map(|id| id.to_bytes()));
            return found.iter().filter_map(|id| work.first(&sql.entry, (user, id)).transpose()).collect();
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
            for row in rows {
                found.extend(work.first::<Id>(&sql.row, (user, context.0, row.as_str()))?);
            }
        }
        Lookup::Keys { keys, lacking, limit_each } => {
            let lacking = lacking.map(|context| context.0);
            for key in BTreeSet::from_iter(keys) {
                found.extend(work.column::<Id>(&sql.keyed, (user, key.0, lacking), limit_each)?);
            }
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
fn indexed(work: Work<'_>, user: UserNumber, ids: impl IntoIterator<Item = Id>) -> Result<Vec<String>> {
    let missing = |id| Failure::Corrupt(format!("the entry {} is missing", RecordId::from_bytes(id)));
    ids.into_iter().map(|id| work.first(&work.sql.entry, (user, id))?.ok_or_else(|| missing(id))).collect()
}
