//! Writes one logical line.

use super::LineEnd;
use super::stray::is_time_or_place;
use super::text::encode_carets;

/// The longest physical line that the standards advise, in bytes.
const WIDTH: usize = 75;

/// A line in the making. Names must have been checked, and a value must hold no raw line break
/// unless it is written as quoted-printable.
#[derive(Debug)]
pub(crate) struct LineWriter {
    head: String,
    end: LineEnd,
}

impl LineWriter {
    pub fn new(group: Option<&str>, name: &str, end: LineEnd) -> Self {
        Self { head: group.map_or_else(|| name.to_owned(), |group| format!("{group}.{name}")), end }
    }

    /// Adds a parameter that has no name.
    pub fn bare(&mut self, word: &str) {
        self.head.extend([";", word]);
    }

    pub fn parameter(&mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        self.bare(name);
        for (index, value) in values.into_iter().enumerate() {
            let value = encode_carets(value.as_ref());
            let quote = if value.contains([',', ';', ':']) || value.ends_with('\\') { "\"" } else { "" };
            self.head.extend([if index == 0 { "=" } else { "," }, quote, &value, quote]);
        }
    }

    /// Whether the line needs no fold with this value.
    pub fn fits(&self, value: &str) -> bool {
        self.head.len() + 1 + value.len() <= WIDTH
    }

    /// The line, folded between characters.
    pub fn folded(mut self, value: &str) -> Vec<u8> {
        // With no parameter it would be read as more of a note above it.
        let name = self.head.rsplit('.').next().unwrap_or_default();
        if is_time_or_place(name.as_bytes(), value.as_bytes()) && !self.head.contains(';') {
            self.parameter("CHARSET", ["UTF-8"]);
        }
        let mut line = Vec::with_capacity(self.head.len() + value.len() + 3);
        fold_line(&[&self.head, ":", value].concat(), self.end, &mut line);
        line
    }

    /// The line with its value on indented lines of its own, and a blank line to end them.
    pub fn indented(self, value: &str) -> Vec<u8> {
        let mut line = [self.head.as_bytes(), b":", self.end.0, b" "].concat();
        fold(value, WIDTH - 1, self.end, &mut line);
        line.extend_from_slice(self.end.0);
        line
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

/// Appends a whole line, folded between characters.
pub(crate) fn fold_line(text: &str, end: LineEnd, out: &mut Vec<u8>) {
    fold(text, WIDTH, end, out);
}

fn fold(mut text: &str, mut room: usize, end: LineEnd, out: &mut Vec<u8>) {
    while let Some((piece, rest)) = text.split_at_checked(text.floor_char_boundary(room)) {
        out.extend_from_slice(piece.as_bytes());
        out.extend_from_slice(end.0);
        if rest.is_empty() {
            break;
        }
        out.push(b' ');
        (text, room) = (rest, WIDTH - 1);
    }
}
