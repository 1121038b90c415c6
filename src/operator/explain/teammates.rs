//! Which other user entered a value that came through a shared system. Their own record knows.

use super::result::Provenance;
use crate::reconcile::rules::sharing;
use crate::reconcile::values::elements;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Entry, Lookup, Sharer};

pub fn name(
    session: &Session<'_>,
    context: SyncContext<'_>,
    entry: &Entry,
    values: &mut [Provenance],
) -> Result<(), Error> {
    let Some((shared, row)) = context.sharing.as_ref().zip(entry.row_id(context.id)) else { return Ok(()) };
    let (domain, mut theirs) = (context.domain(), Vec::new());
    for Sharer { user, entry, .. } in session.store.sharers(&[sharing::key_of_row(shared.space, row)])? {
        let found = session.setup.store.load(&user, &Lookup::Ids(&[entry]))?.pop();
        theirs.extend(found.and_then(|entry| Some((user, entry.record()?.clone()))));
    }
    for Provenance { field, value, source, replaced } in values {
        let Some(source) = source.as_mut().filter(|source| source.connector == context.connector) else {
            continue;
        };
        let cell = elements::cell(domain, field, value.as_ref().or(replaced.as_ref()));
        let authors = theirs.iter().filter_map(|(user, record)| {
            let held = elements::cell_values(domain, field, &record.fields);
            let is_same = match &value {
                Some(value) => held.contains(value),
                None => {
                    record.origins.contains_key(&cell) && held.iter().all(|it| Some(it) != replaced.as_ref())
                }
            };
            let origin = record.origin_of(&cell);
            let is_own = origin.connector != context.system && Some(origin.at) <= source.at;
            (is_same && is_own).then_some((origin.at, user))
        });
        source.teammate = authors.max().map(|(_, user)| user.clone());
    }
    Ok(())
}
