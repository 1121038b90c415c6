use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::desk::{Desk, Files, Said, card, entry};

const USER: &str = "ada@example.org";

/// A Radicale of the test's own, which wants a password.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(desk: &Desk) -> Self {
        let program =
            PathBuf::from(std::env::var_os("HUBSYNC_VDIRSYNCER").unwrap()).with_file_name("radicale");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "[server]\nhosts = 127.0.0.1:{port}\n[storage]\nfilesystem_folder = server\n\
             [auth]\ntype = htpasswd\nhtpasswd_filename = users\nhtpasswd_encryption = plain\ndelay = 0\n"
        );
        desk.put("radicale.conf", settings).put("users", format!("{USER}:sesame\n"));
        let mut command = Command::new(program);
        command.args(["--config", "radicale.conf"]).current_dir(desk.path("")).stderr(Stdio::null());
        let mut server = Self { process: command.spawn().unwrap(), port };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "Radicale did not start");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    fn make(&self, name: &str, kind: &str) {
        let config = ureq::Agent::config_builder().proxy(None).allow_non_standard_methods(true);
        let body = format!(
            "<mkcol xmlns='DAV:'><set><prop><resourcetype><collection/>{kind}</resourcetype></prop></set></mkcol>"
        );
        let request = ureq::http::Request::builder()
            .method("MKCOL")
            .uri(format!("http://127.0.0.1:{}/{USER}/{name}/", self.port));
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:sesame")));
        config.build().new_agent().run(request.header("authorization", login).body(body).unwrap()).unwrap();
    }

    fn url(&self) -> String {
        format!("http://ada%40example.org@127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

const ADDRESS_BOOK: &str = "<addressbook xmlns='urn:ietf:params:xml:ns:carddav'/>";
const CALENDAR: &str = "<calendar xmlns='urn:ietf:params:xml:ns:caldav'/>";

#[test]
#[ignore = "needs Radicale, which tests/dav.sh installs"]
fn an_account_syncs_by_its_url_and_a_wrong_password_can_be_corrected() {
    let desk = Desk::new();
    let server = Server::start(&desk);
    let (url, run) = (server.url(), |arguments: &str, password, status| {
        Said::by(desk.command(&format!("sync {arguments}")).env("HUBSYNC_PASSWORD", password), status)
    });
    desk.put("a/ada.vcf", card("Ada", "NOTE:one\r\n")).put("a/t.ics", entry("VTODO", "task", ""));
    server.make("people", ADDRESS_BOOK);
    run(&format!("--state s a {url}"), "wrong", 2).has("refused the credentials");
    run(&format!("--state only a {url}"), "sesame", 0).has("no other place takes");

    server.make("days", CALENDAR);
    run(&format!("--state s a {url}"), "sesame", 0).has("tasks/127.0.0.1");
    run(&format!("--state t {url} b"), "sesame", 0);
    assert_eq!(desk.names("b/contacts/people"), ["ada.vcf"]);
    assert_eq!(desk.names("b/calendars/days"), ["task.ics"]);
    desk.run("history --state t", 0);
    desk.run("verify --state t", 1).has("HUBSYNC_PASSWORD is not set");
    desk.edit("b/contacts/people/ada.vcf", "one", "two");
    run("--state t", "wrong", 1).has("correct the user, password or token");
    run("--state t", "sesame", 0);
    Said::by(desk.command("sync --state s --password-command").arg("echo sesame"), 0);
    assert_eq!(desk.text("a/ada.vcf"), card("Ada", "NOTE:two\r\n"));
    // The command is remembered.
    desk.run("sync --state s", 0);
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&desk.path("s.logins").metadata().unwrap()) & 0o777,
        0o600
    );
    assert!(!std::fs::read(desk.path("s")).unwrap().windows(6).any(|bytes| bytes == b"sesame"));

    server.make("others", ADDRESS_BOOK);
    run("--state t", "sesame", 0).has("made the collection \"others\"");
    run(&format!("--state u a {url}"), "sesame", 2)
        .has("several collections")
        .has(&format!("{url}/ada%40example.org/others/"));
    let connectors = format!(
        "{{ name = 'a', place = 'a' }}, {{ name = 'x', place = '{url}/{USER}/others', password.env = 'HUBSYNC_PASSWORD' }}"
    );
    desk.put("c.toml", format!("state = 'u'\nconnectors = [{connectors}]"));
    run("--config c.toml", "sesame", 0).has("contacts/x: wrote 1 new");
}

#[test]
fn passwords_are_kept_out_of_urls_and_from_a_second_server() {
    // Each is refused before any request, so these never have to answer.
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let (desk, [one, two]) =
        (Desk::new(), listeners.each_ref().map(|listener| listener.local_addr().unwrap()));
    for password in ["hunter2", "hunter2/x"] {
        desk.run(&format!("sync --state s a http://ada:{password}@{one}/"), 2)
            .has("HUBSYNC_PASSWORD")
            .lacks("hunter2");
    }
    desk.run(&format!("sync --state s a http://ada@{one}/"), 2).has("needs a password");
    let mut both = desk.command(&format!("sync --state s http://ada@{one}/ http://ada@{two}/"));
    Said::by(both.env("HUBSYNC_PASSWORD", "hunter2"), 2).has("two servers");
    let mut failing = desk.command(&format!("sync --state s a http://ada@{one}/ --password-command"));
    Said::by(failing.arg("exit 3"), 2).has("password command failed");
}

#[test]
#[cfg(unix)]
fn a_configurations_password_command_runs_in_its_folder() {
    // The command fails, so this never has to answer.
    let (desk, listener) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    std::os::unix::fs::symlink("/bin/sh", desk.path("a/shell")).unwrap();
    let (place, command) = (listener.local_addr().unwrap(), "['./shell', 'ask.sh']");
    let connector = format!("name = 'x'\nplace = 'http://ada@{place}/'\npassword.command = {command}");
    desk.put("a/ask.sh", "exit 7").put("a/c.toml", format!("state = 's'\n[[connectors]]\n{connector}"));
    desk.run("sync --config a/c.toml", 1).has("exit status: 7");
}
