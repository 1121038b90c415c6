//! Text that a spreadsheet took for a formula, such as `+1-555-0100`.

use super::numbers::Written;

/// What any formula that cannot be worked out may become.
pub const ERROR: &str = "#VALUE!";
/// It also bounds how deeply brackets nest.
const LONGEST: usize = 100;

/// Errors as they follow `#` in English, German, French, Spanish, Italian, Dutch, Portuguese, Polish,
/// Swedish and Russian.
const ERRORS: &str = "NAME? VALUE! REF! DIV/0! NUM! NULL! N/A ERROR! SPILL! CALC! FIELD! WERT! BEZUG! ZAHL! NV \
                      NOM? VALEUR! NOMBRE! NUL! ¿NOMBRE? ¡VALOR! ¡REF! ¡DIV/0! ¡NUM! ¡NULO! N/D NOME? VALORE! \
                      RIF! NAAM? WAARDE! VERW! DEEL/0! GETAL! N/B VALOR! NÚM! NAZWA? ARG! NAMN? VÄRDEFEL! ИМЯ? \
                      ЗНАЧ! ДЕЛ/0! Н/Д";

/// One of a spreadsheet's errors, or `#####` for a column that was too narrow.
pub fn is_error(text: &str) -> bool {
    let Some(name) = text.strip_prefix('#') else {
        // LibreOffice numbers its errors.
        let number = ["Err:", "Fehler:"].into_iter().find_map(|word| text.strip_prefix(word));
        return number.is_some_and(|number| matches!(number.parse(), Ok(500..600_u16)));
    };
    ERRORS.split(' ').any(|error| error == name) || name.len() > 2 && name.bytes().all(|byte| byte == b'#')
}

/// Whether a spreadsheet could make an error of this text. It makes a number of `+4915` or `+1-555`.
pub fn may_fail(text: &str) -> bool {
    text.starts_with(['+', '-', '=', '@']) && (text.contains([' ', '(']) || evaluate(text).is_none())
}

/// Whether `read` is `last` as a formula, or its result.
pub fn is_made_of(last: &str, read: &str) -> bool {
    if !last.starts_with(['+', '-', '=']) {
        return false;
    }
    let unspaced = |text: &str| text.trim_start_matches('+').replace(' ', "");
    if read.strip_prefix('=').is_some_and(|formula| unspaced(formula) == unspaced(last)) {
        return true;
    }
    match (evaluate(last), Written::parse(read)) {
        (Some(result), Some(written)) if written.has_fraction || written.has_exponent => {
            written.rounds(result)
        }
        (Some(result), Some(written)) => written.value == result,
        (Some(_), None) => false,
        // Only a spreadsheet knows what its functions and its other cells come to.
        (None, written) => {
            let is_result = written.is_some()
                || ["TRUE", "FALSE"].contains(&read)
                || last.contains(&format!("\"{read}\""));
            last.starts_with('=') && is_result
        }
    }
}

/// The result of text that begins with a sign, if it is plain arithmetic.
pub fn evaluate(text: &str) -> Option<f64> {
    if !text.starts_with(['+', '-', '=']) || text.len() > LONGEST {
        return None;
    }
    let formula = text.trim_start_matches('=').replace(' ', "");
    let mut rest = formula.as_str();
    sum(&mut rest).filter(|result| rest.is_empty() && result.is_finite())
}

fn take(rest: &mut &str, signs: &[char]) -> Option<char> {
    let sign = rest.chars().next()?;
    *rest = rest.strip_prefix(signs)?;
    Some(sign)
}

fn sum(rest: &mut &str) -> Option<f64> {
    let mut result = product(rest)?;
    while rest.starts_with(['+', '-']) {
        result += product(rest)?;
    }
    Some(result)
}

fn product(rest: &mut &str) -> Option<f64> {
    let mut result = factor(rest)?;
    while let Some(sign) = take(rest, &['*', '/']) {
        result = if sign == '*' { result * factor(rest)? } else { result / factor(rest)? };
    }
    Some(result)
}

fn factor(rest: &mut &str) -> Option<f64> {
    match take(rest, &['+', '-', '(']) {
        Some('+') => factor(rest),
        Some('-') => factor(rest).map(|number| -number),
        Some(_) => sum(rest).filter(|_| take(rest, &[')']).is_some()),
        None => {
            let length = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
            let (number, after) = rest.split_at(length);
            *rest = after;
            number.parse().ok()
        }
    }
}
