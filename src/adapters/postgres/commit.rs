//! A change set as the arguments of the function `commit_changes`: an array for each column.

use std::collections::BTreeMap;

use tokio_postgres::types::ToSql;
use uuid::Uuid;

use super::database::{Database, limit, micros};
use super::load::uuid;
use super::names::{account_key, key, shown, whole};
use super::schema::STEPS;
use crate::adapters::relational::{Result, encode, link_columns, mark_rows};
use crate::store::{
    ChangeSet, ContextId, Edits, Entry, IndexChanges, Key, Lease, LedgerChanges, LedgerHead, StoredAccount,
    StoredContext,
};
use crate::{Level, Lifetime, RecordId, Timestamp};

#[derive(Default)]
struct Arguments<'a>(Vec<Box<dyn ToSql + Sync + 'a>>);

/// Adds rows of tuples to the arguments. The names say what the columns are.
macro_rules! columns {
    ($arguments:ident, $rows:expr, $($name:ident),+) => {{
        let ($($name),+): ($(columns!(@list $name)),+) = $rows.collect();
        $($arguments.add($name);)+
    }};
    (@list $name:ident) => { Vec<_> };
}

fn number(context: ContextId) -> i64 {
    context.0.into()
}

pub(super) fn commit(database: &Database, lease: &Lease, changes: &ChangeSet) -> Result<()> {
    let mut arguments = Arguments::default();
    arguments.add(i32::try_from(STEPS.len()).ok());
    arguments.add(lease.user.as_str().as_bytes());
    arguments.add(Uuid::from_bytes(lease.session.to_bytes()));
    arguments.add(micros(lease.duration));
    arguments.add(database.now());
    arguments.add(changes.due_in.map(micros));
    let served = changes.served.iter().map(|mark| (key(mark.scope.as_str()), mark.times.cast_signed()));
    columns!(arguments, served, served_keys, served_times);
    arguments.entries(changes)?;
    arguments.indexes(IndexChanges::of(&changes.entries));
    arguments.hashes(&changes.shares);
    arguments.sync_states(changes);
    arguments.ledger(changes.ledger.as_ref().unwrap_or(&LedgerChanges::default()))?;
    arguments.past(changes)?;
    let values: Vec<&(dyn ToSql + Sync)> = arguments.0.iter().map(|value| &**value as _).collect();
    let places: Vec<_> = (1..=values.len()).map(|place| format!("${place}")).collect();
    database.write(&lease.user, &format!("{}({})", database.sql.commit, places.join(",")), &values)
}

/// In the order of the function's parameters.
impl<'a> Arguments<'a> {
    fn add(&mut self, value: impl ToSql + Sync + 'a) {
        self.0.push(Box::new(value));
    }

    fn entries(&mut self, changes: &ChangeSet) -> Result<()> {
        let changed =
            || changes.entries.iter().filter(|change| change.before.is_some() || change.after.is_some());
        let collection = |entry: &Entry| entry.collection().0;
        let rows = changed().map(|it| (uuid(it.id), it.before.is_some(), it.after.as_ref().map(collection)));
        columns!(self, rows, entry_ids, entry_existed, entry_collections);
        let documents = changed().map(|change| change.after.as_ref().map(encode).transpose());
        self.add(documents.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn indexes(&mut self, IndexChanges { links, rows, marks, keys, references, .. }: IndexChanges<'a>) {
        let old = rows.removed.iter().map(|(context, row)| (number(*context), key(row.as_str())));
        columns!(self, old, old_row_contexts, old_row_keys);
        let new = rows.put.into_iter().map(|(row, id, link)| {
            let (row, version) = (row.as_str(), link.version.map(|version| version.as_str().as_bytes()));
            (number(link.context), uuid(id), link.present, key(row), whole(row), version)
        });
        columns!(self, new, row_contexts, row_entries, row_present, row_keys, row_wholes, row_versions);

        let old = links.removed.iter().map(|(context, id)| (number(*context), uuid(*id)));
        columns!(self, old, old_link_contexts, old_link_entries);
        let new = links.put.iter().map(|(id, link)| {
            let (present, linked, due, status, error) = link_columns(link);
            (number(link.context), uuid(*id), due, present, linked, status, error.map(shown))
        });
        columns!(
            self,
            new,
            link_contexts,
            link_entries,
            link_dues,
            link_present,
            link_linked,
            statuses,
            errors
        );

        for marks in [marks.removed, marks.put] {
            let rows = mark_rows(&marks).map(|(at, bit, id)| (number(at), i64::from(bit), uuid(id)));
            columns!(self, rows, mark_contexts, mark_bits, mark_entries);
        }
        self.hashes(&keys);
        self.hashes(&references);
    }

    fn hashes(&mut self, edits: &Edits<(Key, RecordId)>) {
        for keys in [&edits.removed, &edits.put] {
            columns!(self, keys.iter().map(|(key, id)| (key.0, uuid(*id))), hashes, entries);
        }
    }

    fn sync_states(&mut self, changes: &'a ChangeSet) {
        let mut last = BTreeMap::new();
        for (context, changes) in &changes.sync_states {
            last.extend(changes.iter().map(|(name, entry)| ((*context, name), entry)));
        }
        let rows = last.into_iter().map(|((context, name), entry)| {
            let (value, is_temporary) =
                entry.map(|(value, life)| (&**value, life == Lifetime::Temporary)).unzip();
            (number(context), key(name), whole(name), is_temporary, value)
        });
        columns!(self, rows, state_contexts, state_keys, state_wholes, state_temporary, state_values);
    }

    fn ledger(&mut self, LedgerChanges { head, accounts, contexts, .. }: &LedgerChanges) -> Result<()> {
        self.add(head.as_ref().map(encode).transpose()?);
        self.add(head.as_ref().and_then(LedgerHead::last_good_sync).map(Timestamp::as_micros));
        for keys in [accounts.removed.clone(), accounts.put.iter().map(StoredAccount::key).collect()] {
            self.add(Vec::from_iter(keys.iter().map(|(connector, account)| account_key(connector, account))));
        }
        self.add(accounts.put.iter().map(encode).collect::<Result<Vec<_>>>()?);
        self.add(Vec::from_iter(contexts.removed.iter().copied().map(number)));
        let rows = contexts.put.iter().map(StoredContext::summary).map(|context| {
            (
                number(context.id),
                shown(context.connector.as_str()),
                shown(context.account.as_str()),
                shown(context.domain.as_str()),
                shown(context.collection.as_str()),
                context.target.map(|target| shown(target.as_str())),
                context.last_sync.map(Timestamp::as_micros),
                context.last_good_sync.map(Timestamp::as_micros),
                context.error.map(shown),
            )
        });
        columns!(
            self,
            rows,
            ids,
            connectors,
            accounts,
            domains,
            collections,
            targets,
            syncs,
            good_syncs,
            errors
        );
        let rows = contexts.put.iter().map(StoredContext::summary).map(|context| {
            let (level, previous) = (context.level.map(Level::name), context.previous_level.map(Level::name));
            (level, previous, context.next_sync.map(Timestamp::as_micros), context.parked.map(shown))
        });
        columns!(self, rows, levels, previous_levels, next_syncs, parked);
        self.add(contexts.put.iter().map(encode).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn past(&mut self, changes: &ChangeSet) -> Result<()> {
        self.add(Vec::from_iter(changes.erased.iter().copied().map(uuid)));
        let events = changes
            .journal
            .iter()
            .map(|it| (it.at.as_micros(), uuid(it.record), Uuid::from_bytes(it.session.to_bytes())));
        columns!(self, events, event_times, event_records, event_sessions);
        self.add(changes.journal.iter().map(encode).collect::<Result<Vec<_>>>()?);
        self.add(changes.pruning.map(|pruning| pruning.before.as_micros()));
        self.add(changes.pruning.map(|pruning| limit(pruning.among_first)));
        self.add(changes.history.as_ref().map(|session| session.started.as_micros()));
        self.add(changes.history.as_ref().map(encode).transpose()?);
        self.add(changes.history_from.map(Timestamp::as_micros));
        self.add(changes.history_until.map(Timestamp::as_micros));
        Ok(())
    }
}
