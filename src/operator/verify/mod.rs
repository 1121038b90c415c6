//! Reading every row, whatever its version says, and comparing it with the hub.

pub mod result;

use super::compare;
use super::difference::{Cause, Difference, Gravity};
use super::place::Place;
use crate::connector::{Listed, Read, Row};
use crate::reconcile::read::size;
use crate::reconcile::rules::context::Env;
use crate::record::RowId;
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::fetch::rows;
use crate::session::state::Session;
use crate::session::steps::following::survey;
use crate::session::steps::{finish, pages, prepare};
use crate::store::{Entry, Lookup, Presence, Scan};
use foldhash::{HashMap, HashSet};
use result::{ContextVerification, Finding, Verification};

/// For a shadow only, since a session commits what its calls teach it.
pub fn verify(session: &mut Session<'_>) -> Result<Verification, Error> {
    let mut clients = prepare::clients(session)?;
    if survey::survey(session, &clients)? {
        clients = prepare::clients(session)?;
    }
    let capabilities = prepare::ask_capabilities(session, &mut clients)?;
    let (layout, mut contexts) = (prepare::lay_out(session, clients, capabilities)?, Vec::new());
    for context in layout.all_contexts().filter(|it| !matches!(it.client.presence, Presence::Removed(_))) {
        let mut found = ContextVerification { place: Place::of(context), ..ContextVerification::default() };
        session.attempt(context.client, |session| verify_context(session, context, &mut found))?;
        found.status = session.report(context.id).status.clone();
        contexts.push(found);
    }
    Ok(Verification {
        user: session.user.id.clone(),
        contexts,
        skipped: finish::skipped(session, &layout),
        folders: std::mem::take(&mut session.survey.reports),
        repair: None,
    })
}

fn verify_context(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    found: &mut ContextVerification,
) -> Result<(), Stop> {
    let mut listed = HashSet::default();
    rows::list_all(session, context, |session, page, _| {
        // Even rows that came with the listing are read, for a read must reflect every write.
        let ids = page.iter().map(Listed::id).filter(|id| listed.insert(RowId::clone(id)));
        verify_rows(session, context, &Vec::from_iter(ids.cloned()), found)
    })?;
    let mut walk = Walk::collection(context.collection.id);
    while let Some(page) = session.store.next_page(&mut walk)? {
        session.checkpoint()?;
        let mut unlisted = Vec::new();
        for entry in page {
            match entry.index(context.id).and_then(|link| Some((link.row?, link.present))) {
                Some((row, _)) if listed.contains(row) => {}
                // A listing may leave rows out, so only a read shows that one has gone.
                Some((row, true)) => unlisted.push(row.clone()),
                _ if entry.record().is_none() => {}
                _ => {
                    let differences = compare::known(session.env(context), &entry);
                    note(found, Some(&entry), None, || context.describe(&entry), differences);
                }
            }
        }
        verify_rows(session, context, &unlisted, found)?;
    }
    Ok(())
}

fn verify_rows(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    ids: &[RowId],
    found: &mut ContextVerification,
) -> Result<(), Stop> {
    let (env, reads) = (session.env(context), rows::read(session, context, ids)?);
    let entries = session.store.read(&Lookup::Rows { context: context.id, rows: ids })?;
    let entries: HashMap<&RowId, &Entry> =
        entries.iter().filter_map(|entry| Some((entry.row_id(context.id)?, entry))).collect();
    for (id, mut read) in ids.iter().zip(reads) {
        size::refuse_unfit(&context, &mut read);
        let entry = entries.get(id).copied();
        let differences = match (&read, entry) {
            (Read::Found(row), Some(entry)) => compare_row(context, env, entry, row),
            (Read::Found(_), None) => vec![Cause::Unknown.into()],
            (Read::Unreadable(message), _) => vec![Cause::Unreadable { message: message.clone() }.into()],
            (Read::Absent | Read::Withdrawn, Some(entry)) => compare::absent(env, entry),
            (Read::Absent | Read::Withdrawn, None) => Vec::new(),
        };
        let name = || match (&read, entry) {
            (_, Some(entry)) if entry.record().is_some() => context.describe(entry),
            (Read::Found(row), _) => env.domain().describe(&context.view(&row.fields)),
            _ => format!("item {id}"),
        };
        found.rows += u64::from(!matches!(read, Read::Absent | Read::Withdrawn));
        note(found, entry, Some(id), name, differences);
    }
    session.show_progress(context, Phase::Extract, ids.len());
    Ok(())
}

/// What another program has mangled is known loss, and no edit that a session has missed.
fn compare_row(context: SyncContext<'_>, env: Env<'_>, entry: &Entry, row: &Row) -> Vec<Difference> {
    let mut whole = row.clone();
    let is_damaged = !pages::undo_damage(context, entry, &mut whole.fields).is_empty();
    let mut differences = compare::found(env, entry, &whole);
    if is_damaged {
        let mut mangled = compare::found(env, entry, row);
        mangled.retain(|it| differences.iter().all(|known| known.field != it.field));
        differences.extend(mangled.into_iter().map(|it| Difference { cause: Cause::Altered, ..it }));
    }
    differences
}

/// Has the session read every row of the contexts that drifted, and send again what nothing accounts for.
pub fn plan_repair(session: &mut Session<'_>, verification: &Verification) -> Result<(), Error> {
    let layout = prepare::known_layout(session)?;
    for context in layout.all_contexts() {
        let findings = verification
            .contexts
            .iter()
            .filter(|it| it.place == Place::of(context))
            .flat_map(|it| &it.findings);
        for finding in findings.filter(|finding| finding.gravity == Gravity::Drift) {
            session.store.state(context.id).scan = Scan::All;
            let (Some(record), Difference { field: Some(field), cause: Cause::Unexplained, .. }) =
                (finding.record, &finding.difference)
            else {
                continue;
            };
            let mut drafts = session.store.load(&Lookup::Ids(&[record]))?;
            for link in drafts.iter_mut().filter_map(|draft| draft.link_mut(context.id)) {
                link.bases.resend.insert(field.clone());
            }
            session.commit_all(context, &mut drafts)?;
        }
    }
    session.store.commit()
}

fn note(
    found: &mut ContextVerification,
    entry: Option<&Entry>,
    row: Option<&RowId>,
    name: impl Fn() -> String,
    differences: Vec<Difference>,
) {
    let differences = differences.into_iter().filter(|difference| difference.cause != Cause::Spelling);
    found.findings.extend(differences.map(|difference| Finding {
        record: entry.filter(|entry| entry.record().is_some()).map(Entry::id),
        row: row.cloned(),
        description: name(),
        gravity: difference.cause.gravity(),
        difference,
    }));
}
