//! Recording what a person has decided. The next session acts on it.

use std::time::Duration;

use crate::config::{Account, ConfigError};
use crate::connector::Folder;
use crate::reconcile::guard::batches;
use crate::reconcile::guard::decision::{BatchDecision, JoinDecision};
use crate::record::{ConnectorName, DomainName, RecordId, UserId};
use crate::report::Batch;
use crate::session::error::{Error, Stop};
use crate::session::fetch::calls;
use crate::session::options::SyncOptions;
use crate::session::schedule::agenda;
use crate::session::setup::Setup;
use crate::session::state::Session;
use crate::session::steps::following::{self, removal};
use crate::session::steps::opening::{self, Sample};
use crate::session::steps::prepare;
use crate::store::{Link, Presence, Scope};

/// Returns how many records the batch still had.
pub fn batch(session: &mut Session<'_>, batch: Batch, decision: BatchDecision) -> Result<u64, Error> {
    let (layout, kind) = (prepare::known_layout(session)?, batch.kind);
    let context = layout.all_contexts().find(|context| context.id == batch.context);
    if let Some(context) = context
        && let Some(hold) = removal::hold(session, &layout, context)?.filter(|hold| hold.batch == batch)
    {
        removal::decide(session, context, decision);
        agenda::wake(session)?;
        return session.store.commit().map(|()| hold.records.count);
    }
    let context =
        context.filter(|it| batches::waiting(session.store.state(it.id)).contains(&(kind, batch.session)));
    let context = context.ok_or_else(|| Error::Stale("that batch is no longer held, or has grown".into()))?;
    agenda::wake(session)?;
    let mut count = 0;
    for &mark in kind.marks() {
        session.update_marked(context, mark, |_, page| {
            for draft in page {
                let Some(event) = decision.apply(&mut draft.entry, context.id) else { continue };
                draft.effects.record(&context.connector, event);
                count += 1;
            }
            Ok::<_, Error>(())
        })?;
    }
    batches::end(session.store.state(context.id), kind);
    session.store.commit()?;
    Ok(count)
}

pub fn join(session: &mut Session<'_>, held: RecordId, decision: JoinDecision) -> Result<(), Error> {
    let layout = prepare::known_layout(session)?;
    let not_held = || Error::Stale("that item is no longer held".into());
    let mut draft = session.store.entry(held)?.ok_or_else(not_held)?;
    let row = draft.body.unmatched().ok_or_else(not_held)?;
    let context = layout.all_contexts().find(|context| context.id == row.context).ok_or_else(not_held)?;
    let decided = decision.apply(session.env(context), row).ok_or_else(not_held)?;
    if let JoinDecision::Same(record) = decision {
        let entry = session
            .store
            .entry(record)?
            .filter(|it| it.record().is_some() && it.collection == draft.collection);
        let entry = entry.ok_or_else(|| Error::Stale("that collection has no such record".into()))?;
        if entry.link(context.id).is_some_and(Link::is_present) {
            return Err(Error::Stale(
                "that record already has a copy there, so delete one of the two".into(),
            ));
        }
    }
    draft.body = decided.into();
    agenda::wake(session)?;
    session.commit_all(context, &mut [draft])
}

/// It works whether or not a session has the user.
pub fn resume(setup: &Setup, user: &UserId, connector: &ConnectorName) -> Result<(), Error> {
    let known = setup.store.user(user)?.ok_or_else(|| Error::UnknownUser(user.clone()))?;
    let is_named =
        |it: &&Account| it.connector == *connector || known.name_of(&it.connector, &it.id) == *connector;
    let missing = || ConfigError::new(format_args!("user {user:?} has no account on {connector:?}"));
    let connector = &known.accounts.iter().find(is_named).ok_or_else(missing)?.connector;
    match Session::open(setup, user, &SyncOptions::new()) {
        Err(Error::Busy(_)) => Ok(setup.store.mark(user, &Scope::resuming(connector), Duration::ZERO)?),
        opened => {
            let mut session = opened?;
            agenda::wake(&session)?;
            let own = session.store.ledger.accounts.iter_mut().filter(|state| state.connector == *connector);
            own.for_each(|state| state.parked = None);
            session.store.commit()
        }
    }
}

/// Asks a connector where the user's account keeps a domain.
pub fn folders(
    session: &mut Session<'_>,
    connector: &ConnectorName,
    domain: &DomainName,
) -> Result<Vec<Folder>, Error> {
    let clients = [following::askers(session.setup, &session.user), prepare::clients(session)?].concat();
    let client = clients.iter().find(|client| client.name == *connector && client.binding.domain == *domain);
    let missing = || {
        ConfigError::new(format_args!(
            "user {:?} has no account on {connector:?} for {domain:?}",
            session.user.id
        ))
    };
    calls::call(session, client.ok_or_else(missing)?, |connector, call| connector.folders(call)).map_err(
        |stop| match stop {
            Stop::Context(error) => Error::Adapter(error),
            Stop::Session(error) => error,
        },
    )
}

/// Whether a connector shows the rows that the user's contexts on it had.
pub fn has_same_data(session: &mut Session<'_>, connector: &ConnectorName) -> Result<bool, Error> {
    let clients = prepare::clients(session)?;
    let own =
        clients.iter().filter(|client| client.name == *connector && client.presence == Presence::Present);
    let sample: Sample = own.map(|client| opening::probe(session, client)).sum::<Result<_, _>>()?;
    Ok(sample.is_same_data() || sample.other + sample.absent == 0)
}
