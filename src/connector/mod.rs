//! The trait that reaches one system, and what crosses it.

mod batch;
mod call;
mod capabilities;
pub mod delta;
mod error;
mod fields;
mod folder;
mod row;
mod scratch;
mod write;

pub use call::Call;
pub use capabilities::{Capabilities, Creates, Fidelity, Limit, Versions};
pub use error::{AdapterError, ErrorKind};
pub use fields::Fields;
pub use folder::{Folder, FolderWrite, Look};
pub use row::{Listed, Page, Read, Row};
pub(crate) use scratch::Scratch;
pub use write::{Create, Delete, Occasion, Outcome, Receipt, Update, Write};

use crate::config::Domain;
use crate::connector::delta::DeltaSource;
use crate::record::{PageToken, Patch, Record, RowId, Target};

/// The adapter to one system. [`list`](Self::list), [`read`](Self::read) and [`write`](Self::write)
/// give a full two-way sync; the other methods make it cheaper.
///
/// A connector holds no sync logic, and speaks of rows in its own ids and field names. One value serves
/// every account, from several threads. It may keep connections and access tokens between calls; what
/// must outlast the process goes in [`Call::set_account_data`].
///
/// Any method that a later release adds will have a default.
///
/// # Errors
///
/// A failed call stops its context for the session, and its [`ErrorKind`] says what happens next.
pub trait Connector: Send + Sync {
    /// One page of the context's rows, from the start or from `page`.
    ///
    /// A source that is missing or cannot be read is an error, never an empty listing. A row that
    /// changes meanwhile may be left out or listed twice. List a row that cannot be decoded by its id,
    /// so that the others still sync.
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError>;

    /// The rows with these ids: one answer for each, in order. It must reflect every completed write.
    ///
    /// Answer [`Read::Absent`] only when the row certainly does not exist, for that answer is what
    /// confirms a delete. For a row that the account may no longer see, answer [`Read::Withdrawn`]. The call's
    /// filters must be ignored here.
    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError>;

    /// Carries out these writes: one outcome for each, in order.
    ///
    /// After an error, the hub takes it that any of them may have happened, and finds out which. For a
    /// system that takes one write at a time, use [`Call::write_each`].
    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError>;

    /// What the system can do in this context. It is asked once a session.
    ///
    /// An adapter that knows what it stores says so here, with [`Capabilities::as_stored`].
    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let _ = call;
        Ok(Capabilities::new())
    }

    /// The fields that its rows have in this domain. The builder asks, so do no I/O here.
    fn fields(&self, domain: &Domain) -> Fields {
        let _ = domain;
        Fields::any()
    }

    /// The context's feed of changes. Without one, every session lists all rows.
    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        let _ = call;
        None
    }

    /// Whether the system holds this kind of record at all.
    fn supports(&self, domain: &Domain) -> bool {
        let _ = domain;
        true
    }

    /// Whether the system takes no writes at all. Its contexts then only give.
    fn is_read_only(&self) -> bool {
        false
    }

    /// The places in which the account keeps the call's domain: for a host to offer as targets, and for the hub to
    /// [follow](crate::Account::follow). One that holds several domains has the same target in each.
    ///
    /// An account that cannot be listed is an error, never an empty list.
    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        let _ = call;
        Ok(Vec::new())
    }

    /// Makes, changes or removes one of those places, and returns its target.
    ///
    /// An error of the kind [`Rejected`](ErrorKind::Rejected) says that asking again will not help.
    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        let _ = (call, write);
        Err(AdapterError::rejected("the connector cannot make or change folders"))
    }

    /// Moves rows as they are to another of the account's places, where `None` is its usual one. It answers for each,
    /// in order, with its id there, or with `None` if it stays. The hub then makes a copy and deletes the row.
    ///
    /// After an error, any of them may have moved.
    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        let _ = (call, to);
        Ok(vec![None; ids.len()])
    }

    /// For rows that other programs mangle, as a spreadsheet drops the zero from `0123`: the changes to
    /// the fields just `read` that put back what was mangled of the `last` ones, and keep any real edit.
    ///
    /// The hub asks about each row that it takes in, so do no I/O here. For a new row `last` is empty.
    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        let _ = (domain, last, read);
        Patch::new()
    }

    /// For ids that users can edit: which of the rows that a listing has just left out are there under
    /// another id. Each pair is the old id and the new one, and the row stays the record that it was.
    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        let _ = (call, missing);
        Ok(Vec::new())
    }
}

macro_rules! forward {
    ($($pointer:ty),*) => {$(
        impl<C: Connector + ?Sized> Connector for $pointer {
            fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
                (**self).list(call, page)
            }

            fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
                (**self).read(call, ids)
            }

            fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
                (**self).write(call, writes)
            }

            fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
                (**self).capabilities(call)
            }

            fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
                (**self).delta_source(call)
            }

            fn supports(&self, domain: &Domain) -> bool {
                (**self).supports(domain)
            }

            fn fields(&self, domain: &Domain) -> Fields {
                (**self).fields(domain)
            }

            fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
                (**self).folders(call)
            }

            fn is_read_only(&self) -> bool {
                (**self).is_read_only()
            }

            fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
                (**self).write_folder(call, write)
            }

            fn move_rows(
                &self,
                call: &Call<'_>,
                ids: &[RowId],
                to: Option<&Target>,
            ) -> Result<Vec<Option<RowId>>, AdapterError> {
                (**self).move_rows(call, ids, to)
            }

            fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
                (**self).undo_damage(domain, last, read)
            }

            fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
                (**self).moved(call, missing)
            }
        }
    )*};
}

forward!(Box<C>, std::sync::Arc<C>);
