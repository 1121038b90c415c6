//! From a card's lines to its properties.

use std::borrow::Cow;

use super::encode::encode;
use super::layout::property_name;
use super::property::{Property, Shape, coordinates, suits_tel_uri};
use super::syntax::{VCARD, opens_agent};
use super::{Version, media, yearless};
use crate::formats::lines::{
    ByteSet, Charset, Evidence, Folding, Head, LineEnd, Marker, Scanner, Transfer, decode_base64,
    decode_carets, decode_quoted_printable, unify_line_breaks,
};
use crate::formats::shared::{
    Commas, NEUTRAL, Parameters, controls, dates, has_scheme, recode, strip_scheme,
};
use crate::{Bytes, Value};

/// A logical line, with any card nested after it.
#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    pub bytes: &'a [u8],
    pub group: Option<String>,
    /// None for BEGIN, VERSION, END and blank lines.
    pub property: Option<Property>,
}

/// A card's lines, which together are all of its bytes.
#[derive(Debug)]
pub(super) struct Decoded<'a> {
    pub lines: Vec<Line<'a>>,
    pub version: Version,
    pub end: LineEnd,
    /// Some text has no character set of its own, so what it says depends on the other lines.
    pub is_guessed: bool,
}

struct Unfolded<'a> {
    bytes: &'a [u8],
    text: Cow<'a, [u8]>,
    nested: Vec<u8>,
}

fn unfold(card: &[u8], version: Version) -> Vec<Unfolded<'_>> {
    let folding = if version == Version::V2_1 { Folding::BetweenWords } else { Folding::Anywhere };
    let mut lines: Vec<Unfolded<'_>> = Vec::with_capacity(24);
    let (mut depth, mut start, mut end) = (0, 0, 0);
    for line in Scanner::new(card, VCARD) {
        depth += i32::from(line.marker == Some(Marker::Begin));
        match lines.last_mut() {
            Some(agent) if depth > 1 => {
                agent.nested.extend(line.unfold(folding).iter().chain(b"\n"));
                agent.bytes = card.get(start..end + line.bytes.len()).unwrap_or_default();
            }
            _ => {
                let text = if line.marker.is_some() { Cow::default() } else { line.unfold(folding) };
                lines.push(Unfolded { bytes: line.bytes, text, nested: Vec::new() });
                start = end;
            }
        }
        end += line.bytes.len();
        depth -= i32::from(line.marker == Some(Marker::End));
    }
    lines
}

/// The character set of the text that declares none and is not UTF-8, if there is any.
fn fallback(card: &[u8], lines: &[Unfolded<'_>], heads: &[Option<Head<'_>>]) -> Option<Charset> {
    let is_encoded = |head: &Head<'_>| head.transfer() == Transfer::QuotedPrintable;
    if str::from_utf8(card).is_ok() && !heads.iter().flatten().any(is_encoded) {
        return None;
    }
    let mut evidence = Evidence::default();
    for (line, head) in lines.iter().zip(heads) {
        evidence.add(&line.text, head.as_ref());
        evidence.add(&line.nested, None);
    }
    evidence.charset()
}

impl<'a> Decoded<'a> {
    pub fn new(card: &'a [u8], version: Version) -> Self {
        let unfolded = unfold(card, version);
        let heads: Vec<_> = unfolded.iter().map(|line| Head::parse(&line.text).ok()).collect();
        let fallback = fallback(card, &unfolded, &heads);
        let decoder = Decoder { version, fallback: fallback.unwrap_or(Charset::WESTERN) };
        let lines = unfolded.iter().zip(heads).map(|(line, head)| {
            let head = head.filter(|head| !head.name.eq_ignore_ascii_case("VERSION"));
            Line {
                bytes: line.bytes,
                group: head.as_ref().and_then(|head| head.group).map(str::to_owned),
                property: head.map(|head| decoder.property(&head, &line.nested)),
            }
        });
        Self { lines: lines.collect(), version, end: LineEnd::of(card), is_guessed: fallback.is_some() }
    }

    /// The card with each line that is not UTF-8 written anew.
    pub fn in_utf8(&self) -> Vec<u8> {
        let mut card = Vec::new();
        for line in &self.lines {
            match &line.property {
                Some(property) if str::from_utf8(line.bytes).is_err() => {
                    card.extend(encode(property.clone(), line.group.as_deref(), self.version, self.end));
                }
                _ => card.extend_from_slice(String::from_utf8_lossy(line.bytes).as_bytes()),
            }
        }
        card
    }
}

struct Decoder {
    version: Version,
    fallback: Charset,
}

impl Decoder {
    fn property(&self, head: &Head<'_>, nested: &[u8]) -> Property {
        let name = property_name(head.name);
        let shape = Shape::of(&name);
        let declared = head.charset().and_then(Charset::labelled);
        let text = |bytes: &[u8]| self.text(&Charset::decode(bytes, declared, self.fallback), &name, shape);
        let mut parameters = self.parameters(head, declared);
        let value = match head.transfer() {
            _ if opens_agent(head) && !nested.is_empty() => {
                Charset::decode(nested, None, self.fallback).as_ref().into()
            }
            Transfer::Plain => {
                let written = Charset::decode(head.value, declared, self.fallback);
                self.text(&controls::restore(written, &mut parameters), &name, shape)
            }
            Transfer::QuotedPrintable if shape == Shape::Compound => {
                text(&decode_quoted_printable(&protect_semicolons(head.value)))
            }
            Transfer::QuotedPrintable => text(&decode_quoted_printable(head.value)),
            Transfer::Base64 => match decode_base64(head.value) {
                Some(bytes) if holds_bytes(&name) => Bytes::from(bytes).into(),
                Some(bytes) => text(&bytes),
                None => damaged(&Charset::decode(head.value, None, self.fallback), &mut parameters),
            },
        };
        let mut property = Property { name, parameters, value };
        normalise(&mut property, shape);
        property
    }

    fn text(&self, text: &str, name: &str, shape: Shape) -> Value {
        const RESPELT: ByteSet = ByteSet::of(b"\\,\r\n");
        let text = if RESPELT.is_in(text) { &self.respell(text, name, shape) } else { text };
        match name {
            "N" | "ADR" | "ORG" => trim_components(text).into(),
            // Stray spaces must not make an identifier look like another.
            "UID" | "EMAIL" | "TEL" | "URL" | "KIND" => text.trim().into(),
            _ => text.into(),
        }
    }

    /// The text with the line breaks and escapes that a property holds.
    fn respell(&self, text: &str, name: &str, shape: Shape) -> String {
        let (text, escaping) = (unify_line_breaks(text), shape.escaping(self.version));
        match shape {
            Shape::Compound => recode(&text, Commas::of(name), escaping, NEUTRAL).into_owned(),
            _ => escaping.unescape(&text).into_owned(),
        }
    }

    fn parameters(&self, head: &Head<'_>, declared: Option<Charset>) -> Parameters {
        let mut parameters = Parameters::default();
        if head.parameters.is_empty() {
            return parameters;
        }
        let mut more_types = String::new();
        for parameter in head.parameters.iter().filter(|one| one.transfer().is_none() && !one.is("CHARSET")) {
            let value = parameter.unescaped();
            let value = Charset::decode(&value, declared, self.fallback);
            let value = decode_carets(&value);
            let is = |word: &str| value.eq_ignore_ascii_case(word);
            let name = match parameter.name {
                Some(_) if parameter.is("TYPE") => "type".into(),
                Some(name) => Cow::from(Charset::decode(name, None, self.fallback).to_ascii_lowercase()),
                None if is("URL") || is("INLINE") || is("CID") || is("CONTENT-ID") => "value".into(),
                None => "type".into(),
            };
            match &*name {
                // Any further types are added at once, so that they are sorted once.
                "type" if !parameters.get("type").is_empty() => more_types.extend([&value, ","]),
                "value" if is("INLINE") || is("BINARY") => {}
                "value" if is("URL") => parameters.add("value", "uri"),
                _ => parameters.add(&name, &value),
            }
        }
        if !more_types.is_empty() {
            parameters.add("type", &more_types);
        }
        if parameters.get("pref").is_empty() && !parameters.take_if("type", |word| word == "pref").is_empty()
        {
            parameters.add("pref", "1");
        }
        parameters
    }
}

/// Compound text without the empty components at its end.
fn trim_components(text: &str) -> &str {
    let trimmed = text.trim_end_matches(';');
    let is_escaped = trimmed.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    text.get(..trimmed.len() + usize::from(is_escaped)).unwrap_or(text)
}

/// Whether base64 in this property is binary data, not encoded text.
pub(super) fn holds_bytes(name: &str) -> bool {
    match Shape::of(name) {
        Shape::Media => true,
        Shape::Compound => !matches!(name, "N" | "ADR" | "ORG" | "NICKNAME" | "CATEGORIES" | "GENDER"),
        _ => false,
    }
}

/// A writer that leaves its separators bare encodes a semicolon only when it is part of the text.
fn protect_semicolons(encoded: &[u8]) -> Vec<u8> {
    let mut protected = Vec::with_capacity(encoded.len());
    let has_separators = encoded.contains(&b';');
    let mut rest = encoded;
    while let [first, tail @ ..] = rest {
        let is_semicolon = has_separators && matches!(rest, [b'=', b'3', b'B' | b'b', ..]);
        if is_semicolon && !protected.ends_with(b"\\") && !protected.ends_with(b"=5C") {
            protected.push(b'\\');
        }
        protected.push(*first);
        rest = tail;
    }
    protected
}

fn damaged(base64: &str, parameters: &mut Parameters) -> Value {
    parameters.add("encoding", "b");
    base64.split_ascii_whitespace().collect::<String>().into()
}

/// Removes the differences between versions in how one value is spelt.
fn normalise(property: &mut Property, shape: Shape) {
    let value = property.value.clone();
    let text = value.as_text().filter(|_| !property.is_damaged());
    let parameters = &mut property.parameters;
    match (shape, text) {
        (Shape::Media, _) => {
            let data = text.and_then(|text| strip_scheme(text, "data:")?.split_once(";base64,"));
            if let Some((media_type, base64)) = data {
                if !media_type.is_empty() && parameters.get("mediatype").is_empty() {
                    parameters.add("mediatype", media_type);
                }
                let bytes = decode_base64(base64.as_bytes());
                property.value =
                    bytes.map_or_else(|| damaged(base64, parameters), |bytes| Bytes::from(bytes).into());
            }
            parameters.take_if("value", |kind| kind == "uri");
            media::normalise(property);
        }
        (Shape::Date, Some(text)) => {
            parameters.take_if("value", |kind| kind != "text" || !dates::resembles_date(text));
            if parameters.get("value").is_empty()
                && let Some(date) = dates::parse(text).or_else(|| dates::yearless(text).map(Value::from))
            {
                property.value = date;
                yearless::read(property);
            }
        }
        (Shape::Uri, Some(text)) => {
            if let Some((latitude, longitude)) = coordinates(text).filter(|_| property.name == "GEO") {
                property.value = format!("geo:{latitude},{longitude}").into();
            }
        }
        (Shape::Text, Some(text)) if property.name == "TEL" => {
            let number = strip_scheme(text, "tel:").map(str::trim).filter(|number| !has_scheme(number));
            if number.is_some() || !has_scheme(text) {
                parameters.take_if("value", |kind| kind == "uri" || kind == "text");
            }
            if let Some(number) = number {
                property.value = number.into();
                if suits_tel_uri(number) {
                    parameters.add("value", "uri");
                }
            }
        }
        _ => {}
    }
}
