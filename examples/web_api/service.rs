//! A stand-in for a vendor's contacts API, on loopback. It has the habits of real ones.
//!
//! | Request | Answer |
//! |---|---|
//! | `POST /token` | An access token in exchange for the refresh token. It lasts 25 requests. |
//! | `GET /people?after=ID` | A page of ids and etags. |
//! | `POST /people` | The person as stored, under an id of the service's choosing. Notes are cut short. |
//! | `GET`, `PATCH`, `DELETE /people/ID` | The person. Writes check `If-Match`, and a null clears a field. |
//! | `GET /changes` | A sync token for now. |
//! | `GET /changes?sync=TOKEN&page=PAGE` | The fields that changed, or 410. The last page has the next token. |
//!
//! Any request may get 401, or 429 with `Retry-After`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::runtime::{Builder, Runtime};

pub const REFRESH_TOKEN: &str = "sample-refresh-token";
const FIELDS: [&str; 4] = ["displayName", "jobTitle", "notes", "emails"];
const NOTE_CHARS: usize = 40;
const PAGE: usize = 5;
const TOKEN_REQUESTS: u32 = 25;

type Fields = Map<String, Value>;
type Reply = Result<Value, Refusal>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(StatusCode);

/// The running service. It stops when it is dropped.
pub struct Service {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl Service {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let router = Router::new().fallback(
            async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
                lock(&shared).respond(&method, &uri, &headers, &body)
            },
        );
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await });
        Ok(Self { url, state, _runtime: runtime })
    }

    /// The way in for the service's own users and administrators.
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub struct State {
    /// Answer 429 once this many more requests have been served.
    pub quota: Option<u32>,
    /// The user has withdrawn consent, so no token is good.
    pub revoked: bool,
    /// How many access tokens have been given out.
    pub tokens: u32,
    /// Sync tokens of an earlier epoch are too old.
    pub epoch: u32,
    /// By id, each with its `id` and `etag`.
    pub people: BTreeMap<String, Fields>,
    token_uses: u32,
    /// Who changed, and in which fields. A position in it serves as an etag and in a sync token.
    log: Vec<(String, Vec<String>)>,
}

impl State {
    pub fn find(&self, name: &str) -> Reply {
        let person = self.people.values().find(|person| person["displayName"] == name);
        Ok(person.ok_or(Refusal(StatusCode::NOT_FOUND))?.clone().into())
    }

    pub fn create(&mut self, fields: &Value) -> Reply {
        self.save(format!("p{:05}", self.log.len()), Fields::new(), fields)
    }

    pub fn update(&mut self, id: &str, changes: &Value) -> Reply {
        let person = self.people.get(id).ok_or(Refusal(StatusCode::NOT_FOUND))?;
        self.save(id.to_owned(), person.clone(), changes)
    }

    pub fn delete(&mut self, id: &str) -> Reply {
        self.people.remove(id).ok_or(Refusal(StatusCode::NOT_FOUND))?;
        self.log.push((id.to_owned(), Vec::new()));
        Ok(json!({}))
    }

    fn save(&mut self, id: String, mut person: Fields, changes: &Value) -> Reply {
        let changes = changes.as_object().ok_or(Refusal(StatusCode::BAD_REQUEST))?;
        for (name, value) in changes {
            match (name.as_str(), value) {
                (name, _) if !FIELDS.contains(&name) => return Err(Refusal(StatusCode::BAD_REQUEST)),
                (_, Value::Null) => person.remove(name),
                ("notes", Value::String(text)) => {
                    person.insert(name.clone(), text.chars().take(NOTE_CHARS).collect::<String>().into())
                }
                _ => person.insert(name.clone(), value.clone()),
            };
        }
        if !person.contains_key("displayName") {
            return Err(Refusal(StatusCode::UNPROCESSABLE_ENTITY));
        }
        self.log.push((id.clone(), changes.keys().cloned().collect()));
        person.extend([
            ("id".into(), id.clone().into()),
            ("etag".into(), format!("\"{}\"", self.log.len()).into()),
        ]);
        self.people.insert(id, person.clone());
        Ok(person.into())
    }

    fn respond(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &str) -> Response {
        if self.quota == Some(0) {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "30")]).into_response();
        }
        self.quota = self.quota.map(|left| left - 1);
        match self.route(method, uri, headers, &serde_json::from_str(body).unwrap_or_default()) {
            Ok(reply) => reply.to_string().into_response(),
            Err(Refusal(status)) => {
                (status, json!({ "error": status.canonical_reason() }).to_string()).into_response()
            }
        }
    }

    fn route(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &Value) -> Reply {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let query =
            |name: &str| uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        if uri.path() == "/token" {
            return self.grant(body);
        }
        self.admit(header("authorization"))?;
        let path: Vec<&str> = uri.path().split('/').skip(1).collect();
        match (method.as_str(), path.as_slice()) {
            ("GET", ["people"]) => Ok(self.list(query("after").unwrap_or_default())),
            ("POST", ["people"]) => self.create(body),
            ("GET", ["changes"]) => match query("sync") {
                Some(token) => self.changes(token, query("page").unwrap_or_default()),
                None => Ok(json!({ "changes": [], "sync": self.sync_token() })),
            },
            (method, ["people", id]) => {
                let person = self.people.get(*id).ok_or(Refusal(StatusCode::NOT_FOUND))?;
                match method {
                    _ if header("if-match").is_some_and(|etag| person["etag"] != etag) => {
                        Err(Refusal(StatusCode::PRECONDITION_FAILED))
                    }
                    "GET" => Ok(person.clone().into()),
                    "PATCH" => self.update(id, body),
                    "DELETE" => self.delete(id),
                    _ => Err(Refusal(StatusCode::METHOD_NOT_ALLOWED)),
                }
            }
            _ => Err(Refusal(StatusCode::BAD_REQUEST)),
        }
    }

    fn grant(&mut self, body: &Value) -> Reply {
        if self.revoked || body["refresh_token"] != REFRESH_TOKEN {
            return Err(Refusal(StatusCode::UNAUTHORIZED));
        }
        self.tokens += 1;
        self.token_uses = TOKEN_REQUESTS;
        Ok(json!({ "access_token": format!("t{}", self.tokens) }))
    }

    fn admit(&mut self, authorization: Option<&str>) -> Result<(), Refusal> {
        if self.revoked || self.token_uses == 0 || authorization != Some(&format!("Bearer t{}", self.tokens))
        {
            return Err(Refusal(StatusCode::UNAUTHORIZED));
        }
        self.token_uses -= 1;
        Ok(())
    }

    fn list(&self, after: &str) -> Value {
        let rest = self.people.iter().filter(|(id, _)| id.as_str() > after);
        let people: Vec<_> =
            rest.take(PAGE).map(|(id, person)| json!({ "id": id, "etag": person["etag"] })).collect();
        json!({ "next": people.get(PAGE - 1).map(|last| &last["id"]), "people": people })
    }

    fn sync_token(&self) -> String {
        format!("{}.{}", self.epoch, self.log.len())
    }

    /// Pages through the log from the token's position, giving the fields that each entry names as they are now.
    fn changes(&self, token: &str, page: &str) -> Reply {
        let since = token.strip_prefix(&format!("{}.", self.epoch)).ok_or(Refusal(StatusCode::GONE))?;
        let number = |text: &str| text.parse::<usize>().map_err(|_| Refusal(StatusCode::BAD_REQUEST));
        let (since, from) = (number(since)?, number(if page.is_empty() { since } else { page })?);
        let changes = self.log.iter().skip(from).take(PAGE).map(|(id, _)| {
            let Some(person) = self.people.get(id) else { return json!({ "id": id, "deleted": true }) };
            let entries = self.log.iter().skip(since).filter(|(other, _)| other == id);
            let names: BTreeSet<_> = entries.flat_map(|(_, names)| names).map(String::as_str).collect();
            names.into_iter().chain(["id", "etag"]).map(|name| (name, json!(person.get(name)))).collect()
        });
        let changes: Vec<Value> = changes.collect();
        Ok(match from.saturating_add(PAGE) {
            next if next < self.log.len() => json!({ "changes": changes, "page": next.to_string() }),
            _ => json!({ "changes": changes, "sync": self.sync_token() }),
        })
    }
}
