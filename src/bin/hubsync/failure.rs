//! Why the command could not run.

use std::fmt::{self, Display};

/// A message that says what is wrong and, where it can, what to do.
#[derive(Debug)]
pub struct Failure(String);

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source()).take(8);
        let add =
            |all: String, cause: String| if all.contains(&cause) { all } else { format!("{all}: {cause}") };
        Self(causes.map(ToString::to_string).fold(error.to_string(), add))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
