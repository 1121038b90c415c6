//! Attendees and organizers.

use super::names::part;
use super::property::{Property, read_uri, write_uri};
use crate::formats::shared::{
    Refusal, add_foreign_parts, add_parameters, composed, has_scheme, strip_scheme, take_foreign_parts, text,
};
use crate::{Record, Value};

const RSVP: &str = "rsvp";
/// The parts that hold one word, with their parameters.
const WORDS: [(&str, &str); 3] = [("role", "role"), ("status", "partstat"), ("kind", "cutype")];
const ROLES: [(&str, &str); 3] =
    [("required", "req-participant"), ("optional", "opt-participant"), ("informed", "non-participant")];

fn is_known(name: &str) -> bool {
    [part::VALUE, part::NAME, part::PARAMETERS, RSVP].contains(&name)
        || WORDS.iter().any(|word| word.0 == name)
}

/// None if it has no address.
pub(super) fn read(property: &Property) -> Option<Value> {
    let uri = read_uri(&property.value);
    let address =
        strip_scheme(&uri, "mailto:").map(str::trim).filter(|rest| !has_scheme(rest)).unwrap_or(&uri);
    if address.is_empty() {
        return None;
    }
    let mut parameters = property.parameters.clone();
    parameters.take_if("value", |kind| kind == "cal-address");
    let mut person =
        take_foreign_parts(&mut parameters, is_known).unwrap_or_default().with(part::VALUE, address);
    if let Some(name) = parameters.take("cn").pop().filter(|name| !name.is_empty()) {
        person.insert(part::NAME, composed(name.into()));
    }
    for (name, parameter) in WORDS {
        if let [word] = parameters.get(parameter) {
            let word = word.to_ascii_lowercase();
            let plain = ROLES.iter().find(|role| name == "role" && role.1 == word).map(|role| role.0);
            person.insert(name, plain.unwrap_or(&word));
            parameters.take(parameter);
        }
    }
    if let [flag] = parameters.get(RSVP)
        && let Ok(flag) = flag.to_ascii_lowercase().parse::<bool>()
    {
        person.insert(RSVP, flag);
        parameters.take(RSVP);
    }
    parameters.to_value().and_then(|parameters| person.insert(part::PARAMETERS, parameters));
    Some(person.into())
}

pub(super) fn write(name: &str, person: &Value) -> Result<Property, Refusal> {
    let parts = person.as_structure().cloned().unwrap_or_else(|| Record::new().with(part::VALUE, person));
    let address = parts.get(part::VALUE).filter(|address| !address.is_blank());
    let address = write_uri(&text(address.ok_or("a person has no address in `value`")?)?);
    let mut property =
        Property::new(name, if has_scheme(&address) { address } else { format!("mailto:{address}") });
    let parameters = &mut property.parameters;
    if let Some(name) = parts.get(part::NAME) {
        parameters.add("cn", &text(name)?);
    }
    for (name, parameter) in WORDS.into_iter().chain([(RSVP, RSVP)]) {
        if let Some(word) = parts.get(name).map(text).transpose()? {
            let own = ROLES.iter().find(|role| name == "role" && role.0 == word).map(|role| role.1);
            parameters.add(parameter, &own.unwrap_or(&word).to_ascii_uppercase());
        }
    }
    add_foreign_parts(parameters, &parts, is_known)?;
    add_parameters(parameters, parts.get(part::PARAMETERS))?;
    Ok(property)
}
