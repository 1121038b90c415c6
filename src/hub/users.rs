//! Adding, changing and removing users.

use super::Hub;
use crate::config::{ConfigError, User};
use crate::record::{ConnectorName, UserId};
use crate::session::{Error, Session, SyncOptions};
use crate::store::{Expected, StoreErrorKind};

/// A change is lost to another only if that one succeeds, so this many in a row means a storm.
const MOST_ATTEMPTS: usize = 100;

/// # Users
///
/// None of these waits for a running session, which ends with the user as it found them. One that stores a user
/// fails with [`Error::Config`] if their accounts do not fit the hub, and with [`Error::AccountTaken`].
impl Hub {
    /// Adds a user who is not there yet, or fails with [`Error::UserExists`]. They are due at once.
    pub fn add_user(&self, user: User) -> Result<(), Error> {
        if self.put(&user, Expected::Absent)? { Ok(()) } else { Err(Error::UserExists(user.id)) }
    }

    /// Adds a user, or replaces their accounts and contexts. They are due at once. A context that they no
    /// longer have lies [dormant](crate::config::Settings::keep_dormant), and resumes if they have it again. No row is
    /// deleted because of it.
    pub fn put_user(&self, user: User) -> Result<(), Error> {
        self.put(&user, Expected::Anything).map(drop)
    }

    /// Changes a user, and returns them as changed. If they are changed elsewhere meanwhile, `change` is
    /// called again on the result, so that neither change is lost.
    ///
    /// ```
    /// # use hubsync::*;
    /// # let hub = Hub::builder(MemoryStore::new()).domain(Domain::contacts()).connector("phone", MemoryConnector::new()).build()?;
    /// # hub.add_user(User::new("ada"))?;
    /// hub.update_user("ada", |ada| ada.accounts.push(Account::new("phone", "ada")))?;
    /// hub.update_user("ada", |ada| ada.enabled = false)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn update_user(
        &self,
        user: impl Into<UserId>,
        mut change: impl FnMut(&mut User),
    ) -> Result<User, Error> {
        let (id, store) = (user.into(), &self.0.store);
        let unknown = || Error::UnknownUser(id.clone());
        for _ in 0..MOST_ATTEMPTS {
            // The revision first: read after the user, it could vouch for a change that we had not seen.
            let revision = store.schedule(&id)?.ok_or_else(unknown)?.revision;
            let mut user = store.user(&id)?.ok_or_else(unknown)?;
            change(&mut user);
            if user.id != id {
                return Err(ConfigError::new(format_args!("user {id:?} cannot be given another id")).into());
            }
            if self.put(&user, Expected::Revision(revision))? {
                return Ok(user);
            }
        }
        Err(Error::Busy(id))
    }

    /// The user with this id.
    pub fn user(&self, user: impl Into<UserId>) -> Result<Option<User>, Error> {
        Ok(self.0.store.user(&user.into())?)
    }

    /// Up to `limit` users whose ids sort after `after`.
    pub fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, Error> {
        Ok(self.0.store.users(after, limit)?)
    }

    /// Erases all that the hub knows about a user. Their rows stay in their systems, and a session that
    /// is running commits nothing more.
    pub fn remove_user(&self, user: impl Into<UserId>) -> Result<(), Error> {
        Ok(self.0.store.remove_user(&user.into())?)
    }

    /// Moves all users' accounts from a connector's old name to the one that this hub has for it, with all that the hub
    /// knows of their rows. Returns how many users that changed.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`] if a session had one of them. The others have been dealt with; call it again.
    pub fn rename_connector(
        &self,
        old: impl Into<ConnectorName>,
        new: impl Into<ConnectorName>,
    ) -> Result<u64, Error> {
        let (old, new, mut count) = (old.into(), new.into(), 0);
        if self.0.connector(&old).is_some() || self.0.connector(&new).is_none() {
            return Err(ConfigError::new(format_args!(
                "the hub must have a connector {new:?}, and none named {old:?}"
            ))
            .into());
        }
        let rename = |name: &mut ConnectorName| {
            if *name == old {
                name.clone_from(&new)
            }
        };
        self.for_each_user(|user| {
            // An account that is dormant is only in the ledger.
            let states = self.0.store.ledger(&user.id)?.unwrap_or_default().contexts;
            if user.accounts.iter().any(|it| it.connector == old)
                || states.iter().any(|it| it.connector == old)
            {
                // Under one lease, so that no session finds the two names apart.
                let options = SyncOptions::new();
                let mut session = Session::open(&self.0, &user.id, &options)?;
                self.update_user(&user.id, |user| {
                    user.accounts.iter_mut().for_each(|it| rename(&mut it.connector))
                })?;
                session.store.ledger.contexts.iter_mut().for_each(|state| rename(&mut state.connector));
                session.store.ledger.accounts.iter_mut().for_each(|state| rename(&mut state.connector));
                session.store.commit()?;
                count += 1;
            }
            Ok(())
        })?;
        Ok(count)
    }

    /// A user who is busy does not hold up the others. The first such error is returned at the end.
    pub(crate) fn for_each_user(&self, mut work: impl FnMut(User) -> Result<(), Error>) -> Result<(), Error> {
        let (mut after, mut busy) = (None, None);
        loop {
            let page = self.users(after.as_ref(), self.0.settings.page_size)?;
            let Some(last) = page.last() else { return busy.map_or(Ok(()), Err) };
            after = Some(last.id.clone());
            for user in page {
                match work(user) {
                    Ok(()) | Err(Error::UnknownUser(_)) => {}
                    Err(error @ Error::Busy(_)) => _ = busy.get_or_insert(error),
                    Err(error) => return Err(error),
                }
            }
        }
    }

    /// Returns whether the store held what was expected.
    fn put(&self, user: &User, expected: Expected) -> Result<bool, Error> {
        // Disabling must work even for a user whom this hub's configuration no longer fits.
        if user.enabled || !self.keeps_accounts(user)? {
            self.0.check_user(user)?;
        }
        let Err(error) = self.0.store.put_user(user, expected) else { return Ok(true) };
        match error.kind() {
            StoreErrorKind::Stale => Ok(false),
            StoreErrorKind::Refused => Err(self.taken_account(user)?.unwrap_or(Error::Store(error))),
            _ => Err(error.into()),
        }
    }

    /// Whether the stored user has these very accounts. They may hold functions, so only their text compares.
    fn keeps_accounts(&self, user: &User) -> Result<bool, Error> {
        let text = |user: &User| format!("{:?}", user.accounts);
        Ok(self.0.store.user(&user.id)?.is_some_and(|stored| text(&stored) == text(user)))
    }

    fn taken_account(&self, user: &User) -> Result<Option<Error>, Error> {
        for account in &user.accounts {
            if let Some(owner) =
                self.0.store.owner(&account.connector, &account.id)?.filter(|it| *it != user.id)
            {
                let (connector, account) = (account.connector.clone(), account.id.clone());
                return Ok(Some(Error::AccountTaken { connector, account, owner, user: user.id.clone() }));
            }
        }
        Ok(None)
    }
}
