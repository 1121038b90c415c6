//! How a change to a file has ended.

/// Whether a change was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Made,
    /// Someone else has saved, made or removed the file meanwhile, and it is as they left it.
    Overtaken,
}
