//! Signing in to Google and Microsoft, and their accounts as places.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::Stdio;

use crate::cloud::google::Google;
use crate::cloud::graph::Graph;
use crate::cloud::message::{Json, json, text};
use crate::cloud::stand_in::StandIn;
use crate::cloud::{ADA, Reading};
use crate::desk::{Desk, Files, Said, card, entry};

/// Runs `login`, and pastes the address that `browse` makes of its page.
fn login(desk: &Desk, arguments: &str, browse: impl Fn(&str) -> String) -> Said {
    let mut command = desk.command(&format!("login --json {arguments}"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first: Json = serde_json::from_str(&lines.next().unwrap()).unwrap();
    writeln!(child.stdin.take().unwrap(), "a slip\n{}", browse(text(&first["url"]))).unwrap();
    child.wait().unwrap();
    Said(lines.collect())
}

/// A stand-in takes any code.
fn at_once(page: &str) -> String {
    format!("http://localhost/?code=c&state={}", page.split("state=").nth(1).unwrap())
}

fn client_file(desk: &Desk, server: &str) {
    let endpoints = [format!("{server}/authorize"), format!("{server}/token")];
    let client = json!({"client_id": "desktop", "client_secret": "client-secret", "auth_uri": endpoints[0], "token_uri": endpoints[1]});
    std::fs::write(desk.path("client.json"), json!({"installed": client}).to_string()).unwrap();
}

fn count(desk: &Desk, folder: &str) -> usize {
    std::fs::read_dir(desk.path(folder))
        .unwrap()
        .filter(|it| it.as_ref().unwrap().path().extension().is_some())
        .count()
}

#[test]
fn google_microsoft_and_a_folder_are_kept_in_step_and_a_revoked_sign_in_stops_only_its_own() {
    let (desk, google, graph) =
        (Desk::new(), StandIn::<Google>::new(Reading::Kind), StandIn::<Graph>::new(Reading::Kind));
    let (places, [to_google, to_graph]) =
        (format!("google:{ADA} Microsoft:Ada@example.org a"), [&google.mock.url, &graph.mock.url]);
    desk.run(&format!("sync {places}"), 2).has("Run: hubsync login google ada@example.org");
    desk.run("login google", 2).has("--client-file FILE");
    client_file(&desk, to_google);
    login(&desk, &format!("google {ADA} --client-file client.json --api-url {to_google}"), at_once)
        .has("google:ada@example.org");
    login(
        &desk,
        &format!("microsoft {ADA} --client-id public --authority {to_graph} --api-url {to_graph}"),
        at_once,
    )
    .has("microsoft:ada");

    graph.user("POST", "/v1.0/me/contacts", json!({"displayName": "Mary Somerville"}));
    google.user("POST", "/tasks/v1/lists/@default/tasks", json!({"title": "Oil"}));
    desk.run(&format!("sync --dry-run {places}"), 0);
    assert_eq!(google.take_writes().len() + graph.take_writes().len(), 0);
    desk.sync(&places);
    assert_eq!([count(&desk, "a/contacts/contacts"), count(&desk, "a/calendars/tasks")], [1, 1]);
    assert_eq!(graph.get("/v1.0/me/todo/lists/defaultTasks=/tasks")["value"][0]["title"], "Oil");

    std::fs::write(
        desk.path("a/calendars/calendar/a.ics"),
        entry("VEVENT", "lunch", "DTSTART:20370707T120000\r\n"),
    )
    .unwrap();
    Said::by(desk.command("sync").env("TZ", "Asia/Tokyo"), 0).lacks("another kind");
    assert_eq!(
        google.get("/calendar/v3/calendars/primary/events")["items"][0]["start"]["dateTime"],
        "2037-07-07T12:00:00+09:00"
    );

    google.state().is_revoked = true;
    std::fs::write(desk.path("a/contacts/contacts/b.vcf"), card("Bob", "")).unwrap();
    desk.run("sync", 1).has("hubsync login").lacks("-secret");
    assert_eq!(graph.get("/v1.0/me/contacts")["value"][1]["displayName"], "Bob");
    google.state().is_revoked = false;
    login(&desk, &format!("google {ADA}"), at_once).has("google:ada@example.org");
    desk.sync("");
    assert_eq!(
        google.get("/v1/people/me/connections?personFields=names")["connections"][1]["names"][0]["displayName"],
        "Bob"
    );
}

#[test]
fn a_configuration_reaches_a_whole_company() {
    let (desk, graph) = (Desk::new(), StandIn::<Graph>::new(Reading::Kind));
    let url = &graph.mock.url;
    let configuration = format!(
        "state = 'state.db'\n\
         [[connectors]]\nname = 'exchange'\nplace = 'microsoft:'\n\
         company = {{ tenant = 'example.org', client_id = 'id', client_secret = {{ command = ['echo', 's'] }}, authority = '{url}', api_url = '{url}' }}\n\
         [[connectors]]\nname = 'files'\nplace = 'a'\n\
         [[users]]\nid = 'ada'\naccounts = [{{ connector = 'exchange', id = '{ADA}' }}, {{ connector = 'files', id = 'ada' }}]\n"
    );
    std::fs::write(desk.path("sync.toml"), configuration.split("[[users]]").next().unwrap()).unwrap();
    desk.run("sync --config sync.toml", 2).has("needs [[users]]");
    std::fs::write(desk.path("sync.toml"), configuration).unwrap();
    std::fs::write(desk.path("a/b.vcf"), card("Bob", "")).unwrap();
    desk.sync("--config sync.toml");
    assert_eq!(graph.take_writes()[0].path[1..], ["users", ADA, "contacts"]);
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn a_real_server_says_who_has_signed_in() {
    let (desk, server) = (Desk::new(), crate::browser::server());
    client_file(&desk, &server);
    login(&desk, "google --client-file client.json", crate::browser::visit).has("google:ada@example.org");
    login(&desk, &format!("microsoft --client-id public --authority {server}"), crate::browser::visit)
        .has("microsoft:ada@example.org");
    let as_another = |page: &str| crate::browser::visit(&page.replace("login_hint=bob", "login_hint=eve"));
    login(&desk, "google bob@example.org", as_another)
        .has("signed in as eve@example.org, and not as bob@example.org");
    assert_eq!(count(&desk, "xdg/hubsync/logins"), 10);
}

#[test]
fn tokens_whose_registration_is_gone_are_sent_nowhere() {
    let (desk, graph) = (Desk::new(), StandIn::<Graph>::new(Reading::Kind));
    let url = &graph.mock.url;
    login(&desk, &format!("microsoft {ADA} --client-id public --authority {url} --api-url {url}"), at_once);
    desk.sync(&format!("microsoft:{ADA} a"));
    let files = std::fs::read_dir(desk.path("xdg/hubsync/logins")).unwrap().map(|it| it.unwrap().path());
    files
        .filter(|it| it.to_string_lossy().ends_with("client.json"))
        .for_each(|it| std::fs::remove_file(it).unwrap());
    // Whatever left this machine would come to the stand-in.
    graph.mock.take();
    Said::by(desk.command("sync").env("ALL_PROXY", url), 1).has("hubsync login");
    assert_eq!(graph.mock.take().len(), 0);
}

#[test]
#[ignore = "needs the example that tests/run.sh builds"]
fn the_live_check_works_only_in_collections_of_its_own_and_removes_them() {
    let (desk, google, graph) =
        (Desk::new(), StandIn::<Google>::new(Reading::Kind), StandIn::<Graph>::new(Reading::Kind));
    let [to_google, to_graph] = [&google.mock.url, &graph.mock.url];
    client_file(&desk, to_google);
    login(&desk, &format!("google {ADA} --client-file client.json --api-url {to_google}"), at_once);
    login(
        &desk,
        &format!("microsoft {ADA} --client-id public --authority {to_graph} --api-url {to_graph}"),
        at_once,
    );
    graph.user("POST", "/v1.0/me/contacts", json!({"displayName": "Mary Somerville"}));
    let places = format!("google:{ADA} microsoft:{ADA} a");
    desk.sync(&places);
    let example =
        std::path::Path::new(env!("CARGO_BIN_EXE_hubsync")).with_file_name("examples/live_conformance");
    for service in ["google", "microsoft"] {
        let mut command = std::process::Command::new(&example);
        command
            .arg(format!("{service}:{ADA}"))
            .env("XDG_STATE_HOME", desk.path("xdg"))
            .env("HUBSYNC_LAG", "0");
        Said::by(&mut command, 0).has("tasks: removed").has("Holds");
    }
    desk.run("sync", 0).lacks("scratch").lacks("found").lacks("wrote");
}
