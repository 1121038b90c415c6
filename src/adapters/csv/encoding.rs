//! Between a file's bytes and its text, in a way that can be undone.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const ADVICE: &str = "save it as UTF-8, or name its encoding with `Layout::encoding`";

#[derive(Clone, Copy)]
pub(super) struct Charset {
    encoding: &'static Encoding,
    has_bom: bool,
}

impl Charset {
    /// An error completes a sentence about the file.
    pub fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<(Self, Cow<'a, str>), String> {
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err("is a workbook or an archive; save it as CSV".into());
        }
        let (encoding, bom) = match (Encoding::for_bom(bytes), label) {
            (Some(marked), _) => marked,
            (None, Some(label)) => (unless_belied(named(label)?, bytes), 0),
            (None, None) => (guess(bytes)?, 0),
        };
        let body = bytes.get(bom..).unwrap_or_default();
        let (text, is_damaged) = encoding.decode_without_bom_handling(body);
        match text.find('\0').or_else(|| is_damaged.then(|| text.find('\u{fffd}'))?) {
            Some(at) => {
                let line = text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
                match text.as_bytes().get(at) {
                    Some(0) => {
                        Err(format!("has a NUL character at line {line}, so it is damaged or is not text"))
                    }
                    _ => Err(format!("is not {} text at line {line}; {ADVICE}", encoding.name())),
                }
            }
            None => Ok((Self { encoding, has_bom: bom > 0 }, text)),
        }
    }

    /// What a new file gets. Without the mark, Excel would take it for the system's code page.
    pub fn of_new_files(label: Option<&str>) -> Result<Self, String> {
        let encoding = label.map_or(Ok(UTF_8), named)?;
        Ok(Self { encoding, has_bom: [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding) })
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let text = if self.has_bom { &format!("\u{feff}{text}") } else { text };
        match self.encoding {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding => encoding.encode(text).0.into_owned(),
        }
    }

    /// An error completes a sentence about the column.
    pub fn check(self, text: &str) -> Result<(), String> {
        let encoding = self.encoding.output_encoding();
        let is_lost = |c: &char| *c == '\0' || !c.is_ascii() && encoding.encode(c.encode_utf8(&mut [0; 4])).2;
        match text.chars().find(is_lost) {
            Some(c) => {
                Err(format!("cannot hold {c:?} in a {} file; save the file as UTF-8", self.encoding.name()))
            }
            None => Ok(()),
        }
    }
}

fn named(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| format!("was given the unknown encoding {label:?}"))
}

/// A file may be saved again as UTF-8 long after its encoding was named. Read by that name, each of its
/// accented letters would look edited.
fn unless_belied(named: &'static Encoding, bytes: &[u8]) -> &'static Encoding {
    let is_utf8 = named.is_ascii_compatible() && !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
    if is_utf8 { UTF_8 } else { named }
}

/// A wrong guess would spread garbled names, so a doubtful file is refused. chardetng always answers: it takes
/// a short file's `Hélène` in Windows-1252 for `Hélčne`, and its `Иван` in Windows-1251 for `Èâàí`.
fn guess(bytes: &[u8]) -> Result<&'static Encoding, String> {
    // Separators and line ends are ASCII, which in UTF-16 has a zero byte on one side.
    let zeros =
        |side: usize| bytes.iter().take(4096).skip(side).step_by(2).filter(|byte| **byte == 0).count();
    let enough = bytes.len().min(4096) / 32;
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > even * 4 + enough => return Ok(UTF_16LE),
        (even, odd) if even > odd * 4 + enough => return Ok(UTF_16BE),
        _ if str::from_utf8(bytes).is_ok() => return Ok(UTF_8),
        _ => {}
    }
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    if valid >= invalid {
        return Ok(UTF_8);
    }
    // Western words seldom have more than two accented letters in a row; other scripts have little else.
    let runs = || bytes.split(u8::is_ascii).map(<[u8]>::len);
    match runs().filter(|run| *run > 3).sum::<usize>() * 2 > runs().sum() {
        true => Err(format!("is in none of UTF-8, UTF-16 and Windows-1252; {ADVICE}")),
        false => Ok(WINDOWS_1252),
    }
}
