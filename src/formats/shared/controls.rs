//! Control characters, which vCard 3.0, vCard 4.0 and iCalendar have no way to write.
//!
//! The line gets the text without them, and a parameter that says where they were. That parameter has
//! the text's fingerprint, so it counts only until someone edits the text.

use std::borrow::Cow;

use super::{Parameters, extension, fingerprint};
use crate::formats::lines::ByteSet;

/// Those of ASCII, but for the tab.
const CONTROLS: ByteSet = ByteSet::of(b"\x7F").and_range(0, 8).and_range(10, 31);

/// What is written in a control character's place. Word processors break lines and pages with these two.
fn substitute(control: char) -> &'static str {
    if matches!(control, '\u{B}' | '\u{C}') { "\\n" } else { "" }
}

pub(crate) fn is_control(character: char) -> bool {
    u8::try_from(character).is_ok_and(|byte| CONTROLS.has(byte))
}

/// An escaped value without its control characters. Adds the parameter that brings them back.
pub(crate) fn hide<'a>(value: &'a str, parameters: &mut Parameters) -> Cow<'a, str> {
    if !CONTROLS.is_in(value) {
        return value.into();
    }
    let mut clean = String::with_capacity(value.len());
    let mut places = String::new();
    for character in value.chars() {
        if is_control(character) {
            places.push_str(&format!("-{}.{}", clean.len(), u32::from(character)));
            clean.push_str(substitute(character));
        } else {
            clean.push(character);
        }
    }
    parameters.add(extension::CONTROLS, &(fingerprint(clean.as_bytes()) + &places));
    clean.into()
}

/// Undoes [`hide`], and removes its parameter.
pub(crate) fn restore<'a>(value: Cow<'a, str>, parameters: &mut Parameters) -> Cow<'a, str> {
    let marks = parameters.take(extension::CONTROLS);
    marks.first().and_then(|mark| restored(&value, mark)).map_or(value, Cow::from)
}

fn restored(clean: &str, mark: &str) -> Option<String> {
    let mut places = mark.split('-');
    places.next().filter(|own| own.eq_ignore_ascii_case(&fingerprint(clean.as_bytes())))?;
    let mut value = String::with_capacity(clean.len());
    let mut done = 0;
    for place in places {
        let (at, code) = place.split_once('.')?;
        let at: usize = at.parse().ok()?;
        let control = Some(char::from(code.parse::<u8>().ok()?)).filter(|it| is_control(*it))?;
        value.push_str(clean.get(done..at)?);
        value.push(control);
        done = at + substitute(control).len();
    }
    Some(value + clean.get(done..)?)
}
