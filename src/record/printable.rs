//! Users' text, made safe for a terminal or a log.

use std::fmt::{self, Write};

/// Displays text with its control and direction-changing characters escaped.
pub(crate) struct Printable<'a>(pub &'a str);

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.contains(is_unsafe) {
            return f.pad(self.0);
        }
        self.0.chars().try_for_each(|c| match is_unsafe(c) {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_line_ends_are_shown_not_obeyed() {
        assert_eq!(Printable("Zoë\u{1b}[2J\n\u{202e}").to_string(), r"Zoë\u{1b}[2J\n\u{202e}");
    }
}
