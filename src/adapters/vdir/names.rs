//! File names as row ids.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::adapters::items::Format;

/// Hidden files are editors' and other programs' own.
pub(super) fn is_item(name: &OsStr, format: Format) -> bool {
    !name.as_encoded_bytes().starts_with(b".")
        && Path::new(name)
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case(format.extension()))
}

/// The name as text, with `%` and any bytes that are not UTF-8 escaped.
pub(super) fn encode(name: &OsStr) -> Cow<'_, str> {
    if let Some(text) = name.to_str().filter(|text| !text.contains('%')) {
        return text.into();
    }
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(&chunk.valid().replace('%', "%25"));
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text.into()
}

/// `None` for text that [`encode`] would not give for an item in the folder itself.
pub(super) fn decode(text: &str, format: Format) -> Option<OsString> {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (number, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(number, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    #[cfg(unix)]
    let name: OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let name = OsString::from(String::from_utf8(bytes).ok()?);
    let is_plain = Path::new(&name).file_name() == Some(&name) && !text.contains('\0');
    (is_plain && is_item(&name, format) && encode(&name) == text).then_some(name)
}

/// A row's file, and its key there if the file has several items.
pub(super) fn split(id: &str) -> (&str, Option<&str>) {
    id.split_once('/').map_or((id, None), |(file, key)| (file, Some(key)))
}
