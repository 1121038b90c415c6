//! Google and Microsoft 365: their accounts as places, and what is remembered of a sign-in.

use std::fmt::{self, Display};
use std::sync::Arc;

use hubsync::google::GoogleConnector;
use hubsync::microsoft::MicrosoftConnector;
use hubsync::oauth::{Client, OAuth, TokenFolder};
use hubsync::{AccountId, Connector};
use serde::{Deserialize, Serialize};

use crate::{Failure, state};

const REGISTRATION: &str = "client";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Service {
    Google,
    Microsoft,
}

/// As in `google:ada@example.com`. With no address, it stands for all of a company's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mailbox {
    pub service: Service,
    pub address: String,
}

/// The client that a sign-in was for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub client: Client,
    pub api_url: Option<String>,
}

/// Where every sign-in is, whichever state uses it.
pub fn logins() -> Result<TokenFolder, Failure> {
    Ok(TokenFolder::new(state::home()?.join("logins")))
}

impl Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Google { "google" } else { "microsoft" })
    }
}

impl Display for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.service, self.address)
    }
}

impl Mailbox {
    pub fn new(service: Service, address: &str) -> Self {
        Self { service, address: address.trim().to_lowercase() }
    }

    /// `None` unless it begins with a service's name.
    pub fn parse(text: &str) -> Option<Result<Self, Failure>> {
        let (name, address) = text.split_once(':')?;
        let service = <Service as clap::ValueEnum>::from_str(name, true).ok()?;
        let is_address =
            address.split('@').filter(|it| !it.is_empty()).count() == 2 && !address.contains(['/', ':']);
        Some(match address.is_empty() || is_address {
            true => Ok(Self::new(service, address)),
            false => Err(Failure::new(format_args!("an account is written as {service}:NAME@DOMAIN"))),
        })
    }

    /// What its tokens are kept under.
    pub fn id(&self) -> AccountId {
        self.to_string().into()
    }

    pub fn registration(&self) -> Result<Option<Registration>, Failure> {
        Ok(logins()?.kept(&self.id(), REGISTRATION)?)
    }

    pub fn register(&self, registration: &Registration) -> Result<(), Failure> {
        Ok(logins()?.keep(&self.id(), REGISTRATION, registration)?)
    }

    pub fn check_signed_in(&self) -> Result<(), Failure> {
        let Self { service, address } = self;
        match self.registration()? {
            _ if address.is_empty() => {
                Err(Failure::new(format_args!("name an account, as {service}:NAME@DOMAIN")))
            }
            None => Err(Failure::new(format_args!(
                "{self} has not signed in. Run: hubsync login {service} {address}"
            ))),
            Some(_) => Ok(()),
        }
    }

    /// With the sign-in that was made for it. One that is missing parks only this account, when it is first needed.
    pub fn connect(&self, sends_invitations: bool) -> Result<Arc<dyn Connector>, Failure> {
        let registration = self.registration()?;
        let tokens = OneLogin(registration.is_some().then_some(logins()?), self.id());
        let unregistered = || Registration { client: hubsync::google::client("", ""), api_url: None };
        let Registration { client, api_url } = registration.unwrap_or_else(unregistered);
        self.connect_with(OAuth::person(client, tokens)?, api_url.as_deref(), sends_invitations)
    }

    pub fn connect_with(
        &self,
        oauth: OAuth,
        url: Option<&str>,
        sends_invitations: bool,
    ) -> Result<Arc<dyn Connector>, Failure> {
        let zone = jiff::tz::TimeZone::try_system().ok();
        macro_rules! set_up {
            ($connector:ty) => {{
                let mut connector = url.into_iter().try_fold(<$connector>::new(oauth), <$connector>::url)?;
                connector =
                    zone.iter().filter_map(|it| it.iana_name()).try_fold(connector, <$connector>::zone)?;
                if !self.address.is_empty() {
                    connector = connector.address(&self.address);
                }
                Arc::new(if sends_invitations { connector.send_invitations() } else { connector })
            }};
        }
        Ok(match self.service {
            Service::Google => set_up!(GoogleConnector),
            Service::Microsoft => set_up!(MicrosoftConnector),
        })
    }
}

/// One person's tokens, whatever a configuration calls their account. There are none without the registration, which says
/// where they may be sent.
struct OneLogin(Option<TokenFolder>, AccountId);

impl hubsync::oauth::TokenStore for OneLogin {
    fn update(
        &self,
        _: &AccountId,
        renew: &mut hubsync::oauth::Renewal<'_>,
    ) -> Result<(), hubsync::AdapterError> {
        match &self.0 {
            Some(folder) => folder.update(&self.1, renew),
            None => renew(None).map(drop),
        }
    }
}
