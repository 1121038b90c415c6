//! What a connector declares about its system.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::record::{FieldName, Record, Value};

/// What a system can do in one context. The defaults are safe for any system; each declaration saves
/// calls or sharpens a join. Fields are named as the system names them.
///
/// ```
/// use hubsync::{Capabilities, Limit, Versions};
///
/// let capabilities = Capabilities::new()
///     .versions(Versions::Unique)
///     .batch_size(200)
///     .limit("note", Limit::new().chars(8192))
///     .limit("title", Limit::new().stand_in("(no title)"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The fields that it holds, or `None` for any. No other field is sent.
    pub fields: Option<BTreeSet<FieldName>>,
    /// What it can hold in each field.
    pub limits: BTreeMap<FieldName, Limit>,
    /// What its versions can be trusted for.
    pub versions: Versions,
    /// Whether repeating a create is harmless.
    pub creates: Creates,
    /// Whether it stores just what it is given.
    pub fidelity: Fidelity,
    /// The most ids in one read, and the most writes in one write. Default 100. A read is answered whole or
    /// not at all, so it must fit within a call's deadline and the system's rate limit.
    pub batch_size: usize,
    /// How long after an unanswered call its writes may still land. Default 5 minutes.
    pub late_writes: Duration,
    /// The fields that it changes on purpose in answer to a write. Those changes are edits.
    pub reactions: BTreeSet<FieldName>,
    /// The fields that it writes in requests of their own, each with the others whose change disturbs it.
    pub written_apart: BTreeMap<FieldName, Vec<FieldName>>,
    /// Whether its rows are one file, which programs save whole.
    pub is_one_file: bool,
    /// Whether it has no feed, and a listing shows every write that has returned.
    pub is_listed_at_once: bool,
    /// Whether it may give a deleted row's id to a new row.
    pub reuses_ids: bool,
    /// Whether a row's delete fails, or takes others with it, while they refer to it.
    pub has_foreign_keys: bool,
    /// What it calls the data that the context reaches, whichever account asks.
    pub place: Option<String>,
    pub(crate) as_stored: Option<Hook<Predict>>,
    pub(crate) converts: Option<Hook<Predict>>,
    pub(crate) before_reactions: Option<Hook<Unreact>>,
}

/// What a row would read back as, if these fields were written.
type Predict = dyn Fn(&Record) -> Option<Record> + Send + Sync;
/// From the row that was sent and the one that was found, the second without the system's reactions.
type Unreact = dyn Fn(&Record, &Record) -> Record + Send + Sync;

/// A function of the connector's, which is equal only to itself.
pub(crate) struct Hook<F: ?Sized>(pub Arc<F>);

impl<F: ?Sized> Clone for Hook<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<F: ?Sized> PartialEq for Hook<F> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<F: ?Sized> Eq for Hook<F> {}

impl<F: ?Sized> fmt::Debug for Hook<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Hook")
    }
}

/// What a system's versions can be trusted for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Versions {
    /// It has none, or they change when the row does not. The hub ignores them and compares content.
    None,
    /// Rows may have versions, but writes need not check them, so the hub reads a row just before
    /// it writes.
    #[default]
    Unchecked,
    /// A write fails unless the row has the expected version. A version may come back, as a hash of
    /// the content does.
    Repeating,
    /// As `Repeating`, but a row never has the same version twice.
    Unique,
}

/// What happens when a create is repeated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Creates {
    /// It makes a second row.
    #[default]
    Unkeyed,
    /// While the row that its key made exists, it changes nothing and is answered with that row's id.
    Keyed,
}

/// Whether a system stores just what it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fidelity {
    /// It may cut, drop, add or rewrite, so the hub reads back what it wrote.
    #[default]
    Alters,
    /// Within its declared fields and limits, a row reads back as it was written.
    Exact,
}

/// What a system can hold in one field. The hub cuts values to fit before it sends them, and never
/// takes the cut for an edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limit {
    /// The most characters of text, or of each element's text.
    pub chars: Option<usize>,
    /// The most elements of a list.
    pub elements: Option<usize>,
    /// Whether it drops the time of day.
    pub date_only: bool,
    /// What it is sent when the hub has no value. This value is read as none.
    pub stand_in: Option<Value>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            fields: None,
            limits: BTreeMap::new(),
            versions: Versions::Unchecked,
            creates: Creates::Unkeyed,
            fidelity: Fidelity::Alters,
            batch_size: 100,
            late_writes: Duration::from_mins(5),
            reactions: BTreeSet::new(),
            written_apart: BTreeMap::new(),
            is_one_file: false,
            is_listed_at_once: false,
            reuses_ids: false,
            has_foreign_keys: false,
            place: None,
            as_stored: None,
            converts: None,
            before_reactions: None,
        }
    }
}

impl Capabilities {
    /// The cautious defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// It holds only these fields.
    #[must_use]
    pub fn fields(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.fields = Some(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Says what it can hold in one field.
    #[must_use]
    pub fn limit(mut self, field: impl Into<FieldName>, limit: Limit) -> Self {
        self.limits.insert(field.into(), limit);
        self
    }

    /// Says what its versions can be trusted for.
    #[must_use]
    pub fn versions(mut self, versions: Versions) -> Self {
        self.versions = versions;
        self
    }

    /// See [`Creates::Keyed`].
    #[must_use]
    pub fn keyed_creates(mut self) -> Self {
        self.creates = Creates::Keyed;
        self
    }

    /// See [`Fidelity::Exact`].
    #[must_use]
    pub fn exact(mut self) -> Self {
        self.fidelity = Fidelity::Exact;
        self
    }

    /// For a system that is not exact, but whose adapter knows what it stores. `predict` is given a whole row
    /// as it was sent, and returns the fields that a read would then give, or `None` if it cannot say. It must
    /// do no I/O.
    ///
    /// It is asked only when the result of a write was not seen, as after a crash. Any other value that the
    /// hub then finds is a user's edit.
    #[must_use]
    pub fn as_stored(mut self, predict: impl Fn(&Record) -> Option<Record> + Send + Sync + 'static) -> Self {
        self.as_stored = Some(Hook(Arc::new(predict)));
        self
    }

    /// For an adapter that fits rows to a model of the system's own, with two places for home numbers, say, and an end
    /// for a duration. `convert` is given a whole row, and returns the fields that a read would give if the system kept all
    /// that it was then sent, or `None` if the row would be refused. It must do no I/O.
    ///
    /// What that changes is never taken for an edit, nor for a conflict when rows are joined. Unlike
    /// [`as_stored`](Self::as_stored), it does not promise that the system changes nothing more.
    #[must_use]
    pub fn converts(mut self, convert: impl Fn(&Record) -> Option<Record> + Send + Sync + 'static) -> Self {
        self.converts = Some(Hook(Arc::new(convert)));
        self
    }

    /// This field takes requests of its own, as a photo or the exceptions of a series may, so a write can half succeed.
    /// Answer such a write with a [receipt](crate::Receipt::new) that has only the id. `disturbed_by` are the fields after
    /// whose change it has to be written anew.
    ///
    /// If a write of any of them half succeeds, or its end is not seen, what this field lacks is no edit and is sent again.
    #[must_use]
    pub fn written_apart(mut self, field: impl Into<FieldName>, disturbed_by: &[&str]) -> Self {
        self.written_apart.insert(field.into(), disturbed_by.iter().map(|it| FieldName::from(*it)).collect());
        self
    }

    /// The system changes these fields on purpose in answer to a write, as when attendees' replies are reset
    /// because a meeting has moved. The hub takes such changes for edits, and spreads them.
    #[must_use]
    pub fn reactions(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.reactions = fields.into_iter().map(Into::into).collect();
        self
    }

    /// As [`reactions`](Self::reactions), where those are only part of a field. `without` is given the whole row as an
    /// update sent it and as it was then found, and returns the second with the reactions taken back. It must do no I/O.
    #[must_use]
    pub fn reactions_within(
        mut self,
        without: impl Fn(&Record, &Record) -> Record + Send + Sync + 'static,
    ) -> Self {
        self.before_reactions = Some(Hook(Arc::new(without)));
        self
    }

    /// Its rows are one file, so a save of an older copy leaves no sign but the rows that it lacks. The hub
    /// holds it as a rollback when all the rows that it last added there vanish together.
    #[must_use]
    pub fn one_file(mut self) -> Self {
        self.is_one_file = true;
        self
    }

    /// It has no feed, and a listing shows every write that has returned. The hub then awaits no echo of a write whose
    /// version it knows, which spares the next session a commit for each.
    #[must_use]
    pub fn listed_at_once(mut self) -> Self {
        self.is_listed_at_once = true;
        self
    }

    /// It may give a deleted row's id to a new row. The [`data`](crate::Row::data) of such a row, and its version, must
    /// then differ from the earlier row's. The hub takes the one for deleted, and joins the other as any new row.
    #[must_use]
    pub fn reuses_ids(mut self) -> Self {
        self.reuses_ids = true;
        self
    }

    /// It refuses to delete a row that others refer to, or deletes them with it. The hub sends such a delete after the
    /// writes to those rows.
    #[must_use]
    pub fn foreign_keys(mut self) -> Self {
        self.has_foreign_keys = true;
        self
    }

    /// Names the data that the context reaches, the same for every account that can reach it: a path or a URL,
    /// say. Unless their binding is [shared](crate::Binding::shared), a second user may not write to it.
    #[must_use]
    pub fn place(mut self, name: impl Into<String>) -> Self {
        self.place = Some(name.into());
        self
    }

    /// Sets the most ids in one read, and the most writes in one write.
    #[must_use]
    pub fn batch_size(mut self, size: usize) -> Self {
        self.batch_size = size;
        self
    }

    /// Says how long after an unanswered call its writes may still land.
    #[must_use]
    pub fn late_writes(mut self, window: Duration) -> Self {
        self.late_writes = window;
        self
    }
}

impl Versions {
    /// Whether a write fails when the row has moved on.
    pub fn are_checked(self) -> bool {
        matches!(self, Self::Repeating | Self::Unique)
    }
}

impl Limit {
    /// No limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// It holds this many characters.
    #[must_use]
    pub fn chars(mut self, most: usize) -> Self {
        self.chars = Some(most);
        self
    }

    /// It holds this many elements.
    #[must_use]
    pub fn elements(mut self, most: usize) -> Self {
        self.elements = Some(most);
        self
    }

    /// It holds a date, but no time of day.
    #[must_use]
    pub fn date_only(mut self) -> Self {
        self.date_only = true;
        self
    }

    /// It needs a value, and gets this one when the hub has none.
    #[must_use]
    pub fn stand_in(mut self, value: impl Into<Value>) -> Self {
        self.stand_in = Some(value.into());
        self
    }
}
