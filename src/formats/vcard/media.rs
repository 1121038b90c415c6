//! Media types of photos, logos, sounds and keys: a TYPE before vCard 4.0, a media type since.

use super::property::Property;
use crate::Value;
use crate::formats::shared::Parameters;

pub(super) const UNKNOWN: &str = "application/octet-stream";

const KEYS: [(&str, &str); 2] = [("x509", "application/pkix-cert"), ("pgp", "application/pgp-keys")];

/// The media type that the value's own bytes show.
pub(super) fn sniff(value: &Value) -> Option<&'static str> {
    let Value::Bytes(bytes) = value else { return None };
    match **bytes {
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn family(property: &str) -> &'static str {
    if property == "SOUND" { "audio/" } else { "image/" }
}

fn is_token(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+.".contains(&byte))
}

/// Whether text can stand as the media type of a `data:` URI.
pub(super) fn is_media_type(text: &str) -> bool {
    text.split_once('/').is_some_and(|(family, format)| is_token(family) && is_token(format))
}

/// The media type that a TYPE stands for.
fn from_type(property: &str, word: &str) -> Option<String> {
    match word {
        "home" | "work" | "pref" => None,
        _ if is_media_type(word) => Some(word.to_owned()),
        _ if property == "KEY" => KEYS.iter().find(|key| key.0 == word).map(|key| key.1.to_owned()),
        _ => is_token(word).then(|| [family(property), word].concat()),
    }
}

/// The TYPE that stands for a media type.
pub(super) fn to_type<'a>(property: &str, media_type: &'a str) -> Option<&'a str> {
    let key = KEYS.iter().find(|key| key.1 == media_type).map(|key| key.0);
    let word = key.or(media_type.strip_prefix(family(property)))?;
    (from_type(property, word)? == media_type).then_some(word)
}

/// Whether a TYPE of this property names a format.
pub(super) fn has_format(property: &str, parameters: &Parameters) -> bool {
    parameters.get("type").iter().any(|word| from_type(property, word).is_some())
}

/// Leaves the media type in `mediatype`, and only if the bytes do not say the same.
pub(super) fn normalise(property: &mut Property) {
    let Property { name, parameters, value } = property;
    let mut declared = parameters.take("mediatype");
    let formats: Vec<_> = parameters.get("type").iter().filter_map(|word| from_type(name, word)).collect();
    if declared.is_empty() && formats.len() == 1 {
        parameters.take_if("type", |word| from_type(name, word).is_some());
        declared = formats;
    }
    for media_type in declared.iter().map(|media_type| media_type.to_ascii_lowercase()) {
        if media_type != UNKNOWN && Some(media_type.as_str()) != sniff(value) {
            parameters.add("mediatype", &media_type);
        }
    }
}
