//! The mapping between an item's JSON and a row's fields.

use super::Unfit;
use super::json::{Json, Paths as _, as_text};
use crate::{Record, Value};

/// The texts of a column: first the field's, where `""` is none, and then the service's. Each way, the first that fits
/// is used, and the very first if none does.
pub(crate) type Words = &'static [(&'static str, &'static str)];
pub(crate) type Reader = fn(&Json, &mut Record) -> Result<(), Unfit>;
pub(crate) type Writer = fn(&Record, &mut Json) -> Result<(), Unfit>;

/// Where an item has a field. Each begins with the field's name and a path.
pub(crate) enum Column {
    Text(&'static str, &'static str),
    /// A list of texts.
    Texts(&'static str, &'static str),
    Word(&'static str, &'static str, Words),
    /// A value of any kind, among our own data.
    Kept(&'static str, &'static str),
    /// Fields that need code of their own.
    Coded(&'static [&'static str], Reader, Writer),
}

pub(crate) struct Table(pub &'static [Column]);

pub(crate) fn word_to_write(words: Words, own: Option<&str>) -> &'static str {
    let pair = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(own.unwrap_or_default()));
    pair.or(words.first()).map_or("", |(_, theirs)| theirs)
}

pub(crate) fn word_read(words: Words, theirs: Option<&str>) -> Option<&'static str> {
    let pair = words.iter().find(|(_, word)| Some(*word) == theirs);
    pair.or(words.first()).map(|(own, _)| *own).filter(|own| !own.is_empty())
}

/// Sets a field to a list, unless that is empty.
pub(crate) fn put_list(
    fields: &mut Record,
    field: &str,
    elements: impl IntoIterator<Item = impl Into<Value>>,
) {
    let list = Value::list(elements);
    fields.extend((!list.elements().is_empty()).then_some((field, list)));
}

impl Column {
    fn fields(&self) -> &[&'static str] {
        match self {
            Self::Text(field, _) | Self::Texts(field, _) | Self::Word(field, ..) | Self::Kept(field, _) => {
                std::slice::from_ref(field)
            }
            Self::Coded(fields, ..) => fields,
        }
    }

    fn read(&self, item: &Json) -> Result<Record, Unfit> {
        let mut fields = Record::new();
        match *self {
            Self::Text(field, path) => {
                fields.extend(item.text(path).map(|it| (field, it.replace("\r\n", "\n"))))
            }
            Self::Texts(field, path) => {
                put_list(&mut fields, field, item.list(path).iter().filter_map(|it| it.text("")))
            }
            Self::Word(field, path, words) => {
                fields.extend(word_read(words, item.text(path)).map(|it| (field, it)))
            }
            Self::Kept(field, path) => {
                fields.extend(
                    serde_json::from_value::<Value>(item.at(path).clone()).ok().map(|it| (field, it)),
                );
            }
            Self::Coded(_, read, _) => read(item, &mut fields)?,
        }
        Ok(fields)
    }

    fn write(&self, fields: &Record, item: &mut Json) -> Result<(), Unfit> {
        let text = |field: &str, value: &Value| match as_text(value) {
            None if !value.is_blank() => Err(Unfit(format!("its {field} is not text"))),
            text => Ok(text.unwrap_or_default()),
        };
        match *self {
            Self::Text(field, path) => {
                item.put(path, fields.get(field).map_or(Ok(String::new()), |it| text(field, it))?)
            }
            Self::Texts(field, path) => {
                item.put(path, Vec::from_iter(fields.elements(field).iter().filter_map(as_text)))
            }
            Self::Word(field, path, words) => item.put(path, word_to_write(words, fields.text(field))),
            Self::Kept(field, path) => {
                item.put(path, serde_json::to_value(fields.get(field)).unwrap_or_default())
            }
            Self::Coded(_, _, write) => write(fields, item)?,
        }
        Ok(())
    }
}

impl Table {
    pub fn fields(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(Column::fields).copied()
    }

    pub fn read(&self, item: &Json) -> Result<Record, Unfit> {
        let columns = self.0.iter().map(|column| column.read(item)).collect::<Result<Vec<_>, _>>()?;
        Ok(columns.iter().flat_map(Record::iter).collect())
    }

    /// The item with these fields. A column that would read no differently keeps the service's own spelling.
    pub fn write(&self, fields: &Record, item: &Json) -> Result<Json, Unfit> {
        let mut item = item.clone();
        for column in self.0 {
            let held = column.read(&item).ok();
            if held
                .as_ref()
                .is_some_and(|held| column.fields().iter().all(|it| held.get(it) == fields.get(it)))
            {
                continue;
            }
            let mut written = item.clone();
            column.write(fields, &mut written)?;
            if Some(column.read(&written)?) != held {
                item = written;
            }
        }
        Ok(item)
    }
}
