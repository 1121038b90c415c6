//! `hubsync login`.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clap::Args;
use hubsync::oauth::{Client, SignIn, SignedIn, TokenStore as _};
use hubsync::{ErrorKind, google, microsoft};
use serde::Deserialize;

use crate::Failure;
use crate::ending::Ending;
use crate::output::Output;
use crate::service::{self, Mailbox, Registration, Service};

const PATIENCE: Duration = Duration::from_mins(15);
const TURN: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub struct Arguments {
    service: Service,
    /// The account to sign in to. Without it, whichever you choose in the browser
    address: Option<String>,
    /// For Google: the JSON file of your desktop client. It is remembered
    #[arg(long, value_name = "FILE", conflicts_with = "client_id")]
    client_file: Option<PathBuf>,
    /// For Microsoft: the application id of your client. It is remembered
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// For Microsoft: your company's domain or id, if the client is registered only for that
    #[arg(long, value_name = "NAME", requires = "client_id")]
    tenant: Option<String>,
    /// For a national cloud of Microsoft's: the URL that /authorize and /token follow
    #[arg(long, value_name = "URL", requires = "client_id", conflicts_with = "tenant")]
    authority: Option<String>,
    /// Reach the service at this URL, and not at its usual one. It is remembered
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
}

/// As Google's console saves it.
#[derive(Deserialize)]
struct ClientFile {
    installed: Installed,
}

#[derive(Deserialize)]
struct Installed {
    client_id: String,
    client_secret: String,
    auth_uri: String,
    token_uri: String,
}

fn google_client(path: &Path) -> Result<Client, Failure> {
    let unusable =
        |why: &dyn std::fmt::Display| Failure::new(format_args!("{} cannot be used: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // The parser's message could repeat the secret.
    let ClientFile { installed: it } = serde_json::from_str(&text)
        .map_err(|_| unusable(&"it is not the JSON file of a client whose type is Desktop app"))?;
    Ok(google::client(it.client_id.trim(), it.client_secret.trim()).endpoints(it.auth_uri, it.token_uri))
}

impl Arguments {
    /// The client that is named now, or else the account's last, or else the last of any account of the service.
    fn registration(&self, mailbox: &Mailbox) -> Result<Registration, Failure> {
        let how = match self.service {
            Service::Google => "--client-file FILE",
            Service::Microsoft => "--client-id ID",
        };
        let client = match (self.service, &self.client_file, &self.client_id) {
            (Service::Google, Some(path), None) => google_client(path)?,
            (Service::Microsoft, None, Some(id)) => {
                let client = microsoft::client(id.trim(), self.tenant.as_deref().unwrap_or("common"));
                let at = |client: Client, url: &str| {
                    client.endpoints(format!("{url}/authorize"), format!("{url}/token"))
                };
                self.authority.iter().map(|url| url.trim_end_matches('/')).fold(client, at)
            }
            (service, None, None) => {
                // What cannot be used is about to be replaced.
                let known = [mailbox, &Mailbox::new(service, "")]
                    .into_iter()
                    .find_map(|it| it.registration().ok()?);
                let known = known.ok_or_else(|| {
                    Failure::new(format_args!(
                        "a first sign-in needs a client of your own. Register one as the manual's page {service}.md says, and give {how}"
                    ))
                })?;
                return Ok(Registration { api_url: self.api_url.clone().or(known.api_url), ..known });
            }
            (service, ..) => {
                return Err(Failure::new(format_args!("a client for {service} is named by {how}")));
            }
        };
        Ok(Registration { client, api_url: self.api_url.clone() })
    }
}

pub fn run(arguments: &Arguments, output: Output) -> Result<Ending, Failure> {
    let service = arguments.service;
    let named = arguments
        .address
        .as_deref()
        .map(|it| it.trim_start_matches(&format!("{service}:")))
        .unwrap_or_default();
    let named =
        Mailbox::parse(&format!("{service}:{named}")).unwrap_or_else(|| Ok(Mailbox::new(service, "")))?;
    let registration = arguments.registration(&named)?;
    let hint = Some(&named.address).filter(|address| !address.is_empty());
    let sign_in = SignIn::start(
        &hint.iter().fold(registration.client.clone(), |it, hint| it.parameter("login_hint", *hint)),
    )?;
    let text = format!(
        "Open this page in a browser, and sign in:\n\n{}\n\n\
         If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.",
        sign_in.url()
    );
    output.print(text, &serde_json::json!({"url": sign_in.url()}))?;

    let signed_in = wait(&sign_in)?;
    let mailbox = match (signed_in.address.map(|address| Mailbox::new(service, &address)), hint) {
        (Some(found), Some(_)) if found != named => {
            return Err(Failure::new(format_args!(
                "the browser signed in as {}, and not as {}. Nothing was kept",
                found.address, named.address
            )));
        }
        (Some(found), _) => found,
        (None, Some(_)) => named,
        (None, None) => {
            return Err(Failure::new(format_args!(
                "the server did not say who signed in. Run: hubsync login {service} ADDRESS"
            )));
        }
    };
    [&mailbox, &Mailbox::new(service, "")].into_iter().try_for_each(|it| it.register(&registration))?;
    service::logins()?.put(&mailbox.id(), &signed_in.tokens)?;
    let text = format!(
        "\nSigned in. To sync with an empty folder: hubsync sync {} FOLDER",
        crate::output::quoted(&mailbox.to_string())
    );
    output.print(text, &serde_json::json!({"place": mailbox.to_string()})).map(|()| Ending::InStep)
}

/// For the browser, or for its address to be pasted.
fn wait(sign_in: &SignIn) -> Result<SignedIn, Failure> {
    let (sender, pasted) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(signed_in) = sign_in.wait(TURN)? {
            return Ok(signed_in);
        }
        match pasted
            .try_recv()
            .ok()
            .filter(|line| !line.trim().is_empty())
            .map(|address| sign_in.finish(&address))
        {
            Some(Err(error)) if error.kind() == ErrorKind::Rejected => {
                drop(writeln!(io::stderr(), "hubsync: {error}"))
            }
            Some(result) => return Ok(result?),
            None => {}
        }
    }
    Err(Failure::new("no one has signed in for 15 minutes"))
}
