//! One call to write, from its intents to its outcomes.

use std::collections::HashMap;

use super::push::Batch;
use super::work::Draft;
use super::{Error, Session, Site, Stop};
use crate::connector::{ErrorKind, Outcome, Read, Receipt, Row, Write};
use crate::reconcile::observe::Sight;
use crate::reconcile::outcome::{self, Attempt, Next};
use crate::reconcile::plan::Plan;
use crate::record::{CreateKey, RowId};
use crate::store::Lookup;

impl Session<'_> {
    /// Commits the intents of these plans, makes their writes in one call, and notes the outcomes.
    pub(super) fn write(
        &mut self,
        site: Site<'_>,
        batch: &mut Batch,
        mut plans: Vec<(usize, Plan)>,
    ) -> Result<(), Stop> {
        let context = site.side.id;
        self.checkpoint()?;
        if self.run(context).is_throttled {
            plans.retain(|(_, plan)| !plan.is_write());
        }
        // Deletes first, since a new row may need the name or the room that one frees.
        plans.sort_by_key(|(_, plan)| !matches!(plan, Plan::Delete));
        let (scene, mut attempts) = (self.scene(site), Vec::new());
        for (at, plan) in plans {
            let (entry, effects) = batch.drafts[at].parts();
            if let Some(attempt) =
                outcome::begin(scene, entry, plan, || CreateKey::from_bytes(self.work.ids.draw()), effects)
            {
                self.save(site, &mut batch.drafts[at]);
                attempts.push((at, attempt));
            }
        }
        if attempts.is_empty() {
            return Ok(());
        }
        self.work.commit()?;
        let writes: Vec<Write> = attempts.iter().map(|(_, attempt)| attempt.write.clone()).collect();
        let (clock, deadline) = (&*self.setup.clock, scene.now + self.setup.settings.call_timeout);
        let answer =
            self.call_by(site.endpoint, Some(deadline), |connector, call| match clock.now() < deadline {
                true => connector.write(call, &writes).map(Some),
                false => Ok(None),
            });
        let error = match answer {
            Ok(Some(outcomes)) if outcomes.len() == writes.len() => {
                return Ok(self.finish_writes(site, batch, attempts, outcomes)?);
            }
            Ok(Some(outcomes)) => {
                Stop::breach(format_args!("it gave {} outcomes for {} writes", outcomes.len(), writes.len()))
            }
            // The session stalled after committing its intents, and others may have given them up by now.
            Ok(None) => {
                return Ok(self.finish_writes(
                    site,
                    batch,
                    attempts,
                    vec![Outcome::RetryLater(Some(Default::default())); writes.len()],
                )?);
            }
            Err(stop) => stop,
        };
        let (Stop::Context(cause), scene) = (&error, self.scene(site)) else { return Err(error) };
        for (at, _) in &attempts {
            batch.drafts[*at]
                .link_mut(context)
                .into_iter()
                .for_each(|link| outcome::unanswered(scene, link, &cause.full_message()));
        }
        self.run(context).unanswered_creates +=
            writes.iter().filter(|write| matches!(write, Write::Create(_))).count();
        if cause.kind() != ErrorKind::Rejected {
            return Err(error);
        }
        batch.open.extend(attempts.iter().map(|(at, _)| at));
        batch.stale.extend(attempts.iter().map(|(at, _)| at));
        Ok(())
    }

    fn finish_writes(
        &mut self,
        site: Site<'_>,
        batch: &mut Batch,
        attempts: Vec<(usize, Attempt)>,
        mut outcomes: Vec<Outcome>,
    ) -> Result<(), Error> {
        let (context, scene) = (site.side.id, self.scene(site));
        let mut owners = self.owners(site, batch, &attempts, &outcomes)?;
        let mut stored = HashMap::new();
        for ((at, attempt), outcome) in attempts.into_iter().zip(&mut outcomes) {
            if let Outcome::Done(receipt) = outcome
                && !matches!(attempt.write, Write::Delete(_))
                && let Some(other) = owners.insert(receipt.id.clone(), at).filter(|other| *other != at)
                && !outcome::release_row(&mut batch.drafts[other], context)
            {
                owners.insert(receipt.id.clone(), other);
                outcome::collide(scene, &mut batch.drafts[at], &attempt, &receipt.id);
                continue;
            }
            self.count_write(site, &attempt, outcome);
            self.witness_write(site, &batch.drafts[at], &attempt.write, outcome);
            let (entry, effects) = batch.drafts[at].parts();
            let next = outcome::finish(scene, entry, &attempt, outcome, effects);
            batch.open.extend(matches!(next, Next::Read | Next::Repeat).then_some(at));
            match (next, &*outcome) {
                (Next::Read, Outcome::Done(Receipt { id, version, stored: Some(fields), data }))
                    if !attempt.is_repeat() =>
                {
                    stored.insert(
                        at,
                        Row { version: version.clone(), data: data.clone(), ..Row::new(id, fields.clone()) },
                    );
                }
                (Next::Read, _) => _ = batch.stale.insert(at),
                (Next::Repeat, _) => self.run(context).unanswered_creates += 1,
                (Next::Stop, _) => self.run(context).is_throttled = true,
                (Next::Nothing, _) => {}
            }
        }
        let rows = batch.drafts.iter_mut().enumerate().filter_map(|(at, draft)| {
            stored.remove(&at).map(|row| (draft, row.id.clone(), Read::Found(row)))
        });
        self.take_in(scene, rows.collect(), Sight::Receipt)?;
        // All together, because a row may have passed from one of them to another.
        self.save_all(site, &mut batch.drafts);
        Ok(())
    }

    /// Who has the ids that these writes were answered with. Entries from outside the batch are added to it.
    fn owners(
        &mut self,
        site: Site<'_>,
        batch: &mut Batch,
        attempts: &[(usize, Attempt)],
        outcomes: &[Outcome],
    ) -> Result<HashMap<RowId, usize>, Error> {
        let context = site.side.id;
        let row_of = |draft: &Draft| draft.link(context)?.row.clone();
        let new_id = |((at, _), outcome): (&(usize, Attempt), &Outcome)| match outcome {
            Outcome::Done(receipt) if row_of(&batch.drafts[*at]).as_ref() != Some(&receipt.id) => {
                Some(receipt.id.clone())
            }
            _ => None,
        };
        let rows: Vec<RowId> = attempts.iter().zip(outcomes).filter_map(new_id).collect();
        for other in self.work.load(&Lookup::Rows { context, rows: &rows })? {
            if batch.drafts.iter().all(|draft| draft.id != other.id) {
                batch.drafts.push(other);
            }
        }
        Ok(batch.drafts.iter().enumerate().filter_map(|(at, draft)| Some((row_of(draft)?, at))).collect())
    }
}
