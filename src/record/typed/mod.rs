//! Any serde struct to and from a record.

mod decode;
mod encode;
mod error;
mod shape;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Record, Value};
pub use error::RecordError;
pub(crate) use shape::fields_of;

impl Record {
    /// The fields of a struct or a map, under the names that serde gives them. A field that is `None` is left out.
    /// `docs/typed-records.md` says what each type becomes.
    ///
    /// ```
    /// use hubsync::Record;
    ///
    /// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Deal { title: String, chance: f64, tags: Vec<String>, closed: Option<bool> }
    ///
    /// let deal = Deal { title: "Engine".into(), chance: 0.25, tags: vec![], closed: None };
    /// let record = Record::from_typed(&deal)?;
    /// assert_eq!(record.text("title"), Some("Engine"));
    /// assert_eq!(record.to_typed::<Deal>()?, deal);
    /// # Ok::<(), hubsync::RecordError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If it has no named fields, or a float in it is infinite or not a number.
    pub fn from_typed<T: Serialize + ?Sized>(value: &T) -> Result<Self, RecordError> {
        match encode::value_of(value)? {
            Value::Structure(mut fields) if !encode::is_null(&fields) => {
                fields.retain(|_, value| !value.as_structure().is_some_and(encode::is_null));
                Ok(fields)
            }
            _ => Err(RecordError::new("only a struct or a map can be a record")),
        }
    }

    /// This record as a struct. Fields that the struct lacks are passed over. Where the record has no value, a text,
    /// a list or a map is empty, unless it has a serde default.
    ///
    /// # Errors
    ///
    /// If a value does not fit its field, or a field of another type has none and is no `Option`.
    pub fn to_typed<T: DeserializeOwned>(&self) -> Result<T, RecordError> {
        decode::typed(&Value::Structure(self.clone()))
    }
}
