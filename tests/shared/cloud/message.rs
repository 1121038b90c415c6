//! One request to a stand-in, alone or out of a batch, and its answer.

use std::collections::BTreeMap;

pub use serde_json::{Value as Json, json};

use crate::http::{Reply, Request};

#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub method: String,
    /// As it was sent, with its query.
    pub target: String,
    /// The segments, decoded.
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Json,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Answered {
    pub status: u16,
    pub body: Json,
    pub bytes: Vec<u8>,
    pub retry_after: Option<u64>,
}

/// An error is an answer too, so that `?` can give it.
pub type Answer = Result<Answered, Answered>;

impl Asked {
    pub fn new(method: &str, target: &str, headers: BTreeMap<String, String>, bytes: &[u8]) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into();
        Self {
            method: method.into(),
            target: target.into(),
            path: path.split('/').skip(1).map(decode).collect(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers,
            body: serde_json::from_slice(bytes).unwrap_or_default(),
            bytes: bytes.into(),
        }
    }

    pub fn of(request: &Request) -> Self {
        Self::new(&request.method, &request.path, request.headers.clone(), &request.bytes)
    }

    pub fn segments(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.get(name)?.parse().ok()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }
}

impl Answered {
    pub fn new(status: u16, body: Json) -> Self {
        Self { status, body, ..Self::default() }
    }

    pub fn reply(self) -> Reply {
        let reply = Reply::new(
            self.status,
            if self.body.is_null() { self.bytes } else { self.body.to_string().into() },
        );
        self.retry_after
            .into_iter()
            .fold(reply, |reply, seconds| reply.header("retry-after", &seconds.to_string()))
    }
}

pub fn ok(body: Json) -> Answer {
    Ok(Answered::new(if body.is_null() { 204 } else { 200 }, body))
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

pub fn take(json: &mut Json, name: &str) -> Json {
    json.as_object_mut().and_then(|object| object.remove(name)).unwrap_or_default()
}

/// Sets each property that `changes` has.
pub fn overlay(json: &mut Json, changes: &Json) {
    changes.as_object().into_iter().flatten().for_each(|(name, value)| json[name] = value.clone());
}

pub fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
