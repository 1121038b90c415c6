//! Lists what one vCard file has and another lacks. It shares no code with the library, and needs
//! only `base64` and `encoding_rs`.
//!
//! It disregards spelling: order, folds, escapes, encodings, the case of names and parameters, group
//! numbers, the punctuation of dates, Apple's names for KIND and MEMBER, and the parameters CHARSET, ENCODING and VALUE.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::{Encoding, WINDOWS_1252};

#[derive(Debug)]
struct Fact {
    group: Option<String>,
    name: String,
    parameters: BTreeSet<String>,
    value: String,
}

/// Each property of `input`, with its parameters and the rest of its group, that `output` lacks.
/// A card is compared with the card of `output` that has the most of it, and repeats are counted.
pub fn lost(input: &[u8], output: &[u8]) -> Vec<String> {
    let copies = cards(output);
    let lost_of = |(index, card): (usize, &Vec<Fact>)| {
        let least = copies.iter().map(|copy| missing(card, copy)).min_by_key(Vec::len);
        let lost = least.unwrap_or_else(|| vec!["all of it".to_owned()]);
        lost.into_iter().map(move |what| format!("card {}: {what}", index + 1))
    };
    cards(input).iter().enumerate().flat_map(lost_of).collect()
}

fn missing(card: &[Fact], copy: &[Fact]) -> Vec<String> {
    let group_of = |fact: &Fact, card: &[Fact]| -> BTreeSet<String> {
        let members = card.iter().filter(|other| other.group.is_some() && other.group == fact.group);
        members.map(|other| format!("{}:{}", other.name, other.value)).collect()
    };
    let mut free: Vec<&Fact> = copy.iter().collect();
    free.sort_by_key(|fact| (fact.parameters.len(), fact.group.is_some()));
    let mut lost = Vec::new();
    for fact in card {
        let found = free.iter().position(|other| {
            (&other.name, &other.value) == (&fact.name, &fact.value)
                && other.parameters.is_superset(&fact.parameters)
                && group_of(other, copy).is_superset(&group_of(fact, card))
        });
        match found {
            Some(at) => drop(free.remove(at)),
            None => lost.push(format!("{fact:?}").chars().take(300).collect()),
        }
    }
    lost
}

/// Logical lines in which each character stands for one byte.
fn lines(file: &[u8]) -> Vec<String> {
    let unicode = Encoding::for_bom(file).map(|(encoding, _)| encoding.decode(file).0);
    let bytes = unicode.as_ref().map_or(file, |text| text.as_bytes());
    let text: String = bytes.iter().copied().map(char::from).collect();
    let mut lines: Vec<String> = Vec::new();
    for line in text.replace("\r\n", "\n").split(['\r', '\n']) {
        match lines.last_mut() {
            Some(last) if last.ends_with('=') && last.to_uppercase().contains("QUOTED-PRINTABLE") => {
                last.pop();
                last.push_str(line);
            }
            Some(last) if line.starts_with([' ', '\t']) => last.extend(line.chars().skip(1)),
            Some(last) if !line.contains(':') => last.push_str(line),
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

fn cards(file: &[u8]) -> Vec<Vec<Fact>> {
    let lines = lines(file);
    let cards = lines.split(|line| line.eq_ignore_ascii_case("END:VCARD"));
    let cards = cards.filter(|card| card.iter().any(|line| line.contains(':')));
    cards
        .map(|card| {
            let label = |line: &String| {
                let upper = line.to_uppercase();
                Encoding::for_label(upper.split_once("CHARSET=")?.1.split([';', ':']).next()?.as_bytes())
            };
            let legacy = card.iter().filter_map(label).find(|found| found.is_single_byte());
            card.iter().flat_map(|line| facts(line, legacy.unwrap_or(WINDOWS_1252))).collect()
        })
        .collect()
}

fn decode(raw: &str, is_quoted_printable: bool, legacy: &'static Encoding) -> String {
    let mut bytes = Vec::new();
    let mut characters = raw.chars();
    while let Some(character) = characters.next() {
        let hex = characters.as_str().get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        match hex.filter(|_| is_quoted_printable && character == '=') {
            Some(byte) => bytes.extend(characters.nth(1).map(|_| byte)),
            None => bytes.push(character as u8),
        }
    }
    bytes.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), legacy.decode(chunk.invalid()).0]).collect()
}

fn facts(line: &str, legacy: &'static Encoding) -> Vec<Fact> {
    let mut quoted = false;
    let mut outside_quotes = |stop: char, character: char| {
        quoted ^= character == '"';
        character == stop && !quoted
    };
    let Some((head, raw)) = line.split_once(|character| outside_quotes(':', character)) else {
        return vec![];
    };
    let head = decode(head, false, legacy).to_lowercase();
    let mut words = head.split(|character| outside_quotes(';', character));
    let path = words.next().unwrap_or_default();
    let (group, name) = path.rsplit_once('.').map_or((None, path), |(group, name)| (Some(group), name));
    let name = name.strip_prefix("x-addressbookserver-").unwrap_or(name);
    let mut parameters = BTreeSet::new();
    for word in words {
        let (key, values) = word.split_once('=').unwrap_or(("type", word));
        for value in values.replace('"', "").split(',').filter(|value| !value.is_empty()) {
            parameters.extend(parameter(key, value));
        }
    }
    let mut value = decode(raw, head.contains("quoted-printable"), legacy).replace("\r\n", "\n");
    // After a fingerprint, this parameter has the offset and the code of each control character.
    if let Some(mark) = parameters.iter().find(|parameter| parameter.starts_with("x-hubsync-controls=")) {
        for (at, code) in mark.rsplit('-').filter_map(|place| place.split_once('.')) {
            let (at, code): (usize, u8) = (at.parse().unwrap(), code.parse().unwrap());
            let length = if matches!(code, 11 | 12) { "\\n".len() } else { 0 };
            value.replace_range(at..at + length, &char::from(code).to_string());
        }
    }
    value = value.replace("\\n", "\n").replace("\\N", "\n").replace('\\', "");
    if let Some((media_type, data)) = value.strip_prefix("data:").and_then(|uri| uri.split_once(";base64,")) {
        parameters.extend(parameter("mediatype", media_type));
        value = binary(data);
    } else if head.contains("base64") || head.contains("encoding=b") {
        value = binary(&value);
    }
    let value = value.trim_end_matches(';');
    let values = match name {
        "begin" | "version" => vec![],
        // A card must have these, so an empty one says nothing.
        "n" | "fn" if value.is_empty() => vec![],
        "categories" => value.split(',').map(|category| category.trim().to_owned()).collect(),
        "bday" | "anniversary" | "rev" => vec![value.replace(['-', ':'], "")],
        "geo" => vec![value.trim_start_matches("geo:").replace(';', ",")],
        "tel" => vec![value.trim().trim_start_matches("tel:").to_owned()],
        "uid" | "email" | "url" | "kind" => vec![value.trim().to_owned()],
        _ => vec![value.to_owned()],
    };
    let fact = |value| Fact {
        group: group.map(str::to_owned),
        name: name.to_owned(),
        parameters: parameters.clone(),
        value,
    };
    values.into_iter().map(fact).collect()
}

fn parameter(key: &str, value: &str) -> Option<String> {
    Some(match (key, value) {
        ("charset" | "encoding" | "value", _) | (_, "application/octet-stream") => return None,
        ("type", "quoted-printable" | "base64" | "8bit") => return None,
        ("pref", "1") => "type=pref".to_owned(),
        ("mediatype", "application/pkix-cert") => "type=x509".to_owned(),
        ("mediatype", "application/pgp-keys") => "type=pgp".to_owned(),
        ("mediatype", _) => format!("type={}", value.rsplit('/').next()?),
        _ => format!("{key}={value}"),
    })
}

fn binary(base64: &str) -> String {
    let digits = base64.replace(|character: char| character.is_whitespace() || character == '=', "");
    let padded = format!("{digits}{}", "=".repeat(digits.len().next_multiple_of(4) - digits.len()));
    STANDARD.decode(padded).map_or(digits, |bytes| format!("{bytes:02x?}"))
}

#[test]
fn the_inventory_notices_each_kind_of_loss() {
    let whole = "a1.TEL;TYPE=work;X-A=b:1\na1.X-ABLabel:Desk\nNOTE:x\nNOTE:x\nPHOTO;ENCODING=b:AAEC";
    let card = |lines: &str| format!("BEGIN:VCARD\nVERSION:3.0\n{lines}\nEND:VCARD\n");
    let lost_in = |lines: &str| lost(card(whole).as_bytes(), card(lines).as_bytes()).len();
    assert_eq!(lost_in(&whole.replace("a1.", "item7.").replace("TYPE=work", "WORK")), 0);
    for (from, to, count) in [
        (";X-A=b", "", 1),
        ("work", "home", 1),
        ("NOTE:x\nNOTE:x", "NOTE:x", 1),
        ("a1.X", "a2.X", 2),
        ("AAEC", "AAED", 1),
    ] {
        assert_eq!(lost_in(&whole.replace(from, to)), count, "{from}");
    }
    assert_eq!(lost(card(whole).as_bytes(), b""), ["card 1: all of it"]);
}
