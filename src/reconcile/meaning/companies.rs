//! The names of companies.

use super::words;

/// A company's name apart from its legal form.
pub struct Company {
    pub words: String,
    form: Option<&'static str>,
}

fn legal_form(word: &str) -> Option<&'static str> {
    const FORMS: [&str; 18] = [
        "ltd", "inc", "corp", "co", "llc", "llp", "plc", "gmbh", "ag", "kg", "sa", "sarl", "sas", "srl",
        "sl", "bv", "nv", "lda",
    ];
    match word {
        "limited" => Some("ltd"),
        "incorporated" => Some("inc"),
        "corporation" => Some("corp"),
        "company" => Some("co"),
        _ => FORMS.into_iter().find(|form| *form == word),
    }
}

impl Company {
    pub fn read(text: &str) -> Self {
        let plain = words::plain(text);
        let (mut rest, mut form) = (plain.strip_prefix("the ").unwrap_or(&plain), None);
        while let Some((before, found)) = words::strip_last(rest, legal_form).filter(|it| !it.0.is_empty()) {
            (rest, form) = (before, form.or(Some(found)));
        }
        // An ampersand has gone with the punctuation.
        let words = Vec::from_iter(rest.split(' ').filter(|word| *word != "and")).join(" ");
        Self { words: if words.is_empty() { text.trim().to_owned() } else { words }, form }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.words == other.words && self.form.zip(other.form).is_none_or(|(ours, theirs)| ours == theirs)
    }
}
