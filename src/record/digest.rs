//! A hash that is the same on every machine and in every release, because its results are stored.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use super::{Reference, Value};

/// SipHash-1-3 with a zero key, over an explicit encoding in whole words. The standard library does not
/// promise to keep its algorithm, or how its types feed a hasher.
#[derive(Clone)]
pub(crate) struct Digest(SipHasher13);

impl Digest {
    /// Starts a hash that will not equal one made for another `purpose`.
    #[inline]
    pub fn new(purpose: &str) -> Self {
        Self(SipHasher13::new()).text(purpose)
    }

    #[inline]
    pub fn number(mut self, number: u64) -> Self {
        self.add_number(number);
        self
    }

    #[inline]
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.add_bytes(bytes);
        self
    }

    #[inline]
    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    #[inline]
    pub fn value(mut self, value: &Value) -> Self {
        self.add_value(value);
        self
    }

    #[inline]
    pub fn finish(&self) -> u64 {
        self.0.finish()
    }

    #[inline]
    fn add_number(&mut self, number: u64) -> &mut Self {
        self.0.write_u64(number.to_le());
        self
    }

    /// The length, and then the bytes with the last word filled up with zeros.
    #[inline(always)]
    fn add_bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        let (words, rest) = bytes.as_chunks();
        self.add_number(bytes.len() as u64);
        for word in words {
            self.add_number(u64::from_le_bytes(*word));
        }
        if !rest.is_empty() {
            self.add_number(rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)));
        }
        self
    }

    /// In place, because the hasher is too large to be moved through each part of a value.
    fn add_value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Text(text) => self.add_number(0).add_bytes(text.as_bytes()),
            Value::Integer(number) => self.add_number(1).add_number(number.cast_unsigned()),
            Value::Decimal(number) => {
                let (negative, whole, fraction) = number.parts();
                self.add_number(2).add_number(negative.into()).add_bytes(whole).add_bytes(fraction)
            }
            Value::Boolean(flag) => self.add_number(3).add_number((*flag).into()),
            Value::Date(date) => self.add_number(4).add_bytes(date.to_string()),
            Value::DateTime(time) => self.add_number(5).add_bytes(time.to_text()),
            Value::Bytes(bytes) => self.add_number(6).add_bytes(bytes),
            Value::Structure(parts) => {
                let start = self.add_number(7).add_number(parts.len() as u64);
                parts
                    .iter()
                    .fold(start, |digest, (name, part)| digest.add_bytes(name.as_str()).add_value(part))
            }
            Value::List(elements) => {
                elements.iter().fold(self.add_number(8).add_number(elements.len() as u64), Self::add_value)
            }
            Value::Reference(Reference::Row(row)) => self.add_number(9).add_bytes(row.as_str()),
            Value::Reference(Reference::Record(record)) => self.add_number(10).add_bytes(record.to_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_hashes_never_change() {
        let rows = [0, 1, 8, 13, 300].map(|length| Digest::new("row").number(7).text(&"x".repeat(length)));
        let expected = [
            0x27c50b71327033bf,
            0xca8da7a3a3c91003,
            0xd2ba8527db681545,
            0xfd1cc46463170f4a,
            0xfd88de0a570ba4d1,
        ];
        assert_eq!(rows.map(|row| row.finish()), expected);

        let every_kind = concat!(
            r#"["é",-1,true,{"$decimal":"-01.50"},{"$date":"2030-01-31"},{"$time":"2030-01-31T09:00:00[X]"},"#,
            r#"{"$bytes":"AAE="},{"a":[]},{"$row":"7"},{"$record":"00000000-0000-0000-0000-000000000001"}]"#,
        );
        let value = serde_json::from_str(every_kind).unwrap();
        assert_eq!(Digest::new("element").value(&value).finish(), 0xbece8c014fb3edc4);
    }

    #[test]
    fn it_is_siphash_1_3_of_the_padded_parts() {
        for length in [0, 1, 8, 13, 300] {
            let text = "é".repeat(length) + "x";
            let mut reference = SipHasher13::new();
            for part in ["purpose", &text] {
                reference.write(&(part.len() as u64).to_le_bytes());
                reference.write(part.as_bytes());
                reference.write(&[0; 8][..part.len().wrapping_neg() % 8]);
            }
            assert_eq!(Digest::new("purpose").text(&text).finish(), reference.finish());
        }
    }
}
