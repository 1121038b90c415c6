//! Writing a change set.

use super::database::{UserNumber, Work};
use super::failure::{Failure, Result, encode};
use super::packing::pack;
use crate::adapters::parallel;
use crate::adapters::relational::{Difference, Id, link_columns};
use crate::store::{ChangeSet, ContextId, Key, Ledger, Mark};
use crate::{Level, Lifetime, Target, Timestamp, Version};

/// A change set with all worked out that needs no database, so that the lock is held only for writing.
pub(super) struct Commit<'a> {
    changes: &'a ChangeSet,
    entries: Vec<Option<Vec<u8>>>,
    events: Vec<Vec<u8>>,
    difference: Difference<'a>,
}

impl<'a> Commit<'a> {
    pub fn prepare(changes: &'a ChangeSet) -> Result<Self> {
        let entries = parallel::map(&changes.entries, |change| change.after.as_ref().map(pack).transpose());
        Ok(Self {
            changes,
            entries: entries.into_iter().collect::<Result<_>>()?,
            events: parallel::map(&changes.journal, pack).into_iter().collect::<Result<_>>()?,
            difference: Difference::of(&changes.entries),
        })
    }

    pub fn write(&self, work: Work<'_>, user: UserNumber, now: Timestamp) -> Result<()> {
        let (sql, changes) = (work.sql, self.changes);
        self.write_entries(work, user)?;
        self.write_indexes(work, user)?;
        self.write_sync_states(work, user)?;
        self.write_journal(work, user)?;
        let served = changes.served.iter().map(|mark| (user, mark.scope.as_str(), mark.times.cast_signed()));
        work.each(&sql.remove_sync_mark, served)?;
        work.each(&sql.reschedule, changes.due_in.map(|wait| (user, (now + wait).as_micros())))?;
        if let Some(ledger) = &changes.ledger {
            write_ledger(work, user, ledger)?;
        }
        if let Some(session) = &changes.history {
            work.execute(&sql.add_session, (user, session.started.as_micros(), encode(session)?))?;
        }
        work.each(&sql.remove_sessions, changes.history_from.map(|from| (user, from.as_micros())))
    }

    fn write_journal(&self, work: Work<'_>, user: UserNumber) -> Result<()> {
        let (sql, changes) = (work.sql, self.changes);
        if !self.events.is_empty() {
            let last: i64 = work.first(&sql.last_position, [user])?.unwrap_or(0);
            let events = (last + 1..).zip(changes.journal.iter().zip(&self.events)).map(
                |(position, (event, text))| {
                    (
                        position,
                        user,
                        event.at.as_micros(),
                        event.record.to_bytes(),
                        event.session.to_bytes(),
                        text,
                    )
                },
            );
            work.each(&sql.add_event, events)?;
        }
        if let Some(pruning) = changes.pruning
            && let Some(last) = work.column::<i64>(&sql.journal_positions, [user], pruning.among_first)?.pop()
        {
            work.execute(&sql.prune_journal, (user, last, pruning.before.as_micros()))?;
            work.execute(&sql.note_pruning, (user, last))?;
        }
        Ok(())
    }

    fn write_entries(&self, work: Work<'_>, user: UserNumber) -> Result<()> {
        for (change, document) in self.changes.entries.iter().zip(&self.entries) {
            let id = change.id.to_bytes();
            let changed = match (&change.before, &change.after) {
                (None, None) => continue,
                (None, Some(new)) => {
                    work.execute(&work.sql.add_entry, (user, id, new.collection().0, document))
                }
                (Some(_), Some(_)) => work.execute(&work.sql.replace_entry, (user, id, document)),
                (Some(_), None) => work.execute(&work.sql.remove_entry, (user, id)),
            };
            if !changed? {
                return Err(Failure::Refused(format!("there is no entry {} to change", change.id)));
            }
        }
        Ok(())
    }

    fn write_indexes(&self, work: Work<'_>, user: UserNumber) -> Result<()> {
        let (sql, Difference { links, rows, marks, keys, references }) = (work.sql, &self.difference);
        work.each(
            &sql.remove_row,
            rows.removed.iter().map(|(context, row)| (user, context.0, row.as_str())),
        )?;
        for (row, id, link) in &rows.put {
            let version = link.version.map(Version::as_str);
            if !work.execute(&sql.put_row, (user, link.context.0, row.as_str(), id, link.present, version))? {
                return Err(Failure::Refused(format!("row {row:?} would be linked twice")));
            }
        }
        work.each(&sql.remove_link, links.removed.iter().map(|(context, id)| (user, context.0, id)))?;
        let links = links.put.iter().map(|(id, link)| {
            let (present, linked, due, status, error) = link_columns(link);
            (user, link.context.0, id, present, linked, due, status, error)
        });
        work.each(&sql.put_link, links)?;
        let mark = |(context, mark, id): &(ContextId, Mark, Id)| (user, context.0, mark.bit(), *id);
        work.each(&sql.remove_mark, marks.removed.iter().map(mark))?;
        work.each(&sql.add_mark, marks.put.iter().map(mark))?;
        let key = |(key, id): &(Key, Id)| (user, key.0, *id);
        super::keys::write(work, user, keys)?;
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

fn write_ledger(work: Work<'_>, user: UserNumber, ledger: &Ledger) -> Result<()> {
    work.execute(
        &work.sql.put_ledger,
        (user, ledger.last_good_sync().map(Timestamp::as_micros), encode(ledger)?),
    )?;
    work.execute(&work.sql.remove_contexts, [user])?;
    let contexts = ledger.contexts().map(|context| {
        (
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
        )
    });
    work.each(&work.sql.add_context, contexts)
}
