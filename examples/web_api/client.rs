//! HTTP with an access token that expires. Nothing here is about syncing.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hubsync::{AdapterError, Call, Version};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use ureq::Agent;
use ureq::http::Request;

/// One account's way to the service. With more accounts, look the tokens up by `call.account()`.
pub struct Client {
    agent: Agent,
    url: String,
    refresh_token: String,
    access_token: Mutex<String>,
}

pub struct Reply {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: String,
}

impl Reply {
    /// The body of a success, or else an error of the kind that the status calls for.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, AdapterError> {
        let message = || format!("the service answered {}: {}", self.status, self.body);
        match self.status {
            200 => serde_json::from_str(&self.body).map_err(AdapterError::retry),
            401 => Err(AdapterError::sign_in(message())),
            410 => Err(AdapterError::cursor_expired(message())),
            400 | 422 => Err(AdapterError::rejected(message())),
            403..=405 => Err(AdapterError::misconfigured(message())),
            _ => Err(AdapterError::retry_after(self.retry_after, message())),
        }
    }
}

impl Client {
    pub fn new(url: &str, refresh_token: &str) -> Self {
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { agent, url: url.into(), refresh_token: refresh_token.into(), access_token: Mutex::default() }
    }

    pub fn get(&self, call: &Call<'_>, path: &str) -> Result<Reply, AdapterError> {
        self.send(call, "GET", path, None, None)
    }

    /// Renews the access token if it is refused. The answer is 401 only if the user must sign in again.
    pub fn send(
        &self,
        call: &Call<'_>,
        method: &str,
        path: &str,
        if_match: Option<&Version>,
        body: Option<&Json>,
    ) -> Result<Reply, AdapterError> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }

        let reply = self.send_once(call, method, path, if_match, body)?;
        if reply.status != 401 {
            return Ok(reply);
        }
        let refresh = json!({ "refresh_token": self.refresh_token });
        let reply = self.send_once(call, "POST", "/token", None, Some(&refresh))?;
        if reply.status == 429 {
            return Ok(reply);
        }
        let grant: Grant = reply.json()?;
        *self.access_token.lock().unwrap_or_else(PoisonError::into_inner) = grant.access_token;
        self.send_once(call, method, path, if_match, body)
    }

    fn send_once(
        &self,
        call: &Call<'_>,
        method: &str,
        path: &str,
        if_match: Option<&Version>,
        body: Option<&Json>,
    ) -> Result<Reply, AdapterError> {
        let bearer = format!("Bearer {}", self.access_token.lock().unwrap_or_else(PoisonError::into_inner));
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        request = request.header("authorization", bearer);
        if let Some(version) = if_match {
            request = request.header("if-match", version.as_str());
        }
        let request =
            request.body(body.map(Json::to_string).unwrap_or_default()).map_err(AdapterError::rejected)?;
        let request = self.agent.configure_request(request).timeout_global(call.time_left()).build();
        let mut response = self.agent.run(request).map_err(AdapterError::retry)?;
        let seconds =
            response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        Ok(Reply {
            status: response.status().as_u16(),
            retry_after: seconds.map(Duration::from_secs),
            body: response.body_mut().read_to_string().map_err(AdapterError::retry)?,
        })
    }
}

/// An id or a token as part of a URL.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}
