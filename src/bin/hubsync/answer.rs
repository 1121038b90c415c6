//! What every subcommand prints: its result, and what to do next.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::setup::SOLE_USER;

#[derive(Serialize)]
pub struct Answer<'a, T> {
    #[serde(flatten)]
    pub result: &'a T,
    /// How the places were taken.
    pub notes: &'a [String],
    pub advice: Vec<String>,
}

impl<T: Display> Display for Answer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.result.to_string();
        f.write_str(text.strip_prefix(&format!("{SOLE_USER}: ")).unwrap_or(&text))?;
        self.notes.iter().try_for_each(|note| write!(f, "\nNote: {note}"))?;
        if !self.advice.is_empty() {
            f.write_str("\nWhat to do:")?;
        }
        self.advice.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}
