//! Ready-made feeds for a system that has no sync token.
//!
//! | The system has | Implement | Return from [`Connector::delta_source`](crate::Connector::delta_source) |
//! |---|---|---|
//! | A table that triggers fill | [`ViewTables`] | [`DeltaView`] |
//! | A modification time | [`Documents`] | [`ModifiedSince`] |

mod since;
mod view;

pub use since::{Document, DocumentPage, Documents, ModifiedSince, Persistence, SourceTime, StartAt};
pub use view::{ChangeType, DeltaView, EntryKey, ViewColumns, ViewEntry, ViewLayout, ViewTables};
