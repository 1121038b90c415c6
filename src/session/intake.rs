//! Getting rows from a connector to the decisions about them.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::slices::Trail;
use super::work::Draft;
use super::{Error, Session, Site, Stop};
use crate::connector::{ErrorKind, Listed, Read, Row, Versions};
use crate::reconcile::guard::suspect;
use crate::reconcile::observe::{self, Sight};
use crate::reconcile::references::{self, Directory};
use crate::reconcile::{Note, Scene, size, stray, track_record};
use crate::record::{Patch, Record, RowId, Timestamp, Version};
use crate::store::{ContextId, Link, Lookup, Scan, Standing, TrackRecord};

/// What a listing or a feed has said about a row.
pub enum Lead {
    Listed(Listed),
    Partial {
        changes: Patch,
        version: Option<Version>,
        modified: Option<Timestamp>,
    },
    /// Only that it is worth reading.
    Check,
}

/// A row's draft, and what is known of the row.
type Finding<'d> = (&'d mut Draft, RowId, Read);

impl Session<'_> {
    /// Takes in these rows, reading those that it must. The last page of them is left uncommitted.
    /// The session may yield between pages.
    pub(super) fn follow(
        &mut self,
        site: Site<'_>,
        leads: IndexMap<RowId, Lead>,
        began: Timestamp,
        trail: &mut Trail,
    ) -> Result<(), Stop> {
        let mut leads = leads.into_iter().peekable();
        while leads.peek().is_some() {
            let page = leads
                .by_ref()
                .take(self.setup.settings.page_size)
                .inspect(|(row, _)| trail.note_done(row))
                .collect();
            self.follow_page(site, page, began)?;
            if leads.peek().is_some() {
                self.work.commit()?;
                self.checkpoint()?;
                if self.pauses_scan(site, trail)? {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn follow_page(
        &mut self,
        site: Site<'_>,
        leads: Vec<(RowId, Lead)>,
        began: Timestamp,
    ) -> Result<(), Stop> {
        let context = site.side.id;
        let rows: Vec<RowId> = leads.iter().map(|(row, _)| row.clone()).collect();
        let known = self.work.load(&Lookup::Rows { context, rows: &rows })?.into_iter();
        let mut known: HashMap<RowId, Draft> =
            known.filter_map(|draft| Some((draft.link(context)?.row.clone()?, draft))).collect();
        let mut drafts: Vec<Draft> = rows
            .iter()
            .map(|row| known.remove(row).unwrap_or_else(|| self.work.draft(site.collection, Vec::new())))
            .collect();
        let trusts_versions =
            self.work.context(context).scan != Scan::All && site.side.capabilities.versions != Versions::None;

        let (mut found, mut unread) = (Vec::new(), Vec::new());
        for (draft, (id, lead)) in drafts.iter_mut().zip(leads) {
            let (entry, effects) = draft.parts();
            let row = match (lead, entry.link_mut(context)) {
                (Lead::Listed(listed), Some(link))
                    if trusts_versions
                        && link.version.is_some()
                        && link.version.as_ref() == listed.version() =>
                {
                    observe::unchanged(link, effects);
                    continue;
                }
                (Lead::Listed(Listed::Row(row)), link) => {
                    Some(row).filter(|row| link.is_none_or(|link| !observe::distrusts(link, row)))
                }
                (Lead::Partial { changes, version, modified }, Some(link))
                    if observe::has_whole_row(link) =>
                {
                    observe::remembered(link).map(|mut row| {
                        row.fields.apply(&changes);
                        Row { version, modified, ..row }
                    })
                }
                _ => None,
            };
            match row {
                Some(row) => found.push((draft, id, Read::Found(row))),
                None => unread.push((draft, id)),
            }
        }
        found.extend(self.read_rows(site, unread)?);
        self.take_in(Scene { now: began, ..self.scene(site) }, found, Sight::Reported)?;
        self.save_read(site, &mut drafts);
        Ok(())
    }

    /// Reads the rows of these drafts' links, and takes them in.
    pub(super) fn read_into(
        &mut self,
        site: Site<'_>,
        drafts: Vec<&mut Draft>,
        sight: Sight,
    ) -> Result<(), Stop> {
        let scene = self.scene(site);
        let with_row = |draft: &Draft| draft.link(site.side.id)?.row.clone();
        let found = self.read_rows(
            site,
            drafts.into_iter().filter_map(|draft| with_row(draft).map(|row| (draft, row))).collect(),
        )?;
        Ok(self.take_in(scene, found, sight)?)
    }

    fn read_rows<'d>(
        &mut self,
        site: Site<'_>,
        wanted: Vec<(&'d mut Draft, RowId)>,
    ) -> Result<Vec<Finding<'d>>, Stop> {
        let ids: Vec<RowId> = wanted.iter().map(|(_, id)| id.clone()).collect();
        let mut reads = Vec::with_capacity(ids.len());
        for batch in ids.chunks(site.side.capabilities.batch_size.max(1)) {
            self.read_batch(site, batch, &mut reads)?;
        }
        Ok(wanted.into_iter().zip(reads).map(|((draft, id), read)| (draft, id, read)).collect())
    }

    pub(super) fn read_batch(
        &mut self,
        site: Site<'_>,
        ids: &[RowId],
        reads: &mut Vec<Read>,
    ) -> Result<(), Stop> {
        match self.call(site.endpoint, |connector, call| connector.read(call, ids)) {
            Ok(answers) if answers.len() != ids.len() => Err(Stop::breach(format_args!(
                "it gave {} answers to a read of {} rows",
                answers.len(),
                ids.len()
            ))),
            Ok(answers) => {
                let is_stray =
                    |(id, answer): &(&RowId, &Read)| matches!(answer, Read::Found(row) if row.id != **id);
                if let Some((id, _)) = ids.iter().zip(&answers).find(is_stray) {
                    return Err(Stop::breach(format_args!("it answered a read of {id:?} with another row")));
                }
                reads.extend(answers);
                Ok(())
            }
            Err(Stop::Context(error)) if error.kind() == ErrorKind::Rejected && ids.len() == 1 => {
                reads.push(Read::Unreadable(error.full_message()));
                Ok(())
            }
            // One row may be spoiling the batch: halve it until that row stands alone.
            Err(Stop::Context(error)) if error.kind() == ErrorKind::Rejected => {
                ids.chunks(ids.len().div_ceil(2)).try_for_each(|half| self.read_batch(site, half, reads))
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn take_in(
        &mut self,
        scene: Scene<'_>,
        mut findings: Vec<Finding<'_>>,
        sight: Sight,
    ) -> Result<(), Error> {
        let (side, context) = (scene.side, scene.side.id);
        for (draft, _, read) in &mut findings {
            let Read::Found(row) = read else { continue };
            row.version.take_if(|_| side.capabilities.versions == Versions::None);
            if let Err(why) = size::check(&side.translator, &row.fields) {
                *read = Read::Unreadable(why);
                continue;
            }
            let damaged = self.undo_damage(scene, Some(draft), &mut row.fields);
            // A write's receipt only repeats what an earlier read has shown.
            if !damaged.is_empty() && sight != Sight::Receipt {
                draft.effects.notes.push(Note::Damaged(damaged));
            }
        }
        let linked = findings.iter().filter(|(draft, ..)| draft.record.is_some());
        let directory = self.directory_of_rows(
            scene,
            linked
                .filter_map(|(.., read)| if let Read::Found(row) = read { Some(&row.fields) } else { None }),
        )?;
        let rows = findings.iter().filter_map(|(draft, _, read)| match read {
            Read::Found(row) => Some((draft.link(context)?, row)),
            _ => None,
        });
        let track_record = self.learn_from(scene, rows);
        let scene = Scene { track_record: &track_record, ..scene };
        let possible_copy = self.run(context).expects_copies.then(|| stray::possible_copy(context));
        let first_sight = possible_copy.as_ref();
        for (draft, id, read) in findings {
            if matches!(read, Read::Unreadable(_)) {
                self.run(context).tried.insert(draft.id);
            }
            let (entry, effects) = draft.parts();
            if entry.record.is_some() && !matches!(read, Read::Found(_)) {
                entry.link_mut(context).into_iter().for_each(suspect::forget);
            }
            match (read, entry.record.is_some()) {
                (Read::Found(row), true) => suspect::found(scene, entry, &row, sight, &directory, effects),
                (Read::Absent, true) => observe::absent(scene, entry),
                (Read::Unreadable(why), true) => {
                    entry.link_mut(context).into_iter().for_each(|link| observe::unreadable(link, &why))
                }
                (Read::Found(row), false) => {
                    let mut link = stray::found(scene, entry.links.first().or(first_sight), &row, effects);
                    suspect::found_unlinked(
                        scene,
                        &self.work.context(context).guard,
                        entry.links.first(),
                        &mut link,
                    );
                    entry.links = vec![link].into()
                }
                (Read::Absent, false) => entry.links.retain_mut(|link| stray::absent(link, sight)),
                (Read::Unreadable(why), false) => {
                    self.work.context(context).has_new_unreadable_row |=
                        entry.links.iter().all(|link| matches!(link.standing, Standing::Unjoined(_)));
                    entry.links =
                        vec![stray::unreadable(scene, entry.links.first().or(first_sight), &id, &why)].into()
                }
            }
        }
        Ok(())
    }

    /// Adds what these rows show of our writes to the context's track record, so that each is judged in the
    /// light of all.
    pub(super) fn learn_from<'r>(
        &mut self,
        scene: Scene<'_>,
        rows: impl Iterator<Item = (&'r Link, &'r Row)>,
    ) -> TrackRecord {
        let record = &mut self.work.context(scene.side.id).track_record;
        rows.for_each(|(link, row)| track_record::learn(scene, record, link, row));
        record.clone()
    }

    /// Looks up the rows that these rows refer to.
    pub(super) fn directory_of_rows<'r>(
        &self,
        scene: Scene<'_>,
        rows: impl Iterator<Item = &'r Record>,
    ) -> Result<Directory, Error> {
        let (side, mut directory) = (scene.side, Directory::default());
        let mut wanted: BTreeMap<ContextId, Vec<RowId>> = BTreeMap::new();
        for (context, row) in rows
            .take_while(|_| !side.targets.is_empty())
            .flat_map(|row| references::rows_in(side, &side.translator.view(row)))
        {
            wanted.entry(context).or_default().push(row);
        }
        for (context, rows) in wanted {
            self.work
                .read(&Lookup::Rows { context, rows: &rows })?
                .iter()
                .for_each(|entry| directory.learn(entry));
        }
        Ok(directory)
    }
}
