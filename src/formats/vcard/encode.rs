//! From a property to its line in one version.

use std::borrow::Cow;

use super::property::{Property, Shape, coordinates, suits_tel_uri};
use super::{Version, groups, media, yearless};
use crate::Value;
use crate::formats::lines::{LineEnd, LineWriter, split_unescaped, unify_line_breaks};
use crate::formats::shared::dates::{self, Notation};
use crate::formats::shared::{Commas, NEUTRAL, Parameters, controls, has_scheme, recode};
use crate::record::encode_base64;

/// The types that vCard 2.1 writes without `TYPE=`.
const BARE_TYPES: [&str; 18] = [
    "dom", "intl", "postal", "parcel", "home", "work", "pref", "voice", "fax", "msg", "cell", "pager", "bbs",
    "modem", "car", "isdn", "video", "internet",
];

/// A value that is ready for its line.
enum Body<'a> {
    Escaped(Cow<'a, str>),
    Base64(String),
}

pub(super) fn encode(mut property: Property, group: Option<&str>, version: Version, end: LineEnd) -> Vec<u8> {
    yearless::write(&mut property, version);
    let is_damaged = property.is_damaged();
    let mut parameters = std::mem::take(&mut property.parameters);
    let mut body = body(&property, is_damaged, &mut parameters, version);
    if let Body::Escaped(text) = &mut body
        && version > Version::V2_1
        && let Cow::Owned(clean) = controls::hide(text, &mut parameters)
    {
        *text = clean.into();
    }
    let apples_name = groups::apples_name(&property, version);
    let name = if property.name == "X-ABLABEL" {
        "X-ABLabel"
    } else {
        apples_name.as_deref().unwrap_or(&property.name)
    };
    let mut line = LineWriter::new(group, name, end);
    if matches!(body, Body::Base64(_)) {
        line.parameter("ENCODING", [if version == Version::V2_1 { "BASE64" } else { "b" }]);
    }
    write_parameters(parameters, version, &mut line);
    let is_plain = |text: &str| text.is_ascii() && !text.contains(controls::is_control);
    match (body, version) {
        (Body::Base64(text), Version::V2_1) => line.indented(&text),
        (Body::Escaped(text), Version::V2_1) if !is_plain(&text) || !line.fits(&text) => {
            line.quoted_printable(&text)
        }
        (Body::Escaped(text), _) => line.folded(&text),
        (Body::Base64(text), _) => line.folded(&text),
    }
}

fn write_parameters(mut parameters: Parameters, version: Version, line: &mut LineWriter) {
    if version < Version::V4_0 && parameters.get("pref") == ["1"] && !parameters.has("type", "pref") {
        parameters.take("pref");
        parameters.add("type", "pref");
    }
    for (name, values) in parameters.iter() {
        let upper = values.iter().map(|value| value.to_ascii_uppercase());
        match (name, version) {
            ("type", Version::V2_1) => {
                for (word, upper) in values.iter().zip(upper) {
                    if BARE_TYPES.contains(&word.as_str()) {
                        line.bare(&upper)
                    } else {
                        line.parameter("TYPE", [upper])
                    }
                }
            }
            ("type", Version::V3_0) => line.parameter("TYPE", upper),
            ("value", Version::V2_1) if values == ["uri"] => line.parameter("VALUE", ["URL"]),
            _ => line.parameter(name, values),
        }
    }
}

fn body<'a>(
    property: &'a Property,
    is_damaged: bool,
    parameters: &mut Parameters,
    version: Version,
) -> Body<'a> {
    let shape = property.shape();
    let base64 = match &property.value {
        Value::Bytes(bytes) => Some(encode_base64(bytes)),
        _ if is_damaged => Some(property.text().split_ascii_whitespace().collect()),
        _ => None,
    };
    parameters.take_if("encoding", |encoding| encoding == "b");
    if shape == Shape::Media {
        let inline = version == Version::V4_0 && base64.is_some();
        let media_type = place_media_type(property, parameters, version, inline);
        if let Some(base64) = base64.as_ref().filter(|_| inline) {
            return Body::Escaped(
                format!("data:{media_type};base64,{}", base64.replace('\\', "\\\\")).into(),
            );
        }
    }
    let notation = if version == Version::V3_0 { Notation::Extended } else { Notation::Basic };
    match (base64, dates::format(&property.value, notation)) {
        (Some(base64), _) => Body::Base64(base64),
        (None, Some(date)) => {
            parameters.take("value");
            match (version, &property.value, property.name.as_ref()) {
                (Version::V3_0, Value::Date(_), "REV") => parameters.add("value", "date"),
                (Version::V3_0, Value::DateTime(_), "BDAY") => parameters.add("value", "date-time"),
                _ => {}
            }
            Body::Escaped(date.into())
        }
        (None, None) => Body::Escaped(text(property, parameters, version)),
    }
}

/// Puts the media type in the parameter that this version has for it, or returns it for a `data:` URI.
fn place_media_type(
    property: &Property,
    parameters: &mut Parameters,
    version: Version,
    inline: bool,
) -> String {
    let declared = parameters.take("mediatype");
    let media_type = match declared.as_slice() {
        [] => media::sniff(&property.value).unwrap_or(media::UNKNOWN),
        [only] if media::is_media_type(only) => only,
        _ => {
            declared.iter().for_each(|media_type| parameters.add("mediatype", media_type));
            return media::UNKNOWN.to_owned();
        }
    };
    let has_format = media::has_format(&property.name, parameters);
    match media::to_type(&property.name, media_type) {
        _ if inline || media_type == media::UNKNOWN && !has_format => {}
        Some(word) if version < Version::V4_0 && !has_format => parameters.add("type", word),
        _ => parameters.add("mediatype", media_type),
    }
    media_type.to_owned()
}

/// How many components a property must have.
fn components_of(name: &str) -> usize {
    match name {
        "N" => 5,
        "ADR" => 7,
        _ => 0,
    }
}

fn text<'a>(property: &'a Property, parameters: &mut Parameters, version: Version) -> Cow<'a, str> {
    let mut shape = property.shape();
    let mut text = unify_line_breaks(property.text());
    let is_untyped = parameters.get("value").is_empty();
    match (shape, property.name.as_ref()) {
        (Shape::Compound, name) => {
            let missing = components_of(name).saturating_sub(split_unescaped(&text, ';').count());
            let recoded = recode(&text, Commas::of(name), NEUTRAL, shape.escaping(version));
            return [&*recoded, ";;;;;;;".get(..missing).unwrap_or_default()].concat().into();
        }
        (Shape::Media, _) if is_untyped && version < Version::V4_0 && has_scheme(&text) => {
            parameters.add("value", "uri");
        }
        (Shape::Date, _) if is_untyped && !dates::resembles_date(&text) => parameters.add("value", "text"),
        (_, "GEO") if version < Version::V4_0 => {
            if let Some((latitude, longitude)) = text.strip_prefix("geo:").and_then(coordinates) {
                return [latitude, longitude].join(if version == Version::V2_1 { "," } else { ";" }).into();
            }
        }
        (_, "TEL") if parameters.has("value", "uri") && !has_scheme(&text) => {
            if version == Version::V4_0 && suits_tel_uri(&text) {
                (text, shape) = (format!("tel:{text}").into(), Shape::Uri);
            } else {
                parameters.take_if("value", |kind| kind == "uri");
            }
        }
        _ => {}
    }
    let is_uri = matches!(shape, Shape::Uri | Shape::Media) || parameters.has("value", "uri");
    shape.escaping(version).escaped(text, |_, _| !is_uri)
}
