//! A CSV file's layout, as a configuration writes it.

use serde::{Deserialize, Deserializer, de};

use super::{Column, ColumnType, DecimalMark, Layout};
use crate::FieldName;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LayoutForm {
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

impl<'de> Deserialize<'de> for Layout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = LayoutForm::deserialize(deserializer)?;
        let layout = match (&form.key_column, &form.key_fields, &form.recognised_by) {
            (Some(header), None, None) => Layout::key_column(header),
            (None, Some(headers), None) => Layout::key_fields(headers),
            (None, None, Some(headers)) => Layout::recognised_by(headers),
            _ => {
                return Err(de::Error::custom(
                    "a layout needs exactly one of `key_column`, `key_fields` and `recognised_by`",
                ));
            }
        };
        let layout = form.columns.iter().map(ColumnForm::column).fold(layout, Layout::column);
        Ok(form.decimal_mark.into_iter().fold(layout, Layout::decimal_mark))
    }
}

impl ColumnForm {
    fn column(&self) -> Column {
        let column = self.field.iter().fold(Column::new(&self.name), Column::field);
        self.list.into_iter().fold(column, Column::list).holds(self.holds)
    }
}
