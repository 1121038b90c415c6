//! What the hub remembers of a user's accounts and contexts between sessions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::document::{Format, is_default};
use super::{
    Bookmark, CollectionId, ConfigHistory, ContextId, Counts, FollowedFolder, Following, GroupHabits,
    GuardState, Handover, Key, TrackRecord,
};
use crate::config::Level;
use crate::connector::Limit;
use crate::record::{
    AccountId, Bytes, CollectionName, ConnectorName, DomainName, FieldName, InstanceName, RecordId,
    SessionId, Target, Timestamp, Version,
};

/// What the hub remembers of a user's accounts and contexts. A commit brings only the
/// [parts that changed](super::LedgerChanges).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(rename = "format")]
    pub(super) format: Format,
    #[serde(rename = "accounts")]
    pub(crate) accounts: Vec<AccountState>,
    #[serde(rename = "contexts")]
    pub(crate) contexts: Vec<ContextState>,
    /// The configuration under which each collection's keys and due times were last worked out.
    #[serde(rename = "filled")]
    pub(crate) filled: Vec<(CollectionId, i64)>,
    #[serde(rename = "last_good_sync", default, skip_serializing_if = "is_default")]
    pub(crate) last_good_sync: Option<Timestamp>,
    #[serde(rename = "handover", default, skip_serializing_if = "is_default")]
    pub(crate) handover: Option<Handover>,
    /// About the latest time on the hub's clock at which anything was committed.
    #[serde(rename = "latest", default, skip_serializing_if = "is_default")]
    pub(crate) latest: Option<Timestamp>,
    /// When that clock was last found to have been set back.
    #[serde(rename = "set_back", default, skip_serializing_if = "is_default")]
    pub(crate) set_back: Option<Timestamp>,
    /// When what was kept for contexts that do not sync was last cut down.
    #[serde(rename = "swept", default, skip_serializing_if = "is_default")]
    pub(crate) swept: Option<Timestamp>,
    /// The time of the journal's first entry, when that was last looked at.
    #[serde(rename = "journal_from", default, skip_serializing_if = "is_default")]
    pub(crate) journal_from: Option<Timestamp>,
    /// Whether anyone has been erased, so that new rows must be compared with them.
    #[serde(rename = "erasures", default, skip_serializing_if = "is_default")]
    pub(crate) has_erasures: bool,
    /// How often the feed of changes has been broken: by a copy to another store, where the journal has other positions,
    /// or by records that were dropped with their accounts.
    #[serde(rename = "gaps", default, skip_serializing_if = "is_default")]
    pub(crate) gaps: u32,
    #[serde(skip)]
    pub(super) unsplit: Unsplit,
}

/// Whether the store has the accounts and contexts inside the ledger's head, as format 1 had. It says where a
/// ledger is and not what it holds, so it makes no two ledgers differ.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(super) struct Unsplit(pub bool);

impl PartialEq for Unsplit {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// One context, for an administrator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContextSummary<'a> {
    /// Its id.
    pub id: ContextId,
    /// Its connector.
    pub connector: &'a ConnectorName,
    /// Its account.
    pub account: &'a AccountId,
    /// Its domain.
    pub domain: &'a DomainName,
    /// Its collection.
    pub collection: &'a CollectionName,
    /// Its target.
    pub target: Option<&'a Target>,
    /// Whether its [location](crate::config::ConnectorSettings::location) is noted, so that a change of it shows.
    pub has_location: bool,
    /// When a session last tried it.
    pub last_sync: Option<Timestamp>,
    /// When a session last read and wrote it without an error.
    pub last_good_sync: Option<Timestamp>,
    /// What stopped the last session that tried it.
    pub error: Option<&'a str>,
    /// Its effective level in the last session.
    pub level: Option<Level>,
    /// Its effective level before that last changed.
    pub previous_level: Option<Level>,
    /// When it is next synced if nothing marks it, on the hub's clock. `None` is at once.
    pub next_sync: Option<Timestamp>,
    /// Why its account must sign in again.
    pub parked: Option<&'a str>,
}

impl Ledger {
    /// When the last session started that ran to its end and left no context with an error.
    pub fn last_good_sync(&self) -> Option<Timestamp> {
        self.last_good_sync
    }

    /// The user's contexts.
    pub fn contexts(&self) -> impl Iterator<Item = ContextSummary<'_>> {
        self.contexts
            .iter()
            .filter(|state| !state.is_dormant())
            .map(|state| ContextSummary::new(state, self.parked(state)))
    }

    /// The folders that an account follows.
    pub(crate) fn folders(&self, connector: &ConnectorName, account: &AccountId) -> &[FollowedFolder] {
        let state = self.accounts.iter().find(|it| it.connector == *connector && it.account == *account);
        state.and_then(|state| state.following.as_ref()).map_or(&[], |following| &following.folders)
    }

    /// What a followed collection is called now, if that is not the name by which the hub knows it.
    pub(crate) fn new_name(&self, domain: &DomainName, collection: &CollectionName) -> Option<String> {
        let mut folders = self.accounts.iter().flat_map(|it| &it.following).flat_map(|it| &it.folders);
        let name = folders
            .find(|it| it.collection == *collection && it.domains.contains(domain))?
            .shared
            .name
            .clone();
        name.filter(|name| name != collection.as_str())
    }

    /// Why a context's account must sign in again.
    pub(super) fn parked(&self, context: &ContextState) -> Option<&str> {
        let is_its = |it: &&AccountState| it.connector == context.connector && it.account == context.account;
        self.accounts.iter().find(is_its)?.parked.as_deref()
    }
}

impl<'a> ContextSummary<'a> {
    pub(super) fn new(state: &'a ContextState, parked: Option<&'a str>) -> Self {
        Self {
            id: state.id,
            connector: &state.connector,
            account: &state.account,
            domain: &state.domain,
            collection: &state.collection,
            target: state.target.as_ref(),
            has_location: state.location.is_some(),
            last_sync: state.last_sync,
            last_good_sync: state.last_good_sync,
            error: state.error.as_deref(),
            level: state.level,
            previous_level: state.previous_level,
            next_sync: state.next_sync,
            parked,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AccountState {
    #[serde(rename = "connector")]
    pub connector: ConnectorName,
    #[serde(rename = "account")]
    pub account: AccountId,
    #[serde(rename = "data", default, skip_serializing_if = "is_default")]
    pub data: Option<Bytes>,
    /// Why it must sign in again.
    #[serde(rename = "parked", default, skip_serializing_if = "is_default")]
    pub parked: Option<String>,
    /// The instance that it stays on until that fails.
    #[serde(rename = "instance", default, skip_serializing_if = "is_default")]
    pub instance: Option<InstanceName>,
    #[serde(rename = "following", default, skip_serializing_if = "is_default")]
    pub following: Option<Following>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ContextState {
    #[serde(rename = "id")]
    pub id: ContextId,
    #[serde(rename = "connector")]
    pub connector: ConnectorName,
    #[serde(rename = "account")]
    pub account: AccountId,
    #[serde(rename = "domain")]
    pub domain: DomainName,
    #[serde(rename = "collection")]
    pub collection: CollectionName,
    #[serde(rename = "target", default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    /// A hash of the location that its connector was last given.
    #[serde(rename = "location", default, skip_serializing_if = "is_default")]
    pub location: Option<i64>,
    /// The same of that location's second name.
    #[serde(rename = "location_alias", default, skip_serializing_if = "is_default")]
    pub location_alias: Option<i64>,
    /// Since when the user has not had it. Its links wait for it to return.
    #[serde(rename = "dormant_since", default, skip_serializing_if = "is_default")]
    pub dormant_since: Option<Timestamp>,
    /// The user has it again, and it has yet to show the data that it had.
    #[serde(rename = "returning", default, skip_serializing_if = "is_default")]
    pub is_returning: bool,
    /// When a session first had it, unless that is not known.
    #[serde(rename = "added", default, skip_serializing_if = "is_default")]
    pub added: Option<Timestamp>,
    /// If its binding is shared, a hash of its connector and domain, under which all users index its rows.
    #[serde(rename = "shared_as", default, skip_serializing_if = "is_default")]
    pub shared_as: Option<Key>,
    /// A hash of the place that it has claimed for its user alone.
    #[serde(rename = "place", default, skip_serializing_if = "is_default")]
    pub place: Option<Key>,
    /// It will not return, and its links are being dropped.
    #[serde(rename = "retired", default, skip_serializing_if = "is_default")]
    pub retired: bool,
    #[serde(rename = "shape", default, skip_serializing_if = "is_default")]
    pub shape: Shape,
    /// A row has appeared that cannot be read. One that vanished meanwhile may be that row, under a new id.
    #[serde(rename = "new_unreadable", default, skip_serializing_if = "is_default")]
    pub has_new_unreadable_row: bool,
    #[serde(rename = "track_record", default, skip_serializing_if = "is_default")]
    pub track_record: TrackRecord,
    #[serde(rename = "groups", default, skip_serializing_if = "is_default")]
    pub group_habits: GroupHabits,
    /// A record of its collection has named another by its UID, so a row with a UID of its own must be announced.
    #[serde(rename = "names_by_uid", default, skip_serializing_if = "is_default")]
    pub has_uid_references: bool,
    #[serde(rename = "terms")]
    pub config: ConfigHistory,
    #[serde(rename = "scan")]
    pub scan: Scan,
    #[serde(rename = "last_scan", default, skip_serializing_if = "is_default")]
    pub last_scan: Option<Timestamp>,
    #[serde(rename = "failed_polls", default, skip_serializing_if = "is_default")]
    pub failed_polls: u32,
    /// Its feed could not make sense of something, and no scan has made up for that since.
    #[serde(rename = "feed_warned", default, skip_serializing_if = "is_default")]
    pub has_feed_warned: bool,
    /// The sync state has been committed, but the source may not have been told.
    #[serde(rename = "unacknowledged", default, skip_serializing_if = "is_default")]
    pub unacknowledged: bool,
    #[serde(rename = "retry_at", default, skip_serializing_if = "is_default")]
    pub retry_at: Option<Timestamp>,
    /// A linked row has gone or changed its identity, so a row held as its twin may be free.
    #[serde(rename = "twins_stale", default, skip_serializing_if = "is_default")]
    pub has_stale_twins: bool,
    /// The last session to add to its held deletes.
    #[serde(rename = "held_since", default, skip_serializing_if = "is_default")]
    pub held_in: Option<SessionId>,
    #[serde(rename = "guard", default, skip_serializing_if = "is_default")]
    pub guard: GuardState,
    /// The version of its folder, from before its feed was last read to the end.
    #[serde(rename = "folder_version", default, skip_serializing_if = "is_default")]
    pub folder_version: Option<Version>,
    /// When the first session ended that read and wrote it without an error. Format 1 did not note that.
    #[serde(rename = "first_synced", default, skip_serializing_if = "is_default")]
    pub first_synced: Option<Timestamp>,
    /// The records whose rows the hub may have moved out of it, each with the collection that it was sent to.
    #[serde(rename = "moves", default, skip_serializing_if = "is_default")]
    pub moves_in_doubt: BTreeSet<(RecordId, CollectionId)>,
    /// About how many bytes its rows have, counting only heavy ones. It makes pages smaller.
    #[serde(rename = "row_bytes", default, skip_serializing_if = "is_default")]
    pub row_bytes: usize,
    #[serde(rename = "counts", default, skip_serializing_if = "is_default")]
    pub counts: Counts,
    #[serde(rename = "last_sync", default, skip_serializing_if = "is_default")]
    pub last_sync: Option<Timestamp>,
    #[serde(rename = "last_good_sync", default, skip_serializing_if = "is_default")]
    pub last_good_sync: Option<Timestamp>,
    #[serde(rename = "error", default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(rename = "level", default, skip_serializing_if = "is_default")]
    pub level: Option<Level>,
    #[serde(rename = "previous_level", default, skip_serializing_if = "is_default")]
    pub previous_level: Option<Level>,
    #[serde(rename = "next_sync", default, skip_serializing_if = "is_default")]
    pub next_sync: Option<Timestamp>,
    /// The last session that had it on its agenda did not leave it in step.
    #[serde(rename = "needs_attention", default, skip_serializing_if = "is_default")]
    pub needs_attention: bool,
    /// How many sessions in a row it has failed in.
    #[serde(rename = "failures", default, skip_serializing_if = "is_default")]
    pub failures: u32,
    #[serde(rename = "bookmark", default, skip_serializing_if = "is_default")]
    pub bookmark: Option<Bookmark>,
}

impl ContextState {
    pub fn is_dormant(&self) -> bool {
        self.dormant_since.is_some() && !self.retired
    }
}

/// How thoroughly a context must next be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Scan {
    /// Its feed's position is good.
    #[serde(rename = "none")]
    None,
    /// List everything, and read the rows whose versions moved.
    #[default]
    #[serde(rename = "moved")]
    Moved,
    /// List and read everything.
    #[serde(rename = "all")]
    All,
}

/// What a system last said it can hold. Kept so that keys stay the same while it is down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    #[serde(rename = "fields", default, skip_serializing_if = "is_default")]
    pub fields: Option<BTreeSet<FieldName>>,
    #[serde(rename = "limits", default, skip_serializing_if = "is_default")]
    pub limits: BTreeMap<FieldName, Limit>,
}
