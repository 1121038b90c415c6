//! How a CSV file's headings were taken, for a report.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use hubsync::ConnectorName;
use hubsync::csv::Headings;
use serde::Serialize;

#[derive(Serialize)]
pub struct Columns {
    connector: ConnectorName,
    fields: BTreeMap<&'static str, Vec<String>>,
    left_alone: Vec<String>,
}

impl Columns {
    pub fn new(connector: &ConnectorName, headings: &Headings) -> Self {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        headings.columns().for_each(|(field, heading)| fields.entry(field).or_default().push(heading.into()));
        Self { connector: connector.clone(), fields, left_alone: headings.left_alone().into() }
    }
}

impl Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |headings: &[String]| {
            Vec::from_iter(headings.iter().map(|h| h.escape_debug().to_string())).join(", ")
        };
        write!(f, "Columns of {}:", self.connector)?;
        self.fields.iter().try_for_each(|(field, headings)| write!(f, "\n  {field}: {}", list(headings)))?;
        if self.left_alone.is_empty() {
            Ok(())
        } else {
            write!(f, "\n  left alone: {}", list(&self.left_alone))
        }
    }
}
