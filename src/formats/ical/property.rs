//! What a line says, in one spelling.

use crate::formats::lines::{
    Charset, Escaping, Head, LineEnd, LineWriter, Transfer, decode_base64, decode_carets,
    decode_quoted_printable, unify_line_breaks,
};
use crate::formats::shared::{Parameters, controls};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Property {
    /// In upper case.
    pub name: String,
    pub parameters: Parameters,
    /// With its backslash escapes, and so with no line break.
    pub value: String,
}

impl Property {
    pub fn new(name: &str, value: impl Into<String>) -> Self {
        Self { name: name.to_owned(), parameters: Parameters::default(), value: value.into() }
    }

    pub fn of_text(name: &str, text: &str) -> Self {
        Self::new(name, escape(text))
    }

    pub fn decode(head: &Head<'_>, fallback: Charset) -> Self {
        let name = head.group.map_or_else(|| head.name.to_owned(), |group| format!("{group}.{}", head.name));
        let declared = head.charset().and_then(Charset::labelled);
        let mut parameters = Parameters::default();
        for parameter in head.parameters.iter().filter(|one| one.transfer().is_none() && !one.is("CHARSET")) {
            let name =
                Charset::decode(parameter.name.unwrap_or(b"type"), None, fallback).to_ascii_lowercase();
            let value = parameter.unescaped();
            parameters.add(&name, &decode_carets(&Charset::decode(&value, declared, fallback)));
        }
        let is_binary = parameters.has("value", "binary") || head.name.eq_ignore_ascii_case("ATTACH");
        let decoded = match head.transfer() {
            Transfer::Plain => None,
            Transfer::QuotedPrintable => Some(decode_quoted_printable(head.value)),
            Transfer::Base64 => decode_base64(head.value).filter(|_| !is_binary).or_else(|| {
                parameters.add("encoding", "b");
                None
            }),
        };
        let value = Charset::decode(decoded.as_deref().unwrap_or(head.value), declared, fallback);
        let value = controls::restore(value, &mut parameters);
        let value = unify_line_breaks(&value).replace('\n', "\\n");
        let mut property = Self { name: name.to_ascii_uppercase(), parameters, value };
        property.mend();
        property
    }

    /// Names of people and zones often lack the quotes that their commas and colons call for.
    fn mend(&mut self) {
        for name in ["cn", "tzid"] {
            if self.parameters.get(name).len() > 1 {
                let whole = self.parameters.take(name).join(",");
                self.parameters.add(name, &whole);
            }
        }
        if self.zone().is_some_and(|zone| zone.contains('(') && !zone.contains(')'))
            && let Some((rest, value)) = self.value.rsplit_once(':').filter(|(rest, _)| rest.contains(')'))
        {
            let zone = format!("{}:{rest}", self.parameters.take("tzid").concat());
            self.parameters.add("tzid", &zone);
            self.value = value.to_owned();
        }
    }

    /// The value as text.
    pub fn text(&self) -> String {
        Escaping::Full.unescape(&self.value).into_owned()
    }

    /// The name of the zone that it is in.
    pub fn zone(&self) -> Option<&str> {
        self.parameters.get("tzid").first().map(|name| name.trim()).filter(|name| !name.is_empty())
    }

    /// Whether the value is base64.
    pub fn is_encoded(&self) -> bool {
        self.parameters.has("encoding", "b")
    }

    pub fn encode(&self, end: LineEnd) -> Vec<u8> {
        let mut line = LineWriter::new(None, &self.name, end);
        let mut parameters = self.parameters.clone();
        let value = controls::hide(&self.value, &mut parameters);
        for (name, values) in parameters.iter() {
            match name {
                "encoding" if self.is_encoded() => line.parameter(
                    "ENCODING",
                    values.iter().map(|name| if name == "b" { "BASE64" } else { name.as_str() }),
                ),
                "value" => line.parameter("VALUE", values.iter().map(|kind| kind.to_ascii_uppercase())),
                _ => line.parameter(name, values),
            }
        }
        line.folded(&value)
    }
}

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    Escaping::Full.escape(&unify_line_breaks(text), |_, _| true, &mut escaped);
    escaped
}

/// A URI has no escapes, but some servers put a backslash before its commas and semicolons.
pub(super) fn read_uri(value: &str) -> String {
    let mut uri = String::with_capacity(value.len());
    for character in value.trim().chars() {
        if matches!(character, ',' | ';') {
            uri.truncate(uri.trim_end_matches('\\').len());
        }
        uri.push(character);
    }
    uri
}

pub(super) fn write_uri(uri: &str) -> String {
    unify_line_breaks(uri.trim()).replace('\n', "%0A")
}
