//! The keys of a connector to all of a company's accounts with Google or Microsoft.

use std::path::{Path, PathBuf};

use hubsync::oauth::OAuth;
use hubsync::{google, microsoft};
use serde::Deserialize;

use crate::Failure;
use crate::place::path_from;
use crate::secret::Secret;
use crate::service::Service;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompanyForm {
    service_account: Option<PathBuf>,
    tenant: Option<String>,
    client_id: Option<String>,
    client_secret: Option<Secret>,
    /// The URL that `/token` follows.
    authority: Option<String>,
    pub api_url: Option<String>,
}

impl CompanyForm {
    pub fn oauth(&self, service: Service, base: &Path) -> Result<OAuth, Failure> {
        match (service, &self.service_account, &self.tenant, &self.client_id, &self.client_secret) {
            (Service::Google, Some(path), None, None, None) if self.authority.is_none() => {
                let path = path_from(base, path)?;
                let key = std::fs::read(&path)
                    .map_err(|error| Failure::new(format_args!("{path:?} cannot be read: {error}")))?;
                Ok(OAuth::service_account(key, google::SCOPES)?)
            }
            (Service::Microsoft, None, Some(tenant), Some(id), Some(secret)) => {
                let secret = secret.clone().in_folder(base).at(tenant)(id).map_err(Failure::new)?;
                let mut client = microsoft::company_client(id, tenant, secret);
                if let Some(url) = self.authority.as_deref().map(|url| url.trim_end_matches('/')) {
                    client = client.endpoints(format!("{url}/authorize"), format!("{url}/token"));
                }
                // The scope is the service's URL, which a national cloud has its own of.
                let scope =
                    self.api_url.iter().map(|url| [format!("{}/.default", url.trim_end_matches('/'))]);
                Ok(OAuth::client_credentials(scope.fold(client, |client, scope| client.scopes(scope)))?)
            }
            (Service::Google, ..) => {
                Err(Failure::new("for Google, `company` has `service_account`, the file of its key"))
            }
            (Service::Microsoft, ..) => {
                Err(Failure::new("for Microsoft, `company` has `tenant`, `client_id` and `client_secret`"))
            }
        }
    }
}
