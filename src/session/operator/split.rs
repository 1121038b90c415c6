//! Splitting a wrong join.

use super::super::{Error, Session};
use crate::reconcile::operator::split;
use crate::record::{ConnectorName, RecordId};
use crate::report::operator::{Diff, DiffKind, FieldChange, Split};
use crate::store::{Entry, Event, Lookup};

impl Session<'_> {
    pub fn split(mut self, record: RecordId, connector: Option<&ConnectorName>) -> Result<Split, Error> {
        let (layout, (_, events)) = (self.known_layout()?, self.life(record)?);
        let draft = self.work.load(&Lookup::Ids(&[record]))?.pop();
        let collection = draft.as_ref().and_then(|draft| layout.collection(draft.collection));
        let (Some(joined), Some(collection), Some(mut draft)) =
            (draft.as_ref().and_then(|draft| draft.fields().cloned()), collection, draft)
        else {
            return Err(Error::Refused(format!("there is no record {record}")));
        };
        let name = collection.domain.describe(&joined);
        let refuse = |why: String| Error::Refused(format!("{name} cannot be split: {why}"));
        let join = split::last_join(&events, connector);
        let connector = (connector.or(join.map(|at| &events[at].connector))).ok_or_else(|| {
            refuse("no join is on record for it, so name the system whose item is wrong".into())
        })?;
        if join.is_none() && events.iter().any(|entry| matches!(entry.event, Event::Created { .. })) {
            return Err(refuse(format!("no item of {connector} was joined to it")));
        }
        let site = layout.sites(collection).find(|site| site.side.connector == *connector);
        let site = site.ok_or_else(|| refuse(format!("it does not sync with {connector}")))?;
        let mut parted = self.work.draft(collection, Vec::new());
        split::split(self.scene(site), draft.parts(), parted.parts(), &events, join)
            .ok_or_else(|| refuse(format!("it has no settled copy in {connector}; sync first")))?;
        let diff = |entry: &Entry, kind| {
            Some(Diff {
                record: entry.id,
                description: collection.domain.describe(entry.fields()?),
                row: entry.link(site.side.id).and_then(|link| link.row.clone()),
                kind,
                fields: FieldChange::between(&joined, entry.fields()?),
            })
        };
        let split = Split {
            connector: connector.clone(),
            remaining: diff(&draft, DiffKind::Update).ok_or_else(|| refuse("it is deleted".into()))?,
            parted: diff(&parted, DiffKind::Create),
            is_unmixed: join.is_some(),
        };
        for draft in [&mut draft, &mut parted] {
            self.work.save(collection, draft, self.now());
        }
        self.wake()?;
        self.work.commit()?;
        Ok(split)
    }
}
