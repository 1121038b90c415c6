//! The short way against the general one.

use super::{read, write};
use crate::formats::vcard::decode::Decoded;
use crate::formats::vcard::edit::{Required, rewrite};
use crate::formats::vcard::layout::{SETS, SINGLES};
use crate::formats::vcard::{Version, read as general};

const HEADS: [&str; 7] =
    ["", ";TYPE=WORK", ";type=voice;TYPE=pref,Fax,INTERNET,home", ";TYPE=car", ";X-A=1", ";TYPE=", ";CELL"];
const VALUES: [&str; 14] = [
    "Ada",
    " Ada ",
    "",
    " ;",
    "a;b",
    ";;a; ;b",
    "a;b;c;d;e;f;g;h",
    "a\\, b\\nc\\\\,d\\;",
    "Zoe\u{308}",
    "tel:1",
    "1985-12-10",
    "19851210T100000Z",
    "bell\u{7}",
    "a very long text that goes on past the end of its line, and \r\n is then folded ééééééééééé",
];
const OTHERS: [&str; 4] =
    ["", "FN:Ada\r\nN:King;Ada\r\nTEL:1\r\n", "X-A:1\r\nCATEGORIES:a\r\n", "g.EMAIL:a\r\ng.X-B:1\r\n"];

#[test]
fn both_ways_agree_on_every_property() {
    let (mut reads, mut writes) = (0, 0);
    for name in SINGLES.iter().map(|single| single.property).chain(SETS.iter().map(|set| set.property)) {
        for (head, value) in HEADS.iter().flat_map(|head| VALUES.map(|value| (head, value))) {
            for (other, version) in
                OTHERS.iter().flat_map(|other| [Version::V3_0, Version::V4_0].map(|it| (other, it)))
            {
                let card = |lines: &str| format!("BEGIN:VCARD\r\nVERSION:{version}\r\n{lines}END:VCARD\r\n");
                let (empty, card) = (card(""), card(&format!("{name}{head}:{value}\r\n{other}")));
                let record = general::record(&general::units(&Decoded::new(card.as_bytes(), version)));
                if let Some(short) = read(card.as_bytes(), version) {
                    assert_eq!(short, record, "{card}");
                    reads += 1;
                }
                if let Some((short, is_plain)) = write(&record, version) {
                    let long =
                        rewrite(&Decoded::new(empty.as_bytes(), version), &[], &record, Required::Added);
                    assert_eq!(String::from_utf8(short), String::from_utf8(long.unwrap()), "{card}");
                    writes += usize::from(is_plain);
                }
            }
        }
    }
    assert!(reads > 10_000 && writes > 100, "the short way was seldom taken: {reads} reads, {writes} writes");
}
