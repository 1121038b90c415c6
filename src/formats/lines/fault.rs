//! What can be wrong with a block.

/// Fewer zero bytes than this cannot have been a BEGIN line, and so took no item's place.
pub(super) const LOST_TEXT: &[u8] = &[0; 11];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Outside,
    Truncated,
    NotAProperty,
    Zeros,
    TooLarge,
    TooManyLines,
    TooManyParameters,
    TooDeep,
}

impl Fault {
    /// What is wrong with this text, which is outside any block.
    pub fn outside(text: &[u8]) -> Self {
        if has_zero(text) { Self::Zeros } else { Self::Outside }
    }
}

/// No text has a zero byte. A failing disk or a crash leaves them in the place of what was there.
pub(crate) fn has_zero(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_some()
}

/// Whether there are enough zero bytes in a row to have been the start of a card or a component.
pub(crate) fn has_lost_text(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, LOST_TEXT).is_some()
}
