//! Connections: pooling, proxies and TLS.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::url::Url;
use crate::AdapterError;

/// Enough for a worker's threads to keep one each.
const IDLE_CONNECTIONS: usize = 32;

/// The pools of connections. Each is made when it is first needed, since the system's roots take
/// longer to load than a quiet session does.
#[derive(Debug, Default)]
pub(crate) struct Transport {
    own_roots: Option<RootCerts>,
    identity: Option<ClientCert>,
    /// By whether they use TLS, whether they stay on this machine, and whether they show `identity`.
    agents: [[[OnceLock<Agent>; 2]; 2]; 2],
}

impl Transport {
    /// One like it that trusts only the authorities in this PEM text.
    pub fn trusting(&self, pem: &[u8]) -> Result<Self, AdapterError> {
        let unusable =
            |why: String| AdapterError::misconfigured(format!("the root certificates are unusable: {why}"));
        let roots: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .map_err(|error| unusable(error.to_string()))?;
        if roots.is_empty() {
            return Err(unusable("expected PEM text with a BEGIN CERTIFICATE line".into()));
        }
        for root in &roots {
            RootCertStore::empty().add(root.clone()).map_err(|error| unusable(error.to_string()))?;
        }
        Ok(Self { own_roots: Some(root_certs(&roots)), identity: self.identity.clone(), ..Self::default() })
    }

    /// One like it that shows the certificate in this PEM text, which also has its key.
    pub fn showing(&self, pem: &[u8]) -> Result<Self, AdapterError> {
        let unusable = |why: &dyn Display| {
            AdapterError::misconfigured(format!("the client certificate is unusable: {why}"))
        };
        let no_key = "expected PEM text with a certificate and a private key that is not encrypted";
        let chain: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .map_err(|error| unusable(&error))?;
        let (Ok(der), Ok(key), false) =
            (PrivateKeyDer::from_pem_slice(pem), PrivateKey::from_pem(pem), chain.is_empty())
        else {
            return Err(unusable(&no_key));
        };
        // ureq would panic at a key that is not the certificate's.
        CertifiedKey::from_der(chain.clone(), der, &provider()).map_err(|error| unusable(&error))?;
        let identity = ClientCert::new_with_certs(&certificates(&chain), key);
        Ok(Self { own_roots: self.own_roots.clone(), identity: Some(identity), ..Self::default() })
    }

    /// A transport that sends everything through this agent.
    #[cfg(test)]
    pub fn through(agent: &Agent) -> Self {
        let pair = || [agent.clone().into(), agent.clone().into()];
        Self { agents: [[pair(), pair()], [pair(), pair()]], ..Self::default() }
    }

    pub fn agent(&self, url: &Url, may_sign: bool) -> &Agent {
        let identity = self.identity.as_ref().filter(|_| may_sign);
        let [secure, local, signed] =
            [url.is_secure(), url.is_loopback(), identity.is_some()].map(usize::from);
        self.agents[secure][local][signed].get_or_init(|| {
            let roots = match &self.own_roots {
                Some(roots) => roots.clone(),
                None if url.is_secure() => root_certs(&rustls_native_certs::load_native_certs().certs),
                None => root_certs(&[]),
            };
            let tls = TlsConfig::builder()
                .unversioned_rustls_crypto_provider(provider())
                .root_certs(roots)
                .client_cert(identity.cloned());
            Agent::config_builder()
                .tls_config(tls.build())
                .proxy(Proxy::try_from_env().filter(|_| !url.is_loopback()))
                .user_agent(concat!("hubsync/", env!("CARGO_PKG_VERSION")))
                .allow_non_standard_methods(true)
                .http_status_as_error(false)
                // ureq would turn a redirected PROPFIND into a GET.
                .max_redirects(0)
                .max_idle_connections(IDLE_CONNECTIONS)
                .max_idle_connections_per_host(IDLE_CONNECTIONS)
                .build()
                .new_agent()
        })
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(all: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    all.iter().map(|it| Certificate::from_der(it).to_owned()).collect()
}

fn root_certs(roots: &[CertificateDer<'_>]) -> RootCerts {
    RootCerts::Specific(Arc::new(certificates(roots)))
}
