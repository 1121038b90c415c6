//! What a record can say and a format cannot.

use super::{Parameters, Refusal};
use crate::{Record, Value};

/// Our own extensions.
pub(crate) mod extension {
    /// The property that holds a field which the format does not know.
    pub const FIELD: &str = "X-HUBSYNC-FIELD";
    pub const FIELD_NAME: &str = "x-name";
    pub const FIELD_FORMAT: &str = "x-format";
    /// Holds, as JSON, the parts of an element that the format does not know.
    pub const PARTS: &str = "x-hubsync-parts";
    /// Marks a value that we made up, by its fingerprint, so that an edit makes it a real one.
    pub const STAND_IN: &str = "x-hubsync-stand-in";
    /// Says where a text had control characters.
    pub const CONTROLS: &str = "x-hubsync-controls";
    /// Keeps a repeat from taking the place of a field that was cleared.
    pub const REPEAT: &str = "x-hubsync-repeat";
}

fn json(value: &Value) -> Result<String, Refusal> {
    let json = serde_json::to_string(value).ok().filter(|json| serde_json::from_str::<Value>(json).is_ok());
    json.ok_or("it is nested too deeply")
}

/// The parameters and the text of the property that carries a field.
pub(crate) fn write_foreign(name: &str, value: &Value) -> Result<(Parameters, String), Refusal> {
    if name.contains('\r') {
        return Err("its name holds a carriage return");
    }
    let mut parameters = Parameters::default();
    parameters.add(extension::FIELD_NAME, name);
    if let Some(text) = value.as_text().filter(|text| !text.contains('\r')) {
        return Ok((parameters, text.to_owned()));
    }
    parameters.add(extension::FIELD_FORMAT, "json");
    Ok((parameters, json(value)?))
}

/// The field that such a property carries.
pub(crate) fn read_foreign<'a>(parameters: &'a Parameters, value: &Value) -> Option<(&'a str, Value)> {
    let [field] = parameters.get(extension::FIELD_NAME) else { return None };
    match parameters.iter().count() {
        1 => Some((field, value.clone())),
        2 if parameters.get(extension::FIELD_FORMAT) == ["json"] => {
            Some((field, serde_json::from_str(value.as_text()?).ok()?))
        }
        _ => None,
    }
}

/// Carries the parts of an element that are not known in a parameter.
pub(crate) fn add_foreign_parts(
    parameters: &mut Parameters,
    parts: &Record,
    is_known: impl Fn(&str) -> bool,
) -> Result<(), Refusal> {
    if !parts.iter().all(|(name, _)| is_known(name.as_str())) {
        let foreign: Record = parts.iter().filter(|(name, _)| !is_known(name.as_str())).collect();
        parameters.add(extension::PARTS, &json(&foreign.into())?);
    }
    Ok(())
}

pub(crate) fn take_foreign_parts(
    parameters: &mut Parameters,
    is_known: impl Fn(&str) -> bool,
) -> Option<Record> {
    let [json] = parameters.get(extension::PARTS) else { return None };
    let parts = serde_json::from_str::<Value>(json).ok()?.as_structure()?.clone();
    if parts.is_empty() || parts.iter().any(|(name, _)| is_known(name.as_str())) {
        return None;
    }
    parameters.take(extension::PARTS);
    Some(parts)
}

/// Removes the mark of a stand-in, and tells whether the text is still the one that it marked.
pub(crate) fn take_stand_in(parameters: &mut Parameters, text: &str) -> bool {
    let marks = parameters.take(extension::STAND_IN);
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(&fingerprint(text.as_bytes())))
}

/// A short name for some content, in letters only. Records store it, so it must never change (FNV-1a).
pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325, step);
    (0..16).map(|at| char::from(b'a' + (hash >> (4 * at) & 15) as u8)).collect()
}
