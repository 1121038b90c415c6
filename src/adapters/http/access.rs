//! How a server is reached, and within what bounds.

use std::sync::Arc;
use std::time::Duration;

use super::Credentials;
use super::digest::Challenges;
use super::transport::Transport;
use super::url::Url;
use crate::{AdapterError, Call};

/// Gives a call's credentials. It is told those that the server has just refused, if it has.
pub(crate) type Ask =
    dyn Fn(&Call<'_>, Option<&Credentials>) -> Result<Credentials, AdapterError> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Access {
    /// Credentials are for its origin.
    pub base: Url,
    pub credentials: Option<Arc<Ask>>,
    pub challenges: Arc<Challenges>,
    pub trusted_hosts: Vec<String>,
    pub allows_http: bool,
    pub follows_redirects: bool,
    pub transport: Arc<Transport>,
    pub timeout: Duration,
    pub max_reply_bytes: u64,
    /// Whether the server at a URL closes every connection without saying so.
    pub hangs_up: fn(&Url) -> bool,
}

impl Access {
    pub fn new(base: Url) -> Self {
        Self {
            base,
            credentials: None,
            challenges: Arc::default(),
            trusted_hosts: Vec::new(),
            allows_http: false,
            follows_redirects: true,
            transport: Arc::default(),
            timeout: Duration::from_mins(1),
            max_reply_bytes: 64 << 20,
            hangs_up: |_| false,
        }
    }
}
