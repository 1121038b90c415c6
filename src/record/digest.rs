//! A hash that is the same on every machine and in every release, because its results are stored.

use std::hash::Hasher;

use super::{Reference, Value};

/// SipHash-2-4 with a zero key, over an explicit encoding.
#[derive(Clone)]
#[expect(deprecated, reason = "the only hasher in std whose algorithm is fixed")]
pub(crate) struct Digest(std::hash::SipHasher);

impl Digest {
    /// Starts a hash that will not equal one made for another `purpose`.
    #[expect(deprecated, reason = "as for the type")]
    pub fn new(purpose: &str) -> Self {
        Self(std::hash::SipHasher::new()).text(purpose)
    }

    pub fn number(mut self, number: u64) -> Self {
        self.0.write(&number.to_le_bytes());
        self
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        let mut digest = self.number(bytes.len() as u64);
        digest.0.write(bytes);
        digest
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    pub fn value(self, value: &Value) -> Self {
        match value {
            Value::Text(text) => self.number(0).text(text),
            Value::Integer(number) => self.number(1).number(number.cast_unsigned()),
            Value::Decimal(number) => {
                let (negative, whole, fraction) = number.parts();
                self.number(2).number(negative.into()).text(whole).text(fraction)
            }
            Value::Boolean(flag) => self.number(3).number((*flag).into()),
            Value::Date(date) => self.number(4).text(&date.to_string()),
            Value::DateTime(time) => self.number(5).text(&time.to_text()),
            Value::Bytes(bytes) => self.number(6).bytes(bytes),
            Value::Structure(parts) => {
                parts.iter().fold(self.number(7).number(parts.len() as u64), |d, (name, part)| {
                    d.text(name.as_str()).value(part)
                })
            }
            Value::List(elements) => {
                elements.iter().fold(self.number(8).number(elements.len() as u64), Self::value)
            }
            Value::Reference(Reference::Row(row)) => self.number(9).text(row.as_str()),
            Value::Reference(Reference::Record(record)) => self.number(10).bytes(&record.to_bytes()),
        }
    }

    pub fn finish(&self) -> u64 {
        self.0.finish()
    }
}
