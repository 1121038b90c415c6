//! The command `hubsync`, which `docs/command.md` describes. It uses only the library's public API.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "the command is a host")]

mod adapters;
mod answer;
mod columns;
mod config;
mod ending;
mod export;
mod failure;
mod guard;
mod import;
mod kinds;
mod login;
mod manual;
mod operate;
mod options;
mod output;
mod place;
mod places;
mod progress;
mod report;
mod reworded;
mod secret;
mod service;
mod setup;
mod source;
mod span;
mod state;
mod sync;
mod wishes;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use ending::Ending;
use failure::Failure;
use options::PlaceOptions;
use output::Output;

/// A session makes and frees many small values, on several threads, which glibc's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXIT_STATUS: &str = "Exit status:
  0  Everything is in step
  1  It ran, but something is held, waiting, skipped, unreadable or failing; the output says what to do
  2  It could not run";

/// Keeps contacts, events and tasks in step across folders, files, servers and databases.
#[derive(Debug, Parser)]
#[command(name = "hubsync", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON, one object on a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Sync some places with each other
    #[command(after_help = EXIT_STATUS)]
    Sync(Box<sync::Arguments>),
    /// Take in an export once, and sync
    Import(import::Arguments),
    /// Sign in to a Google or Microsoft account, so that it can be synced
    Login(login::Arguments),
    #[command(flatten)]
    Operate(operate::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Arguments {
    /// Help and the version are printed here, and end the process.
    fn read() -> Result<Self, Failure> {
        let failure = |error: clap::Error| match error.kind() {
            ErrorKind::DisplayHelp
            | ErrorKind::DisplayVersion
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
            // The parser repeats the argument that it objects to.
            _ if error.context().any(|(_, value)| secret::holds_password(&value.to_string())) => {
                secret::misplaced_password()
            }
            _ => Failure::new(error.to_string().trim_start_matches("error: ").trim_end()),
        };
        let matches = Self::command().try_get_matches().map_err(failure)?;
        matches
            .subcommand()
            .filter(|(name, _)| *name != "login" && !manual::Command::has_subcommand(name))
            .map_or(Ok(()), |(_, own)| PlaceOptions::check(own))?;
        Self::from_arg_matches(&matches).map_err(failure)
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::read();
    // A script that asks for JSON gets it even for arguments that make no sense.
    let is_asked = || std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    let is_json = arguments.as_ref().map_or_else(|_| is_asked(), |arguments| arguments.json);
    let output = if is_json { Output::Json } else { Output::Text };
    let ending = arguments.and_then(|arguments| match arguments.command {
        Command::Sync(arguments) => sync::run(&arguments, output),
        Command::Import(arguments) => import::run(&arguments, output),
        Command::Login(arguments) => login::run(&arguments, output),
        Command::Operate(command) => operate::run(&command, output),
        Command::Manual(command) => manual::run(&command, Arguments::command()),
    });
    ExitCode::from(match ending {
        Ok(Ending::InStep) => 0,
        Ok(Ending::NeedsAttention) => 1,
        Err(failure) => {
            output.fail(&failure);
            2
        }
    })
}
