//! The calls that change nothing, as values, so that they can be made before they are needed.

use crate::connector::delta::{DeltaPage, DeltaSource, SyncState};
use crate::connector::{AdapterError, Call, Connector, Folder, Page, Read};
use crate::record::{DomainName, PageToken, RowId, Timestamp};
use crate::store::ContextId;

#[derive(PartialEq)]
pub enum Question {
    Folders(DomainName),
    Position,
    List(Option<PageToken>),
    Poll(SyncState),
    Read(Vec<RowId>),
}

pub enum Answer {
    Folders(Vec<Folder>),
    Position(SyncState),
    Page(Page),
    Changes(DeltaPage),
    Rows(Vec<Read>),
}

/// A question that has been asked ahead.
pub struct Fetched {
    pub context: ContextId,
    pub question: Question,
    pub began: Timestamp,
    pub answer: Result<Answer, AdapterError>,
}

pub fn feed_of<'c>(
    connector: &'c dyn Connector,
    call: &Call<'_>,
) -> Result<&'c dyn DeltaSource, AdapterError> {
    connector.delta_source(call).ok_or_else(|| AdapterError::cursor_expired("the feed has gone"))
}

impl Question {
    pub fn put_to(&self, connector: &dyn Connector, call: &Call<'_>) -> Result<Answer, AdapterError> {
        match self {
            Self::Folders(_) => connector.folders(call).map(Answer::Folders),
            Self::Position => feed_of(connector, call)?.position(call).map(Answer::Position),
            Self::List(page) => connector.list(call, page.as_ref()).map(Answer::Page),
            Self::Poll(position) => feed_of(connector, call)?.poll(call, position).map(Answer::Changes),
            Self::Read(ids) => connector.read(call, ids).map(Answer::Rows),
        }
    }
}
