//! Changes to one table.

/// Things to take out of one table, and then things to put in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edits<Old, New = Old> {
    /// To take out first.
    pub removed: Vec<Old>,
    /// To add, or to put in the place of what has the same key.
    pub put: Vec<New>,
}

impl<Old, New> Default for Edits<Old, New> {
    fn default() -> Self {
        Self { removed: Vec::new(), put: Vec::new() }
    }
}
