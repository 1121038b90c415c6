//! Lines that are not properties, and which of them do no harm.
//!
//! Such a line is accepted only where it has an explanation. Any other may be what is left of a real
//! property, as in `TEL:555` followed by `0101`, and passing over it would turn damage into an edit.

use super::Head;

/// The most lines in a remark, and in a run of stray lines between components.
pub(crate) const MAX_STRAY_LINES: usize = 20;
const MAX_REMARK_BYTES: usize = 4096;

/// The properties of vCard and iCalendar that say something of an item.
const STANDARD: &str = "ACTION ADR AGENT ANNIVERSARY ATTACH ATTENDEE BDAY BEGIN CATEGORIES CLASS COLOR COMMENT \
    COMPLETED CONFERENCE CONTACT CREATED DESCRIPTION DTEND DTSTAMP DTSTART DUE DURATION EMAIL END EXDATE EXRULE \
    FN GENDER GEO IMPP KEY KIND LABEL LANG LAST-MODIFIED LOCATION LOGO MEMBER N NICKNAME NOTE ORG ORGANIZER \
    PERCENT-COMPLETE PHOTO PRIORITY PRODID RDATE RECURRENCE-ID RELATED RELATED-TO REPEAT RESOURCES REV ROLE \
    RRULE SEQUENCE SOUND STATUS SUMMARY TEL TITLE TRANSP TRIGGER TZ TZID TZOFFSETFROM TZOFFSETTO UID URL VERSION";

fn is_standard(name: &[u8]) -> bool {
    STANDARD.split(' ').any(|own| own.as_bytes().eq_ignore_ascii_case(name))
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
fn is_remnant(line: &[u8]) -> bool {
    match capitals(line) {
        // Many sentences and streets start with this letter.
        b"N" if !matches!(line, [b'N', b';' | b':', ..]) => is_small_remnant(line),
        name => is_standard(name) || is_small_remnant(line),
    }
}

/// Whether a line is like `tel 555` or `Tel;type=cell`. A name that is not in capitals is an ordinary word
/// too, so what follows it decides.
fn is_small_remnant(line: &[u8]) -> bool {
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
    has_value && is_standard(name)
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
    let is_property = Head::parse(line).is_ok_and(|head| is_standard(head.name.as_bytes()));
    // A row of `=` alone underlines a title.
    let is_conflict = is_conflict_marker(line) && !line.starts_with(b"=");
    !(is_cut || is_conflict || has_marker || is_property || is_remnant(line) || is_binary(line))
}

/// Whether text outside any card or calendar is only a few words about the file.
pub(crate) fn is_remark(text: &[u8]) -> bool {
    let lines = || text.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty());
    text.len() <= MAX_REMARK_BYTES && lines().count() <= MAX_STRAY_LINES && lines().all(is_aside)
}

/// Whether these bytes start with a property's name in capitals. It says no when in doubt.
pub(super) fn starts_plainly(bytes: &[u8]) -> bool {
    let length = bytes.iter().take_while(|byte| byte.is_ascii_uppercase() || **byte == b'-').count();
    match bytes.split_at(length) {
        ([], _) => false,
        (_, [b':', value @ ..]) => !value.starts_with(b"geo:"),
        (_, [b';', next, ..]) => next.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Whether a line is like `10:30 coffee`, or like the last line of an Apple place's title, `Austria:geo:48,16`.
pub(super) fn is_time_or_place(name: &[u8], value: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_digit)
        || value.starts_with(b"geo:") && !is_standard(name) && !is_extension(name)
}

/// A value that people type, whose line breaks some programs write as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typed {
    /// A name or a title.
    Phrase,
    /// A note or an address. Its lines may look like properties, as `Dial-in: 555` does.
    Passage,
}

impl Typed {
    /// What the property that starts with these bytes holds, if it is typed text.
    pub fn of(line: &[u8]) -> Option<Self> {
        let name = first_word(line);
        let is_any = |names: &[&str]| names.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(name));
        if is_any(&["NOTE", "DESCRIPTION", "COMMENT", "ADR", "LABEL", "LOCATION"]) || is_extension(name) {
            return Some(Self::Passage);
        }
        is_any(&["SUMMARY", "FN", "ORG", "TITLE", "ROLE"]).then_some(Self::Phrase)
    }

    /// Whether a line that is not indented is more of the text.
    pub fn goes_on_in(self, line: &[u8]) -> bool {
        let reads_as_text = |head: Head<'_>| {
            let name = head.name.as_bytes();
            let is_word = name.iter().any(u8::is_ascii_lowercase)
                && (head.value.starts_with(b" ") || head.value.starts_with(b"//"));
            let is_text = is_word || head.parameters.is_empty() && is_time_or_place(name, head.value);
            self == Self::Passage && is_text && !is_standard(name) && !is_extension(name)
        };
        match Head::parse(line) {
            Ok(head) => reads_as_text(head),
            Err(_) => {
                !(is_conflict_marker(line) || is_remnant(line) || says_nothing(line) || is_binary(line))
            }
        }
    }
}
