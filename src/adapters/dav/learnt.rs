//! What one session has learnt of an account. A calendar's events, tasks and journals are three contexts, and each would
//! otherwise ask the server the same.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::reply::Response;
use super::url::Url;
use crate::adapters::items::Format;
use crate::{Call, CreateKey, RowId, Version};

#[derive(Default)]
pub(super) struct Learnt {
    /// The account's address books under `true`, and its calendars under `false`.
    pub collections: HashMap<bool, Arc<[Described]>>,
    /// By a collection's URL and the token that was sent: the report, and the formats that have had it.
    pub reports: HashMap<(String, String), (Arc<Changes>, HashSet<Format>)>,
    /// By a collection's URL and a member: what kind of item that was, at which version.
    pub kinds: HashMap<(String, RowId), (Version, Format)>,
    /// The creates that went unanswered.
    pub lost: HashSet<CreateKey>,
    /// The cards of the batch under way that were stored with no ETag, as they were sent.
    pub unconfirmed: Vec<(RowId, Vec<u8>)>,
    /// The addresses by which meetings name the account's user.
    pub addresses: Option<Vec<String>>,
}

/// A resource and its properties.
pub(super) struct Described {
    pub url: Url,
    pub properties: Response,
    /// What changes whenever one of its members does.
    pub tag: Option<Version>,
    /// Its owner is not the account's user.
    pub is_shared: bool,
}

/// What a `sync-collection` report says.
pub(super) struct Changes {
    pub members: Vec<(RowId, Response)>,
    pub token: String,
    pub has_more: bool,
}

/// `work` must make no request.
pub(super) fn with<T>(call: &Call<'_>, work: impl FnOnce(&mut Learnt) -> T) -> T {
    work(&mut call.scratch::<Mutex<Learnt>>().lock().unwrap_or_else(PoisonError::into_inner))
}
