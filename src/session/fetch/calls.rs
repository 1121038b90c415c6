//! Making a call to a connector: on which instance, and with what that the hub keeps for the account.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use crate::config::Instance;
use crate::connector::{AdapterError, Call, Connector, ErrorKind};
use crate::record::Timestamp;
use crate::session::client::ContextClient;
use crate::session::error::{Stop, panic_message};
use crate::session::meter;
use crate::session::setup::unserved;
use crate::session::state::Session;

/// Whether another instance might do better. A time to wait comes from the system behind them all.
fn blames_instance(error: &AdapterError) -> bool {
    error.kind() == ErrorKind::Retry && error.wait().is_none()
}

/// Makes a call that is safe to repeat, on one instance after another until one answers.
pub fn call<T>(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    make: impl Fn(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
) -> Result<T, Stop> {
    for _ in 1..client.instances().count() {
        match once(session, client, None, &make) {
            Err(Stop::Context(error)) if blames_instance(&error) => {}
            answer => return answer,
        }
    }
    once(session, client, None, make)
}

/// Makes one call, and keeps what it stored for the account. If its instance fails, the account moves
/// on to the next.
pub fn once<T>(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    deadline: Option<Timestamp>,
    make: impl FnOnce(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
) -> Result<T, Stop> {
    session.checkpoint()?;
    let now = session.now();
    let deadline = deadline.unwrap_or(now + session.setup.settings.call_timeout);
    let (route, data) = (route(session, client)?, session.store.account(client).data.clone());
    let scratch = session
        .scratch
        .entry((client.binding.connector.clone(), client.account.clone()))
        .or_default()
        .clone();
    let call = Call {
        scratch: Some(&scratch),
        account_data: Mutex::new(data.clone()),
        instance: route.first().copied(),
        clock: &*session.setup.clock,
        ..client.call(deadline)
    };
    let attempt = || make(&*client.registered.connector, &call);
    // A worker has no caller to hand a panic to, and the user's other contexts can go on.
    let result = match session.is_dispatched() {
        true => catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
            Err(AdapterError::misconfigured(format!("the connector panicked: {}", panic_message(&*panic))))
        }),
        false => attempt(),
    };
    meter::call(&client.binding.connector, || session.now().duration_since(now));
    let next = route.get(1).filter(|_| result.as_ref().is_err_and(blames_instance)).or(route.first());
    session.store.account(client).instance = next.map(|instance| instance.name.clone());
    let new_data = call.account_data.into_inner().unwrap_or_else(PoisonError::into_inner);
    if new_data != data {
        session.store.account(client).data = new_data;
        session.store.commit()?;
    }
    result.map_err(Stop::Context)
}

/// The instances that an account may use, starting with the one that it is on.
fn route<'e>(session: &mut Session<'_>, client: &'e ContextClient<'_>) -> Result<Vec<&'e Instance>, Stop> {
    let mut route = Vec::from_iter(client.instances());
    if route.is_empty() && !client.registered.settings.instances.is_empty() {
        let why = unserved("active instance", client.server.as_ref());
        return Err(Stop::Context(AdapterError::misconfigured(why)));
    }
    let current = session.store.account(client).instance.as_ref();
    let first = route.iter().position(|instance| Some(&instance.name) == current);
    route.rotate_left(first.unwrap_or(0));
    Ok(route)
}
