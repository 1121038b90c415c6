//! How a call to an adapter fails.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::record::{Printable, RecordError};

type Cause = Box<dyn Error + Send + Sync>;

/// A failed call to a connector or a delta source.
#[derive(Debug)]
pub struct AdapterError {
    kind: ErrorKind,
    wait: Option<Duration>,
    cause: Cause,
}

/// What the caller should do about an [`AdapterError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Try again in a later session.
    Retry,
    /// Get new credentials from the user. The account is parked until the host resumes it, so an access
    /// token that has merely expired is for the connector to renew.
    SignIn,
    /// Forget the feed's position, and scan in full.
    CursorExpired,
    /// Ask for something else: the system refuses this request, perhaps for one row's sake.
    Rejected,
    /// Mend the configuration, such as a folder that does not exist.
    Misconfigured,
}

impl AdapterError {
    /// An error of this kind. The cause is any error, or a message.
    pub fn new(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self { kind, wait: None, cause: cause.into() }
    }

    /// See [`ErrorKind::Retry`].
    pub fn retry(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Retry, cause)
    }

    /// As [`retry`](Self::retry), and the context is not called again until `wait` has passed. A
    /// `Retry-After` that was not given is `None`.
    pub fn retry_after(wait: impl Into<Option<Duration>>, cause: impl Into<Cause>) -> Self {
        Self { wait: wait.into(), ..Self::retry(cause) }
    }

    /// See [`ErrorKind::SignIn`].
    pub fn sign_in(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::SignIn, cause)
    }

    /// See [`ErrorKind::CursorExpired`].
    pub fn cursor_expired(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::CursorExpired, cause)
    }

    /// See [`ErrorKind::Rejected`].
    pub fn rejected(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Rejected, cause)
    }

    /// See [`ErrorKind::Misconfigured`].
    pub fn misconfigured(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Misconfigured, cause)
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long the system asked us to wait.
    pub fn wait(&self) -> Option<Duration> {
        self.wait
    }

    /// The error that it was made from.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }

    /// The messages of the whole chain of causes.
    pub(crate) fn full_message(&self) -> String {
        let chain = std::iter::successors(Some(&*self.cause as &dyn Error), |&error| error.source());
        chain.take(8).map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}

impl fmt::Display for AdapterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&self.cause.to_string()).fmt(f)
    }
}

impl Error for AdapterError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}

/// One record does not fit, so it is [`Rejected`](ErrorKind::Rejected) and the others go on.
impl From<RecordError> for AdapterError {
    fn from(error: RecordError) -> Self {
        Self::rejected(error)
    }
}
