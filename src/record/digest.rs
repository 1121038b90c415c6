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
        self.0.write_u64(number.to_le());
        self
    }

    /// The length, and then the bytes with the last word filled up with zeros.
    #[inline]
    pub fn bytes(self, bytes: &[u8]) -> Self {
        let (words, rest) = bytes.as_chunks();
        let start = self.number(bytes.len() as u64);
        let digest = words.iter().fold(start, |digest, word| digest.number(u64::from_le_bytes(*word)));
        match rest {
            [] => digest,
            _ => digest.number(rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))),
        }
    }

    #[inline]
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

    #[inline]
    pub fn finish(&self) -> u64 {
        self.0.finish()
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
