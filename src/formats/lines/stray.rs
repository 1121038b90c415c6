//! Lines that are not properties, and which of them do no harm.
//!
//! Such a line is accepted only where it has an explanation. Any other may be what is left of a real
//! property, as in `TEL:555` followed by `0101`, and passing over it would turn damage into an edit.

use super::{ByteSet, Head};

/// The most lines in a remark, and in a run of stray lines between components.
pub(crate) const MAX_STRAY_LINES: usize = 20;
const MAX_REMARK_BYTES: usize = 4096;

/// The properties that say something of an item: in both formats, only in vCard, and only in iCalendar.
const COMMON: &str = "BEGIN CATEGORIES CLASS CREATED END GEO PRODID UID URL VERSION";
const OF_CARDS: &str = "ADR AGENT ANNIVERSARY BDAY EMAIL FN GENDER IMPP KEY KIND LABEL LANG LOGO MEMBER N \
    NICKNAME NOTE ORG PHOTO RELATED REV ROLE SOUND TEL TITLE TZ";
const OF_CALENDARS: &str = "ACTION ATTACH ATTENDEE COLOR COMMENT COMPLETED CONFERENCE CONTACT DESCRIPTION DTEND \
    DTSTAMP DTSTART DUE DURATION EXDATE EXRULE LAST-MODIFIED LOCATION ORGANIZER PERCENT-COMPLETE PRIORITY RDATE \
    RECURRENCE-ID RELATED-TO REPEAT RESOURCES RRULE SEQUENCE STATUS SUMMARY TRANSP TRIGGER TZID TZOFFSETFROM \
    TZOFFSETTO";
/// Those whose value may be any words.
const WORDED: &str = "ADR AGENT CATEGORIES COMMENT CONTACT DESCRIPTION FN LABEL LOCATION NICKNAME NOTE ORG \
    RESOURCES ROLE SUMMARY TITLE";

/// Lists of names.
#[derive(Clone, Copy)]
struct Names(&'static [&'static str]);

impl Names {
    const STANDARD: Self = Self(&[COMMON, OF_CARDS, OF_CALENDARS]);

    /// The standard ones in a kind of block.
    fn of(kind: &str) -> Self {
        Self(if kind == "VCARD" { &[COMMON, OF_CARDS] } else { &[COMMON, OF_CALENDARS] })
    }

    fn has(self, name: &[u8]) -> bool {
        self.0.iter().flat_map(|list| list.split(' ')).any(|own| own.as_bytes().eq_ignore_ascii_case(name))
    }
}

fn is_extension(name: &[u8]) -> bool {
    matches!(name, [b'X' | b'x', b'-', ..])
}

/// The word that a line starts with, without any group.
fn first_word(line: &[u8]) -> &[u8] {
    let mut words = line.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
    words.next().and_then(|path| path.rsplit(|byte| *byte == b'.').next()).unwrap_or_default()
}

/// The capitals that a line starts with, as `TEL` in `TEL555`.
fn capitals(line: &[u8]) -> &[u8] {
    first_word(line).split(|byte| !byte.is_ascii_uppercase() && *byte != b'-').next().unwrap_or_default()
}

fn is_binary(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_control() && !b"\t\n\x0B\x0C\r\x1A".contains(byte))
}

/// Whether a line is one of those that git or diff3 puts around the two sides of a conflict.
fn is_conflict_marker(line: &[u8]) -> bool {
    b"<=>|".iter().any(|sign| line.starts_with(&[*sign; 7]))
}

/// Whether a line starts as a standard property does, whatever became of its colon.
fn is_remnant(line: &[u8], standard: Names) -> bool {
    match capitals(line) {
        // Many sentences and streets start with this letter.
        b"N" if !matches!(line, [b'N', b';' | b':', ..]) => is_small_remnant(line, standard),
        name => standard.has(name) || is_small_remnant(line, standard),
    }
}

/// Whether a line is like `tel 555` or `Tel;type=cell`. A name that is not in capitals is an ordinary word
/// too, so what follows it decides.
fn is_small_remnant(line: &[u8], standard: Names) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'-';
    let line = match line.iter().position(|byte| !byte.is_ascii_alphanumeric()) {
        Some(at) if line.get(at) == Some(&b'.') => line.get(at + 1..).unwrap_or_default(),
        _ => line,
    };
    let (name, rest) = line.split_at(line.iter().take_while(|byte| is_letter(byte)).count());
    let has_value = match rest.trim_ascii_start() {
        [b';', parameter @ ..] => parameter.iter().find(|byte| !is_letter(byte)) == Some(&b'='),
        _ if name.len() == 1 || name.iter().any(u8::is_ascii_uppercase) => false,
        [b'+' | b'(', first, ..] | [first, ..] if first.is_ascii_digit() => true,
        value => name == b"email" && value.contains(&b'@') && !value.trim_ascii_end().contains(&b' '),
    };
    has_value && standard.has(name)
}

/// Whether a line is like `URL for the call follows`: words after a name whose value is never words.
fn is_sentence(line: &[u8]) -> bool {
    let mut words = line.trim_ascii_end().split(|byte| *byte == b' ');
    let is_small = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_lowercase);
    words.next().is_some_and(|name| name == capitals(line) && !Names(&[WORDED]).has(name))
        && words.next().is_some_and(is_small)
        && words.next().is_some()
}

/// Whether a line with no value can be passed over within an item: a piece of an extension, such as
/// `X-APPLE-RADIUS=70`, or a person with no address.
pub(crate) fn says_nothing(line: &[u8]) -> bool {
    let name = first_word(line);
    let is_nobody =
        (line.starts_with(b"ORGANIZER;") || line.starts_with(b"ATTENDEE;")) && !line.contains(&b'@');
    let is_piece = is_extension(name) && !name.iter().any(u8::is_ascii_lowercase);
    (is_nobody || is_piece) && !is_binary(line)
}

/// Whether a line outside any item is plain text, and no remnant of one.
pub(crate) fn is_aside(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    // A file may be cut within the word BEGIN.
    let is_cut =
        !line.is_empty() && b"BEGIN".get(..line.len()).is_some_and(|it| it.eq_ignore_ascii_case(line));
    let has_marker =
        line.windows(4).any(|word| [b"GIN:", b"END:"].iter().any(|it| word.eq_ignore_ascii_case(*it)));
    let is_property = Head::parse(line).is_ok_and(|head| Names::STANDARD.has(head.name.as_bytes()));
    // A row of `=` alone underlines a title.
    let is_conflict = is_conflict_marker(line) && !line.starts_with(b"=");
    !(is_cut
        || is_conflict
        || has_marker
        || is_property
        || is_remnant(line, Names::STANDARD)
        || is_binary(line))
}

/// Whether text outside any card or calendar is only a few words about the file.
pub(crate) fn is_remark(text: &[u8]) -> bool {
    let lines = || text.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty());
    text.len() <= MAX_REMARK_BYTES && lines().count() <= MAX_STRAY_LINES && lines().all(is_aside)
}

/// Whether these bytes start with a property's name in capitals. It says no when in doubt.
pub(super) fn starts_plainly(bytes: &[u8]) -> bool {
    const IN_NAME: ByteSet = ByteSet::CAPITALS.and(b"-");
    match IN_NAME.split_run(bytes) {
        ([], _) => false,
        (_, [b':', value @ ..]) => !value.starts_with(b"geo:"),
        (_, [b';', next, ..]) => next.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Whether a line is like `10:30 coffee`, or like the last line of an Apple place's title, `Austria:geo:48,16`.
pub(super) fn is_time_or_place(name: &[u8], value: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_digit)
        || value.starts_with(b"geo:") && !Names::STANDARD.has(name) && !is_extension(name)
}

/// A value that people type, whose line breaks some programs write as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typed {
    /// A name or a title.
    Phrase,
    /// A note, an address or an extension. Its lines may look like properties, as `Dial-in: 555` does.
    Passage {
        /// Its name is in capitals, so its program would not write another as `Location`.
        in_capitals: bool,
        /// Only a note is likely to have headings, such as `Title: none`.
        is_note: bool,
    },
}

impl Typed {
    /// What the property that starts with these bytes holds, if it is typed text.
    pub fn of(line: &[u8]) -> Option<Self> {
        let name = first_word(line);
        let is_any = |names: &[&str]| names.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(name));
        let is_note = is_any(&["NOTE", "DESCRIPTION", "COMMENT"]);
        if is_note || is_any(&["ADR", "LABEL", "LOCATION"]) || is_extension(name) {
            return Some(Self::Passage { in_capitals: !name.iter().any(u8::is_ascii_lowercase), is_note });
        }
        is_any(&["SUMMARY", "FN", "ORG", "TITLE", "ROLE"]).then_some(Self::Phrase)
    }

    /// Whether a line that is not indented is more of the text, in a block of this kind.
    pub fn goes_on_in(self, line: &[u8], kind: &str) -> bool {
        let standard = Names::of(kind);
        match (Head::parse(line), self) {
            (Ok(head), Self::Passage { in_capitals, is_note }) => {
                reads_as_text(&head, in_capitals, is_note, standard)
            }
            (Ok(_), Self::Phrase) => false,
            (Err(_), _) => {
                let is_damage = is_remnant(line, standard) && (self == Self::Phrase || !is_sentence(line));
                !(is_damage || is_conflict_marker(line) || says_nothing(line) || is_binary(line))
            }
        }
    }

    /// Whether a property could also be a line of this text, as `Tel: 555 0100` could be of a note.
    pub fn may_hold(self, head: &Head<'_>) -> bool {
        self == Self::Passage { in_capitals: true, is_note: true }
            && is_heading(head)
            && !is_extension(head.name.as_bytes())
            && head.value.starts_with(b" ")
    }
}

/// Whether a line starts as people write a heading: in mixed case, with no group or parameter.
fn is_heading(head: &Head<'_>) -> bool {
    let name = head.name.as_bytes();
    let is_mixed = name.iter().any(u8::is_ascii_lowercase) && name.iter().any(u8::is_ascii_uppercase);
    is_mixed && head.group.is_none() && head.parameters.is_empty()
}

/// Whether a value has the form that only its property's values have, as `555 0100` after `Tel:`.
/// A status, a duration and people have none: a pasted invitation must not cancel an event or invite anyone.
fn has_own_form(name: &[u8], value: &[u8]) -> bool {
    let value = value.trim_ascii();
    let is_word = !value.contains(&b' ');
    let leading_digits = |signs: &[u8]| {
        let start = value.iter().take_while(|byte| byte.is_ascii_digit() || signs.contains(byte));
        start.filter(|byte| byte.is_ascii_digit()).count()
    };
    match &name.to_ascii_uppercase()[..] {
        b"TEL" => leading_digits(b"+-()/. ") >= 3 || value.starts_with(b"tel:"),
        b"EMAIL" => is_word && value.contains(&b'@'),
        b"URL" | b"IMPP" => is_word && value.iter().any(|byte| b":.".contains(byte)),
        b"UID" => is_word && value.iter().any(u8::is_ascii_digit),
        b"BDAY" | b"ANNIVERSARY" => is_word && leading_digits(b"-") >= 4,
        b"DTSTART" | b"DTEND" | b"DUE" | b"EXDATE" | b"RDATE" | b"RECURRENCE-ID" => leading_digits(b"") == 8,
        b"RRULE" => is_word && value.contains(&b'='),
        b"N" | b"ADR" => value.contains(&b';'),
        _ => false,
    }
}

/// Whether what could be a property is a line of the passage above it.
fn reads_as_text(head: &Head<'_>, in_capitals: bool, is_note: bool, standard: Names) -> bool {
    let name = head.name.as_bytes();
    let has_small = name.iter().any(u8::is_ascii_lowercase);
    let is_heading = in_capitals && is_heading(head);
    if is_extension(name) {
        return false;
    }
    if standard.has(name) {
        // A property that is taken for text counts as removed everywhere. `End: 5pm` could be none.
        let may_be_text = is_note && !has_own_form(name, head.value) || Names(&["BEGIN END"]).has(name);
        return may_be_text && is_heading && matches!(head.value, [] | [b' ', ..]);
    }
    is_heading
        || has_small && (head.value.starts_with(b" ") || head.value.starts_with(b"//"))
        || head.parameters.is_empty() && is_time_or_place(name, head.value)
}
