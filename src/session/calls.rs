//! Making a call to a connector: on which instance, and with what that the hub keeps for the account.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use super::error::panic_message;
use super::setup::unserved;
use super::{Endpoint, Session, Stop};
use crate::config::Instance;
use crate::connector::{AdapterError, Call, Connector, ErrorKind};
use crate::record::Timestamp;

/// Whether another instance might do better. A time to wait comes from the system behind them all.
fn blames_instance(error: &AdapterError) -> bool {
    error.kind() == ErrorKind::Retry && error.wait().is_none()
}

impl Session<'_> {
    /// Makes a call that is safe to repeat, on one instance after another until one answers.
    pub(super) fn call<T>(
        &mut self,
        endpoint: &Endpoint<'_>,
        make: impl Fn(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, Stop> {
        for _ in 1..endpoint.instances().count() {
            match self.call_by(endpoint, None, &make) {
                Err(Stop::Context(error)) if blames_instance(&error) => {}
                answer => return answer,
            }
        }
        self.call_by(endpoint, None, make)
    }

    /// Makes one call, and keeps what it stored for the account. If its instance fails, the account moves
    /// on to the next.
    pub(super) fn call_by<T>(
        &mut self,
        endpoint: &Endpoint<'_>,
        deadline: Option<Timestamp>,
        make: impl FnOnce(&dyn Connector, &Call<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, Stop> {
        self.checkpoint()?;
        let now = self.now();
        let deadline = deadline.unwrap_or(now + self.setup.settings.call_timeout);
        let (route, data) = (self.route(endpoint)?, self.work.account(endpoint).data.clone());
        let call = Call {
            account_data: Mutex::new(data.clone()),
            instance: route.first().copied(),
            clock: &*self.setup.clock,
            ..endpoint.call(deadline)
        };
        let attempt = || make(&*endpoint.plug.connector, &call);
        // A worker has no caller to hand a panic to, and the user's other contexts can go on.
        let result = match self.is_dispatched() {
            true => catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
                Err(AdapterError::misconfigured(format!(
                    "the connector panicked: {}",
                    panic_message(&*panic)
                )))
            }),
            false => attempt(),
        };
        let next = route.get(1).filter(|_| result.as_ref().is_err_and(blames_instance)).or(route.first());
        self.work.account(endpoint).instance = next.map(|instance| instance.name.clone());
        let new_data = call.account_data.into_inner().unwrap_or_else(PoisonError::into_inner);
        if new_data != data {
            self.work.account(endpoint).data = new_data;
            self.work.commit()?;
        }
        result.map_err(Stop::Context)
    }

    /// The instances that an account may use, starting with the one that it is on.
    fn route<'e>(&mut self, endpoint: &'e Endpoint<'_>) -> Result<Vec<&'e Instance>, Stop> {
        let mut route = Vec::from_iter(endpoint.instances());
        if route.is_empty() && !endpoint.plug.settings.instances.is_empty() {
            let why = unserved("active instance", endpoint.server.as_ref());
            return Err(Stop::Context(AdapterError::misconfigured(why)));
        }
        let current = self.work.account(endpoint).instance.as_ref();
        let first = route.iter().position(|instance| Some(&instance.name) == current);
        route.rotate_left(first.unwrap_or(0));
        Ok(route)
    }
}
