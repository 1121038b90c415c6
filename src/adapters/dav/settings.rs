//! All that a connector has been told about its server.

use std::net::SocketAddr;

use super::Scheduling;
use super::url::Url;
use crate::adapters::http::Access;

#[derive(Clone)]
pub(super) struct Settings {
    pub access: Access,
    /// Its URL is only the domain of an address, so DNS may name another.
    pub is_address: bool,
    pub name_server: Option<SocketAddr>,
    pub has_urls_per_account: bool,
    pub batch_size: usize,
    pub most_in_flight: usize,
    pub scheduling: Scheduling,
}

impl Settings {
    pub fn new(base: Url) -> Self {
        // SOGo does so when there is no proxy before it to add TLS.
        let hangs_up = |url: &Url| url.is_sogos() && !url.is_secure();
        Self {
            access: Access { hangs_up, ..Access::new(base) },
            is_address: false,
            name_server: None,
            has_urls_per_account: false,
            batch_size: 100,
            most_in_flight: 6,
            scheduling: Scheduling::default(),
        }
    }
}
