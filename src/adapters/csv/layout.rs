//! What to sync of a file.

use serde::{Deserialize, Serialize};

use crate::{Anchor, Capabilities, FieldName, Limit, Versions};

/// The columns of a file, and how its rows become records. Headers are matched whatever their case,
/// spacing and order, and other columns are left as they are.
///
/// It can be read with serde: `docs/csv.md` has the keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(super) anchor: Anchor,
    pub(super) keys: Keys,
    pub(super) columns: Vec<Column>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) decimal_mark: Option<DecimalMark>,
    pub(super) encoding: Option<String>,
}

/// Where a new row's key comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    Hub,
    Fields,
    /// It has none, and is given an id by the register.
    Register,
}

/// A column that is synced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub(super) header: String,
    pub(super) field: FieldName,
    pub(super) kind: ColumnType,
    pub(super) separator: Option<char>,
    /// Where the file has its header more than once: that header, and this column's place. `header` is then
    /// only a name.
    pub(super) twin: Option<(String, usize)>,
    /// In a column of dates, a cell that is not one date is read as text, and is no fault.
    pub(super) admits_text: bool,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnType {
    /// Text, with its leading zeros.
    #[default]
    Text,
    /// A whole number.
    Integer,
    /// An exact number.
    Decimal,
    /// `true` or `false`, `yes` or `no`, `1` or `0`.
    Boolean,
    /// A day. One without a year, `--01-31`, is the text `--0131`, as in vCard.
    Date,
    /// A date and time, with or without a zone.
    DateTime,
}

/// How to read a date such as `01/02/2030`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

/// How to read a number such as `1,234`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DecimalMark {
    /// A point marks the fraction, so that is over a thousand.
    Point,
    /// A comma marks the fraction, so that is under two.
    Comma,
}

/// How to read a file that does not show it, as a configuration writes it. Give them to a [`Layout`] or a
/// [`ContactSheet`](super::ContactSheet).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CsvOptions {
    /// As for [`Layout::date_order`].
    pub date_order: Option<DateOrder>,
    /// As for [`Layout::encoding`].
    pub encoding: Option<String>,
}

impl CsvOptions {
    /// These, and the earlier ones for what these leave open.
    pub(super) fn or(self, earlier: Self) -> Self {
        Self {
            date_order: self.date_order.or(earlier.date_order),
            encoding: self.encoding.or(earlier.encoding),
        }
    }
}

impl Layout {
    fn new(anchor: Anchor, keys: Keys) -> Self {
        Self { anchor, keys, columns: Vec::new(), date_order: None, decimal_mark: None, encoding: None }
    }

    /// Rows are identified by a column that is not synced. The hub's rows get a UUID there, and a
    /// person who adds a row enters anything that no other row has had.
    pub fn key_column(header: impl Into<String>) -> Self {
        Self::new(Anchor::new([header]), Keys::Hub)
    }

    /// Rows are identified by these columns, which must be synced too. A row whose key is edited in the
    /// file is known by its other cells, and stays its record under the new id.
    pub fn key_fields(headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Anchor::new(headers), Keys::Fields)
    }

    /// Rows have no key, as in an export. One is known by its name, which is in these columns, and by the
    /// weight of its other cells. The columns must be synced too; of a person's, put the given name first.
    pub fn recognised_by(headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Anchor::new(headers), Keys::Register)
    }

    /// Syncs a column.
    #[must_use]
    pub fn column(mut self, column: Column) -> Self {
        self.columns.push(column);
        self
    }

    /// Syncs a column of text as a field of another name.
    #[must_use]
    pub fn field(self, header: impl Into<String>, field: impl Into<FieldName>) -> Self {
        self.column(Column::new(header).field(field))
    }

    /// Syncs these columns of text as fields of the same names.
    #[must_use]
    pub fn columns(self, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        headers.into_iter().map(Column::new).fold(self, Self::column)
    }

    /// Says how dates are written. Without it, a column's other dates must show which way it is.
    #[must_use]
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// Says how numbers are written. Without it, a column's other numbers must show which way it is.
    #[must_use]
    pub fn decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal_mark = Some(mark);
        self
    }

    /// Names the encoding of a file without a byte-order mark, such as `windows-1251` or `shift_jis`.
    /// Without it, the file is UTF-8, UTF-16 or Windows-1252. A file that has been saved as UTF-8 is read
    /// as that all the same.
    #[must_use]
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// Sets those of the options that are given.
    #[must_use]
    pub fn options(self, options: CsvOptions) -> Self {
        let layout = options.encoding.into_iter().fold(self, Self::encoding);
        options.date_order.into_iter().fold(layout, Self::date_order)
    }

    /// The key's headers, and then the synced ones.
    pub(super) fn headers(&self) -> impl Iterator<Item = &str> + Clone {
        self.anchor
            .columns()
            .iter()
            .chain(self.columns.iter().map(|column| &column.header))
            .map(String::as_str)
    }

    /// The header and the place of the column of this name, if the file has that header more than once.
    pub(super) fn twin(&self, name: &str) -> Option<(&str, usize)> {
        let (header, place) = self.columns.iter().find(|column| column.header == name)?.twin.as_ref()?;
        Some((header, *place))
    }

    /// The header that the file has for the column of this name.
    pub(super) fn header_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.twin(name).map_or(name, |(header, _)| header)
    }

    /// All of it, in a form that can be hashed and stored.
    pub(super) fn settings(&self) -> impl Serialize {
        let Self { anchor, keys, columns, date_order, decimal_mark, encoding } = self;
        let keys = match keys {
            Keys::Hub => "key_column",
            Keys::Fields => "key_fields",
            Keys::Register => "recognised_by",
        };
        let columns = columns
            .iter()
            .map(|Column { header, field, kind, separator, .. }| (header, field, kind, separator));
        (keys, anchor.columns(), Vec::from_iter(columns), date_order, decimal_mark, encoding)
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        // Each write rewrites the whole file, so let one write carry many rows.
        let mut all = Capabilities::new().versions(Versions::Repeating).batch_size(10_000);
        all = all.late_writes(std::time::Duration::ZERO).one_file().listed_at_once();
        for column in &self.columns {
            let limit = if column.separator.is_none() { Limit::new().elements(1) } else { Limit::new() };
            all = all.limit(
                &column.field,
                if column.kind == ColumnType::Date { limit.date_only() } else { limit },
            );
        }
        all = all.fields(self.columns.iter().map(|column| &column.field));
        if self.keys == Keys::Hub { all.keyed_creates() } else { all }
    }
}

impl Column {
    /// A column of text whose field is named as its header is.
    pub fn new(header: impl Into<String>) -> Self {
        let header = header.into();
        Self {
            field: (&header).into(),
            header,
            kind: ColumnType::Text,
            separator: None,
            twin: None,
            admits_text: false,
        }
    }

    /// Names its field.
    #[must_use]
    pub fn field(mut self, field: impl Into<FieldName>) -> Self {
        self.field = field.into();
        self
    }

    /// It holds this type.
    #[must_use]
    pub fn holds(mut self, kind: ColumnType) -> Self {
        self.kind = kind;
        self
    }

    /// Each cell is a list, with this between its elements.
    #[must_use]
    pub fn list(mut self, separator: char) -> Self {
        self.separator = Some(separator);
        self
    }
}
