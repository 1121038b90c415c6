//! `hubsync import`.

use std::path::Path;

use clap::Args;
use hubsync::operator::Place as Context;
use hubsync::{Account, Level, SyncOptions};

use crate::guard::Limits;
use crate::output::quoted;
use crate::place::Place;
use crate::setup::Setup;
use crate::source::Source;
use crate::state::Purpose;
use crate::wishes::{Choices, Wishes};
use crate::{Ending, Failure, Output, operate, sync};

#[derive(Debug, Args)]
pub struct Arguments {
    /// A .vcf, .ics or .csv file. It is only read, and nothing is deleted for what it lacks
    file: String,
    /// The calendar or address book to put it in, where there are several
    #[arg(long, value_name = "NAME")]
    into: Option<String>,
    /// Only show what would be created and changed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    source: Source,
}

pub fn run(arguments: &Arguments, output: Output) -> Result<Ending, Failure> {
    let (file, source) = (Place::parse(&arguments.file, Path::new(""))?, &arguments.source);
    match (&file, file.path()) {
        (Place::Vcf(_) | Place::Ics(_) | Place::Csv(_), Some(path)) if path.is_file() => {}
        _ => return Err(Failure::new(format_args!("{file} is no .vcf, .ics or .csv file"))),
    }
    let wishes =
        Wishes { places: &[], choices: &Choices::default(), limits: &Limits::default(), import: Some(&file) };
    let setup =
        source.open_with(if arguments.dry_run { Purpose::Rehearse } else { Purpose::Sync }, wishes)?;
    let options = SyncOptions::new().import(account(&setup, arguments.into.as_deref())?);
    if !arguments.dry_run {
        return sync::once(setup, source, &options, output);
    }
    let into = arguments.into.as_ref().map(|name| format!(" --into {}", quoted(name))).unwrap_or_default();
    operate::dry_run(
        &setup,
        source,
        &options,
        Some(&format!("import {}{into}", quoted(&arguments.file))),
        output,
    )
}

fn name_of(context: &Context) -> &str {
    context.renamed.as_deref().unwrap_or(context.collection.as_str())
}

/// The file's account, in the collection that it is for.
fn account(setup: &Setup, into: Option<&str>) -> Result<Account, Failure> {
    let (Some(mut account), [user]) = (setup.import.clone(), &setup.users[..]) else {
        return Err(Failure::new("the configuration has several users; name one with --user"));
    };
    let mut all = Vec::from_iter(
        setup.hub.overview(&user.id)?.contexts.into_iter().filter(|it| !it.is_off).map(|it| it.place),
    );
    all.retain(|it| account.contexts.iter().any(|own| own.domain == it.domain));
    let mut chosen = Vec::from_iter(
        all.iter().filter(|it| into.is_none_or(|name| name_of(it).to_lowercase() == name.to_lowercase())),
    );
    chosen.sort_by_key(|it| &it.collection);
    chosen.dedup_by_key(|it| &it.collection);
    let [only] = chosen[..] else {
        let names = std::collections::BTreeSet::from_iter(
            all.iter().map(name_of).filter(|name| !name.is_empty()).map(quoted),
        );
        return Err(Failure::new(match (names.is_empty(), into) {
            (true, Some(_)) => "the places are one collection, so leave out --into".into(),
            (true, None) => "the places have no collection for it yet; make one, and sync".into(),
            (false, _) => format!(
                "say which collection it is for, with --into and one of: {}",
                Vec::from_iter(names).join(", ")
            ),
        }));
    };
    for context in &mut account.contexts {
        let is_synced = all.iter().any(|it| it.domain == context.domain && it.collection == only.collection);
        (context.collection, context.level) =
            (only.collection.clone(), if is_synced { Level::Full } else { Level::None });
    }
    Ok(account)
}
