//! One of `[[connectors]]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::company::CompanyForm;
use super::location::{Folders, Location};
use hubsync::config::ConnectorSettings;
use hubsync::csv::{ContactSheet, CsvConnector, CsvOptions, DateOrder, Layout};
use hubsync::ldap::{Entries, LdapConnector};
use hubsync::sql::{Postgres, SqlConnector, Sqlite, Table};
use hubsync::vdir::VdirConnector;
use hubsync::{AccountId, Collections, ConnectorName, Domain, DomainName, Level};
use serde::Deserialize;

use crate::Failure;
use crate::adapters::{self, Access, Adapter, Login};
use crate::kinds::Kind;
use crate::place::{self, Place, path_from};
use crate::secret::Secret;
use crate::service::Mailbox;
use crate::setup::SOLE_USER;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectorForm {
    name: ConnectorName,
    enabled: Option<bool>,
    #[serde(default)]
    max_level: Level,

    place: Option<String>,
    sqlite: Option<PathBuf>,
    postgres: Option<String>,
    ldap: Option<String>,

    domains: Option<Vec<DomainName>>,
    follow: Option<Collections>,
    #[serde(default)]
    per_account: bool,
    password: Option<Secret>,
    token: Option<Secret>,
    pub company: Option<CompanyForm>,
    ca_file: Option<PathBuf>,
    client_certificate: Option<PathBuf>,
    client_key: Option<PathBuf>,
    #[serde(default)]
    trusted_hosts: Vec<String>,
    #[serde(default)]
    allow_http: bool,
    #[serde(default)]
    send_invitations: bool,
    #[serde(default)]
    same_url_per_account: bool,
    date_order: Option<DateOrder>,
    encoding: Option<String>,
    #[serde(default)]
    layouts: BTreeMap<DomainName, Layout>,
    #[serde(default)]
    tables: BTreeMap<DomainName, Table>,
    #[serde(default)]
    install_triggers: bool,
    #[serde(default)]
    remove_triggers: bool,
    bind_dn: Option<String>,
    #[serde(default)]
    entries: BTreeMap<DomainName, Entries>,
}

/// A connector, ready for the hub.
pub struct Configured {
    pub name: ConnectorName,
    pub settings: ConnectorSettings,
    pub adapter: Adapter,
    /// The sole user's. A place's is its location, so that another place starts afresh.
    pub account: AccountId,
    /// Which of its folders the sole user's account follows.
    pub follow: Option<Collections>,
    pub signs_in: bool,
    /// It has a password, and takes the name that goes with it from the account.
    pub needs_users: bool,
    pub sheet: Option<ContactSheet>,
    triggers: Option<Triggers>,
}

/// What a sync first does to a database.
enum Triggers {
    Install(SqlConnector),
    Remove(SqlConnector),
}

impl Configured {
    /// Makes what a sync needs, or says why it could not. The sync goes on all the same.
    pub fn prepare(&self) -> Option<String> {
        let (result, done) = match self.triggers.as_ref()? {
            Triggers::Install(connector) => (connector.install_triggers(), "installed"),
            Triggers::Remove(connector) => (connector.remove_triggers(), "removed"),
        };
        result.err().map(|error| format!("the triggers of {:?} were not {done}: {error}", self.name))
    }
}

impl ConnectorForm {
    pub fn build(&self, domains: &[Domain], folders: Folders<'_>) -> Result<Configured, Failure> {
        let base = folders.base;
        let named = self
            .domains
            .iter()
            .flatten()
            .chain(self.layouts.keys())
            .chain(self.tables.keys())
            .chain(self.entries.keys());
        if let Some(name) = named.into_iter().find(|name| domains.iter().all(|domain| domain.name() != *name))
        {
            return Err(Failure::new(format_args!("there is no domain {name:?}; add it to [[domains]]")));
        }
        match (&self.place, &self.sqlite, &self.postgres, &self.ldap) {
            (Some(place), None, None, None) => {
                let place = match Place::parse(place, base)? {
                    // A collection's name may end in `.ics` too.
                    Place::Feed(_)
                        if place.starts_with("http") && (self.password.is_some() || self.token.is_some()) =>
                    {
                        Place::parse(&format!("{place}/"), base)?
                    }
                    place => place,
                };
                let location = match &place {
                    Place::Dav(server) | Place::Feed(server) => Some(Location::of_server(server.location())),
                    Place::Service(mailbox) => Some(Location::of_server(mailbox.to_string())),
                    _ => place.path().and_then(|path| folders.location(path)),
                };
                let mut configured = self.at_place(&place, domains, base)?;
                if let Some(location) = location {
                    for domain in domains {
                        configured.settings =
                            location.tell(configured.settings, domain.name(), str::to_owned);
                    }
                }
                Ok(configured)
            }
            (None, Some(path), None, None) => {
                self.allow("a SQLite database", &["tables", "install_triggers", "remove_triggers"])?;
                let path = path_from(base, path)?;
                let connector = SqlConnector::new(Sqlite::open(&path)?);
                self.in_database(connector, &folders.location(&place::resolve(&path)?).unwrap_or_default())
            }
            (None, None, None, Some(url)) => self.in_directory(url, base),
            (None, None, Some(address), None) => {
                self.allow(
                    "a PostgreSQL database",
                    &["tables", "install_triggers", "remove_triggers", "password"],
                )?;
                let database = match self.password.clone().map(|secret| secret.in_folder(base).at(address)) {
                    Some(secret) => Postgres::with_password(address, move || Ok(secret("")?))?,
                    None => Postgres::new(address)?,
                };
                let location = Location::of_server(database.location());
                Ok(Configured { signs_in: true, ..self.in_database(SqlConnector::new(database), &location)? })
            }
            _ => {
                Err(Failure::new("a connector needs exactly one of `place`, `sqlite`, `postgres` and `ldap`"))
            }
        }
    }

    /// Refuses the keys that would have no effect.
    fn allow(&self, what: &str, keys: &[&str]) -> Result<(), Failure> {
        let given = [
            ("domains", self.domains.is_some()),
            ("per_account", self.per_account),
            ("follow", self.follow.is_some()),
            ("password", self.password.is_some()),
            ("token", self.token.is_some()),
            ("company", self.company.is_some()),
            ("ca_file", self.ca_file.is_some()),
            ("client_certificate", self.client_certificate.is_some()),
            ("client_key", self.client_key.is_some()),
            ("trusted_hosts", !self.trusted_hosts.is_empty()),
            ("allow_http", self.allow_http),
            ("send_invitations", self.send_invitations),
            ("same_url_per_account", self.same_url_per_account),
            ("date_order", self.date_order.is_some()),
            ("encoding", self.encoding.is_some()),
            ("layouts", !self.layouts.is_empty()),
            ("tables", !self.tables.is_empty()),
            ("install_triggers", self.install_triggers),
            ("remove_triggers", self.remove_triggers),
            ("bind_dn", self.bind_dn.is_some()),
            ("entries", !self.entries.is_empty()),
        ];
        match given.into_iter().find(|(key, is_given)| *is_given && !keys.contains(key)) {
            Some((key, _)) => Err(Failure::new(format_args!("`{key}` does not apply to {what}"))),
            None => Ok(()),
        }
    }

    fn plain(&self, adapter: Adapter) -> Configured {
        let settings = ConnectorSettings::new(&self.name).max_level(self.max_level);
        let settings = if self.enabled == Some(false) { settings.disabled() } else { settings };
        let (name, account) = (self.name.clone(), SOLE_USER.into());
        Configured {
            name,
            settings,
            adapter,
            account,
            follow: self.follow.clone(),
            signs_in: false,
            needs_users: false,
            sheet: None,
            triggers: None,
        }
    }

    fn in_database(&self, mut connector: SqlConnector, location: &Location) -> Result<Configured, Failure> {
        if self.tables.is_empty() {
            return Err(Failure::new("a database needs a table, such as [connectors.tables.contacts]"));
        }
        for (domain, table) in &self.tables {
            connector = connector.table(domain, table.clone());
        }
        let triggers = match (self.install_triggers, self.remove_triggers) {
            (true, true) => {
                return Err(Failure::new("give `install_triggers` or `remove_triggers`, not both"));
            }
            (true, false) if self.enabled != Some(false) => Some(Triggers::Install(connector.clone())),
            (false, true) => Some(Triggers::Remove(connector.clone())),
            _ => None,
        };
        let mut configured = Configured { triggers, ..self.plain(Arc::new(connector)) };
        for (domain, table) in &self.tables {
            configured.settings =
                location.tell(configured.settings, domain, |database| table.location_in(database));
        }
        Ok(configured)
    }

    fn in_directory(&self, url: &str, base: &Path) -> Result<Configured, Failure> {
        self.allow("a directory", &["entries", "bind_dn", "password", "ca_file"])?;
        if self.entries.is_empty() {
            return Err(Failure::new(
                "a directory needs entries, such as entries.contacts.people = \"ou=people,dc=example,dc=org\"",
            ));
        }
        let mut connector = match (LdapConnector::new(url)?, self.bind_dn.clone(), self.password.clone()) {
            (connector, Some(name), Some(secret)) => {
                let secret = secret.in_folder(base).at(url);
                connector.sign_in_with(name.clone(), move || Ok(secret(&name)?))
            }
            (anonymous, None, None) => anonymous,
            _ => return Err(Failure::new("give both `bind_dn` and `password`, or neither")),
        };
        if let Some(path) = &self.ca_file {
            connector = connector.ca_file(path_from(base, path)?);
        }
        let location = Location::of_server(connector.location());
        let connector = self
            .entries
            .iter()
            .fold(connector, |connector, (domain, entries)| connector.entries(domain, entries.clone()));
        let mut configured = Configured { signs_in: true, ..self.plain(Arc::new(connector)) };
        for (domain, entries) in &self.entries {
            configured.settings =
                location.tell(configured.settings, domain, |server| entries.location_in(server));
        }
        Ok(configured)
    }

    fn at_place(&self, place: &Place, all: &[Domain], base: &Path) -> Result<Configured, Failure> {
        let access = self.access(base)?;
        let configured = match place {
            _ if !self.layouts.is_empty() => self.with_layouts(place, &access.csv)?,
            Place::Service(mailbox) => return self.at_service(mailbox, base),
            Place::Folder(path) if self.per_account => {
                self.allow("a folder", &["domains", "per_account", "follow"])?;
                let keep = |connector: VdirConnector, domain| connector.folder_per_account(domain, path);
                self.plain(Arc::new(self.held(place, all)?.into_iter().fold(VdirConnector::new(), keep)))
            }
            _ => {
                let dav = [
                    "follow",
                    "password",
                    "token",
                    "ca_file",
                    "client_certificate",
                    "client_key",
                    "trusted_hosts",
                    "allow_http",
                    "send_invitations",
                    "same_url_per_account",
                ];
                match place {
                    Place::Dav(_) | Place::Feed(_) => self.allow("a server, which bindings limit", &dav),
                    Place::Folder(_) => self.allow("this place", &["domains", "follow"]),
                    Place::Csv(_) => self.allow("a CSV file", &["domains", "date_order", "encoding"]),
                    _ => self.allow("this place", &["domains"]),
                }?;
                let domains = self.held(place, all)?;
                let mut configured = self.plain(adapters::connect(place, &domains, &access)?);
                if let Place::Csv(path) = place {
                    configured.sheet = Some(adapters::sheet(path, &domains, &access));
                }
                configured
            }
        };
        let account = if self.per_account { configured.account.clone() } else { place.id().into() };
        let needs_users =
            self.password.is_some() && place.server().is_some_and(|server| server.user().is_none());
        Ok(Configured { account, needs_users, signs_in: place.server().is_some(), ..configured })
    }

    fn at_service(&self, mailbox: &Mailbox, base: &Path) -> Result<Configured, Failure> {
        self.allow("an account, which bindings limit", &["company", "follow", "send_invitations"])?;
        let adapter = match &self.company {
            Some(company) => mailbox.connect_with(
                company.oauth(mailbox.service, base)?,
                company.api_url.as_deref(),
                self.send_invitations,
            )?,
            None if mailbox.address.is_empty() => {
                return Err(Failure::new(format_args!(
                    "name an account, as {mailbox}NAME@DOMAIN, or give `company`"
                )));
            }
            None => mailbox.connect(self.send_invitations)?,
        };
        let (account, needs_users) = (mailbox.address.as_str().into(), mailbox.address.is_empty());
        Ok(Configured { account, needs_users, signs_in: true, ..self.plain(adapter) })
    }

    fn with_layouts(&self, place: &Place, options: &CsvOptions) -> Result<Configured, Failure> {
        self.allow("a CSV file", &["layouts", "per_account", "date_order", "encoding"])?;
        let mut layouts = self.layouts.iter();
        let (Some((domain, layout)), None) = (layouts.next(), layouts.next()) else {
            return Err(Failure::new("a CSV file has one layout; give each file a connector of its own"));
        };
        let layout = layout.clone().options(options.clone());
        Ok(self.plain(Arc::new(match (place, self.per_account) {
            (Place::Csv(path), false) => CsvConnector::new().file(domain, path, layout),
            (Place::Folder(path), true) => CsvConnector::new().file_per_account(domain, path, layout),
            _ => {
                return Err(Failure::new(
                    "a layout is for a .csv file, or for a folder with `per_account = true`",
                ));
            }
        })))
    }

    /// The domains that are named, or else all that the place has room for.
    fn held(&self, place: &Place, all: &[Domain]) -> Result<Vec<DomainName>, Failure> {
        let fits =
            |domain: &&Domain| Kind::of(domain.class()).is_some_and(|kind| place.room().contains(&kind));
        let fitting: Vec<_> = all.iter().filter(fits).map(|domain| domain.name().clone()).collect();
        match (self.domains.iter().flatten().find(|name| !fitting.contains(name)), &self.domains) {
            (Some(name), _) => Err(Failure::new(format_args!("{place} cannot hold the class of {name:?}"))),
            (None, Some(named)) => Ok(named.clone()),
            _ if fitting.is_empty() => {
                Err(Failure::new(format_args!("no domain has a class that {place} can hold")))
            }
            _ => Ok(fitting),
        }
    }

    fn access(&self, base: &Path) -> Result<Access, Failure> {
        let secret = |secret: &Option<Secret>| Some(secret.clone()?.in_folder(base));
        let login = match (secret(&self.password), secret(&self.token)) {
            (Some(_), Some(_)) => return Err(Failure::new("give a `password` or a `token`, not both")),
            (password, token) => password.map(Login::Password).or(token.map(Login::Token)),
        };
        let mut access = Access { login, ..Access::default() };
        let file = |path: &Option<PathBuf>| path.as_ref().map(|path| path_from(base, path)).transpose();
        access.dav.ca_file = file(&self.ca_file)?;
        access.dav.client_certificate = file(&self.client_certificate)?;
        access.dav.client_key = file(&self.client_key)?;
        access.dav.trusted_hosts.clone_from(&self.trusted_hosts);
        access.dav.allow_http = self.allow_http;
        access.dav.send_invitations = self.send_invitations;
        access.dav.same_url_per_account = self.same_url_per_account;
        access.csv.date_order = self.date_order;
        access.csv.encoding.clone_from(&self.encoding);
        Ok(access)
    }
}
