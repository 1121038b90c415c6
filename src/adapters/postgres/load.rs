//! Answering a look-up, in one round trip.

use uuid::Uuid;

use super::database::{Database, limit};
use super::names::{self, key, start};
use crate::adapters::relational::{Failure, Result, decode};
use crate::store::{ContextId, Entry, Key, Lookup, Mark};
use crate::{RecordId, RowId, UserId, Version};

pub(super) fn uuid(id: RecordId) -> Uuid {
    Uuid::from_bytes(id.to_bytes())
}

/// The least id that a page may hold, and the page's size.
fn page(after: Option<RecordId>, size: usize) -> (Uuid, i64) {
    match after.map_or(Some(0), |id| uuid(id).as_u128().checked_add(1)) {
        Some(least) => (Uuid::from_u128(least), limit(size)),
        None => (Uuid::max(), 0),
    }
}

fn hashes(keys: &[Key]) -> Vec<i64> {
    let mut hashes: Vec<_> = keys.iter().map(|key| key.0).collect();
    // Neighbours share a page of the index.
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

pub(super) fn entries(database: &Database, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>> {
    let (sql, user) = (&database.sql, &user.as_str().as_bytes());
    let number = |context: ContextId| i64::from(context.0);
    let rows = match *lookup {
        Lookup::Ids(ids) => {
            database.query(&sql.entries, &[user, &Vec::from_iter(ids.iter().copied().map(uuid))])
        }
        Lookup::Rows { context, rows } => {
            let keys: Vec<_> = rows.iter().map(|row| key(row.as_str())).collect();
            database.query(&sql.with_rows, &[user, &number(context), &keys])
        }
        Lookup::Keys { keys, lacking, limit_each } => {
            database.query(&sql.keyed, &[user, &hashes(keys), &lacking.map(number), &limit(limit_each)])
        }
        Lookup::Referring { keys, after, limit } => {
            let (least, size) = page(after, limit);
            database.query(&sql.referring, &[user, &hashes(keys), &least, &size])
        }
        Lookup::Marked { context, mark: Mark::Linked, after, limit } => {
            let (least, size) = page(after, limit);
            database.query(&sql.linked, &[user, &number(context), &least, &size])
        }
        Lookup::Marked { context, mark, after, limit } => {
            let (least, size) = page(after, limit);
            database.query(&sql.marked, &[user, &number(context), &least, &size, &i64::from(mark.bit())])
        }
        Lookup::Due { context, by, after, limit: size } => {
            let (due, id) = after.map_or((i64::MIN, Uuid::nil()), |(due, id)| (due.as_micros(), uuid(id)));
            database.query(&sql.due, &[user, &number(context), &due, &id, &by.as_micros(), &limit(size)])
        }
        Lookup::Collection { collection, after, limit } => {
            let (least, size) = page(after, limit);
            database.query(&sql.collection, &[user, &collection.0, &least, &size])
        }
    }?;
    let entry = |row: &tokio_postgres::Row| match row.try_get(1)? {
        Some(document) => decode("an entry", document).map(Some),
        None if matches!(lookup, Lookup::Ids(_)) => Ok(None),
        None => Err(Failure::Corrupt(format!("the entry {} is missing", row.try_get::<_, Uuid>(0)?))),
    };
    rows.iter().filter_map(|row| entry(row).transpose()).collect()
}

/// Long ids with the same start lie together in the index, but in no order, so such a run is read whole.
pub(super) fn rows(
    database: &Database,
    user: &UserId,
    context: ContextId,
    after: Option<&RowId>,
    size: usize,
) -> Result<Vec<(RowId, Option<Version>)>> {
    let successor = |key: &[u8]| [key, &[0]].concat();
    let mut least = after.map(|row| successor(start(row.as_str().as_bytes()))).unwrap_or_default();
    let mut found: Vec<(RowId, Option<Version>)> = Vec::new();
    // One more than is wanted shows whether the last run has ended.
    let batch = size.saturating_add(1).max(64);
    loop {
        let values = (user.as_str().as_bytes(), i64::from(context.0), limit(batch));
        let rows = database.query(&database.sql.rows, &[&values.0, &values.1, &least, &values.2])?;
        for row in &rows {
            let id = RowId::from(names::text(row.try_get(0)?)?);
            least = successor(&key(id.as_str()));
            if Some(&id) > after {
                found.push((
                    id,
                    row.try_get::<_, Option<_>>(1)?.map(names::text).transpose()?.map(Version::from),
                ));
            }
        }
        let run = |at: Option<usize>| Some(start(found.get(at?)?.0.as_str().as_bytes()));
        if rows.len() < batch || found.len() > size && run(size.checked_sub(1)) != run(Some(found.len() - 1))
        {
            found.sort_unstable();
            found.truncate(size);
            return Ok(found);
        }
    }
}
