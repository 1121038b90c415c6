//! Sets of bytes, as tables. Names and values are so short that a table beats a search.

/// Make one in a `const`, so that its table is built by the compiler.
#[derive(Debug)]
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const CAPITALS: Self = Self::of(b"").and_range(b'A', b'Z');
    pub const ALPHANUMERIC: Self = Self::CAPITALS.and_range(b'a', b'z').and_range(b'0', b'9');

    pub const fn of(bytes: &[u8]) -> Self {
        Self([false; 256]).and(bytes)
    }

    pub const fn and(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize] = true;
            bytes = rest;
        }
        self
    }

    /// This set, and the bytes from `first` to `last` inclusive.
    pub const fn and_range(mut self, first: u8, last: u8) -> Self {
        let mut byte = first as usize;
        while byte <= last as usize {
            self.0[byte] = true;
            byte += 1;
        }
        self
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// Whether the text has any of these bytes. It seldom does, so this does not stop at the first.
    #[inline]
    pub fn is_in(&self, text: &str) -> bool {
        text.bytes().fold(false, |found, byte| found | self.has(byte))
    }

    /// Splits `bytes` before the first that is not in the set.
    #[inline]
    pub fn split_run<'a>(&self, bytes: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        bytes.split_at(bytes.iter().position(|byte| !self.has(*byte)).unwrap_or(bytes.len()))
    }
}
