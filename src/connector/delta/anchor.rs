//! Row ids made of the values of key columns.

use crate::record::{Reference, RowId, Value};

/// The columns whose values together identify a row, and the [`RowId`] that they make.
///
/// The id of one column is its text. Several are joined by `+`, with a `\` before any `+` or `\`
/// within them.
///
/// ```
/// use hubsync::Anchor;
///
/// let anchor = Anchor::new(["company", "number"]);
/// let id = anchor.join(["B+Q", "7"]);
/// assert_eq!(id, r"B\+Q+7");
/// assert_eq!(anchor.split(&id).unwrap(), ["B+Q", "7"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor(Vec<String>);

impl Anchor {
    /// An anchor of these columns, in this order.
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(columns.into_iter().map(Into::into).collect())
    }

    /// Its columns.
    pub fn columns(&self) -> &[String] {
        &self.0
    }

    /// The id of the row that has these values, one for each column.
    pub fn join(&self, parts: impl IntoIterator<Item = impl AsRef<str>>) -> RowId {
        let escape = |part: &str| match self.0.len() {
            1 => part.to_owned(),
            _ => part.replace('\\', r"\\").replace('+', r"\+"),
        };
        parts.into_iter().map(|part| escape(part.as_ref())).collect::<Vec<_>>().join("+").into()
    }

    /// The values that an id was made of, or `None` if this anchor cannot have made it.
    pub fn split(&self, id: &RowId) -> Option<Vec<String>> {
        if self.0.len() == 1 {
            return Some(vec![id.as_str().to_owned()]);
        }
        let (mut parts, mut part, mut chars) = (Vec::new(), String::new(), id.as_str().chars());
        while let Some(c) = chars.next() {
            match c {
                '\\' => part.push(chars.next().filter(|next| matches!(next, '\\' | '+'))?),
                '+' => parts.push(std::mem::take(&mut part)),
                _ => part.push(c),
            }
        }
        parts.push(part);
        (parts.len() == self.0.len()).then_some(parts)
    }

    /// The id of the row whose columns `value` gives, or else the first column without a usable value.
    pub fn id<'a>(&self, value: impl Fn(&str) -> Option<&'a Value>) -> Result<RowId, &str> {
        let parts = self.0.iter().map(|column| match value(column) {
            Some(Value::Text(text)) => Ok(text.to_string()),
            Some(Value::Reference(Reference::Row(row))) => Ok(row.as_str().to_owned()),
            None | Some(Value::Bytes(_) | Value::List(_) | Value::Structure(_)) => Err(column.as_str()),
            Some(other) => Ok(other.to_string()),
        });
        Ok(self.join(parts.collect::<Result<Vec<_>, _>>()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn an_id_splits_into_what_it_was_joined_from(parts in proptest::collection::vec(r"[a+\\]{0,4}", 1..4)) {
            let anchor = Anchor::new(parts.iter().map(|_| "column"));
            proptest::prop_assert_eq!(anchor.split(&anchor.join(&parts)), Some(parts));
        }
    }

    #[test]
    fn an_id_of_another_shape_is_no_ones() {
        for id in ["a", "a+b+c", r"a+b\", r"\a+b"] {
            assert_eq!(Anchor::new(["x", "y"]).split(&id.into()), None, "{id}");
        }
    }
}
