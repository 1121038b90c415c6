//! A password that is put in the wrong place is never repeated. Nothing here gets as far as a connection.

use std::net::TcpListener;

use crate::desk::{Desk, Files, card};

#[test]
fn an_address_with_a_password_is_not_echoed_wherever_it_is_typed() {
    let desk = Desk::new();
    for address in [
        "ada:hunter2@localhost",
        "ada:hunter2@localhost/book/",
        "ada:hunter2/x@localhost/book.vcf",
        "ada:hunter2://x@localhost",
        "//ada:hunter2@localhost",
        "https:/ada:hunter2@localhost",
        "https//ada:hunter2@localhost",
        "webdav://ada:hunter2@localhost",
    ] {
        for line in ["sync --state s a #", "sync --state # a b", "sync --config=#", "status --state s #", "#"]
        {
            desk.run(&format!("--json {}", line.replace('#', address)), 2).lacks("hunter2");
        }
    }
    assert_eq!(desk.names(""), ["a", "b"]);
}

#[test]
#[cfg(unix)]
fn a_folder_whose_name_looks_like_such_an_address_syncs() {
    let desk = Desk::new();
    desk.folder("dav:user=ada@home").put("a/1.vcf", card("Ada", "")).sync("--state s a dav:user=ada@home");
    std::fs::rename(desk.path("dav:user=ada@home"), desk.path("away")).unwrap();
    desk.run("sync --state s", 1);
}

#[test]
fn no_mistake_in_a_configuration_shows_a_password() {
    let desk = Desk::new();
    let connector = |more: &str| format!("state = 's'\n[[connectors]]\nname = 'a'\n{more}");
    for text in [
        connector("place = 'a'\npasword = 'hunter2'"),
        connector("place = 'a'\npw = hunter2"),
        connector("place = 'a'\nkey = 'hunter2"),
        connector("place = 'a'\npassword = { value = 'hunter2' }"),
        connector("place = 'a'\npassword.command = 'echo hunter2'"),
        connector("place = 'a'\nenabled = 'hunter2'"),
        connector("place = 'a'\nmax_level = 'ada:hunter2@localhost'"),
        connector("place = 'ada:hunter2@localhost'"),
        connector("place = 'host=localhost password=hunter2'"),
        connector("sqlite = 'postgresql://ada:hunter2@localhost/app'"),
        connector("postgres = 'postgresql://ada:x@hunter2@localhost/app'"),
        "connectors = [{ name = 'a', place = 'a', secret = 'hunter2' }]".into(),
        "connectors = ['https://ada:hunter2@localhost/']".into(),
        "store = 'postgresql://ada:hunter2@localhost/app'".into(),
        connector("place = 'a'").replace("'s'", "'postgresql://ada:hunter2@localhost/app'"),
    ] {
        desk.put("c.toml", text).run("sync --config c.toml --json", 2).lacks("hunter2");
    }
}

#[test]
fn a_password_in_place_of_its_variable_or_its_command_is_not_shown() {
    let (desk, listener) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let place = format!("http://ada@{}/", listener.local_addr().unwrap());
    for (password, why) in
        [("env = 'hunter2'", "is not set"), ("command = ['echo hunter2']", "cannot be run")]
    {
        desk.put(
            "c.toml",
            format!("state = 's'\n[[connectors]]\nname = 'x'\nplace = '{place}'\npassword.{password}"),
        );
        desk.run("sync --config c.toml", 1).has(why).lacks("hunter2");
    }
}

/// With no state, `status` stops once the configuration is parsed.
#[test]
fn a_password_in_a_query_or_behind_what_looks_like_a_port_is_refused_unseen() {
    let desk = Desk::new();
    let status = |url: &str| {
        desk.put("c.toml", format!("state = 's'\n[[connectors]]\nname = 'a'\nplace = 'https://{url}'"))
            .run("status --config c.toml", 2)
    };
    for url in [
        "host.invalid/?password=hunter2",
        "host.invalid?Password=hunter2",
        "host.invalid/book/?a=1&access_token=hunter2",
        "ada:1234/hunter2@host.invalid/",
        "ada@home.invalid:1234/hunter2@host.invalid/",
    ] {
        status(url).has("must not hold a password").lacks("hunter2").lacks(":1234");
    }
    for url in [
        "host.invalid/ada@example.org/?export",
        "localhost:5232/ada@example.org/",
        "ada%40example.org@host.invalid:5232/ada@example.org/",
        "host.invalid:5232/ada%40example.org/",
    ] {
        status(url).has("nothing has been synced");
    }
}
