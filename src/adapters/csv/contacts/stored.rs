//! What the state remembers of a sheet. The account's data is a line of JSON, and then the CSV
//! connector's own.

use std::collections::{BTreeMap, BTreeSet};

use super::meanings::Kept;
use crate::AdapterError;
use crate::adapters::csv::{CsvOptions, DateOrder};
use serde::{Deserialize, Serialize};

/// Format 1 had neither `kept` nor `private_rows`, and was written by a release that knew fewer headings.
const FORMAT: u32 = 2;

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
    /// The columns of format 1. Were `Name` to become the family name now that `Vorname` is known, the full
    /// names that were written there would spread as that.
    #[serde(rename = "kept", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kept: Kept,
    /// The rows whose private values, such as `* myContacts`, format 1 gave the hub. To stop would pass for a
    /// user's removing them, so each row goes on until the hub writes that field.
    #[serde(rename = "private_rows", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub private_rows: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOptions {
    #[serde(rename = "date_order")]
    date_order: Option<DateOrder>,
    #[serde(rename = "encoding")]
    encoding: Option<String>,
}

impl Stored {
    /// In the present format, with these columns and options.
    pub fn updated(self, columns: BTreeMap<String, String>, options: CsvOptions) -> Self {
        let options = StoredOptions { date_order: options.date_order, encoding: options.encoding };
        Self { format: FORMAT, columns, options, ..self }
    }

    pub fn is_format_1(&self) -> bool {
        self.format == 1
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
        let mut memory = memory.filter(|memory| (1..=FORMAT).contains(&memory.format)).ok_or_else(|| {
            AdapterError::misconfigured(
                "the account's data was written by another kind of connector, or by a newer hubsync",
            )
        })?;
        if memory.is_format_1() {
            memory.kept = memory.columns.clone();
        }
        Ok((memory, parts.next().unwrap_or_default()))
    }

    pub fn write(&self, connectors: &[u8]) -> Result<Vec<u8>, AdapterError> {
        Ok([&serde_json::to_vec(self).map_err(AdapterError::retry)?[..], b"\n", connectors].concat())
    }
}
