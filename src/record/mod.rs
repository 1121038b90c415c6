//! Values, records and the names and ids that everything else is written in.

mod bytes;
mod decimal;
mod digest;
mod error;
mod ids;
mod interning;
mod names;
mod printable;
mod time;
mod typed;
mod value;
mod wire;
pub(crate) mod zones;

pub use bytes::Bytes;
pub(crate) use bytes::{decode_base64, encode_base64};
pub use decimal::Decimal;
pub(crate) use digest::Digest;
pub use error::ParseValueError;
pub use ids::{CreateKey, RecordId, SessionId};
pub use names::{
    AccountId, CollectionName, ConnectorName, DomainName, FieldName, InstanceName, PageToken, RowId,
    ServerName, Target, UserId, Version,
};
pub(crate) use printable::Printable;
pub use time::{DateTime, Timestamp, Zone};
pub use typed::RecordError;
pub(crate) use typed::fields_of;
pub use value::{Patch, Record, Reference, Value};
