//! Writing a change set.

use super::database::{UserNumber, Work};
use super::failure::{Failure, Result, encode};
use super::packing::pack;
use crate::adapters::parallel;
use crate::adapters::relational::{link_columns, mark_rows};
use crate::store::{ChangeSet, ContextId, IndexChanges, Key, LedgerChanges};
use crate::{Level, Lifetime, RecordId, Target, Timestamp, Version};

/// The packed documents of a change set: one for each entry that it leaves, and then one for each event.
type Documents<'a, 'b> = &'a mut dyn Iterator<Item = &'b Result<Vec<u8>>>;

/// A change set, with the index rows that it changes worked out before the lock is taken.
pub(super) struct Commit<'a> {
    changes: &'a ChangeSet,
    indexes: IndexChanges<'a>,
}

fn next_document<'a>(documents: Documents<'_, 'a>) -> Result<&'a [u8]> {
    match documents.next() {
        Some(Ok(document)) => Ok(document),
        Some(Err(refusal)) => Err(Failure::Refused(refusal.to_string())),
        None => Err(Failure::Refused("a document is missing".into())),
    }
}

impl<'a> Commit<'a> {
    /// Has `transact` write these changes. Other threads pack their documents meanwhile.
    pub fn of<T>(changes: &'a ChangeSet, transact: impl FnOnce(&Self, Documents<'_, '_>) -> T) -> T {
        let entries = Vec::from_iter(changes.entries.iter().filter_map(|change| change.after.as_ref()));
        let document = |at: usize| match entries.get(at) {
            Some(entry) => pack(entry),
            None => pack(&changes.journal[at - entries.len()]),
        };
        parallel::ahead(entries.len() + changes.journal.len(), document, |documents| {
            transact(&Self { changes, indexes: IndexChanges::of(&changes.entries) }, documents)
        })
    }

    pub fn write(&self, work: Work<'_>, user: UserNumber, documents: Documents<'_, '_>) -> Result<()> {
        let (sql, changes) = (work.sql, self.changes);
        // The indexes need no documents, so they go first.
        self.write_indexes(work, user)?;
        self.write_entries(work, user, documents)?;
        self.write_sync_states(work, user)?;
        self.write_journal(work, user, documents)?;
        let served = changes.served.iter().map(|mark| (user, mark.scope.as_str(), mark.times.cast_signed()));
        work.each(&sql.remove_sync_mark, served)?;
        if let Some(ledger) = &changes.ledger {
            write_ledger(work, user, ledger)?;
        }
        if let Some(session) = &changes.history {
            work.execute(&sql.add_session, (user, session.started.as_micros(), encode(session)?))?;
        }
        work.each(&sql.remove_later_sessions, changes.history_until.map(|until| (user, until.as_micros())))?;
        work.each(&sql.remove_sessions, changes.history_from.map(|from| (user, from.as_micros())))
    }

    fn write_journal(&self, work: Work<'_>, user: UserNumber, documents: Documents<'_, '_>) -> Result<()> {
        let (sql, changes) = (work.sql, self.changes);
        if !changes.erased.is_empty() {
            // Their positions must not be used again.
            work.execute(&sql.note_pruning, (user, work.first::<i64>(&sql.last_position, [user])?))?;
            work.each(&sql.erase_events, changes.erased.iter().map(|record| (user, record.to_bytes())))?;
        }
        if !changes.journal.is_empty() {
            let last: i64 = work.first(&sql.last_position, [user])?.unwrap_or(0);
            let mut add = work.statement(&sql.add_event)?;
            for (position, event) in (last + 1..).zip(&changes.journal) {
                let (record, session) = (event.record.to_bytes(), event.session.to_bytes());
                add.execute((
                    position,
                    user,
                    event.at.as_micros(),
                    record,
                    session,
                    next_document(documents)?,
                ))?;
            }
        }
        if let Some(pruning) = changes.pruning
            && let Some(last) = work.column::<i64>(&sql.journal_positions, [user], pruning.among_first)?.pop()
        {
            work.execute(&sql.prune_journal, (user, last, pruning.before.as_micros()))?;
            work.execute(&sql.note_pruning, (user, last))?;
        }
        Ok(())
    }

    fn write_entries(&self, work: Work<'_>, user: UserNumber, documents: Documents<'_, '_>) -> Result<()> {
        let (mut add, mut replace) =
            (work.statement(&work.sql.add_entry)?, work.statement(&work.sql.replace_entry)?);
        for change in &self.changes.entries {
            let id = change.id.to_bytes();
            let is_changed = match (&change.before, &change.after) {
                (None, None) => continue,
                (None, Some(new)) => {
                    add.execute((user, id, new.collection().0, next_document(documents)?))? > 0
                }
                (Some(_), Some(_)) => replace.execute((user, id, next_document(documents)?))? > 0,
                (Some(_), None) => work.execute(&work.sql.remove_entry, (user, id))?,
            };
            if !is_changed {
                return Err(Failure::Refused(format!("there is no entry {} to change", change.id)));
            }
        }
        Ok(())
    }

    fn write_indexes(&self, work: Work<'_>, user: UserNumber) -> Result<()> {
        let (sql, IndexChanges { links, rows, marks, keys, references, .. }) = (work.sql, &self.indexes);
        work.each(
            &sql.remove_row,
            rows.removed.iter().map(|(context, row)| (user, context.0, row.as_str())),
        )?;
        let mut put_row = work.statement(&sql.put_row)?;
        for (row, id, link) in &rows.put {
            let version = link.version.map(Version::as_str);
            if put_row.execute((user, link.context.0, row.as_str(), id.to_bytes(), link.present, version))?
                == 0
            {
                return Err(Failure::Refused(format!("row {row:?} would be linked twice")));
            }
        }
        work.each(
            &sql.remove_link,
            links.removed.iter().map(|(context, id)| (user, context.0, id.to_bytes())),
        )?;
        let links = links.put.iter().map(|(id, link)| {
            let (present, linked, due, status, error) = link_columns(link);
            (user, link.context.0, id.to_bytes(), present, linked, due, status, error)
        });
        work.each(&sql.put_link, links)?;
        let mark = |(context, bit, id): (ContextId, u32, RecordId)| (user, context.0, bit, id.to_bytes());
        work.each(&sql.remove_mark, mark_rows(&marks.removed).map(mark))?;
        work.each(&sql.add_mark, mark_rows(&marks.put).map(mark))?;
        let key = |(key, id): &(Key, RecordId)| (user, key.0, id.to_bytes());
        super::keys::write(work, user, keys)?;
        work.each(&sql.remove_share, self.changes.shares.removed.iter().map(key))?;
        work.each(&sql.add_share, self.changes.shares.put.iter().map(key))?;
        work.each(&sql.remove_reference, references.removed.iter().map(key))?;
        work.each(&sql.add_reference, references.put.iter().map(key))
    }

    fn write_sync_states(&self, work: Work<'_>, user: UserNumber) -> Result<()> {
        for (context, changes) in &self.changes.sync_states {
            for (name, entry) in changes.iter() {
                match entry {
                    Some((value, lifetime)) => {
                        let temporary = lifetime == Lifetime::Temporary;
                        work.execute(&work.sql.put_state, (user, context.0, name, temporary, &**value))?
                    }
                    None => work.execute(&work.sql.remove_state, (user, context.0, name))?,
                };
            }
        }
        Ok(())
    }
}

fn write_ledger(work: Work<'_>, user: UserNumber, ledger: &LedgerChanges) -> Result<()> {
    let sql = work.sql;
    if let Some(head) = &ledger.head {
        work.execute(
            &sql.put_ledger,
            (user, head.last_good_sync().map(Timestamp::as_micros), encode(head)?),
        )?;
    }
    for (connector, account) in &ledger.accounts.removed {
        work.execute(&sql.remove_account_state, (user, connector.as_str(), account.as_str()))?;
    }
    for part in &ledger.accounts.put {
        let (connector, account) = part.key();
        work.execute(&sql.put_account_state, (user, connector.as_str(), account.as_str(), encode(part)?))?;
    }
    work.each(&sql.remove_context, ledger.contexts.removed.iter().map(|context| (user, context.0)))?;
    for part in &ledger.contexts.put {
        let context = part.summary();
        let columns = (
            user,
            context.id.0,
            context.connector.as_str(),
            context.account.as_str(),
            context.domain.as_str(),
            context.collection.as_str(),
            context.target.map(Target::as_str),
            context.last_sync.map(Timestamp::as_micros),
            context.last_good_sync.map(Timestamp::as_micros),
            context.error,
            context.level.map(Level::name),
            context.previous_level.map(Level::name),
            context.next_sync.map(Timestamp::as_micros),
            context.parked,
            encode(part)?,
        );
        work.execute(&sql.put_context, columns)?;
    }
    Ok(())
}
