//! What the state remembers of a sheet. The account's data is a line of JSON, and then the CSV
//! connector's own.

use std::collections::BTreeMap;

use hubsync::AdapterError;
use hubsync::csv::{DateOrder, Layout};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// What a file may leave open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Habits {
    #[serde(rename = "date_order")]
    pub date_order: Option<DateOrder>,
    #[serde(rename = "encoding")]
    pub encoding: Option<String>,
}

impl Habits {
    pub fn apply(&self, layout: Layout) -> Layout {
        let layout = self.encoding.iter().fold(layout, Layout::encoding);
        self.date_order.into_iter().fold(layout, Layout::date_order)
    }

    /// These, and the earlier ones for what these leave open.
    pub(super) fn or(&self, earlier: Self) -> Self {
        Self {
            date_order: self.date_order.or(earlier.date_order),
            encoding: self.encoding.clone().or(earlier.encoding),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    #[serde(rename = "format")]
    format: u32,
    /// The heading that each synced column had, by its role.
    #[serde(rename = "columns")]
    pub columns: BTreeMap<String, String>,
    /// Were a later run to guess another encoding, each accented letter would look edited.
    #[serde(rename = "habits")]
    pub habits: Habits,
}

impl Memory {
    pub fn new(columns: BTreeMap<String, String>, habits: Habits) -> Self {
        Self { format: FORMAT, columns, habits }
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
