//! Character sets: of a whole file, and of one line.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::scan::BOM;
use super::{Head, Transfer, decode_quoted_printable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Width {
    #[default]
    Bytes,
    Utf16Le,
    Utf16Be,
}

/// What lies between a file and its lines: a byte order mark, and UTF-16.
/// [`seal`](Self::seal) undoes [`open`](Self::open) exactly, even for damaged UTF-16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Envelope {
    width: Width,
    mark: &'static [u8],
    odd_byte: Option<u8>,
}

impl Envelope {
    /// The file's content in bytes that ASCII can be found in.
    pub fn open(file: &[u8]) -> (Self, Cow<'_, [u8]>) {
        let (width, mark, body): (_, &[u8], _) = match file {
            [0xEF, 0xBB, 0xBF, body @ ..] => (Width::Bytes, BOM, body),
            [0xFF, 0xFE, body @ ..] => (Width::Utf16Le, b"\xFF\xFE", body),
            [0xFE, 0xFF, body @ ..] => (Width::Utf16Be, b"\xFE\xFF", body),
            [1..=255, 0, 1..=255, 0, ..] => (Width::Utf16Le, b"", file),
            [0, 1..=255, 0, 1..=255, ..] => (Width::Utf16Be, b"", file),
            _ => (Width::Bytes, b"", file),
        };
        let unit = match width {
            Width::Bytes => return (Self { width, mark, odd_byte: None }, body.into()),
            Width::Utf16Le => u16::from_le_bytes,
            Width::Utf16Be => u16::from_be_bytes,
        };
        let (pairs, odd) = body.as_chunks();
        let mut narrow = Vec::with_capacity(pairs.len());
        for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
            match decoded.map_err(|error| error.unpaired_surrogate()) {
                Ok(character) => narrow.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(half) => narrow.extend([0xED, 0x80 | (half >> 6 & 63) as u8, 0x80 | (half & 63) as u8]),
            }
        }
        (Self { width, mark, odd_byte: odd.first().copied() }, narrow.into())
    }

    /// Whether the file can hold only Unicode, and so no bytes of another character set.
    pub fn is_wide(&self) -> bool {
        self.width != Width::Bytes
    }

    /// Whether a wide file can hold this content: UTF-8, with the half pairs that `open` lets through.
    pub fn can_widen(mut content: &[u8]) -> bool {
        while let Err(error) = str::from_utf8(content) {
            match content.get(error.valid_up_to()..) {
                Some([0xED, 0xA0..=0xBF, 0x80..=0xBF, rest @ ..]) => content = rest,
                _ => return false,
            }
        }
        true
    }

    /// The file that has this content.
    pub fn seal(&self, content: &[u8]) -> Vec<u8> {
        let pair = match self.width {
            Width::Bytes => return [self.mark, content].concat(),
            Width::Utf16Le => u16::to_le_bytes,
            Width::Utf16Be => u16::to_be_bytes,
        };
        let mut file = self.mark.to_vec();
        let mut stray = Vec::new();
        for chunk in content.utf8_chunks() {
            file.extend(chunk.valid().encode_utf16().flat_map(pair));
            stray.extend_from_slice(chunk.invalid());
            if let [0xED, high, low] = *stray {
                file.extend(pair(0xD000 | u16::from(high & 63) << 6 | u16::from(low & 63)));
                stray.clear();
            }
        }
        file.extend(self.odd_byte);
        file
    }
}

/// A character set other than UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Charset(&'static Encoding);

impl Charset {
    pub const WESTERN: Self = Self(WINDOWS_1252);

    /// None for UTF-8, and for labels that are unknown or say nothing of 8-bit text.
    pub fn labelled(label: &[u8]) -> Option<Self> {
        let is_ascii = label.to_ascii_lowercase().ends_with(b"ascii");
        Encoding::for_label_no_replacement(label).filter(|found| *found != UTF_8 && !is_ascii).map(Self)
    }

    /// The likeliest character set of this text.
    pub fn guess(sample: &[u8]) -> Self {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample.get(..1 << 16).unwrap_or(sample), false);
        Self(detector.guess(None, Utf8Detection::Deny))
    }

    /// Whether these bytes are UTF-8, perhaps with a few stray ones.
    pub fn is_mostly_utf8(bytes: &[u8]) -> bool {
        let (mut good, mut bad) = (0, 0);
        for chunk in bytes.utf8_chunks() {
            good += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
            bad += chunk.invalid().len();
        }
        good >= 3 * bad
    }

    /// Reads text that declares a character set, or else is UTF-8, or else is in `fallback`.
    pub fn decode(bytes: &[u8], declared: Option<Self>, fallback: Self) -> Cow<'_, str> {
        match (str::from_utf8(bytes), declared) {
            (Ok(text), None) => text.into(),
            (Ok(text), Some(declared)) if declared.is_belied_by(text) => text.into(),
            (_, Some(declared)) => declared.read(bytes),
            (Err(_), None) if Self::is_mostly_utf8(bytes) => {
                let chunks = bytes.utf8_chunks();
                chunks
                    .flat_map(|chunk| [chunk.valid().into(), Self::WESTERN.read(chunk.invalid())])
                    .collect::<String>()
                    .into()
            }
            (Err(_), None) => fallback.read(bytes),
        }
    }

    /// A file saved again as UTF-8 keeps its old labels. Short East Asian text can pass for two-byte
    /// UTF-8 by chance, so there it takes a longer character to tell.
    fn is_belied_by(self, text: &str) -> bool {
        match self.0.name() {
            "UTF-16LE" | "UTF-16BE" => !text.contains('\0'),
            _ if self.0.is_single_byte() => true,
            _ => text.chars().any(|character| character.len_utf8() > 2),
        }
    }

    /// Text that makes no sense in this character set is read as Western, where every byte is a character.
    fn read(self, bytes: &[u8]) -> Cow<'_, str> {
        let exact = self.0.decode_without_bom_handling_and_without_replacement(bytes);
        exact.unwrap_or_else(|| {
            let (text, _) = self.0.decode_without_bom_handling(bytes);
            let has_sense = text.chars().any(|character| !character.is_ascii() && character != '\u{FFFD}');
            if has_sense { text } else { WINDOWS_1252.decode_without_bom_handling(bytes).0 }
        })
    }
}

/// What the lines of a block tell of the text in it that declares no character set and is not UTF-8.
#[derive(Debug, Default)]
pub(crate) struct Evidence {
    sample: Vec<u8>,
    declared: Option<Charset>,
}

impl Evidence {
    pub fn add(&mut self, line: &[u8], head: Option<&Head<'_>>) {
        let is_encoded = head.is_some_and(|head| head.transfer() == Transfer::QuotedPrintable);
        let text = if is_encoded { decode_quoted_printable(line).into() } else { Cow::from(line) };
        if !text.is_ascii() && !Charset::is_mostly_utf8(&text) {
            // An ASCII property name would count against every script but Latin.
            let words = text.split(|byte| b":;".contains(byte)).filter(|words| !words.is_ascii());
            words.for_each(|words| self.sample.extend(words.iter().chain(b" ")));
        }
        self.declared = self.declared.or_else(|| Charset::labelled(head?.charset()?));
    }

    /// One that another line declares, or a guess. None if there is no such text.
    pub fn charset(&self) -> Option<Charset> {
        (!self.sample.is_empty()).then(|| self.declared.unwrap_or_else(|| Charset::guess(&self.sample)))
    }
}
