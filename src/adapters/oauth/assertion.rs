//! A service account's signed claim to act for someone (RFC 7523).

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject as _;
use serde::Deserialize;
use serde_json::json;

use crate::{AdapterError, Timestamp};

/// The most that Google allows.
const LIFE_SECONDS: i64 = 3600;

pub(super) struct ServiceAccount {
    file: KeyFile,
    key: RsaKeyPair,
    scope: String,
}

#[derive(Deserialize)]
struct KeyFile {
    client_email: String,
    private_key: String,
    private_key_id: String,
    token_uri: String,
}

impl ServiceAccount {
    pub fn new(key_file: &[u8], scope: String) -> Result<Self, AdapterError> {
        let unusable =
            |why: &str| AdapterError::misconfigured(format!("the service account's key is unusable: {why}"));
        // The parsers' messages could repeat the key.
        let file: KeyFile = serde_json::from_slice(key_file).map_err(|_| {
            unusable("expected JSON with client_email, private_key, private_key_id and token_uri")
        })?;
        let key = PrivatePkcs8KeyDer::from_pem_slice(file.private_key.as_bytes()).ok();
        let key = key.and_then(|der| RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok());
        let key =
            key.ok_or_else(|| unusable("its private_key is no RSA key of 2048 bits or more in PKCS #8"))?;
        Ok(Self { file, key, scope })
    }

    pub fn token_url(&self) -> &str {
        &self.file.token_uri
    }

    pub fn assertion(&self, subject: &str, now: Timestamp) -> Result<String, AdapterError> {
        let (KeyFile { client_email, private_key_id, token_uri, .. }, now) =
            (&self.file, now.as_micros() / 1_000_000);
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": private_key_id});
        let claims = json!({
            "iss": client_email, "sub": subject, "scope": self.scope, "aud": token_uri,
            "iat": now, "exp": now + LIFE_SECONDS,
        });
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| AdapterError::retry("the service account's claim could not be signed"))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
