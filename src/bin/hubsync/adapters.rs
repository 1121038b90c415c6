//! The connector for a place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hubsync::csv::{ContactSheet, CsvOptions};
use hubsync::dav::{CalendarFeed, Credentials, DavConnector, DavOptions};
use hubsync::vdir::VdirConnector;
use hubsync::{AdapterError, Call, Connector, DomainName};

use crate::Failure;
use crate::place::{Place, Server};
use crate::reworded::Reworded;
use crate::secret::Secret;

pub type Adapter = Arc<dyn Connector>;

/// All that it may take to reach a place.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub login: Option<Login>,
    pub dav: DavOptions,
    pub csv: CsvOptions,
}

/// Without a user in the URL, a login is for whoever the account names.
#[derive(Clone, Debug)]
pub enum Login {
    Password(Secret),
    Token(Secret),
}

pub fn connect(place: &Place, domains: &[DomainName], access: &Access) -> Result<Adapter, Failure> {
    let files = |keep: fn(VdirConnector, DomainName, PathBuf) -> VdirConnector, path: &Path| {
        Arc::new(
            domains.iter().fold(VdirConnector::new(), |all, domain| keep(all, domain.clone(), path.into())),
        )
    };
    Ok(match place {
        Place::Folder(path) => files(VdirConnector::folder, path),
        Place::Vcf(path) | Place::Ics(path) => files(VdirConnector::file, path),
        Place::Csv(path) => Arc::new(Reworded(sheet(path, domains, access))),
        Place::Dav(server) => Arc::new(dav(server, access)?),
        Place::Service(mailbox) => mailbox.connect(access.dav.send_invitations)?,
        Place::Feed(server) => {
            let feed = CalendarFeed::new(&server.url())?.options(access.dav.clone())?;
            Arc::new(credentials(server, access).into_iter().fold(feed, CalendarFeed::credentials))
        }
    })
}

pub fn sheet(path: &Path, domains: &[DomainName], access: &Access) -> ContactSheet {
    ContactSheet::new(path).domains(domains).options(access.csv.clone())
}

pub fn dav(server: &Server, access: &Access) -> Result<DavConnector, Failure> {
    let dav = server
        .address()
        .map_or_else(|| DavConnector::new(&server.url()), |it| DavConnector::for_address(&it))?;
    Ok(credentials(server, access)
        .into_iter()
        .fold(dav.options(access.dav.clone())?, DavConnector::credentials))
}

fn credentials(
    server: &Server,
    access: &Access,
) -> Option<impl Fn(&Call<'_>) -> Result<Credentials, AdapterError> + Send + Sync + use<>> {
    let login = access.login.clone()?;
    let (Login::Password(secret) | Login::Token(secret)) = login.clone();
    let (secret, user) = (secret.at(&server.url()), server.user());
    Some(move |call: &Call<'_>| {
        let user = user.as_deref().unwrap_or(call.account().as_str());
        let secret = secret(user).map_err(AdapterError::misconfigured)?;
        Ok(match login {
            Login::Password(_) => Credentials::basic(user, secret),
            Login::Token(_) => Credentials::bearer(secret),
        })
    })
}
