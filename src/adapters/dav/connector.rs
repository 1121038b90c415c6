//! The connector itself.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::answers;
use super::collection::Collection;
use super::folders::{Explored, Folders};
use super::settings::Settings;
use super::url::Url;
use super::{Credentials, DavOptions, Scheduling};
use crate::adapters::items::Format;
use crate::{
    AdapterError, Call, Capabilities, Connector, DeltaPage, DeltaSource, Domain, Feed, Fields, Folder,
    FolderWrite, Listed, Outcome, Page, PageToken, Read, RowId, SyncState, Target, Versions, Write,
};

/// Reaches one CardDAV or CalDAV server, for any number of accounts. Clones share its connections.
///
/// A context's target is a collection's URL, or a path from the connector's. Without one, the context
/// has the collection that the connector's URL names, or else the account's only one of its kind.
#[derive(Clone)]
pub struct DavConnector {
    pub(super) settings: Settings,
}

impl DavConnector {
    /// A connector to the server, the principal or the collection at this URL. It makes no request yet.
    ///
    /// It fails unless the URL is `https` or `http`, and holds no user or password.
    pub fn new(url: &str) -> Result<Self, AdapterError> {
        let base = Url::parse(url)
            .map_err(|why| AdapterError::misconfigured(format!("the server's URL is unusable: {why}")))?;
        Ok(Self { settings: Settings::new(base) })
    }

    /// A connector to the server of an address such as `ada@example.org`, which is found by the domain's SRV records, or else by its
    /// well-known URLs. Credentials may go to any host in that domain. It makes no request yet.
    ///
    /// It fails unless there is a domain after the last `@`.
    pub fn for_address(address: &str) -> Result<Self, AdapterError> {
        let domain = address
            .rsplit_once('@')
            .map(|(_, domain)| domain)
            .filter(|it| !it.contains(['/', '?', '#', ':']));
        let domain =
            domain.ok_or_else(|| AdapterError::misconfigured("an address is written as NAME@DOMAIN"))?;
        let mut connector =
            Self::new(&format!("https://{domain}/"))?.trust_host(domain).trust_host(&format!("*.{domain}"));
        connector.settings.is_address = true;
        Ok(connector)
    }

    /// Asks this name server for SRV records, and not those of `/etc/resolv.conf`.
    #[must_use]
    pub fn name_server(mut self, server: SocketAddr) -> Self {
        self.settings.name_server = Some(server);
        self
    }

    /// What the URL leads to in the call's domain. It asks the server.
    pub fn explore(&self, call: &Call<'_>) -> Result<Explored, AdapterError> {
        Folders::new(&self.settings, call)?.explore()
    }

    /// Says where credentials come from. `ask` is called once in each call that makes a request, and
    /// once more if the server refuses them, so it should cache what is slow to get. That second time may be on a thread
    /// of the connector's own, which is in no async runtime.
    #[must_use]
    pub fn credentials(
        mut self,
        ask: impl Fn(&Call<'_>) -> Result<Credentials, AdapterError> + Send + Sync + 'static,
    ) -> Self {
        self.settings.access.credentials = Some(Arc::new(move |call, _| ask(call)));
        self
    }

    /// Signs each account in with access tokens, which are renewed as they run out or are refused.
    #[must_use]
    pub fn oauth(mut self, oauth: crate::oauth::OAuth) -> Self {
        self.settings.access.credentials = Some(oauth.into_ask());
        self
    }

    /// Lets the credentials go to another host too, over TLS only. `*.example.com` stands for every
    /// host under `example.com`.
    #[must_use]
    pub fn trust_host(mut self, host: &str) -> Self {
        // An IP address has several spellings, and URLs are compared in one of them.
        let address = url::Host::parse(host).ok().filter(|host| !matches!(host, url::Host::Domain(_)));
        self.settings
            .access
            .trusted_hosts
            .push(address.map_or_else(|| host.to_ascii_lowercase(), |it| it.to_string()));
        self
    }

    /// Lets credentials and records travel unencrypted to another machine, where anyone on the way can read
    /// them. Without this, a connector that has credentials or an `https` URL uses `http` only on loopback.
    #[must_use]
    pub fn allow_http(mut self) -> Self {
        self.settings.access.allows_http = true;
        self
    }

    /// The server shows each account a collection of its own under one URL. Without this, two users who name the
    /// same URL are taken to share its collection.
    #[must_use]
    pub fn same_url_per_account(mut self) -> Self {
        self.settings.has_urls_per_account = true;
        self
    }

    /// Trusts the certificate authorities in this PEM text, instead of the system's.
    ///
    /// It fails unless the text holds one certificate or more, all of them sound.
    pub fn root_certificates(mut self, pem: impl AsRef<[u8]>) -> Result<Self, AdapterError> {
        self.settings.access.transport = Arc::new(self.settings.access.transport.trusting(pem.as_ref())?);
        Ok(self)
    }

    /// Shows a certificate to servers that ask for one. The PEM text has the certificate, any intermediate ones after it, and
    /// its private key.
    ///
    /// It fails if the key is missing, encrypted, or not the certificate's.
    pub fn client_certificate(mut self, pem: impl AsRef<[u8]>) -> Result<Self, AdapterError> {
        self.settings.access.transport = Arc::new(self.settings.access.transport.showing(pem.as_ref())?);
        Ok(self)
    }

    /// Sets how long one request may take, from connecting to the end of its reply. Default 1 minute.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        // Longer is as good as none, and could overflow a clock.
        self.settings.access.timeout = timeout.min(Duration::from_hours(24));
        self
    }

    /// Sets the most bytes in one reply, after decompression. Default 64 MiB.
    #[must_use]
    pub fn max_reply_bytes(mut self, most: u64) -> Self {
        self.settings.access.max_reply_bytes = most;
        self
    }

    /// Sets the most items in one multiget, and the most writes in one call. Default 100.
    #[must_use]
    pub fn batch_size(mut self, size: usize) -> Self {
        self.settings.batch_size = size.max(1);
        self
    }

    /// Sets the most writes that the process has in flight to the server, beyond which a call sends one at a time. Default 6.
    #[must_use]
    pub fn most_in_flight(mut self, requests: usize) -> Self {
        self.settings.most_in_flight = requests.clamp(1, 32);
        self
    }

    /// Says whether the server may mail the attendees of what is written to it. By default it may not.
    #[must_use]
    pub fn scheduling(mut self, scheduling: Scheduling) -> Self {
        self.settings.scheduling = scheduling;
        self
    }

    /// Sets those of the options that are given.
    ///
    /// It fails if a file cannot be read, or as the method that is given its text does.
    pub fn options(mut self, options: DavOptions) -> Result<Self, AdapterError> {
        self = options.trusted_hosts.iter().fold(self, |connector, host| connector.trust_host(host));
        if options.allow_http {
            self = self.allow_http();
        }
        if options.same_url_per_account {
            self = self.same_url_per_account();
        }
        if options.send_invitations {
            self = self.scheduling(Scheduling::NewMeetings);
        }
        #[allow(clippy::disallowed_methods, reason = "the host has named the file")]
        let read = |path: &PathBuf| {
            std::fs::read(path)
                .map_err(|error| AdapterError::misconfigured(format!("{path:?} cannot be read: {error}")))
        };
        if let Some(path) = &options.ca_file {
            self = self.root_certificates(read(path)?)?;
        }
        let identity = options
            .client_certificate
            .iter()
            .chain(&options.client_key)
            .map(read)
            .collect::<Result<Vec<_>, _>>()?;
        if identity.is_empty() { Ok(self) } else { self.client_certificate(identity.join(&b'\n')) }
    }
}

impl fmt::Debug for DavConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DavConnector")
            .field("url", &self.settings.access.base.to_string())
            .finish_non_exhaustive()
    }
}

impl Connector for DavConnector {
    fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        let members = Collection::visit(&self.settings, call, Collection::list_in_window)?;
        Ok(Page::new(members.into_iter().map(|(id, version)| Listed::Id(id, version))))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        Collection::visit(&self.settings, call, |collection| collection.read(ids))
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        Collection::visit(&self.settings, call, |collection| collection.write(writes))
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let mut capabilities = Capabilities::new().versions(Versions::Repeating).keyed_creates();
        if Format::of_call(call)? != Format::Card {
            capabilities = capabilities.reactions_within(answers::as_sent);
        }
        // A collection that was discovered is the account's own.
        let named = |it: &Collection<'_>| Ok((!it.memo.was_discovered).then(|| it.url.whole()));
        if !self.settings.has_urls_per_account {
            capabilities.place = Collection::visit(&self.settings, call, named)?;
        }
        Ok(capabilities.batch_size(self.settings.batch_size))
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        Some(self)
    }

    fn supports(&self, domain: &Domain) -> bool {
        Format::of(domain).is_some()
    }

    fn fields(&self, domain: &Domain) -> Fields {
        Format::of(domain).map(Format::fields).unwrap_or_default()
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        Folders::new(&self.settings, call)?.list()
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        Folders::new(&self.settings, call)?.write(write)
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        let other = Collection::visit_at(&self.settings, call, to, |other| Ok(other.url.clone()))?;
        Collection::visit(&self.settings, call, |collection| collection.move_to(ids, &other))
    }
}

impl DeltaSource for DavConnector {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        Collection::visit(&self.settings, call, Collection::position)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        Collection::visit(&self.settings, call, |collection| collection.poll(state))
    }
}
