//! All that a connector has been told.

use std::sync::Arc;

use crate::adapters::http::{Access, Url};
use crate::oauth::OAuth;
use crate::{AdapterError, Call, Zone};

#[derive(Clone)]
pub(crate) struct Settings {
    pub oauth: OAuth,
    /// Each has its own pools. There is one for each of the service's hosts, or one in the place of them all.
    hosts: Vec<Access>,
    /// In the place of each account's id.
    pub address: Option<String>,
    pub sends_invitations: bool,
    /// For times that have none.
    pub zone: Option<Zone>,
}

impl Settings {
    pub fn new(oauth: OAuth, urls: &[&str]) -> Self {
        let urls = urls.iter().filter_map(|url| Url::parse(url).ok());
        let hosts = urls.map(|url| access(&oauth, url)).collect();
        Self { oauth, hosts, address: None, sends_invitations: false, zone: None }
    }

    /// The address of a call's user.
    pub fn address<'a>(&'a self, call: &'a Call<'_>) -> &'a str {
        self.address.as_deref().unwrap_or(call.account().as_str())
    }

    /// The host of this number among those that it was made with.
    pub fn host(&self, number: usize) -> Result<&Access, AdapterError> {
        self.hosts
            .get(number)
            .or(self.hosts.first())
            .ok_or_else(|| AdapterError::misconfigured("the service has no URL"))
    }

    pub fn set_url(&mut self, url: &str) -> Result<(), AdapterError> {
        let unusable = |why| AdapterError::misconfigured(format!("the service's URL is unusable: {why}"));
        self.hosts = vec![access(&self.oauth, Url::parse(url).map_err(unusable)?)];
        Ok(())
    }

    pub fn set_zone(&mut self, name: &str) -> Result<(), AdapterError> {
        let unknown = || {
            AdapterError::misconfigured(format!("{name:?} is no time zone; name one such as Europe/Berlin"))
        };
        self.zone = Some(super::zones::known(&Zone::Named(Arc::from(name))).ok_or_else(unknown)?);
        Ok(())
    }
}

fn access(oauth: &OAuth, url: Url) -> Access {
    Access { credentials: Some(oauth.clone().into_ask()), follows_redirects: false, ..Access::new(url) }
}
