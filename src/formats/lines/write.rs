//! Writes one logical line.

use super::stray::is_time_or_place;
use super::text::encode_carets;
use super::{ByteSet, LineEnd};

/// The longest physical line that the standards advise, in bytes.
const WIDTH: usize = 75;
const NEEDS_QUOTES: ByteSet = ByteSet::of(b",;:");

/// A line in the making. Names must have been checked, and a value must hold no raw line break
/// unless it is written as quoted-printable.
#[derive(Debug)]
pub(crate) struct LineWriter {
    head: String,
    end: LineEnd,
}

impl LineWriter {
    pub fn new(group: Option<&str>, name: &str, end: LineEnd) -> Self {
        // Room for a whole line, so that most are made with one allocation.
        let mut head = String::with_capacity(2 * WIDTH);
        if let Some(group) = group {
            head.extend([group, "."]);
        }
        head.push_str(name);
        Self { head, end }
    }

    /// Adds a parameter that has no name.
    pub fn bare(&mut self, word: &str) {
        self.head.push(';');
        self.head.push_str(word);
    }

    /// Adds a parameter, with its name in capitals.
    pub fn parameter(&mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        let start = self.head.len();
        self.bare(name);
        if let Some(name) = self.head.get_mut(start..) {
            name.make_ascii_uppercase();
        }
        for (index, value) in values.into_iter().enumerate() {
            let value = encode_carets(value.as_ref());
            self.head.push(if index == 0 { '=' } else { ',' });
            if NEEDS_QUOTES.is_in(&value) || value.ends_with('\\') {
                self.head.extend(["\"", &value, "\""]);
            } else {
                self.head.push_str(&value);
            }
        }
    }

    /// Whether the line needs no fold with this value.
    pub fn fits(&self, value: &str) -> bool {
        self.head.len() + 1 + value.len() <= WIDTH
    }

    /// The line, folded between characters.
    pub fn folded(mut self, value: &str) -> Vec<u8> {
        // With no parameter it would be read as more of a note above it.
        let name = self.head.as_bytes().rsplit(|byte| *byte == b'.').next().unwrap_or_default();
        if is_time_or_place(name, value.as_bytes()) && !self.head.contains(';') {
            self.parameter("CHARSET", ["UTF-8"]);
        }
        self.head.push(':');
        self.head.push_str(value);
        fold(self.head.into_bytes(), WIDTH, self.end)
    }

    /// The line with its value on indented lines of its own, and a blank line to end them.
    pub fn indented(self, value: &str) -> Vec<u8> {
        let value = fold(value.into(), WIDTH - 1, self.end);
        [self.head.as_bytes(), b":", self.end.0, b" ", &value, self.end.0].concat()
    }

    /// The line as quoted-printable UTF-8, with soft breaks only between characters. The crate
    /// `quoted_printable` breaks anywhere, so a note could start a line with `END:VCARD`.
    pub fn quoted_printable(mut self, value: &str) -> Vec<u8> {
        self.head.push_str(";CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:");
        let (mut column, mut line) = (self.head.len(), self.head.into_bytes());
        let mut characters = value.chars().peekable();
        while let Some(character) = characters.next() {
            let mut buffer = [0; 4];
            let bytes =
                if character == '\n' { "\r\n" } else { character.encode_utf8(&mut buffer) }.as_bytes();
            if column + 3 * bytes.len() > WIDTH {
                line.extend(b"=".iter().chain(self.end.0));
                column = 0;
            }
            // After a soft break, text must look neither like a fold nor like BEGIN or END.
            let literal = match character {
                ' ' => column > 0 && characters.peek().is_some(),
                'B' | 'b' | 'E' | 'e' => column > 0,
                _ => character.is_ascii_graphic() && character != '=',
            };
            for byte in bytes {
                if literal {
                    line.push(*byte);
                } else {
                    line.extend_from_slice(format!("={byte:02X}").as_bytes());
                }
            }
            column += if literal { 1 } else { 3 * bytes.len() };
        }
        line.extend_from_slice(self.end.0);
        line
    }
}

/// Folds one line of a vCard or an iCalendar object at 75 bytes, between characters, and ends it with CRLF. It is
/// for a connector that rewrites single lines.
pub fn fold_line(line: &[u8]) -> Vec<u8> {
    fold(line.to_vec(), WIDTH, LineEnd(b"\r\n"))
}

/// The text with its line end, folded between characters. Its first line has `room` bytes.
fn fold(mut lines: Vec<u8>, room: usize, end: LineEnd) -> Vec<u8> {
    let overflow = lines.split_off(fitting(&lines, room));
    let mut rest = overflow.as_slice();
    lines.extend_from_slice(end.0);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(fitting(rest, WIDTH - 1));
        lines.push(b' ');
        lines.extend_from_slice(piece);
        lines.extend_from_slice(end.0);
    }
    lines
}

/// How many bytes fit in `room` without parting a character of UTF-8.
fn fitting(text: &[u8], room: usize) -> usize {
    let starts_character = |at: &usize| text[*at] & 0xc0 != 0x80;
    if text.len() <= room { text.len() } else { (room - 3..=room).rfind(starts_character).unwrap_or(room) }
}
