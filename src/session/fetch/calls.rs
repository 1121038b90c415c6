//! Making calls to connectors: on which instance and thread, and with what that the hub keeps for the account.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use crate::config::Instance;
use crate::connector::{AdapterError, Call, Connector, ErrorKind, Scratch};
use crate::host::{Clock, Job};
use crate::record::{Bytes, Timestamp};
use crate::session::client::ContextClient;
use crate::session::error::{Error, Stop, panic_message};
use crate::session::meter;
use crate::session::setup::unserved;
use crate::session::state::Session;
use crate::session::trace::Span;

/// All that one call needs of the session, so that any thread can make it.
pub struct Ready<'c> {
    client: &'c ContextClient<'c>,
    /// The instances that its account may use, starting with the one that it is on.
    route: Vec<&'c Instance>,
    data: Option<Bytes>,
    scratch: Arc<Scratch>,
    deadline: Timestamp,
    clock: &'c dyn Clock,
    /// A worker has no caller to hand a panic to, and the user's other contexts can go on.
    catches_panics: bool,
}

pub type Meanwhile<'w> = Box<dyn FnOnce(&mut Session<'_>) -> Result<(), Error> + 'w>;

/// A call's answer, and its account's data afterwards.
type Made<T> = (Result<T, AdapterError>, Option<Bytes>);

/// Whether another instance might do better. A time to wait comes from the system behind them all.
pub fn blames_instance(error: &AdapterError) -> bool {
    error.kind() == ErrorKind::Retry && error.wait().is_none()
}

/// Makes a call that is safe to repeat, on one instance after another until one answers.
pub fn call<T>(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    make: impl Fn(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
) -> Result<T, Stop> {
    for _ in 1..client.instances().count() {
        match once(session, client, &make) {
            Err(Stop::Context(error)) if blames_instance(&error) => {}
            answer => return answer,
        }
    }
    once(session, client, make)
}

pub fn once<T>(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    make: impl FnOnce(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
) -> Result<T, Stop> {
    session.checkpoint()?;
    // They would be older than what this call shows.
    session.account_calls(client).ahead.clear();
    let ready = Ready::new(session, client, None);
    let made = ready.make(make);
    ready.conclude(session, made)?.map_err(Stop::Context)
}

/// Makes calls for several accounts at once, each by its place in `calls`, on the host's threads. This thread does
/// `meanwhile`, which must call none of them, or else the last call.
pub fn together<T: Send>(
    session: &mut Session<'_>,
    calls: &[Ready<'_>],
    make: impl Fn(usize, &dyn Connector, &Call<'_>) -> Result<T, AdapterError> + Sync,
    mut meanwhile: Option<Meanwhile<'_>>,
) -> Result<Vec<Result<T, AdapterError>>, Error> {
    let spans: Vec<Span> = calls.iter().map(|ready| session.trace.span(ready.client)).collect();
    let make =
        &|at: usize| spans[at].in_scope(|| calls[at].make(|connector, call| make(at, connector, call)));
    let mut made: Vec<Option<Made<T>>> = calls.iter().map(|_| None).collect();
    let mut jobs: Vec<Job<'_>> = made
        .iter_mut()
        .zip(0..)
        .map(|(made, at)| Box::new(move || *made = Some(make(at))) as Job<'_>)
        .collect();
    let (mut last, mut done) = (meanwhile.is_none().then(|| jobs.pop()).flatten(), Ok(()));
    let parallel = session.options.parallel.as_ref().filter(|_| !jobs.is_empty());
    let mut own = || {
        last.take().into_iter().for_each(|job| job());
        meanwhile.take().into_iter().for_each(|work| done = work(session));
    };
    parallel.into_iter().for_each(|parallel| parallel.run(std::mem::take(&mut jobs), &mut own));
    // Whatever the host has left undone, or had no threads for, is done here.
    own();
    drop((jobs, last));
    done?;
    let made = Vec::from_iter(made.into_iter().zip(0..).map(|(made, at)| made.unwrap_or_else(|| make(at))));
    calls.iter().zip(made).map(|(ready, made)| ready.conclude(session, made)).collect()
}

impl<'c> Ready<'c> {
    pub fn new<'s: 'c>(
        session: &mut Session<'s>,
        client: &'c ContextClient<'c>,
        deadline: Option<Timestamp>,
    ) -> Self {
        let (account, mut route) = (session.store.account(client), Vec::from_iter(client.instances()));
        let first = route.iter().position(|instance| Some(&instance.name) == account.instance.as_ref());
        route.rotate_left(first.unwrap_or(0));
        Self {
            client,
            route,
            data: account.data.clone(),
            scratch: session.account_calls(client).scratch.clone(),
            deadline: deadline.unwrap_or_else(|| session.now() + session.setup.settings.call_timeout),
            clock: &*session.setup.clock,
            catches_panics: session.is_dispatched(),
        }
    }

    fn make<T>(&self, make: impl FnOnce(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>) -> Made<T> {
        let (client, began) = (self.client, self.clock.now());
        if self.route.is_empty() && !client.registered.settings.instances.is_empty() {
            let why = unserved("active instance", client.server.as_ref());
            return (Err(AdapterError::misconfigured(why)), self.data.clone());
        }
        let call = Call {
            scratch: Some(&self.scratch),
            account_data: Mutex::new(self.data.clone()),
            instance: self.route.first().copied(),
            clock: self.clock,
            ..client.call(self.deadline)
        };
        let attempt = || make(&*client.registered.connector, &call);
        let answer = match self.catches_panics {
            true => catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
                Err(AdapterError::misconfigured(format!(
                    "the connector panicked: {}",
                    panic_message(&*panic)
                )))
            }),
            false => attempt(),
        };
        meter::call(&client.binding.connector, || self.clock.now().duration_since(began));
        (answer, call.account_data.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Keeps what the call stored for the account. If its instance failed, the account moves on to the next.
    fn conclude<T>(
        &self,
        session: &mut Session<'_>,
        (answer, data): Made<T>,
    ) -> Result<Result<T, AdapterError>, Error> {
        let next = self.route.get(1).filter(|_| answer.as_ref().is_err_and(blames_instance));
        let account = session.store.account(self.client);
        account.instance = next.or(self.route.first()).map(|instance| instance.name.clone());
        if data != self.data {
            account.data = data;
            session.store.commit()?;
        }
        Ok(answer)
    }
}
