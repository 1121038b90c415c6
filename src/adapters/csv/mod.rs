//! A two-way connector for CSV files, as people and spreadsheets save them.
//!
//! ```
//! use hubsync::csv::{ColumnType, Column, CsvConnector, Layout};
//!
//! let layout = Layout::key_column("Id")
//!     .field("Name", "full_name")
//!     .column(Column::new("Born").field("birthday").holds(ColumnType::Date));
//! let sheet = CsvConnector::new().file("contacts", "people.csv", layout);
//! ```
//!
//! For a file of contacts with Google's, Outlook's or Thunderbird's headings, a [`ContactSheet`] needs no
//! layout.

mod cells;
mod connector;
mod contacts;
mod damage;
mod dates;
mod encoding;
mod file;
mod form;
mod header;
mod layout;
mod limits;
mod lines;
mod marks;
mod numbers;
mod recognition;
mod register;
mod sheet;

pub use connector::{CsvConnector, headers};
pub use contacts::{ContactSheet, Headings};
pub use layout::{Column, ColumnType, CsvOptions, DateOrder, DecimalMark, Layout};
