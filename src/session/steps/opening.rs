//! A session's first calls to a context: what it can do, whether it is the user's to write to, and whether it has the
//! data that it had before it was dormant.

use crate::connector::{AdapterError, Capabilities, Read};
use crate::reconcile::forgetting::recovery;
use crate::reconcile::rules::lifetime;
use crate::record::Digest;
use crate::session::client::ContextClient;
use crate::session::error::{Error, Stop};
use crate::session::fetch::calls;
use crate::session::state::Session;
use crate::store::{ContextState, Key, Lookup};

/// How many of its old rows a context that returns is asked for.
const SAMPLE: usize = 100;

/// It retires a context that has returned with other data.
pub fn open(session: &mut Session<'_>, client: &ContextClient<'_>) -> Result<Capabilities, Stop> {
    let capabilities = calls::call(session, client, |connector, call| {
        let mut capabilities = connector.capabilities(call)?;
        // A wrapper may have added a feed, which says nothing of a write that a user takes back.
        capabilities.is_listed_at_once =
            capabilities.is_listed_at_once && connector.delta_source(call).is_none();
        Ok(capabilities)
    })?;
    claim_place(session, client, &capabilities)?;
    if session.store.state(client.id).is_returning {
        // To start afresh in a shared system would add to it all that the user may no longer see.
        let has_other_data =
            !client.binding.shared && sample(session, client, capabilities.batch_size)?.is_other_data();
        let state = session.store.state(client.id);
        (state.is_returning, state.retired) = (false, has_other_data);
        lifetime::forget_unused_accounts(&mut session.store.ledger);
    }
    Ok(capabilities)
}

/// Two users who write to one place would each take the other's copies for new records.
fn claim_place(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    capabilities: &Capabilities,
) -> Result<(), Stop> {
    let name = capabilities.place.as_ref().filter(|_| !client.binding.shared && client.level().receives());
    let place =
        name.map(|name| Key::new(&Digest::new("place").text(client.binding.domain.as_str()).text(name)));
    let state = session.store.state(client.id);
    let Some(key) = place.filter(|_| state.place != place) else {
        state.place = place;
        return Ok(());
    };
    let is_own = |it: &&ContextState| {
        it.place == place && it.connector == client.binding.connector && it.account != client.account
    };
    if let Some(own) = session.store.ledger.contexts.iter().find(is_own) {
        let why = format!(
            "accounts {:?} and {:?} have the same place on {:?}",
            own.account, client.account, own.connector
        );
        return Err(Stop::Context(AdapterError::misconfigured(why)));
    }
    let mut other = session.store.sharers(&[key])?.pop();
    if other.is_none() {
        // Of two who claim it at once, at least one then finds the other.
        session.store.state(client.id).place = place;
        session.store.commit()?;
        other = session.store.sharers(&[key])?.pop();
    }
    let Some(other) = other else { return Ok(()) };
    session.store.state(client.id).place = None;
    Err(Stop::Context(AdapterError::misconfigured(format!(
        "users {:?} and {:?} have the same place on {:?}. Give each their own, or declare the binding shared",
        other.user, session.user.id, client.binding.connector
    ))))
}

/// What has become of some of a context's old rows.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub same: usize,
    /// Ids may be used again, as by a database that was built anew, so a row must also be like what it was.
    pub other: usize,
    pub absent: usize,
    /// Those of the absent ones that are only out of reach for now.
    pub unanswered: usize,
}

impl Sample {
    fn is_other_data(self) -> bool {
        self.other > self.same || self.same == 0 && self.absent > 0
    }

    /// Enough to take a place that the hub has not met for one that it has lost.
    pub fn is_same_data(self) -> bool {
        self.same > 0 && self.same >= self.other + self.absent
    }
}

/// Asks for some of the rows that the client's context had, wherever the client is aimed.
pub fn sample(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    batch_size: usize,
) -> Result<Sample, Stop> {
    let ids = Vec::from_iter(session.store.rows(client.id, None, SAMPLE)?.into_iter().map(|(id, _)| id));
    let entries = session.store.read(&Lookup::Rows { context: client.id, rows: &ids })?;
    let links =
        entries.iter().filter_map(|entry| entry.link(client.id)).filter(|link| !link.bases.seen.is_empty());
    let (links, ids): (Vec<_>, Vec<_>) =
        links.filter_map(|link| Some((link, link.row_id()?.clone()))).unzip();
    let (mut sample, mut reads) = (Sample::default(), Vec::new());
    for batch in ids.chunks(batch_size.max(1)) {
        reads.extend(calls::call(session, client, |connector, call| connector.read(call, batch))?);
    }
    for (link, read) in links.into_iter().zip(reads) {
        match read {
            Read::Found(row) if !recovery::is_recognised(client.domain, link, &row) => sample.other += 1,
            Read::Found(_) | Read::Withdrawn | Read::Unreadable(_) => sample.same += 1,
            Read::Absent => sample.absent += 1,
        }
    }
    Ok(sample)
}

/// The same, for a client that has not been asked what it can do. One that cannot be read has none of its rows.
pub fn probe(session: &mut Session<'_>, client: &ContextClient<'_>) -> Result<Sample, Error> {
    let capabilities = calls::call(session, client, |connector, call| connector.capabilities(call));
    match capabilities.and_then(|it| sample(session, client, it.batch_size)) {
        Ok(sample) => Ok(sample),
        Err(Stop::Context(error)) => {
            let absent = session.store.rows(client.id, None, SAMPLE)?.len();
            Ok(Sample {
                absent,
                unanswered: if error.kind() == crate::connector::ErrorKind::Retry { absent } else { 0 },
                ..Sample::default()
            })
        }
        Err(Stop::Session(error)) => Err(error),
    }
}

impl std::iter::Sum for Sample {
    fn sum<I: Iterator<Item = Self>>(samples: I) -> Self {
        samples.fold(Self::default(), |sum, it| Self {
            same: sum.same + it.same,
            other: sum.other + it.other,
            absent: sum.absent + it.absent,
            unanswered: sum.unanswered + it.unanswered,
        })
    }
}
