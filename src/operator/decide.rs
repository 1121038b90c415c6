//! Recording what a person has decided. The next session acts on it.

use crate::config::ConfigError;
use crate::connector::Folder;
use crate::reconcile::guard::batches;
use crate::reconcile::guard::decision::{BatchDecision, JoinDecision};
use crate::record::{ConnectorName, DomainName, RecordId};
use crate::report::Batch;
use crate::session::error::{Error, Stop};
use crate::session::fetch::calls;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::Link;

/// Returns how many records the batch still had.
pub fn batch(session: &mut Session<'_>, batch: Batch, decision: BatchDecision) -> Result<u64, Error> {
    let (layout, kind) = (prepare::known_layout(session)?, batch.kind);
    let context = layout.all_contexts().find(|context| context.id == batch.context);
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

pub fn resume(session: &mut Session<'_>, connector: &ConnectorName) -> Result<(), Error> {
    if session.user.accounts.iter().all(|account| account.connector != *connector) {
        let why = format!("user {:?} has no account on {connector:?}", session.user.id);
        return Err(ConfigError::new(why).into());
    }
    agenda::wake(session)?;
    session
        .store
        .ledger
        .accounts
        .iter_mut()
        .filter(|state| state.connector == *connector)
        .for_each(|state| state.parked = None);
    session.store.commit()
}

/// Asks a connector where the user's account keeps a domain.
pub fn folders(
    session: &mut Session<'_>,
    connector: &ConnectorName,
    domain: &DomainName,
) -> Result<Vec<Folder>, Error> {
    let clients = prepare::clients(session)?;
    let client = clients
        .iter()
        .find(|client| client.binding.connector == *connector && client.binding.domain == *domain);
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
