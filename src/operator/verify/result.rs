//! What the systems really hold, against the hub.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexMap;
use serde::Serialize;

use crate::operator::difference::{Difference, Gravity};
use crate::operator::place::Place;
use crate::operator::text::{counted, obstacle};
use crate::record::{RecordId, RowId, UserId};
use crate::report::{FolderReport, Report, Samples, Skipped, Status, some_of};

/// Every difference between the systems and the hub.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whose records they are.
    pub user: UserId,
    /// The contexts, in the order of syncing.
    pub contexts: Vec<ContextVerification>,
    /// The accounts and contexts that this hub cannot read.
    pub skipped: Vec<Skipped>,
    /// What a session would do to the folders that accounts follow.
    pub folders: Vec<FolderReport>,
    /// The session that followed, if a repair was asked for.
    pub repair: Option<Report>,
}

/// The differences in one context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextVerification {
    /// The context.
    pub place: Place,
    /// [`Status::Synced`] if it was read to the end.
    pub status: Status,
    /// How many rows were read.
    pub rows: u64,
    /// The differences.
    pub findings: Vec<Finding>,
}

/// One difference in one row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The record, if the row has one.
    pub record: Option<RecordId>,
    /// The row, if the record has one.
    pub row: Option<RowId>,
    /// Its name.
    pub description: String,
    /// How much it matters.
    pub gravity: Gravity,
    /// What differs, and why.
    #[serde(flatten)]
    pub difference: Difference,
}

impl Verification {
    /// The findings of all contexts that matter just this much.
    pub fn findings(&self, gravity: Gravity) -> impl Iterator<Item = &Finding> {
        self.contexts.iter().flat_map(|context| &context.findings).filter(move |it| it.gravity == gravity)
    }

    /// Whether every context that is switched on was read to the end.
    pub fn is_complete(&self) -> bool {
        self.skipped.is_empty()
            && self.contexts.iter().all(|context| matches!(context.status, Status::Synced | Status::Off))
    }

    /// Whether it is complete, and found nothing but known loss.
    pub fn is_in_step(&self) -> bool {
        self.is_complete()
            && self.folders.is_empty()
            && self.findings(Gravity::Drift).chain(self.findings(Gravity::Waiting)).next().is_none()
    }
}

impl Display for ContextVerification {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: read {}", self.place, counted(self.rows, "item"))?;
        obstacle(&self.status).iter().try_for_each(|obstacle| write!(f, "; {obstacle}"))?;
        let of = |gravity| self.findings.iter().filter(move |finding| finding.gravity == gravity);
        of(Gravity::Drift)
            .try_for_each(|it| write!(f, "\n  drift: {}: {}", it.description, it.difference))?;
        for (gravity, heading) in [(Gravity::Waiting, "waiting"), (Gravity::KnownLoss, "known loss")] {
            let mut alike: IndexMap<String, Samples<String>> = IndexMap::new();
            for Finding { description, difference: Difference { field, cause, .. }, .. } in of(gravity) {
                let what =
                    field.as_ref().map_or_else(|| cause.to_string(), |field| format!("{field}: {cause}"));
                alike.entry(what).or_default().add(usize::MAX, || description.clone());
            }
            alike
                .iter()
                .try_for_each(|(what, names)| write!(f, "\n  {heading}: {what} ({})", some_of(names)))?;
        }
        Ok(())
    }
}

impl Display for Verification {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [drift, waiting, known] = [Gravity::Drift, Gravity::Waiting, Gravity::KnownLoss]
            .map(|gravity| self.findings(gravity).count());
        write!(
            f,
            "{}: {}",
            self.user,
            if self.is_complete() { "" } else { "not everything could be read; " }
        )?;
        let waiting = waiting + self.folders.len();
        match drift + waiting + known {
            0 => f.write_str("no difference found")?,
            all => write!(
                f,
                "{}: {drift} drift, {waiting} waiting, {known} known loss",
                counted(all, "difference")
            )?,
        }
        self.skipped.iter().try_for_each(|skipped| write!(f, "\n{skipped}"))?;
        self.folders.iter().try_for_each(|folder| write!(f, "\n{}", folder.foretold()))?;
        self.contexts.iter().try_for_each(|context| write!(f, "\n{context}"))?;
        self.repair.iter().try_for_each(|report| report.write_under(f, "\nThe repair"))
    }
}
