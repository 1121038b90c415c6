//! Checks requests and replies against Microsoft's description of Graph, which is `graph/v1.0-Prod.csdl` in `HUBSYNC_CORPUS`.

use std::collections::HashMap;
use std::sync::LazyLock;

use quick_xml::events::Event;

use super::super::message::{Answered, Asked, Json, list};

#[derive(Default)]
struct Type {
    base: Option<String>,
    /// The types of its properties, or the members of an enumeration.
    members: HashMap<String, String>,
    is_enumeration: bool,
}

/// A function or an action.
#[derive(Default)]
struct Operation {
    name: String,
    /// The first is what it is bound to.
    parameters: Vec<(String, String)>,
}

#[derive(Default)]
struct Schema {
    types: HashMap<String, Type>,
    operations: Vec<Operation>,
}

static SCHEMA: LazyLock<Option<Schema>> = LazyLock::new(|| {
    let path = std::path::Path::new(&std::env::var_os("HUBSYNC_CORPUS")?).join("graph/v1.0-Prod.csdl");
    Some(Schema::parse(&std::fs::read_to_string(path).unwrap()))
});

fn element_of(kind: &str) -> Option<&str> {
    kind.strip_prefix("Collection(")?.strip_suffix(')')
}

impl Schema {
    fn parse(xml: &str) -> Self {
        let (mut schema, mut reader) = (Self::default(), quick_xml::Reader::from_str(xml));
        let (mut is_graph, mut current) = (false, String::new());
        loop {
            let element = match reader.read_event().unwrap() {
                Event::Start(element) | Event::Empty(element) => element,
                Event::Eof => return schema,
                _ => continue,
            };
            let get = |name: &str| element.try_get_attribute(name).unwrap().map(|it| it.value.to_string());
            let (name, kind) = (|| get("Name").unwrap(), || get("Type").unwrap_or_default());
            match element.local_name().into_inner() {
                "Schema" => is_graph = get("Namespace").unwrap() == "microsoft.graph",
                _ if !is_graph => {}
                tag @ ("EntityType" | "ComplexType" | "EnumType") => {
                    current = format!("graph.{}", name());
                    schema.types.insert(
                        current.clone(),
                        Type { base: get("BaseType"), is_enumeration: tag == "EnumType", ..Type::default() },
                    );
                }
                "Property" | "NavigationProperty" | "Member" => {
                    drop(schema.types.get_mut(&current).unwrap().members.insert(name(), kind()))
                }
                "Function" | "Action" => {
                    schema.operations.push(Operation { name: name(), parameters: Vec::new() })
                }
                "Parameter" => schema.operations.last_mut().unwrap().parameters.push((name(), kind())),
                _ => {}
            }
        }
    }

    fn property(&self, kind: &str, name: &str) -> Option<&str> {
        let own = self.types.get(kind)?;
        own.members.get(name).map(String::as_str).or_else(|| self.property(own.base.as_ref()?, name))
    }

    /// The type that a path leads to, and the operation that it ends in.
    fn resolve(&self, path: &[&str]) -> Result<(&str, Option<&Operation>), String> {
        let (["v1.0", "me", rest @ ..] | ["v1.0", "users", _, rest @ ..]) = path else {
            return Err("it is no user's".into());
        };
        let mut kind = "graph.user";
        for segment in rest {
            if let Some(operation) = self
                .operations
                .iter()
                .find(|it| it.name == *segment && it.parameters.first().is_some_and(|it| it.1 == kind))
            {
                return Ok((kind, Some(operation)));
            }
            let next = if *segment == "$value" {
                Some("Edm.Stream")
            } else {
                element_of(kind).or_else(|| self.property(kind, segment))
            };
            kind = next.ok_or_else(|| format!("{kind} has no {segment}"))?;
        }
        Ok((kind, None))
    }

    /// Contacts and events are open types, but a name that they do not declare would be a slip here.
    fn conform(&self, kind: &str, value: &Json, path: &str, faults: &mut Vec<String>) {
        let holds = match (kind, value) {
            (_, Json::Array(elements)) if let Some(kind) = element_of(kind) => {
                elements.iter().for_each(|it| self.conform(kind, it, path, faults));
                true
            }
            (_, Json::Null) => element_of(kind).is_none(),
            ("Edm.String", _) => value.is_string(),
            ("Edm.Boolean", _) => value.is_boolean(),
            ("Edm.Int32", _) => value.as_i64().is_some_and(|it| i32::try_from(it).is_ok()),
            ("Edm.Date", Json::String(day)) => day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok(),
            ("Edm.DateTimeOffset", Json::String(time)) => time.parse::<jiff::Timestamp>().is_ok(),
            (_, Json::String(word)) => {
                self.types.get(kind).is_some_and(|it| it.is_enumeration && it.members.contains_key(word))
            }
            ("graph.extension", _) => {
                value["@odata.type"] == "microsoft.graph.openTypeExtension"
                    && value["extensionName"].is_string()
            }
            (_, Json::Object(properties)) => {
                for (name, value) in properties.iter().filter(|(name, _)| !name.starts_with('@')) {
                    match self.property(kind, name) {
                        Some(kind) => self.conform(kind, value, &format!("{path}.{name}"), faults),
                        None => faults.push(format!("there is no {path}.{name}")),
                    }
                }
                self.types.get(kind).is_some_and(|it| !it.is_enumeration)
            }
            _ => false,
        };
        faults.extend((!holds).then(|| format!("{path} cannot be {value}")));
    }
}

pub fn check(asked: &Asked, answered: &Answered) -> Option<Vec<String>> {
    let schema = SCHEMA.as_ref()?;
    let (kind, operation) = match schema.resolve(&asked.segments()) {
        Ok(found) => found,
        Err(fault) => return Some(vec![fault]),
    };
    let (item, mut faults) = (element_of(kind).unwrap_or(kind), Vec::new());
    for (name, value) in &asked.query {
        match name.as_str() {
            "$select" | "$expand" => {
                let names = value.split(',').filter_map(|it| it.split('(').next());
                faults.extend(
                    names
                        .filter(|it| schema.property(item, it).is_none())
                        .map(|it| format!("{item} has no {it}")),
                );
            }
            "$top" | "$skip" | "$skiptoken" | "$deltatoken" => {}
            "startDateTime" | "endDateTime" if asked.path.last().is_some_and(|it| it == "instances") => {}
            _ => faults.push(format!("there is no option {name}")),
        }
    }
    match operation {
        Some(operation) => asked.body.as_object().into_iter().flatten().for_each(|(name, value)| {
            match operation.parameters.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
                Some((_, kind)) => schema.conform(kind, value, name, &mut faults),
                None => faults.push(format!("{} has no parameter {name}", operation.name)),
            }
        }),
        None => schema.conform(item, &asked.body, "request", &mut faults),
    }
    let is_listing = element_of(kind).is_some() && !asked.is_write();
    let items = if is_listing { list(&answered.body["value"]) } else { std::slice::from_ref(&answered.body) };
    items
        .iter()
        .filter(|_| answered.status < 300)
        .for_each(|it| schema.conform(item, it, "response", &mut faults));
    Some(faults)
}
