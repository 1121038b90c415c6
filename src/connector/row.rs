//! What a connector reads.

use crate::record::{Bytes, CreateKey, PageToken, Record, RecordError, RowId, Timestamp, Version};

/// A record as a system has it.
///
/// The hub reports a row as unreadable if its values nest more than [`MAX_DEPTH`](Self::MAX_DEPTH)
/// deep or come to more than [`MAX_BYTES`](Self::MAX_BYTES).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The system's id for it.
    pub id: RowId,
    /// All its fields. One that is left out is taken to have no value.
    pub fields: Record,
    /// Its version.
    pub version: Option<Version>,
    /// When it was last changed, on the system's clock.
    pub modified: Option<Timestamp>,
    /// The key of the create that made it, if the system keeps that.
    pub create_key: Option<CreateKey>,
    /// The connector's own data, which comes back with updates and deletes of this row.
    pub data: Option<Bytes>,
}

impl Row {
    /// How deeply lists and structures may nest.
    pub const MAX_DEPTH: usize = 24;
    /// The most bytes of names, text and data in one row, counting 16 for each value besides.
    pub const MAX_BYTES: usize = 64 << 20;

    /// A row with no version.
    pub fn new(id: impl Into<RowId>, fields: impl Into<Record>) -> Self {
        Self {
            id: id.into(),
            fields: fields.into(),
            version: None,
            modified: None,
            create_key: None,
            data: None,
        }
    }

    /// A row with the fields of a struct, as [`Record::from_typed`] gives them.
    pub fn typed<T: serde::Serialize + ?Sized>(id: impl Into<RowId>, value: &T) -> Result<Self, RecordError> {
        Ok(Self::new(id, Record::from_typed(value)?))
    }

    /// Gives its version.
    #[must_use]
    pub fn version(mut self, version: impl Into<Version>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Says when it was last changed.
    #[must_use]
    pub fn modified(mut self, time: impl Into<Timestamp>) -> Self {
        self.modified = Some(time.into());
        self
    }

    /// Names the create that made it.
    #[must_use]
    pub fn create_key(mut self, key: CreateKey) -> Self {
        self.create_key = Some(key);
        self
    }

    /// Attaches the connector's own data.
    #[must_use]
    pub fn data(mut self, data: impl Into<Bytes>) -> Self {
        self.data = Some(data.into());
        self
    }
}

/// One row in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listed {
    /// Its id and version. The hub reads it unless it knows that version.
    Id(RowId, Option<Version>),
    /// The whole row as it is now. A listing that may lag behind writes must give only ids.
    Row(Row),
}

impl Listed {
    /// The row's id.
    pub fn id(&self) -> &RowId {
        match self {
            Self::Id(id, _) | Self::Row(Row { id, .. }) => id,
        }
    }

    /// The row's version.
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Id(_, version) | Self::Row(Row { version, .. }) => version.as_ref(),
        }
    }
}

impl From<Row> for Listed {
    fn from(row: Row) -> Self {
        Self::Row(row)
    }
}

/// An id with no version, so the hub reads the row.
impl From<RowId> for Listed {
    fn from(id: RowId) -> Self {
        Self::Id(id, None)
    }
}

/// Part of a listing. It may be empty without being the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// Its rows.
    pub rows: Vec<Listed>,
    /// Where the listing goes on, unless this is the last page.
    pub next: Option<PageToken>,
}

impl Page {
    /// The last page, or the only one.
    pub fn new(rows: impl IntoIterator<Item = impl Into<Listed>>) -> Self {
        Self { rows: rows.into_iter().map(Into::into).collect(), next: None }
    }

    /// The last page, of ids and structs. One that [makes no record](Record::from_typed) is listed by its id alone, so
    /// that it holds up no other.
    pub fn typed(rows: impl IntoIterator<Item = (impl Into<RowId>, impl serde::Serialize)>) -> Self {
        Self::new(rows.into_iter().map(|(id, value)| {
            let id = id.into();
            Row::typed(&id, &value).map_or(Listed::Id(id, None), Listed::Row)
        }))
    }

    /// Says where the listing goes on, if it does.
    #[must_use]
    pub fn next(mut self, page: Option<impl Into<PageToken>>) -> Self {
        self.next = page.map(Into::into);
        self
    }
}

/// The answer to reading one id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Read {
    /// The row as it is now.
    Found(Row),
    /// There is certainly no such row.
    Absent,
    /// This account may no longer see it. Its copies go, whatever was edited in them, and return if the row does.
    Withdrawn,
    /// It cannot be read, for this reason. The hub reports it, and neither deletes nor overwrites it.
    Unreadable(String),
}

impl Read {
    /// The answer for a struct, or for its absence. One that [makes no record](Record::from_typed) is unreadable.
    pub fn typed(id: impl Into<RowId>, value: Option<impl serde::Serialize>) -> Self {
        let row = value.map(|value| Row::typed(id, &value)).transpose();
        row.map_or_else(|error| Self::Unreadable(error.to_string()), Self::from)
    }
}

impl From<Option<Row>> for Read {
    fn from(row: Option<Row>) -> Self {
        row.map_or(Self::Absent, Self::Found)
    }
}
