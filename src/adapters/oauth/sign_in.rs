//! A person's sign-in from a program on their own machine (RFC 8252), with PKCE (RFC 7636).
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "the browser comes back to a socket")]

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::{digest, rand};

use super::endpoint::{Endpoint, private_url};
use super::{Client, Tokens};
use crate::AdapterError;

const MOST_REQUEST_BYTES: u64 = 64 << 10;
/// A browser opens connections that it may never use.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(25);

/// A sign-in that is under way. Have the person open its [`url`](Self::url), and then [`wait`](Self::wait).
pub struct SignIn {
    client: Client,
    endpoint: Endpoint,
    listener: TcpListener,
    url: String,
    redirect: String,
    state: String,
    verifier: String,
}

/// What a sign-in gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SignedIn {
    /// To [put](super::TokenStore::put) in a store.
    pub tokens: Tokens,
    /// Who signed in, if the client asked for the scopes `openid` and `email` or `profile`.
    pub address: Option<String>,
}

fn random() -> Result<String, AdapterError> {
    let bytes = rand::generate::<[u8; 32]>(&rand::SystemRandom::new());
    Ok(URL_SAFE_NO_PAD
        .encode(bytes.map_err(|_| AdapterError::retry("the system gave no random bytes"))?.expose()))
}

fn deaf(error: io::Error) -> AdapterError {
    AdapterError::retry(format!("the browser's answer cannot be listened for: {error}"))
}

impl SignIn {
    /// Listens on a free port of this machine's loopback.
    pub fn start(client: &Client) -> Result<Self, AdapterError> {
        let (mut page, endpoint) = (private_url(&client.authorize_url)?.0, Endpoint::new(&client.token_url)?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(deaf)?;
        listener.set_nonblocking(true).map_err(deaf)?;
        let redirect =
            format!("http://{}:{}", client.redirect_host, listener.local_addr().map_err(deaf)?.port());
        let (state, verifier) = (random()?, random()?);
        page.query_pairs_mut().extend_pairs(&client.parameters).extend_pairs([
            ("response_type", "code"),
            ("client_id", &client.id),
            ("redirect_uri", &redirect),
            ("scope", &client.scopes.join(" ")),
            ("state", &state),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(Self { client: client.clone(), endpoint, listener, url: page.into(), redirect, state, verifier })
    }

    /// The page at which the person signs in.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Waits so long for the browser to come back. `None` if it has not, and it can then be called again.
    ///
    /// It fails if the person or the server refuses.
    pub fn wait(&self, time: Duration) -> Result<Option<SignedIn>, AdapterError> {
        let began = Instant::now();
        while began.elapsed() < time {
            match self.listener.accept() {
                Ok((stream, _)) => {
                    if let Some(result) = self.serve(&stream) {
                        return result.map(Some);
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => std::thread::sleep(PAUSE),
                Err(error) => return Err(deaf(error)),
            }
        }
        Ok(None)
    }

    /// For a browser on another machine, which cannot come back here: ends the sign-in with the address that it was
    /// sent to.
    pub fn finish(&self, address: &str) -> Result<SignedIn, AdapterError> {
        self.redeem(address).unwrap_or_else(|| {
            Err(AdapterError::rejected(format!(
                "that is not the address at which this sign-in ends, which begins with {}",
                self.redirect
            )))
        })
    }

    /// Any page or program can call this port, so a request that is not of this sign-in ends nothing.
    fn serve(&self, mut stream: &TcpStream) -> Option<Result<SignedIn, AdapterError>> {
        stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).ok()?;
        let lines = BufReader::new(stream.take(MOST_REQUEST_BYTES)).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let result = self.redeem(head.first()?.split(' ').nth(1)?);
        let (status, text) = match &result {
            Some(Ok(_)) => ("200 OK", "You are signed in, and can close this page."),
            Some(Err(_)) => ("200 OK", "The sign-in failed. The program that began it says why."),
            None => ("404 Not Found", "This is not part of the sign-in."),
        };
        let headers =
            format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", text.len());
        // The tokens are good even if the browser has gone.
        drop(write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}"));
        result
    }

    fn redeem(&self, address: &str) -> Option<Result<SignedIn, AdapterError>> {
        let query = address.trim().split_once('?')?.1.split('#').next()?;
        let answer: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        answer.get("state").filter(|state| **state == self.state)?;
        Some(match (answer.get("code"), answer.get("error")) {
            (Some(code), _) => self.exchange(code),
            (None, error) => {
                let why = answer.get("error_description").or(error).map_or("no reason was given", |it| it);
                Err(AdapterError::sign_in(format!("the sign-in was refused: {why}")))
            }
        })
    }

    fn exchange(&self, code: &str) -> Result<SignedIn, AdapterError> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        let grant = self.endpoint.ask_as(&self.client, &form)?;
        let refresh_token = grant.refresh_token.ok_or_else(|| {
            AdapterError::misconfigured(
                "the server gave no refresh token. The client must ask for offline access",
            )
        })?;
        Ok(SignedIn {
            tokens: Tokens { refresh_token, access: Some(grant.access) },
            address: grant.id_token.as_deref().and_then(address_in),
        })
    }
}

/// Its signature need not be checked, since it came straight from the token endpoint (OpenID Connect Core, 3.1.3.7).
fn address_in(id_token: &str) -> Option<String> {
    let claims = URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    let mut names = ["email", "preferred_username"].into_iter().filter_map(|name| claims[name].as_str());
    names.find(|name| name.contains('@')).map(str::to_owned)
}

impl fmt::Debug for SignIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SignIn").field("client", &self.client).finish_non_exhaustive()
    }
}
