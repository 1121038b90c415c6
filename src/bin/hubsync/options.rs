//! The flags that say how to reach the places on the command line.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use hubsync::csv::DateOrder;

use crate::Failure;
use crate::output::quoted;

const DATE_ORDERS: [(&str, DateOrder); 2] =
    [("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)];

/// Each can be set in the environment too.
#[derive(Debug, Args)]
#[command(next_help_heading = "Options for places")]
pub struct PlaceOptions {
    /// A shell command that prints a server's password, in place of HUBSYNC_PASSWORD. It is remembered
    #[arg(long, value_name = "COMMAND", env = "HUBSYNC_PASSWORD_COMMAND", hide_env_values = true)]
    pub password_command: Option<String>,
    /// Trust the certificate authorities in this PEM file, instead of the system's
    #[arg(long, value_name = "FILE", env = "HUBSYNC_CA_FILE")]
    pub ca_file: Option<PathBuf>,
    /// Show servers the certificate in this PEM file, which also has its private key
    #[arg(long, value_name = "FILE", env = "HUBSYNC_CLIENT_CERTIFICATE")]
    pub client_certificate: Option<PathBuf>,
    /// Send a password or token to an http:// server on another machine, where anyone on the way can read it
    #[arg(long, env = "HUBSYNC_ALLOW_HTTP", value_parser = BoolishValueParser::new())]
    pub allow_http: bool,
    /// Let servers invite the attendees of meetings that you make, add to or put back. Copies of older ones mail no one. It is remembered, until it is given as =false
    #[arg(long, value_name = "BOOL", env = "HUBSYNC_SEND_INVITATIONS", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub send_invitations: Option<bool>,
    /// How to read a date such as 01/02/2030 in a CSV file. The state remembers it
    #[arg(long, value_name = "ORDER", env = "HUBSYNC_DATE_ORDER", value_parser = date_order())]
    pub date_order: Option<DateOrder>,
    /// The encoding of CSV files that are not UTF-8, UTF-16 or Windows-1252. The state remembers it
    #[arg(long, value_name = "NAME", env = "HUBSYNC_ENCODING")]
    pub encoding: Option<String>,
}

fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    PossibleValuesParser::new(DATE_ORDERS.map(|(name, _)| name)).try_map(|given| {
        DATE_ORDERS
            .into_iter()
            .find_map(|(name, order)| (name == given).then_some(order))
            .ok_or("no such order")
    })
}

impl PlaceOptions {
    /// A configuration has its own keys for these, so beside one they would do nothing. Those in the
    /// environment may be meant for other runs, and pass.
    pub fn check(subcommand: &ArgMatches) -> Result<(), Failure> {
        let is_typed = |id: &str| subcommand.value_source(id) == Some(ValueSource::CommandLine);
        match [
            "password_command",
            "ca_file",
            "client_certificate",
            "allow_http",
            "send_invitations",
            "date_order",
            "encoding",
        ]
        .into_iter()
        .find(|id| is_typed(id))
        {
            Some(id) if is_typed("config") => Err(Failure::new(format_args!(
                "--{} does not apply with --config; give the connector `{}` there",
                id.replace('_', "-"),
                id.trim_end_matches("_command"),
            ))),
            _ => Ok(()),
        }
    }

    /// The flags that give them again, each after a space. A password command may hold its password.
    pub fn flags(&self) -> String {
        let order = DATE_ORDERS.into_iter().find(|(_, order)| Some(*order) == self.date_order);
        let flags = [
            ("--ca-file", self.ca_file.as_ref().and_then(|path| path.to_str())),
            ("--client-certificate", self.client_certificate.as_ref().and_then(|path| path.to_str())),
            ("--date-order", order.map(|(name, _)| name)),
            ("--encoding", self.encoding.as_deref()),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", quoted(value?))));
        flags
            .chain(self.allow_http.then(|| " --allow-http".into()))
            .chain(self.send_invitations.map(|it| format!(" --send-invitations={it}")))
            .collect()
    }
}
