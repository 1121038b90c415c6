//! All that a connector has been told about its server.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::digest::Challenges;
use super::transport::Transport;
use super::url::Url;
use super::{Credentials, Scheduling};
use crate::{AdapterError, Call};

type Ask = dyn Fn(&Call<'_>) -> Result<Credentials, AdapterError> + Send + Sync;

#[derive(Clone)]
pub(super) struct Settings {
    pub base: Url,
    /// It is only the domain of an address, so DNS may name another.
    pub is_address: bool,
    pub name_server: Option<SocketAddr>,
    pub credentials: Option<Arc<Ask>>,
    pub challenges: Arc<Challenges>,
    pub trusted_hosts: Vec<String>,
    pub allows_http: bool,
    pub has_urls_per_account: bool,
    pub transport: Arc<Transport>,
    pub timeout: Duration,
    pub max_reply_bytes: u64,
    pub batch_size: usize,
    pub scheduling: Scheduling,
}

impl Settings {
    pub fn new(base: Url) -> Self {
        Self {
            base,
            is_address: false,
            name_server: None,
            credentials: None,
            challenges: Arc::default(),
            trusted_hosts: Vec::new(),
            allows_http: false,
            has_urls_per_account: false,
            transport: Arc::default(),
            timeout: Duration::from_mins(1),
            max_reply_bytes: 64 << 20,
            batch_size: 100,
            scheduling: Scheduling::default(),
        }
    }
}
