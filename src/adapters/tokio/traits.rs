//! The async counterparts of the connector's and the feed's traits.

use std::sync::Arc;

use crate::{
    AdapterError, Call, Capabilities, DeltaPage, Domain, Feed, Fields, Folder, FolderWrite, Outcome, Page,
    PageToken, Patch, Read, Record, RowId, SyncState, Target, Write,
};

/// What an async method returns. Implement such a method as an `async fn`.
macro_rules! answer {
    ($value:ty) => { impl Future<Output = Result<$value, AdapterError>> + Send };
}

/// A [`Connector`](crate::Connector) whose calls are `async fn`s, under the same contract. Give it to a
/// hub in a [`Bridge`](super::Bridge).
///
/// A call that outlasts its deadline is dropped. Of a write, the hub then takes it that it may have
/// happened. For a system that takes one write at a time, use [`Call::write_each_async`].
pub trait AsyncConnector: Send + Sync {
    /// See [`Connector::list`](crate::Connector::list).
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> answer!(Page);

    /// See [`Connector::read`](crate::Connector::read).
    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> answer!(Vec<Read>);

    /// See [`Connector::write`](crate::Connector::write).
    fn write(&self, call: &Call<'_>, writes: &[Write]) -> answer!(Vec<Outcome>);

    /// See [`Connector::capabilities`](crate::Connector::capabilities).
    fn capabilities(&self, call: &Call<'_>) -> answer!(Capabilities) {
        let _ = call;
        async { Ok(Capabilities::new()) }
    }

    /// See [`Connector::supports`](crate::Connector::supports).
    fn supports(&self, domain: &Domain) -> bool {
        let _ = domain;
        true
    }

    /// See [`Connector::fields`](crate::Connector::fields).
    fn fields(&self, domain: &Domain) -> Fields {
        let _ = domain;
        Fields::any()
    }

    /// See [`Connector::folders`](crate::Connector::folders).
    fn folders(&self, call: &Call<'_>) -> answer!(Vec<Folder>) {
        let _ = call;
        async { Ok(Vec::new()) }
    }

    /// See [`Connector::is_read_only`](crate::Connector::is_read_only).
    fn is_read_only(&self) -> bool {
        false
    }

    /// See [`Connector::write_folder`](crate::Connector::write_folder).
    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> answer!(Target) {
        let _ = (call, write);
        async { Err(AdapterError::rejected("the connector cannot make or change folders")) }
    }

    /// See [`Connector::move_rows`](crate::Connector::move_rows).
    fn move_rows(&self, call: &Call<'_>, ids: &[RowId], to: Option<&Target>) -> answer!(Vec<Option<RowId>>) {
        let _ = (call, to);
        async { Ok(vec![None; ids.len()]) }
    }

    /// See [`Connector::undo_damage`](crate::Connector::undo_damage).
    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        let _ = (domain, last, read);
        Patch::new()
    }

    /// See [`Connector::moved`](crate::Connector::moved).
    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> answer!(Vec<(RowId, RowId)>) {
        let _ = (call, missing);
        async { Ok(Vec::new()) }
    }
}

/// A [`DeltaSource`](crate::DeltaSource) whose calls are `async fn`s, under the same contract. Give it
/// to [`Bridge::with_feed`](super::Bridge::with_feed).
pub trait AsyncDeltaSource: Send + Sync {
    /// See [`DeltaSource::feed`](crate::DeltaSource::feed).
    fn feed(&self) -> Feed;

    /// See [`DeltaSource::position`](crate::DeltaSource::position).
    fn position(&self, call: &Call<'_>) -> answer!(SyncState);

    /// See [`DeltaSource::poll`](crate::DeltaSource::poll).
    fn poll(&self, call: &Call<'_>, state: &SyncState) -> answer!(DeltaPage);

    /// See [`DeltaSource::acknowledge`](crate::DeltaSource::acknowledge).
    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> answer!(()) {
        let _ = (call, state);
        async { Ok(()) }
    }

    /// Whether it is the feed of the call's context.
    fn serves(&self, call: &Call<'_>) -> bool {
        let _ = call;
        true
    }
}

impl<C: AsyncConnector> AsyncConnector for Arc<C> {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> answer!(Page) {
        C::list(self, call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> answer!(Vec<Read>) {
        C::read(self, call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> answer!(Vec<Outcome>) {
        C::write(self, call, writes)
    }

    fn capabilities(&self, call: &Call<'_>) -> answer!(Capabilities) {
        C::capabilities(self, call)
    }

    fn supports(&self, domain: &Domain) -> bool {
        C::supports(self, domain)
    }

    fn fields(&self, domain: &Domain) -> Fields {
        C::fields(self, domain)
    }

    fn folders(&self, call: &Call<'_>) -> answer!(Vec<Folder>) {
        C::folders(self, call)
    }

    fn is_read_only(&self) -> bool {
        C::is_read_only(self)
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> answer!(Target) {
        C::write_folder(self, call, write)
    }

    fn move_rows(&self, call: &Call<'_>, ids: &[RowId], to: Option<&Target>) -> answer!(Vec<Option<RowId>>) {
        C::move_rows(self, call, ids, to)
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        C::undo_damage(self, domain, last, read)
    }

    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> answer!(Vec<(RowId, RowId)>) {
        C::moved(self, call, missing)
    }
}

impl<S: AsyncDeltaSource> AsyncDeltaSource for Arc<S> {
    fn feed(&self) -> Feed {
        S::feed(self)
    }

    fn position(&self, call: &Call<'_>) -> answer!(SyncState) {
        S::position(self, call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> answer!(DeltaPage) {
        S::poll(self, call, state)
    }

    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> answer!(()) {
        S::acknowledge(self, call, state)
    }

    fn serves(&self, call: &Call<'_>) -> bool {
        S::serves(self, call)
    }
}
