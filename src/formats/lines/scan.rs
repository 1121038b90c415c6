//! Finds where each logical line begins and ends, and unfolds it.

use std::borrow::Cow;

use super::fault::LOST_TEXT;
use super::stray::{MAX_STRAY_LINES, Typed, starts_plainly};
use super::{Head, Transfer};

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A line at least this long was folded because it was full, not because a word had ended.
const FULL_LINE_BYTES: usize = 72;

/// The most lines that continue one value without being indented.
const MAX_LOOSE_LINES: usize = 1000;

/// The bytes that end a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LineEnd(pub &'static [u8]);

impl LineEnd {
    pub const CRLF: Self = Self(b"\r\n");

    /// The first line end in `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        physical(bytes).1.unwrap_or(Self::CRLF)
    }
}

/// The first physical line, its end, and what follows. CR CR LF is what a text-mode copy makes of CR LF.
fn physical(bytes: &[u8]) -> (&[u8], Option<LineEnd>, &[u8]) {
    let at = memchr::memchr2(b'\r', b'\n', bytes);
    let (line, rest) = at.and_then(|at| bytes.split_at_checked(at)).unwrap_or((bytes, &[]));
    match rest {
        [b'\r', b'\n', rest @ ..] => (line, Some(LineEnd::CRLF), rest),
        [b'\r', b'\r', b'\n', rest @ ..] => (line, Some(LineEnd(b"\r\r\n")), rest),
        [b'\r', rest @ ..] => (line, Some(LineEnd(b"\r")), rest),
        [b'\n', rest @ ..] => (line, Some(LineEnd(b"\n")), rest),
        _ => (line, None, rest),
    }
}

pub(crate) fn ends_mid_line(bytes: &[u8]) -> bool {
    !matches!(bytes.last(), None | Some(b'\r' | b'\n'))
}

/// The same lines with another line end.
pub(crate) fn with_line_end(mut bytes: &[u8], end: LineEnd) -> Vec<u8> {
    let mut lines = Vec::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let (line, _, rest) = physical(bytes);
        lines.extend(line.iter().chain(end.0));
        bytes = rest;
    }
    lines
}

/// Puts runs of whole lines together, in a block of this kind. An edit may bring a line such as `Title: Countess`
/// below a note that would take it for more of its text; that line's name is put in capitals.
pub(crate) fn concat_lines<'a>(runs: impl Iterator<Item = &'a [u8]>, kind: &'static str) -> Vec<u8> {
    let (mut bytes, mut above) = (Vec::with_capacity(1024), &[][..]);
    for run in runs.filter(|run| !run.is_empty()) {
        let typed = || Typed::of(Scanner::new(above, kind).last()?.bytes);
        let is_taken =
            !starts_plainly(run) && typed().is_some_and(|it| Scanner::new(run, kind).continues(it));
        let name = is_taken.then(|| memchr::memchr2(b':', b';', run)).flatten().unwrap_or(0);
        let (name, rest) = run.split_at(name);
        bytes.extend(name.iter().map(u8::to_ascii_uppercase));
        bytes.extend_from_slice(rest);
        above = run;
    }
    bytes
}

/// The part of `whole` that comes before its suffix `rest`.
pub(super) fn before<'a>(whole: &'a [u8], rest: &[u8]) -> &'a [u8] {
    whole.get(..whole.len().saturating_sub(rest.len())).unwrap_or_default()
}

fn strip_word<'a>(bytes: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(word.len())?;
    (start == word.as_bytes() || start.eq_ignore_ascii_case(word.as_bytes())).then_some(rest)
}

fn count_line_ends(bytes: &[u8]) -> usize {
    let is_alone = |at: &usize| !matches!(bytes.get(at + 1..), Some([b'\n', ..] | [b'\r', b'\n', ..]));
    memchr::memchr_iter(b'\n', bytes).count() + memchr::memchr_iter(b'\r', bytes).filter(is_alone).count()
}

/// Strips white space, byte order marks, and the byte or two with which old systems end a file.
fn strip_filler(mut bytes: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r' | b'\n' | 0 | 0x1A, rest @ ..] | [0xEF, 0xBB, 0xBF, rest @ ..] = bytes
        && !bytes.starts_with(LOST_TEXT)
    {
        bytes = rest;
    }
    bytes
}

fn strip_soft_break(line: &[u8]) -> Option<&[u8]> {
    line.trim_ascii_end().strip_suffix(b"=")
}

/// Whether the first physical line could be base64.
fn is_base64(bytes: &[u8]) -> bool {
    let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=');
    let mut rest = bytes.iter().skip_while(is_digit).take_while(|byte| !matches!(byte, b'\r' | b'\n'));
    rest.all(u8::is_ascii_whitespace)
}

/// A line that opens or closes a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Begin,
    End,
}

/// What the white space that starts a folded line means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Folding {
    /// It only marks the fold.
    Anywhere,
    /// It is part of the text, as in vCard 2.1, unless the line before was full.
    BetweenWords,
}

/// A logical line as written, with its folds, its line end and any blank lines after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawLine<'a> {
    pub bytes: &'a [u8],
    pub number: usize,
    pub marker: Option<Marker>,
}

impl<'a> RawLine<'a> {
    /// The line without folds, soft breaks or line end.
    pub fn unfold(&self, folding: Folding) -> Cow<'a, [u8]> {
        let (first, _, rest) = physical(self.bytes);
        if rest.trim_ascii().is_empty() && !rest.contains(&b' ') && strip_soft_break(first).is_none() {
            return first.into();
        }
        let joined = join(self.bytes, None, Folding::Anywhere);
        let Ok(head) = Head::parse(&joined) else { return joined.into() };
        match head.transfer() {
            Transfer::QuotedPrintable => {
                join(self.bytes, Some(joined.len() - head.value.len()), Folding::Anywhere).into()
            }
            Transfer::Plain if folding == Folding::BetweenWords => join(self.bytes, None, folding).into(),
            Transfer::Base64 => joined.into_iter().filter(|byte| *byte != b'\n').collect(),
            Transfer::Plain => joined.into(),
        }
    }
}

/// Joins physical lines. An `=` at the end of one is a soft break from the offset `soft_from` on.
/// A line that neither is indented nor follows a soft break keeps the line breaks before it.
fn join(mut bytes: &[u8], soft_from: Option<usize>, folding: Folding) -> Vec<u8> {
    let mut joined = Vec::with_capacity(bytes.len());
    let mut keeps_indent = true;
    // The line ends since the last text, unless that ended in a soft break.
    let mut breaks = None;
    while !bytes.is_empty() {
        let (line, _, rest) = physical(bytes);
        let text = match line {
            [b' ' | b'\t', text @ ..] if !keeps_indent => text,
            [] | [b' ' | b'\t', ..] => line,
            _ => {
                breaks.into_iter().for_each(|count| break_line(&mut joined, count));
                line
            }
        };
        let soft = strip_soft_break(text)
            .filter(|text| soft_from.is_some_and(|from| joined.len() + text.len() >= from));
        joined.extend_from_slice(soft.unwrap_or(text));
        let ends_a_word = line.len() < FULL_LINE_BYTES && !line.ends_with(b":") && !line.is_empty();
        keeps_indent = soft.is_some() || folding == Folding::BetweenWords && ends_a_word;
        breaks = if line.is_empty() { breaks.map(|count| count + 1) } else { soft.is_none().then_some(1) };
        bytes = rest;
    }
    joined
}

/// Some programs escape a line break by putting a backslash before it.
fn break_line(text: &mut Vec<u8>, count: usize) {
    if text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1 {
        text.pop();
    }
    text.resize(text.len() + count, b'\n');
}

/// The logical lines of some bytes, in which blocks of one kind, such as `VCARD`, are recognised.
#[derive(Clone, Debug)]
pub(crate) struct Scanner<'a> {
    rest: &'a [u8],
    number: usize,
    kind: &'static str,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], kind: &'static str) -> Self {
        Self { rest: bytes, number: 1, kind }
    }

    /// What has not been scanned yet.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Passes over what says nothing between blocks, and returns it.
    pub fn skip_filler(&mut self) -> &'a [u8] {
        self.skip_to(strip_filler(self.rest))
    }

    /// Passes over all before the next line that starts with `BEGIN:` or `END:`, and returns it. It takes
    /// no line apart, so it is quick however much junk there is.
    pub fn skip_to_boundary(&mut self) -> &'a [u8] {
        let bytes = self.rest;
        let start = memchr::memchr_iter(b':', bytes).find_map(|colon| {
            let head = bytes.get(..colon)?;
            let strip = |word: &[u8]| {
                let (above, last) = head.split_at_checked(head.len().checked_sub(word.len())?)?;
                last.eq_ignore_ascii_case(word).then_some(above)
            };
            let above = strip(b"BEGIN").or_else(|| strip(b"END"))?;
            let above = above.strip_suffix(BOM).unwrap_or(above);
            (!ends_mid_line(above)).then_some(above.len())
        });
        self.skip_to(start.and_then(|start| bytes.get(start..)).unwrap_or_default())
    }

    /// Passes over all before the next block.
    pub fn skip_to_block(&mut self) {
        self.skip_to_boundary();
        while self.peek_marker() != Some(Marker::Begin) && self.next().is_some() {
            self.skip_to_boundary();
        }
    }

    fn skip_to(&mut self, rest: &'a [u8]) -> &'a [u8] {
        let skipped = before(self.rest, rest);
        self.number += count_line_ends(skipped);
        self.rest = rest;
        skipped
    }

    /// The marker that comes next, if one does.
    pub fn peek_marker(&self) -> Option<Marker> {
        self.marker().map(|(marker, _)| marker)
    }

    /// Whether this is a marker with something else on its line. Two blocks may have run together there.
    pub fn is_damaged_marker(&self, head: &Head<'_>) -> bool {
        let kind = self.kind.as_bytes();
        ["BEGIN", "END"].iter().any(|word| head.name.eq_ignore_ascii_case(word))
            && head.value.windows(kind.len()).any(|word| word.eq_ignore_ascii_case(kind))
    }

    fn strip_marker(&self, bytes: &'a [u8], word: &str) -> Option<&'a [u8]> {
        let mut rest = strip_word(bytes.strip_prefix(BOM).unwrap_or(bytes), word)?;
        while let [b' ' | b'\t', tail @ ..] = rest {
            rest = tail;
        }
        strip_word(rest, self.kind)
    }

    /// Also gives what follows the marker. Files joined without a line end put two on one line.
    #[inline]
    fn marker(&self) -> Option<(Marker, &'a [u8])> {
        let may_be_one =
            matches!(self.rest, [b'B' | b'b', b'E' | b'e', ..] | [b'E' | b'e', b'N' | b'n', ..] | [0xEF, ..]);
        if may_be_one { self.read_marker() } else { None }
    }

    fn read_marker(&self) -> Option<(Marker, &'a [u8])> {
        let (marker, rest) = match self.strip_marker(self.rest, "END:") {
            Some(rest) if self.strip_marker(rest, "BEGIN:").is_some() => return Some((Marker::End, rest)),
            Some(rest) => (Marker::End, rest),
            None => (Marker::Begin, self.strip_marker(self.rest, "BEGIN:")?),
        };
        let (tail, _, rest) = physical(rest);
        strip_filler(tail).is_empty().then_some((marker, rest))
    }

    fn take_physical(&mut self) -> &'a [u8] {
        let (line, _, rest) = physical(self.rest);
        (self.rest, self.number) = (rest, self.number + 1);
        line
    }

    fn take_property(&mut self) {
        let start = self.rest;
        let mut last = self.take_physical();
        // Mostly the next line plainly does not continue this one.
        if starts_plainly(self.rest) && strip_soft_break(last).is_none() {
            return;
        }
        let typed = Typed::of(last);
        let mut transfer = None;
        let mut loose_lines = 0;
        while !self.rest.is_empty() && self.marker().is_none() {
            if !matches!(self.rest.first(), Some(b' ' | b'\t' | b'\r' | b'\n')) {
                let soft = strip_soft_break(last).is_some();
                let base64 = !last.is_empty() && is_base64(self.rest);
                if (soft || base64) && transfer.is_none() {
                    let so_far = join(before(start, self.rest), None, Folding::Anywhere);
                    transfer = Head::parse(&so_far).ok().map(|head| head.transfer());
                }
                match transfer {
                    // No encoder writes this, so it is the middle of a merge conflict.
                    _ if self.rest.starts_with(b"=======") => break,
                    Some(Transfer::QuotedPrintable) if soft => {}
                    Some(Transfer::Base64) if base64 => {}
                    _ if loose_lines < MAX_LOOSE_LINES
                        && typed.is_some_and(|it| self.continues(it) || self.is_amid(it)) =>
                    {
                        // Without this, a line that never gets a value would be joined again each time.
                        transfer = transfer.or((soft || base64).then_some(Transfer::Plain));
                        loose_lines += 1;
                    }
                    _ => break,
                }
            }
            last = self.take_physical();
        }
    }

    /// The next line with its folds joined, and what follows it.
    fn peek_folded(&self) -> (Vec<u8>, &'a [u8]) {
        let mut rest = physical(self.rest).2;
        while matches!(rest.first(), Some(b' ' | b'\t' | b'\r' | b'\n')) {
            rest = physical(rest).2;
        }
        (join(before(self.rest, rest), None, Folding::Anywhere), rest)
    }

    /// Whether the next line, with its folds, is more of some typed text.
    fn continues(&self, typed: Typed) -> bool {
        // A property's colon may come after a fold.
        typed.goes_on_in(physical(self.rest).0, self.kind)
            && typed.goes_on_in(&self.peek_folded().0, self.kind)
    }

    /// Whether the next lines, though they could be properties, lead on to words that only this text explains.
    fn is_amid(&self, typed: Typed) -> bool {
        let mut ahead = self.clone();
        for _ in 0..=MAX_STRAY_LINES {
            if ahead.rest.is_empty() || starts_plainly(ahead.rest) || ahead.marker().is_some() {
                break;
            }
            let (is_text, (line, rest)) = (ahead.continues(typed), ahead.peek_folded());
            match Head::parse(&line) {
                Err(_) => return is_text,
                // The words below other typed text are its own.
                Ok(head) if (is_text || typed.may_hold(&head)) && Typed::of(&line).is_none() => {
                    ahead.rest = rest
                }
                Ok(_) => break,
            }
        }
        false
    }
}

impl<'a> Iterator for Scanner<'a> {
    type Item = RawLine<'a>;

    fn next(&mut self) -> Option<RawLine<'a>> {
        let (start, number) = (self.rest, self.number);
        if start.is_empty() {
            return None;
        }
        let marker = self.marker();
        match marker {
            Some((_, rest)) => {
                self.number += usize::from(physical(before(start, rest)).1.is_some());
                self.rest = rest;
            }
            None => self.take_property(),
        }
        Some(RawLine { bytes: before(start, self.rest), number, marker: marker.map(|(marker, _)| marker) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unfolded(text: &str, folding: Folding) -> Vec<(usize, String)> {
        let lines = Scanner::new(text.as_bytes(), "X");
        lines.map(|line| (line.number, String::from_utf8(line.unfold(folding).into()).unwrap())).collect()
    }

    #[test]
    fn only_quoted_printable_goes_on_after_an_equals_sign() {
        let lines = unfolded("A:1=\nB;ENCODING=\n QUOTED-PRINTABLE:2=\n C:3=\n\nD:4", Folding::Anywhere);
        let expected = [(1, "A:1="), (2, "B;ENCODING=QUOTED-PRINTABLE:2 C:3"), (6, "D:4")];
        assert_eq!(lines, expected.map(|(number, line)| (number, line.to_owned())));
    }

    #[test]
    fn a_fold_between_words_keeps_its_space() {
        assert_eq!(unfolded("A:two\r words", Folding::BetweenWords), [(1, "A:two words".to_owned())]);
        assert_eq!(unfolded("A:one\r word", Folding::Anywhere), [(1, "A:oneword".to_owned())]);
    }
}
