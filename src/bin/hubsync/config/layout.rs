//! A CSV file's layout, as a configuration writes it.

use hubsync::FieldName;
use hubsync::csv::{CellType, Column, DecimalMark, Layout};
use serde::Deserialize;

use crate::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayoutForm {
    key_column: Option<String>,
    key_fields: Option<Vec<String>>,
    recognised_by: Option<Vec<String>>,
    columns: Vec<ColumnForm>,
    decimal_mark: Option<Mark>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnForm {
    name: String,
    field: Option<FieldName>,
    holds: Option<Type>,
    list: Option<char>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Type {
    Text,
    Integer,
    Decimal,
    Boolean,
    Date,
    DateTime,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    Point,
    Comma,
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
        Ok(match self.decimal_mark {
            Some(Mark::Point) => layout.decimal_mark(DecimalMark::Point),
            Some(Mark::Comma) => layout.decimal_mark(DecimalMark::Comma),
            None => layout,
        })
    }
}

impl ColumnForm {
    fn column(&self) -> Column {
        let column = self.field.iter().fold(Column::new(&self.name), Column::field);
        self.list.into_iter().fold(column, Column::list).holds(match self.holds {
            None | Some(Type::Text) => CellType::Text,
            Some(Type::Integer) => CellType::Integer,
            Some(Type::Decimal) => CellType::Decimal,
            Some(Type::Boolean) => CellType::Boolean,
            Some(Type::Date) => CellType::Date,
            Some(Type::DateTime) => CellType::DateTime,
        })
    }
}
