//! Checks requests and replies against Google's discovery documents, which are in the folder `HUBSYNC_DISCOVERY`.

use std::sync::LazyLock;

use super::super::message::{Answered, Asked, Json, list, text};

static DOCUMENTS: LazyLock<Option<[Json; 3]>> = LazyLock::new(|| {
    let folder = std::path::PathBuf::from(std::env::var_os("HUBSYNC_DISCOVERY")?);
    let read = |name| serde_json::from_slice(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    Some(["people.v1.json", "calendar.v3.json", "tasks.v1.json"].map(read))
});

fn methods(resource: &Json) -> Vec<&Json> {
    let values = |name| resource[name].as_object().into_iter().flat_map(|it| it.values());
    values("methods").chain(values("resources").flat_map(methods)).collect()
}

/// How many of its segments are literal, if a path fits a method's template.
fn fit(document: &Json, method: &Json, asked: &Asked) -> Option<usize> {
    let template = format!(
        "{}{}",
        text(&document["servicePath"]),
        method["flatPath"].as_str().unwrap_or(text(&method["path"]))
    );
    let segments = Vec::from_iter(template.split('/'));
    let fits = |(own, found): (&&str, &String)| {
        own.split_once('}').map_or(own == found, |(_, end)| found.ends_with(end) && found.len() > end.len())
    };
    let is_it = method["httpMethod"] == *asked.method
        && segments.len() == asked.path.len()
        && segments.iter().zip(&asked.path).all(fits);
    is_it.then(|| segments.iter().filter(|it| !it.ends_with('}')).count())
}

pub fn check(asked: &Asked, answered: &Answered) -> Option<Vec<String>> {
    let all = DOCUMENTS
        .as_ref()?
        .iter()
        .flat_map(|document| methods(document).into_iter().map(move |it| (document, it)));
    let fitting =
        all.filter_map(|(document, method)| Some((fit(document, method, asked)?, document, method)));
    let Some((_, document, method)) = fitting.max_by_key(|it| it.0) else {
        return Some(Vec::from_iter((asked.path[0] != "photos").then(|| "there is no such method".into())));
    };
    let mut faults = Vec::new();
    for (name, value) in &asked.query {
        let parameter = method["parameters"]
            .get(name)
            .or(document["parameters"].get(name))
            .filter(|it| it["location"] == "query");
        let Some(parameter) = parameter else {
            faults.push(format!("there is no parameter {name}"));
            continue;
        };
        let typed = if parameter["type"] == "string" {
            value.as_str().into()
        } else {
            serde_json::from_str(value).unwrap_or_default()
        };
        conform(document, parameter, &typed, name, &mut faults);
        faults.extend(
            (asked.all(name).count() > 1 && parameter["repeated"] != true)
                .then(|| format!("{name} is repeated")),
        );
    }
    let required = method["parameters"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, it)| it["required"] == true && it["location"] == "query");
    faults.extend(
        required.filter(|(name, _)| asked.get(name).is_none()).map(|(name, _)| format!("{name} is required")),
    );
    for (what, body) in [("request", &asked.body), ("response", &answered.body)] {
        match method.get(what) {
            _ if what == "response" && answered.status >= 300 => {}
            Some(schema) => conform(document, schema, body, what, &mut faults),
            None => faults.extend((!body.is_null()).then(|| format!("the {what} has a body"))),
        }
    }
    Some(faults)
}

fn conform(document: &Json, schema: &Json, value: &Json, path: &str, faults: &mut Vec<String>) {
    if let Some(name) = schema["$ref"].as_str() {
        return conform(document, &document["schemas"][name], value, path, faults);
    }
    let holds = match (text(&schema["type"]), value) {
        ("object", Json::Object(properties)) => {
            for (name, value) in properties {
                match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    Some(schema) => conform(document, schema, value, &format!("{path}.{name}"), faults),
                    None => faults.push(format!("there is no {path}.{name}")),
                }
            }
            true
        }
        ("array", Json::Array(elements)) => {
            elements.iter().for_each(|it| conform(document, &schema["items"], it, path, faults));
            true
        }
        ("string", Json::String(given)) => match text(&schema["format"]) {
            "date" => given.len() == 10 && given.parse::<jiff::civil::Date>().is_ok(),
            // `EventDateTime` lets the offset be left out beside a zone.
            "date-time" => {
                given.contains('T')
                    && (given.parse::<jiff::Timestamp>().is_ok()
                        || given.parse::<jiff::civil::DateTime>().is_ok())
            }
            "google-datetime" => given.parse::<jiff::Timestamp>().is_ok(),
            // Its description lists the names that it takes.
            "google-fieldmask" => given
                .split(',')
                .all(|it| text(&schema["description"]).contains(&format!("* {it}")) || it == "name"),
            _ => schema.get("enum").is_none_or(|words| list(words).contains(value)),
        },
        ("integer", _) => value.as_i64().is_some_and(|number| {
            let bound = |name| schema[name].as_str().and_then(|it| it.parse::<i64>().ok());
            (bound("minimum").unwrap_or(i32::MIN.into())..=bound("maximum").unwrap_or(i32::MAX.into()))
                .contains(&number)
        }),
        ("boolean", _) => value.is_boolean(),
        (kind, _) => kind == "any",
    };
    faults.extend((!holds).then(|| format!("{path} cannot be {value}")));
}
