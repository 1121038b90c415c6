//! Cuts a file into its blocks, such as cards, so that a broken one does not take others with it.

use super::scan::before;
use super::{
    ByteSet, Fault, Folding, Head, MAX_PARAMETERS, Marker, RawLine, Scanner, has_zero, says_nothing,
};

/// The largest block, in bytes.
pub(crate) const MAX_BLOCK_BYTES: usize = 32 << 20;
/// The most logical lines in one block.
pub(crate) const MAX_LINES: usize = 50_000;
/// The most blocks within one another.
pub(crate) const MAX_DEPTH: usize = 8;

/// A block, or a run of text outside any.
#[derive(Debug)]
pub(crate) struct Block<'a> {
    /// The white space before it.
    pub gap: &'a [u8],
    pub bytes: &'a [u8],
    pub line: usize,
    /// The first thing wrong with it, and on which line.
    pub fault: Option<(Fault, usize)>,
}

/// The blocks of a file. Their gaps and bytes, followed by [`rest`](Self::rest), are the whole file.
#[derive(Debug)]
pub(crate) struct Blocks<'a> {
    scanner: Scanner<'a>,
    nests: fn(&Head<'_>) -> bool,
}

impl<'a> Blocks<'a> {
    /// A block is inside another only after a line with no value that `nests` accepts.
    /// Otherwise the first was cut short.
    pub fn new(bytes: &'a [u8], kind: &'static str, nests: fn(&Head<'_>) -> bool) -> Self {
        Self { scanner: Scanner::new(bytes, kind), nests }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.scanner.rest()
    }

    fn finish_block(&mut self, first: RawLine<'a>) -> Option<(Fault, usize)> {
        let (mut depth, mut size, mut count) = (1, first.bytes.len(), 1);
        let (mut fault, mut may_nest) = (None, false);
        while depth > 0 {
            if count > MAX_LINES {
                self.scanner.skip_to_boundary();
            }
            let cut = !may_nest && self.scanner.peek_marker() == Some(Marker::Begin);
            let Some(line) = (if cut { None } else { self.scanner.next() }) else {
                // The last line of a block that was cut short is seldom whole, and is not the cause.
                let limit = fault.filter(|(fault, _)| *fault != Fault::NotAProperty);
                return limit.or(Some((Fault::Truncated, first.number)));
            };
            (size, count, may_nest) = (size + line.bytes.len(), count + 1, false);
            let mut found = None;
            match line.marker {
                Some(Marker::Begin) => depth += 1,
                Some(Marker::End) => depth -= 1,
                None if has_zero(line.bytes) => found = Some(Fault::Zeros),
                None if size > MAX_BLOCK_BYTES || line.bytes.trim_ascii().is_empty() => {}
                None if is_plainly_a_property(line.bytes) => {}
                None => match Head::parse(&line.unfold(Folding::Anywhere)) {
                    Ok(head) if self.scanner.is_damaged_marker(&head) => found = Some(Fault::NotAProperty),
                    Ok(head) => may_nest = (self.nests)(&head),
                    Err(Fault::NotAProperty) if says_nothing(line.bytes) => {}
                    Err(problem) => found = Some(problem),
                },
            }
            let found = found
                .or((size > MAX_BLOCK_BYTES).then_some(Fault::TooLarge))
                .or((count > MAX_LINES).then_some(Fault::TooManyLines))
                .or((depth > MAX_DEPTH).then_some(Fault::TooDeep));
            fault = fault.or(found.map(|found| (found, line.number)));
        }
        fault
    }
}

/// Whether a line has a sound head and a value, and is no marker. It is quicker than taking the line
/// apart, and says no when in doubt.
fn is_plainly_a_property(line: &[u8]) -> bool {
    const IN_NAME: ByteSet = ByteSet::ALPHANUMERIC.and(b"-");
    const IN_PARAMETERS: ByteSet = IN_NAME.and(b";=,");
    let (name, rest) = IN_NAME.split_run(line);
    let (parameters, value) = IN_PARAMETERS.split_run(rest);
    matches!(rest.first(), Some(b';' | b':'))
        && parameters.len() <= MAX_PARAMETERS
        && matches!(value, [b':', first, ..] if !first.is_ascii_whitespace() && *first != b'=')
        && !(name.is_empty() || name.eq_ignore_ascii_case(b"BEGIN") || name.eq_ignore_ascii_case(b"END"))
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Block<'a>;

    fn next(&mut self) -> Option<Block<'a>> {
        let mut scanner = self.scanner.clone();
        let gap = scanner.skip_filler();
        let start = scanner.rest();
        let first = scanner.next()?;
        self.scanner = scanner;
        let fault = if first.marker == Some(Marker::Begin) {
            self.finish_block(first)
        } else {
            self.scanner.skip_to_block();
            Some((Fault::outside(before(start, self.scanner.rest())), first.number))
        };
        Some(Block { gap, bytes: before(start, self.scanner.rest()), line: first.number, fault })
    }
}
