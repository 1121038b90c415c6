//! A server's settings, as a configuration writes them.

use std::path::PathBuf;

use serde::Deserialize;

/// The settings of a [`DavConnector`](super::DavConnector) that a configuration gives. None is a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DavOptions {
    /// A file of PEM text, for [`root_certificates`](super::DavConnector::root_certificates).
    pub ca_file: Option<PathBuf>,
    /// A file of PEM text, for [`client_certificate`](super::DavConnector::client_certificate).
    pub client_certificate: Option<PathBuf>,
    /// A file with its private key, if that is apart.
    pub client_key: Option<PathBuf>,
    /// Each is given to [`trust_host`](super::DavConnector::trust_host).
    pub trusted_hosts: Vec<String>,
    /// As [`allow_http`](super::DavConnector::allow_http).
    pub allow_http: bool,
    /// As [`Scheduling::NewMeetings`](super::Scheduling::NewMeetings).
    pub send_invitations: bool,
    /// As [`same_url_per_account`](super::DavConnector::same_url_per_account).
    pub same_url_per_account: bool,
}
