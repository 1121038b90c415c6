//! The feeds of simulated systems, all drawn from one log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::MutexGuard;

use super::line::Line;
use super::mapping;
use super::script::{FeedKind, Payloads};
use super::tally::Reached;
use super::world::{World, trace};
use crate::detection::{
    DeltaView, Document, DocumentPage, Documents, EntryKey, ModifiedSince, Persistence, SourceTime,
    ViewColumns, ViewEntry, ViewLayout, ViewTables,
};
use crate::{
    AdapterError, Anchor, Call, Change, DeltaPage, DeltaSource, Feed, Listed, PageToken, PartialRow, Patch,
    Record, Row, RowId, SyncState,
};

pub struct Sources(Option<Box<dyn DeltaSource>>);

/// A feed with a token, which is a place in the log.
struct Tokens(Line, FeedKind);

impl Sources {
    pub fn new(line: &Line) -> Self {
        let habits = line.world.lock().systems[line.system].habits.clone();
        let persistence =
            if habits.page_size.is_multiple_of(2) { Persistence::AfterRead } else { Persistence::EndOfCycle };
        Self(match habits.feed {
            FeedKind::None => None,
            FeedKind::DeltaView => Some(Box::new(
                DeltaView::new(line.clone(), ViewLayout::new(Anchor::new(["id"])))
                    .page_size(habits.page_size),
            )),
            FeedKind::ModifiedSince => {
                Some(Box::new(ModifiedSince::new(line.clone()).persistence(persistence)))
            }
            kind => Some(Box::new(Tokens(line.clone(), kind))),
        })
    }

    pub fn get(&self) -> Option<&dyn DeltaSource> {
        self.0.as_deref()
    }
}

fn number(state: &SyncState, name: &str) -> Option<usize> {
    state.text(name)?.parse().ok()
}

impl World {
    /// What a current feed says of a row that has changed since entry `from`.
    fn current_change(&mut self, system: usize, id: &RowId, from: usize) -> Change {
        let Some(listed) = self.list_row(system, id) else { return Change::Delete(id.clone()) };
        let entries = || self.systems[system].log.iter().skip(from).filter(|entry| entry.id == *id);
        let is_partial =
            self.systems[system].habits.payloads == Payloads::Partial && !self.truth.systems[system].is_blind;
        match listed {
            Listed::Row(row)
                if is_partial && entries().all(|entry| entry.before.is_some() && entry.after.is_some()) =>
            {
                let touched =
                    entries().filter_map(|entry| Some(entry.before.as_ref()?.diff(entry.after.as_ref()?)));
                let fields: BTreeSet<_> = touched
                    .flat_map(|patch| Vec::from_iter(patch.iter().map(|(field, _)| field.clone())))
                    .collect();
                let theirs =
                    fields.iter().map(|it| mapping::their_name(&self.systems[system].habits, it.as_str()));
                let changes: Patch = theirs.map(|field| (field, row.fields.get(field).cloned())).collect();
                Change::ModifyAttribute(PartialRow {
                    id: row.id,
                    changes,
                    version: row.version,
                    modified: row.modified,
                })
            }
            listed => Change::Modify(listed),
        }
    }
}

impl DeltaSource for Tokens {
    fn feed(&self) -> Feed {
        if self.1 == FeedKind::Log { Feed::Log } else { Feed::Current }
    }

    fn position(&self, _: &Call<'_>) -> Result<SyncState, AdapterError> {
        let world = self.0.dial()?;
        let system = &world.systems[self.0.system];
        Ok(SyncState::new()
            .with("generation", system.generation.to_string())
            .with("entry", system.log.len().to_string()))
    }

    fn poll(&self, _: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let (mut world, at) = (self.0.dial()?, self.0.system);
        let Some(token) = number(state, "entry")
            .filter(|_| number(state, "generation") == Some(world.systems[at].generation as usize))
        else {
            world.tally.reach(Reached::CursorExpired);
            return Err(AdapterError::cursor_expired("too old"));
        };
        let replayed = if self.1 == FeedKind::Log && world.dice.percent(20) { 3 } else { 0 };
        let system = &world.systems[at];
        let (from, last) = (token.max(system.pruned), system.log.len().saturating_sub(system.lag).max(token));
        // Only the whole of what has changed since a token shows what is a net change.
        let end =
            if self.1 == FeedKind::NetChanges { last } else { last.min(from + system.habits.page_size) };
        let entries = system.log.get(from.saturating_sub(replayed)..end).unwrap_or_default();
        let mut page = if self.1 == FeedKind::Log {
            let as_it_was = |id: &RowId, fields: Record| Change::Modify(Row::new(id, fields).into());
            let page = DeltaPage::new(entries.iter().map(|e| {
                e.after.clone().map_or_else(|| Change::Delete(e.id.clone()), |f| as_it_was(&e.id, f))
            }));
            world.tally.reach_if(
                !page.changes.is_empty(),
                if replayed > 0 { Reached::LogReplayed } else { Reached::LogEntry },
            );
            page
        } else {
            let mut first: BTreeMap<RowId, Option<Record>> =
                entries.iter().rev().map(|entry| (entry.id.clone(), entry.before.clone())).collect();
            let (touched, is_unreadable) =
                (first.len(), |id: &RowId| system.rows.get(id).is_some_and(|row| row.is_unreadable));
            first.retain(|id, before| {
                self.1 == FeedKind::Current
                    || is_unreadable(id)
                    || before.as_ref() != system.rows.get(id).map(|row| &row.fields)
            });
            world.tally.reach_if(first.len() < touched, Reached::SilentRevert);
            DeltaPage::new(Vec::from_iter(first.keys().map(|id| world.current_change(at, id, from))))
        };
        trace!(
            world,
            "  {}: poll -> {:?}",
            world.systems[at].name,
            Vec::from_iter(page.changes.iter().map(Change::id))
        );
        page.more = end < last;
        world.tally.reach_if(page.more, Reached::PagedExtract);
        Ok(page.set("entry", end.to_string()))
    }
}

impl Line {
    fn dial_for(&self, reached: Reached) -> Result<MutexGuard<'_, World>, AdapterError> {
        self.dial().map(|mut world| {
            world.tally.reach(reached);
            world
        })
    }
}

impl ViewTables for Line {
    fn columns(&self, _: &Call<'_>) -> Result<ViewColumns, AdapterError> {
        Ok(ViewColumns::new(["id"], ["id", "change_type"]))
    }

    fn entries(
        &self,
        _: &Call<'_>,
        after: Option<&EntryKey>,
        limit: usize,
    ) -> Result<Vec<ViewEntry>, AdapterError> {
        let mut world = self.dial_for(Reached::DeltaView)?;
        let system = &world.systems[self.system];
        let from = after
            .and_then(|key| key.as_str().parse::<usize>().ok())
            .map_or(0, |at| at + 1)
            .max(system.pruned);
        let waiting =
            system.log.iter().enumerate().skip(from).filter(|(_, entry)| !entry.is_acknowledged).take(limit);
        let entries = Vec::from_iter(waiting.map(|(at, entry)| {
            let change = if entry.after.is_some() { "Modify" } else { "Delete" };
            ViewEntry::new(
                EntryKey::new(at.to_string()),
                [("id", entry.id.as_str()), ("change_type", change)],
            )
        }));
        trace!(
            world,
            "  {}: view -> {:?}",
            world.systems[self.system].name,
            Vec::from_iter(entries.iter().map(|entry| entry.columns.get("id")))
        );
        Ok(entries)
    }

    fn remove(&self, _: &Call<'_>, keys: &[EntryKey]) -> Result<(), AdapterError> {
        let mut world = self.dial()?;
        for at in keys.iter().filter_map(|key| key.as_str().parse::<usize>().ok()) {
            world.systems[self.system]
                .log
                .get_mut(at)
                .into_iter()
                .for_each(|entry| entry.is_acknowledged = true);
        }
        Ok(())
    }
}

impl Documents for Line {
    fn now(&self, _: &Call<'_>) -> Result<SourceTime, AdapterError> {
        Ok(self.dial()?.now().into())
    }

    fn modified_since(
        &self,
        _: &Call<'_>,
        since: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        let mut world = self.dial_for(Reached::ModifiedSince)?;
        let system = &world.systems[self.system];
        let recent =
            system.log.iter().skip(system.pruned).filter(|entry| Some(SourceTime::from(entry.at)) >= since);
        let times: BTreeMap<RowId, SourceTime> =
            recent.map(|entry| (entry.id.clone(), entry.at.into())).collect();
        let size = system.habits.page_size;
        let next = Vec::from_iter(
            times
                .into_iter()
                .filter(|(id, _)| page.is_none_or(|page| id.as_str() > page.as_str()))
                .take(size),
        );
        trace!(
            world,
            "  {}: modified since -> {:?}",
            world.systems[self.system].name,
            Vec::from_iter(next.iter().map(|(id, _)| id))
        );
        let document = |(id, time): &(RowId, SourceTime)| match world.list_row(self.system, id) {
            Some(listed) => Document::Live(listed, *time),
            None => Document::Stub(id.clone(), *time),
        };
        let documents = DocumentPage::new(Vec::from_iter(next.iter().map(document)));
        Ok(match next.last() {
            Some((last, _)) if next.len() == size => documents.next(Some(last.as_str())),
            _ => documents,
        })
    }
}
