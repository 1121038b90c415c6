//! Entries and journal entries as they lie in the file: JSON, compressed and with a checksum.
//!
//! Four bytes give the text's length and four its checksum, both little-endian. One LZ4 block follows.

use lz4_flex::block;
use serde::Serialize;
use serde::de::DeserializeOwned;
use siphasher::sip::SipHasher13;

use super::failure::{Failure, Result, decode, unstorable};

/// What documents mostly consist of, which is too little repeated within one to be compressed otherwise.
/// It is part of the format.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
/// LZ4 cannot do better, so a damaged length asks for no more memory than this.
const BEST_RATIO: usize = 255;
/// Room for most documents, so that their text is not moved as it grows.
const USUAL_BYTES: usize = 4096;

fn checksum(text: &[u8]) -> [u8; 4] {
    let [a, b, c, d, ..] = SipHasher13::new().hash(text).to_le_bytes();
    [a, b, c, d]
}

pub(super) fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut text, value).map_err(unstorable)?;
    let length =
        u32::try_from(text.len()).map_err(|_| Failure::Refused("it is too large to store".into()))?;
    Ok([&length.to_le_bytes()[..], &checksum(&text), &block::compress_with_dict(&text, DICTIONARY)].concat())
}

fn text(packed: &[u8]) -> Option<String> {
    let (length, rest) = packed.split_first_chunk()?;
    let (sum, block) = rest.split_first_chunk()?;
    let length = usize::try_from(u32::from_le_bytes(*length)).ok()?;
    let fits = length <= block.len().saturating_mul(BEST_RATIO);
    let text = fits.then(|| block::decompress_with_dict(block, length, DICTIONARY))?.ok()?;
    String::from_utf8(text).ok().filter(|text| checksum(text.as_bytes()) == *sum)
}

/// Reads a document, which is `what`.
pub(super) fn unpack<T: DeserializeOwned>(what: &str, packed: &[u8]) -> Result<T> {
    decode(what, &text(packed).ok_or_else(|| Failure::Corrupt(format!("{what} fails its checksum")))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_bit_gives_another_value() {
        let value = ["full_name", "Ada Lovelace", "Ada King"].map(String::from).to_vec();
        let packed = pack(&value).unwrap();
        assert_eq!(unpack::<Vec<String>>("it", &packed).unwrap(), value);
        for bit in 0..packed.len() * 8 {
            let mut damaged = packed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(unpack::<Vec<String>>("it", &damaged).ok().is_none_or(|read| read == value), "bit {bit}");
        }
    }

    #[test]
    fn text_that_compresses_as_well_as_any_can_is_read_back() {
        let value = "a".repeat(1 << 20);
        assert_eq!(unpack::<String>("it", &pack(&value).unwrap()).unwrap(), value);
    }
}
