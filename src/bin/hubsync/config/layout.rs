//! A CSV file's layout, as a configuration writes it.

use hubsync::FieldName;
use hubsync::csv::{Column, ColumnType, DecimalMark, Layout};
use serde::Deserialize;

use crate::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayoutForm {
    key_column: Option<String>,
    key_fields: Option<Vec<String>>,
    recognised_by: Option<Vec<String>>,
    columns: Vec<ColumnForm>,
    decimal_mark: Option<DecimalMark>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnForm {
    name: String,
    field: Option<FieldName>,
    #[serde(default)]
    holds: ColumnType,
    list: Option<char>,
}

impl LayoutForm {
    pub fn layout(&self) -> Result<Layout, Failure> {
        let layout = match (&self.key_column, &self.key_fields, &self.recognised_by) {
            (Some(header), None, None) => Layout::key_column(header),
            (None, Some(headers), None) => Layout::key_fields(headers),
            (None, None, Some(headers)) => Layout::recognised_by(headers),
            _ => {
                return Err(Failure::new(
                    "a layout needs exactly one of `key_column`, `key_fields` and `recognised_by`",
                ));
            }
        };
        let layout = self.columns.iter().map(ColumnForm::column).fold(layout, Layout::column);
        Ok(self.decimal_mark.into_iter().fold(layout, Layout::decimal_mark))
    }
}

impl ColumnForm {
    fn column(&self) -> Column {
        let column = self.field.iter().fold(Column::new(&self.name), Column::field);
        self.list.into_iter().fold(column, Column::list).holds(self.holds)
    }
}
