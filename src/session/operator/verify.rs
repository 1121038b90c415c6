//! Reading every row, whatever its version says, and comparing it with the hub.

use std::collections::{HashMap, HashSet};

use super::super::extract::EmptyPages;
use super::super::reporting::describe;
use super::super::{Error, Session, Site, Stop};
use crate::connector::{Listed, Read, Row};
use crate::reconcile::operator::compare;
use crate::reconcile::{Scene, size};
use crate::record::RowId;
use crate::report::Phase;
use crate::report::operator::{Cause, ContextVerification, Difference, Finding, Gravity, Verification};
use crate::store::{Entry, Lookup, Scan};

impl Session<'_> {
    /// For a shadow only, since a session commits what its calls teach it.
    pub fn verify(mut self) -> Result<Verification, Error> {
        let endpoints = self.endpoints()?;
        let capabilities = self.ask_capabilities(&endpoints)?;
        let (layout, mut contexts) = (self.lay_out(endpoints, capabilities), Vec::new());
        layout.collections.iter().try_for_each(|collection| self.fill(collection))?;
        for site in layout.all_sites() {
            let mut context = ContextVerification { place: site.place(), ..ContextVerification::default() };
            self.guarded(site, |session| session.verify_context(site, &mut context))?;
            context.status = self.run(site.side.id).report.status.clone();
            contexts.push(context);
        }
        Ok(Verification {
            user: self.user.id.clone(),
            contexts,
            skipped: self.skipped(&layout),
            repair: None,
        })
    }

    fn verify_context(&mut self, site: Site<'_>, found: &mut ContextVerification) -> Result<(), Stop> {
        let (mut listed, mut tokens, mut token, mut empty) =
            (HashSet::new(), HashSet::new(), None, EmptyPages::default());
        loop {
            let mut page =
                self.call(site.endpoint, |connector, call| connector.list(call, token.as_ref()))?;
            empty.count(page.rows.is_empty())?;
            page.rows.retain(|row| listed.insert(row.id().clone()));
            self.verify_rows(site, page.rows, found)?;
            token = page.next;
            match &token {
                Some(next) if !tokens.insert(next.clone()) => {
                    return Err(Stop::breach("its listing goes round in a circle"));
                }
                Some(_) => {}
                None => break,
            }
        }
        let mut after = None;
        while let Some(page) = self.next_entries(site.collection.id, &mut after)? {
            let mut unlisted = Vec::new();
            for entry in page {
                let link = entry.link(site.side.id);
                match link.and_then(|link| Some((link.row.as_ref()?, link.is_present()))) {
                    Some((row, _)) if listed.contains(row) => {}
                    // A listing may leave rows out, so only a read shows that one has gone.
                    Some((row, true)) => unlisted.push(Listed::Id(row.clone(), None)),
                    _ if entry.record.is_none() => {}
                    _ => {
                        let differences = compare::known(self.scene(site), &entry);
                        note(found, Some(&entry), None, || describe(site, &entry), differences);
                    }
                }
            }
            self.verify_rows(site, unlisted, found)?;
        }
        Ok(())
    }

    fn verify_rows(
        &mut self,
        site: Site<'_>,
        rows: Vec<Listed>,
        found: &mut ContextVerification,
    ) -> Result<(), Stop> {
        let (context, scene, mut reads) = (site.side.id, self.scene(site), Vec::new());
        // Even rows that came with the listing are read, for a read must reflect every write.
        let ids = Vec::from_iter(rows.iter().map(|row| row.id().clone()));
        for batch in ids.chunks(site.side.capabilities.batch_size.max(1)) {
            self.read_batch(site, batch, &mut reads)?;
        }
        let entries = self.work.read(&Lookup::Rows { context, rows: &ids })?;
        let entries: HashMap<&RowId, &Entry> =
            entries.iter().filter_map(|entry| Some((entry.link(context)?.row.as_ref()?, entry))).collect();
        for (id, mut read) in ids.iter().zip(reads) {
            if let Read::Found(row) = &read
                && let Err(why) = size::check(&site.side.translator, &row.fields)
            {
                read = Read::Unreadable(why);
            }
            let entry = entries.get(id).copied();
            let differences = match (&read, entry) {
                (Read::Found(row), Some(entry)) => self.compare_row(scene, entry, row),
                (Read::Found(_), None) => vec![Cause::Unknown.into()],
                (Read::Unreadable(message), _) => vec![Cause::Unreadable { message: message.clone() }.into()],
                (Read::Absent, Some(entry)) => compare::absent(scene, entry),
                (Read::Absent, None) => Vec::new(),
            };
            let name = || match (&read, entry) {
                (_, Some(entry)) if entry.record.is_some() => describe(site, entry),
                (Read::Found(row), _) => scene.domain().describe(&site.side.translator.view(&row.fields)),
                _ => format!("item {id}"),
            };
            found.rows += u64::from(read != Read::Absent);
            note(found, entry, Some(id), name, differences);
        }
        self.progress(site, Phase::Extract, ids.len());
        Ok(())
    }

    /// What another program has mangled is known loss, and no edit that a session has missed.
    fn compare_row(&self, scene: Scene<'_>, entry: &Entry, row: &Row) -> Vec<Difference> {
        let mut whole = row.clone();
        let is_damaged = !self.undo_damage(scene, Some(entry), &mut whole.fields).is_empty();
        let mut differences = compare::found(scene, entry, &whole);
        if is_damaged {
            let mut mangled = compare::found(scene, entry, row);
            mangled.retain(|it| differences.iter().all(|known| known.field != it.field));
            differences.extend(mangled.into_iter().map(|it| Difference { cause: Cause::Altered, ..it }));
        }
        differences
    }

    /// Has the session read every row of the contexts that drifted, and send again what nothing accounts for.
    pub fn plan_repair(&mut self, verification: &Verification) -> Result<(), Error> {
        let layout = self.known_layout()?;
        for site in layout.all_sites() {
            let findings = verification
                .contexts
                .iter()
                .filter(|it| it.place == site.place())
                .flat_map(|it| &it.findings);
            for finding in findings.filter(|finding| finding.gravity == Gravity::Drift) {
                self.work.context(site.side.id).scan = Scan::All;
                let (Some(record), Difference { field: Some(field), cause: Cause::Unexplained, .. }) =
                    (finding.record, &finding.difference)
                else {
                    continue;
                };
                let mut drafts = self.work.load(&Lookup::Ids(&[record]))?;
                drafts
                    .iter_mut()
                    .filter_map(|draft| draft.link_mut(site.side.id))
                    .for_each(|link| compare::offer(link, field));
                self.save_all(site, &mut drafts);
                self.work.commit()?;
            }
        }
        self.work.commit()
    }
}

fn note(
    found: &mut ContextVerification,
    entry: Option<&Entry>,
    row: Option<&RowId>,
    name: impl Fn() -> String,
    differences: Vec<Difference>,
) {
    found.findings.extend(differences.into_iter().map(|difference| Finding {
        record: entry.filter(|entry| entry.record.is_some()).map(Entry::id),
        row: row.cloned(),
        description: name(),
        gravity: difference.cause.gravity(),
        difference,
    }));
}
