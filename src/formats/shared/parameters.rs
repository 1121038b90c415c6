//! The parameters of a property.

use std::borrow::Cow;

use super::{Refusal, text};
use crate::Value;
use crate::formats::lines::{Transfer, is_parameter_name};

/// Values by lower-case name, in the order of the names. Those of `type` are in lower case and in a
/// fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Parameters(Vec<(Cow<'static, str>, Vec<String>)>);

impl Parameters {
    pub fn add(&mut self, name: &str, value: &str) {
        match name {
            "type" => self.add_types(value),
            "value" => self.extend("value".into(), vec![value.trim().to_lowercase()]),
            _ => self.extend(name.to_owned().into(), vec![value.to_owned()]),
        }
    }

    fn add_types(&mut self, list: &str) {
        let mut types = self.take("type");
        for word in list.split([',']).map(str::trim).filter(|word| !word.is_empty()) {
            types.push(if word.is_ascii() { word.to_ascii_lowercase() } else { word.to_lowercase() });
        }
        types.sort_by(|a, b| type_order(a).cmp(&type_order(b)));
        types.dedup();
        if !types.is_empty() {
            self.extend("type".into(), types);
        }
    }

    fn extend(&mut self, name: Cow<'static, str>, values: Vec<String>) {
        let at = self.0.partition_point(|(own, _)| *own < name);
        match self.0.get_mut(at) {
            Some((own, earlier)) if *own == name => earlier.extend(values),
            _ => self.0.insert(at, (name, values)),
        }
    }

    #[inline]
    pub fn get(&self, name: &str) -> &[String] {
        self.position(name).and_then(|at| self.0.get(at)).map_or(&[], |(_, values)| values)
    }

    #[inline]
    pub fn has(&self, name: &str, value: &str) -> bool {
        self.get(name).iter().any(|own| own == value)
    }

    #[inline]
    pub fn take(&mut self, name: &str) -> Vec<String> {
        self.position(name).map_or_else(Vec::new, |at| self.0.remove(at).1)
    }

    /// Removes and returns the values of a parameter that `picks` accepts.
    #[inline]
    pub fn take_if(&mut self, name: &str, picks: impl Fn(&str) -> bool) -> Vec<String> {
        let Some(at) = self.position(name) else { return Vec::new() };
        match self.0.get_mut(at) {
            Some((_, values)) if values.iter().all(|value| picks(value)) => self.0.remove(at).1,
            Some((_, values)) => values.extract_if(.., |value| picks(value)).collect(),
            None => Vec::new(),
        }
    }

    /// There are mostly none or one, and a name of another length is passed over at no cost.
    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(own, _)| own == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(name, values)| (name.as_ref(), values.as_slice()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As a record holds them, unless there are none.
    pub fn to_value(&self) -> Option<Value> {
        let parameters = self.iter().map(|(name, values)| match values {
            [only] => (name, Value::from(only.as_str())),
            _ => (name, Value::list(values.iter().map(String::as_str))),
        });
        (!self.is_empty()).then(|| Value::Structure(parameters.collect()))
    }
}

/// The place comes first, as people say it: "home,fax".
pub(crate) fn type_order(word: &str) -> (bool, &str) {
    (!matches!(word, "home" | "work"), word)
}

/// Adds the parameters that a record gives.
pub(crate) fn add_parameters(parameters: &mut Parameters, given: Option<&Value>) -> Result<(), Refusal> {
    let Some(given) = given else { return Ok(()) };
    for (name, values) in given.as_structure().ok_or("`parameters` is not a structure")?.iter() {
        let name = name.as_str().to_ascii_lowercase();
        let values = values.elements().iter().map(text).collect::<Result<Vec<_>, _>>()?;
        let is_transfer = |value: &String| value != "b" && Transfer::named(value.as_bytes()).is_some();
        if !is_parameter_name(&name)
            || name == "charset"
            || name == "encoding" && values.iter().any(is_transfer)
        {
            return Err("a parameter has an impossible name, or sets the line's encoding");
        }
        if name == "type" {
            parameters.add(&name, &values.join(","));
        } else {
            values.iter().for_each(|value| parameters.add(&name, value));
        }
    }
    Ok(())
}
