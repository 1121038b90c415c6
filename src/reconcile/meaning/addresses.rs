//! Postal addresses.

use super::words;
use crate::config::ADDRESS_PARTS;
use crate::record::Value;

/// A line for each country: its codes, and its names as plain words. The names are from the Unicode CLDR.
const COUNTRIES: &str = include_str!("countries.txt");

/// A part of an address, or nothing. One that is a single text is a street.
pub fn part<'v>(address: &'v Value, name: &str) -> &'v str {
    let whole = || address.unlabelled().as_text().filter(|_| name == "street");
    address.as_structure().and_then(|parts| parts.text(name)).or_else(whole).unwrap_or_default()
}

/// Plain words, abbreviated as far as people do.
pub fn street(text: &str) -> String {
    let mut street = String::with_capacity(text.len());
    for word in words::plain(text).split(' ') {
        let short = match word {
            "street" | "saint" => "st",
            "road" => "rd",
            "avenue" | "avenida" | "av" | "avda" => "ave",
            "boulevard" | "bd" => "blvd",
            "drive" => "dr",
            "lane" => "ln",
            "place" | "platz" => "pl",
            "square" => "sq",
            "court" => "ct",
            "crescent" => "cres",
            "apartment" => "apt",
            "north" => "n",
            "south" => "s",
            "east" => "e",
            "west" => "w",
            _ if word.ends_with("strasse") => &word[..word.len() - "asse".len()],
            _ if word.ends_with("straat") => &word[..word.len() - "aat".len()],
            _ => word,
        };
        // Hauptstraße is also written Haupt-Straße.
        if !street.is_empty() && short != "str" {
            street.push(' ');
        }
        street.push_str(short);
    }
    street
}

/// A text that all spellings of an address share. The house's number may come first or last.
pub fn key(address: &Value) -> String {
    let first = ["street", "po_box", "city"].into_iter().map(|name| street(part(address, name)));
    words::sorted(&first.into_iter().find(|text| !text.is_empty()).unwrap_or_default()).into_owned()
}

fn is_same_country(left: &str, right: &str) -> bool {
    let [ours, theirs] = [left, right].map(|it| words::plain(it).replace(' ', ""));
    let has = |line: &str, wanted: &str| {
        line.split('|').any(|name| name.bytes().filter(|byte| *byte != b' ').eq(wanted.bytes()))
    };
    ours == theirs || COUNTRIES.lines().any(|line| has(line, &ours) && has(line, &theirs))
}

fn is_same_part(name: &str, left: &str, right: &str) -> bool {
    let plain = |text: &str| match name {
        "postal_code" => words::plain(text).replace(' ', ""),
        // The numbers keep their order: flat 2 at number 14 is not flat 14 at number 2.
        _ => {
            words::sorted(&street(text)).into_owned()
                + &text.replace(|letter: char| !letter.is_ascii_digit(), "")
        }
    };
    match name {
        _ if left == right => true,
        "country" => is_same_country(left, right),
        _ => words::spellings(left)
            .any(|ours| words::spellings(right).any(|theirs| plain(&ours) == plain(&theirs))),
    }
}

/// Two that name a street or a box are one unless they differ in a part that both have. Any others, such as two
/// that have only a town, must have the same parts.
pub fn are_same(left: &Value, right: &Value) -> bool {
    let is_filled = |address, name| !part(address, name).trim().is_empty();
    let both_have = |name| is_filled(left, name) && is_filled(right, name);
    let is_located = both_have("street") || both_have("po_box");
    ADDRESS_PARTS.into_iter().any(both_have)
        && ADDRESS_PARTS.into_iter().all(|name| match name {
            _ if !both_have(name) => is_located || is_filled(left, name) == is_filled(right, name),
            // The postal code says which it is, and IL is Illinois.
            "region" if both_have("postal_code") => true,
            _ => is_same_part(name, part(left, name), part(right, name)),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_countries_is_in_plain_words() {
        let names = COUNTRIES.lines().flat_map(|line| line.split('|'));
        assert_eq!(Vec::from_iter(names.filter(|name| words::plain(name) != *name)), [""; 0]);
    }
}
