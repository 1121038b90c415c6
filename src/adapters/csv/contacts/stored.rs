//! What the state remembers of a sheet. The account's data is a line of JSON, and then the CSV
//! connector's own.

use std::collections::BTreeMap;

use crate::AdapterError;
use crate::adapters::csv::{CsvOptions, DateOrder};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stored {
    #[serde(rename = "format")]
    format: u32,
    /// The heading that each synced column had, by its role.
    #[serde(rename = "columns")]
    pub columns: BTreeMap<String, String>,
    /// Were a later run to guess another encoding, each accented letter would look edited.
    #[serde(rename = "habits")]
    options: StoredOptions,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOptions {
    #[serde(rename = "date_order")]
    date_order: Option<DateOrder>,
    #[serde(rename = "encoding")]
    encoding: Option<String>,
}

impl Stored {
    pub fn new(columns: BTreeMap<String, String>, options: CsvOptions) -> Self {
        let options = StoredOptions { date_order: options.date_order, encoding: options.encoding };
        Self { format: FORMAT, columns, options }
    }

    pub fn options(&self) -> CsvOptions {
        CsvOptions { date_order: self.options.date_order, encoding: self.options.encoding.clone() }
    }

    /// With the CSV connector's data. Data that is no JSON was a layout's, and says nothing of this sheet.
    pub fn read(data: &[u8]) -> Result<(Self, &[u8]), AdapterError> {
        if !data.starts_with(b"{") {
            return Ok((Self::default(), &[]));
        }
        let mut parts = data.splitn(2, |byte| *byte == b'\n');
        let memory = parts.next().and_then(|line| serde_json::from_slice::<Self>(line).ok());
        let memory = memory.filter(|memory| memory.format == FORMAT).ok_or_else(|| {
            AdapterError::misconfigured(
                "the account's data was written by another kind of connector, or by a newer hubsync",
            )
        })?;
        Ok((memory, parts.next().unwrap_or_default()))
    }

    pub fn write(&self, connectors: &[u8]) -> Result<Vec<u8>, AdapterError> {
        Ok([&serde_json::to_vec(self).map_err(AdapterError::retry)?[..], b"\n", connectors].concat())
    }
}
