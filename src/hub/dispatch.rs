//! Marking users, claiming those who are due, and running them.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Hub;
use crate::config::{ConfigError, Context, EventMode};
use crate::host::IdSequence;
use crate::reconcile::rules::sharing;
use crate::record::{AccountId, CollectionName, ConnectorName, DomainName, RowId, SessionId, Target, UserId};
use crate::report::Report;
use crate::session::{Error, Session, SyncOptions, abort, meter, new_lease, panic_message, run};
use crate::store::{Queue, Schedule, Scope, StoreErrorKind};

/// What a system's event says has changed: an account, or some of its contexts.
///
/// ```
/// use hubsync::SyncNow;
///
/// let everything = SyncNow::account("crm", "ada@corp.example");
/// let calendars = SyncNow::account("phone", "ada").domain("calendar");
/// let one_calendar = SyncNow::account("phone", "ada").target("calendar", "/calendars/1");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct SyncNow {
    connector: ConnectorName,
    account: AccountId,
    part: Option<(DomainName, Part)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Whole,
    Collection(CollectionName),
    Target(Target),
}

/// The right to [run](Hub::run) one session for a user who is due. With serde, it can wait in a job queue.
///
/// It keeps other sessions out for the length of a [lease](crate::config::Settings::lease). After that the user
/// may be claimed again, which voids it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "the user waits until the claim is run, or its lease runs out"]
pub struct Claim {
    #[serde(rename = "user")]
    user: UserId,
    #[serde(rename = "ticket")]
    ticket: SessionId,
}

impl SyncNow {
    /// All of an account's contexts.
    pub fn account(connector: impl Into<ConnectorName>, account: impl Into<AccountId>) -> Self {
        Self { connector: connector.into(), account: account.into(), part: None }
    }

    /// Only its contexts in this domain.
    pub fn domain(self, domain: impl Into<DomainName>) -> Self {
        Self { part: Some((domain.into(), Part::Whole)), ..self }
    }

    /// Only its context in this domain and collection.
    pub fn collection(self, domain: impl Into<DomainName>, collection: impl Into<CollectionName>) -> Self {
        Self { part: Some((domain.into(), Part::Collection(collection.into()))), ..self }
    }

    /// Only its context in this domain that has this target.
    pub fn target(self, domain: impl Into<DomainName>, target: impl Into<Target>) -> Self {
        Self { part: Some((domain.into(), Part::Target(target.into()))), ..self }
    }
}

impl Claim {
    /// The user.
    pub fn user(&self) -> &UserId {
        &self.user
    }
}

/// # Running many users
impl Hub {
    /// Marks what an event names, for a worker to sync as soon as the connector's [`EventMode`] says. It
    /// calls no connector and waits for no session.
    ///
    /// Returns the account's user, or `None` if the hub syncs no such account, collection or target.
    pub fn mark(&self, event: SyncNow) -> Result<Option<UserId>, Error> {
        let (setup, connector) = (&self.0, &event.connector);
        let within = self.delay_of_marks(connector)?;
        if let Some((domain, _)) = &event.part
            && !setup.domain(domain).is_some_and(|it| it.bindings.iter().any(|it| it.connector == *connector))
        {
            return Err(
                ConfigError::new(format_args!("{connector:?} is bound to no domain {domain:?}")).into()
            );
        }
        let Some(user) = setup.store.owner(connector, &event.account)? else { return Ok(None) };
        let Some(scope) = self.scope(&user, &event)? else { return Ok(None) };
        setup.store.mark(&user, &scope, within)?;
        Ok(Some(user))
    }

    /// As [`mark`](Self::mark), for a [shared](crate::Binding::shared) system that says which rows have changed. It
    /// marks the users who have any of them, and returns those. A user who has newly been given a row is not among them,
    /// so `mark` their account.
    pub fn mark_rows(
        &self,
        connector: impl Into<ConnectorName>,
        domain: impl Into<DomainName>,
        rows: impl IntoIterator<Item = impl Into<RowId>>,
    ) -> Result<Vec<UserId>, Error> {
        let (connector, domain) = (connector.into(), domain.into());
        self.check_shared(&connector, &domain)?;
        let (space, within) = (sharing::space(&connector, &domain), self.delay_of_marks(&connector)?);
        let keys = Vec::from_iter(rows.into_iter().map(|row| sharing::key_of_row(space, &row.into())));
        let users = BTreeSet::from_iter(self.0.store.sharers(&keys)?.into_iter().map(|sharer| sharer.user));
        let scope = Scope::of(&[connector.as_str(), domain.as_str()]);
        users.iter().try_for_each(|user| self.0.store.mark(user, &scope, within))?;
        Ok(Vec::from_iter(users))
    }

    pub(crate) fn check_shared(
        &self,
        connector: &ConnectorName,
        domain: &DomainName,
    ) -> Result<(), ConfigError> {
        let mut bindings = self.0.domain(domain).into_iter().flat_map(|bound| &bound.bindings);
        match bindings.any(|binding| binding.connector == *connector && binding.shared) {
            true => Ok(()),
            false => Err(ConfigError::new(format_args!("{connector:?} has no shared binding to {domain:?}"))),
        }
    }

    fn delay_of_marks(&self, connector: &ConnectorName) -> Result<Duration, ConfigError> {
        match self.0.connector(connector).map(|registered| registered.settings.events) {
            Some(EventMode::Off | EventMode::AtOnce) => Ok(Duration::ZERO),
            Some(EventMode::NextCycle) => Ok(self.0.settings.poll_every),
            None => Err(ConfigError::new(format_args!("there is no connector {connector:?}"))),
        }
    }

    fn scope(&self, user: &UserId, event: &SyncNow) -> Result<Option<Scope>, Error> {
        let connector = event.connector.as_str();
        let (domain, part) = match &event.part {
            None => return Ok(Some(Scope::of(&[connector]))),
            Some((domain, Part::Whole)) => return Ok(Some(Scope::of(&[connector, domain.as_str()]))),
            Some(part) => part,
        };
        let is_named = |context: &Context| match part {
            Part::Whole => true,
            Part::Collection(name) => context.collection == *name,
            Part::Target(target) => context.target.as_ref() == Some(target),
        };
        let accounts = self.0.store.user(user)?.into_iter().flat_map(|user| user.accounts);
        let Some(account) =
            accounts.into_iter().find(|it| it.connector == connector && it.id == event.account)
        else {
            return Ok(None);
        };
        let named = account.contexts_in(domain).into_iter().find(is_named);
        let scope = named.map(|it| Scope::of(&[connector, domain.as_str(), it.collection.as_str()]));
        // A folder that it follows may be one that the hub has yet to hear of.
        Ok(scope.or_else(|| account.follow.map(|_| Scope::of(&[connector, domain.as_str()]))))
    }

    /// Marks all of a user's contexts and makes them due at once, even those that are backing off.
    pub fn mark_user(&self, user: impl Into<UserId>) -> Result<(), Error> {
        let user = user.into();
        self.0.store.schedule(&user)?.ok_or_else(|| Error::UnknownUser(user.clone()))?;
        Ok(self.0.store.mark(&user, &Scope::all(), Duration::ZERO)?)
    }

    /// When a user is due, whether they are dispatched or running, and their marks.
    pub fn schedule(&self, user: impl Into<UserId>) -> Result<Option<Schedule>, Error> {
        Ok(self.0.store.schedule(&user.into())?)
    }

    /// How many users are due. With the feature `metrics`, this also sets the gauges of the queue.
    pub fn queue(&self) -> Result<Queue, Error> {
        Ok(self.0.store.queue().inspect(meter::queue)?)
    }

    /// Dispatches the user who has been due longest, if anyone is due. On the way, it prunes the journals of disabled
    /// users, each once a day.
    pub fn claim(&self) -> Result<Option<Claim>, Error> {
        self.claim_avoiding(&[])
    }

    /// As [`claim`](Self::claim), passing over users with an account on one of these connectors.
    pub fn claim_avoiding(&self, connectors: &[ConnectorName]) -> Result<Option<Claim>, Error> {
        loop {
            let ticket = SessionId::from_bytes(IdSequence::new(self.0.clock.now(), &*self.0.ids).draw());
            let Some(user) = self.0.store.dispatch(ticket, self.0.settings.lease, connectors)? else {
                return Ok(None);
            };
            // If the user cannot be read, their session says why.
            let is_disabled =
                self.0.store.user(&user).is_ok_and(|user| user.is_some_and(|user| !user.enabled));
            let claim = Claim { user, ticket };
            if !is_disabled {
                return Ok(Some(claim));
            }
            // It only tidies up, and a failure has the user back off.
            _ = self.run_claim(&claim, &SyncOptions::new());
        }
    }

    /// Runs a claimed user's session, for the collections that are marked or due and for one
    /// [time slice](crate::config::Settings::time_slice). Whatever comes of it, the user is next due when they
    /// should be, so a failed run needs no retry.
    ///
    /// A claim runs once: used again, or when void, it fails with [`Error::ClaimLost`]. A panic in a
    /// connector fails its context, and any other panic is [`Error::Panicked`].
    pub fn run(&self, claim: &Claim) -> Result<Report, Error> {
        self.run_with(claim, &SyncOptions::new())
    }

    /// As [`run`](Self::run), with progress or a way to stop.
    pub fn run_with(&self, claim: &Claim, options: &SyncOptions) -> Result<Report, Error> {
        let result = self.run_claim(claim, options);
        meter::session(&result);
        result
    }

    fn run_claim(&self, claim: &Claim, options: &SyncOptions) -> Result<Report, Error> {
        let started = self.0.clock.now();
        let (ids, lease) = new_lease(&self.0, &claim.user, started);
        let lease = lease.with_ticket(claim.ticket);
        let session =
            || run::sync(&mut Session::open_under(&self.0, (ids, lease.clone()), options, started)?);
        let result = catch_unwind(AssertUnwindSafe(session))
            .unwrap_or_else(|panic| Err(Error::Panicked(panic_message(&*panic).into())));
        match &result {
            Ok(_)
            | Err(Error::Cancelled | Error::Disabled(_) | Error::UnknownUser(_) | Error::ClaimLost(_)) => {}
            Err(Error::Store(error)) if error.kind() == StoreErrorKind::LeaseLost => {}
            // If even this fails, the store is down, and the user stays due.
            Err(error) => _ = abort(&self.0, &lease, started, error),
        }
        result
    }
}
