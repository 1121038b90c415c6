//! The connector for a file that is imported.

use hubsync::csv::ContactSheet;
use hubsync::{Account, ConnectorName, Context, Domain, HubBuilder};

use crate::adapters::{self, Access};
use crate::kinds::Kind;
use crate::options::PlaceOptions;
use crate::place::Place;
use crate::{Failure, reworded};

/// Adds it last, so that it wins no conflict. Returns its account too, with a context for each domain that it can hold.
pub fn add(
    hub: HubBuilder,
    file: Option<&Place>,
    domains: &[Domain],
    options: &PlaceOptions,
    sheets: &mut Vec<(ConnectorName, ContactSheet)>,
) -> Result<(HubBuilder, Option<Account>), Failure> {
    let Some(file) = file else { return Ok((hub, None)) };
    let first_of = |kind: &Kind| domains.iter().find(|domain| Kind::of(domain.class()) == Some(*kind));
    let own = Vec::from_iter(file.room().iter().filter_map(first_of).map(|domain| domain.name().clone()));
    if own.is_empty() {
        return Err(Failure::new(format_args!("none of the places holds what {file} does")));
    }
    let name = ConnectorName::from(format!("{} (import)", file.names().next().unwrap_or_default()));
    let mut access = Access::default();
    access.csv.date_order = options.date_order;
    access.csv.encoding.clone_from(&options.encoding);
    if let Place::Csv(path) = file {
        let sheet = adapters::sheet(path, &own, &access);
        sheet.check().map_err(reworded::error)?;
        sheets.push((name.clone(), sheet));
    }
    let account = own.iter().map(Context::new).fold(Account::new(&name, file.id()), Account::context);
    Ok((hub.connector(name, adapters::connect(file, &own, &access)?), Some(account)))
}
