//! The command `hubsync`, which `docs/command.md` describes. It uses only the library's public API.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "the command is a host")]

mod adapters;
mod config;
mod failure;
mod kinds;
mod operate;
mod output;
mod place;
mod places;
mod progress;
mod report;
mod secret;
mod setup;
mod sheet;
mod span;
mod sync;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Failure;
use output::Output;

/// A session makes and frees many small values, on several threads, which glibc's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXIT_STATUS: &str = "Exit status:
  0  Everything is in step
  1  It ran, but something is held, unreadable or failing; the output says what to do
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
    Sync(sync::Arguments),
    #[command(flatten)]
    Operate(operate::Command),
}

/// How a subcommand that ran has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    InStep,
    NeedsAttention,
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let output = if json { Output::Json } else { Output::Text };
    let ending = match command {
        Command::Sync(arguments) => sync::run(&arguments, output),
        Command::Operate(command) => operate::run(&command, output),
    };
    ExitCode::from(match ending {
        Ok(Ending::InStep) => 0,
        Ok(Ending::NeedsAttention) => 1,
        Err(failure) => {
            output.fail(&failure);
            2
        }
    })
}
