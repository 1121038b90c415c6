//! What a modified-since poll needs from its system.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

use crate::connector::{AdapterError, Call, Listed};
use crate::record::{PageToken, ParseValueError, RowId, Timestamp};

/// A system that can say which documents were modified since a time.
pub trait Documents: Send + Sync {
    /// The time on the clock that stamps the documents, and no finer than their stamps. Where queries
    /// trail that clock, it is the time up to which they are complete.
    fn now(&self, call: &Call<'_>) -> Result<SourceTime, AdapterError>;

    /// One page of the documents and deletion stubs that were modified at or after `since`, or of all
    /// of them if that is `None`. Older ones may be among them.
    ///
    /// Any order will do, but a document that does not change must not be missed because others do.
    /// So let a page's token name its last document, not count documents.
    fn modified_since(
        &self,
        call: &Call<'_>,
        since: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError>;
}

/// A document, or what is left of one, and when it was last modified.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Document {
    /// It exists. Give the whole row only if it is up to date.
    Live(Listed, SourceTime),
    /// It was deleted.
    Stub(RowId, SourceTime),
}

impl Document {
    /// When it was last modified, or deleted.
    pub fn modified(&self) -> SourceTime {
        let (Self::Live(_, time) | Self::Stub(_, time)) = self;
        *time
    }
}

/// Part of the answer to a modified-since query. It may be empty without being the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DocumentPage {
    /// Its documents.
    pub documents: Vec<Document>,
    /// Where the answer goes on, unless this is the last page.
    pub next: Option<PageToken>,
    /// Documents that could not be placed in time, for the report.
    pub warnings: Vec<String>,
}

impl DocumentPage {
    /// The last page, or the only one.
    pub fn new(documents: impl IntoIterator<Item = Document>) -> Self {
        Self { documents: documents.into_iter().collect(), ..Self::default() }
    }

    /// Says where the answer goes on, if it does.
    #[must_use]
    pub fn next(mut self, page: Option<impl Into<PageToken>>) -> Self {
        self.next = page.map(Into::into);
        self
    }
}

/// An instant on a source's clock, to the nanosecond. As text it is `2030-01-31T09:00:00.1234567Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceTime(DateTime<Utc>);

impl SourceTime {
    /// The instant `span` earlier, or the start of 1970 if that is later.
    pub(super) fn less(self, span: Duration) -> Self {
        let earlier = TimeDelta::from_std(span).ok().and_then(|span| self.0.checked_sub_signed(span));
        Self(earlier.unwrap_or(DateTime::UNIX_EPOCH).max(DateTime::UNIX_EPOCH.min(self.0)))
    }
}

impl From<DateTime<Utc>> for SourceTime {
    fn from(time: DateTime<Utc>) -> Self {
        Self(time)
    }
}

impl From<SourceTime> for DateTime<Utc> {
    fn from(time: SourceTime) -> Self {
        time.0
    }
}

impl From<Timestamp> for SourceTime {
    fn from(time: Timestamp) -> Self {
        Self(time.into())
    }
}

impl FromStr for SourceTime {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse()
            .map(Self)
            .map_err(|_| ParseValueError::new(text, "an instant such as 2030-01-31T09:00:00Z"))
    }
}

impl fmt::Display for SourceTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}
