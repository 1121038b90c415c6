//! Finding collections.

use hubsync::dav::DavConnector;
use hubsync::{Connector, Domain, ErrorKind, Folder};

use crate::mock::{ADDRESS_BOOK, Mock, Reply, empty_book, found};
use crate::servers::{Server, USER, signed_in};
use crate::{assert_says, call};

on_both_servers!(any_url_of_an_account_leads_to_its_address_books);

fn any_url_of_an_account_leads_to_its_address_books(server: Server) {
    let (book, calendar) = (server.collection(&Domain::contacts()), server.collection(&Domain::calendar()));
    let targets = |path: &str| {
        let connector = signed_in(DavConnector::new(&(server.url() + path)).unwrap());
        Vec::from_iter(connector.folders(&call()).unwrap().iter().map(|folder| folder.target.to_string()))
    };
    for path in ["", &format!("/{USER}")] {
        let targets = targets(path);
        assert!(targets.contains(&book.path) && !targets.contains(&calendar.path), "{path}: {targets:?}");
    }
    assert_eq!(targets(book.path.trim_end_matches('/')), [book.path.as_str()]);
    assert_eq!(targets(&calendar.path), [""; 0]);
}

/// A web site with DAV under `/dav/`, where the account's home holds what `books` gives.
fn site(books: impl Fn() -> Vec<(&'static str, String)> + Send + Sync + 'static) -> Mock {
    Mock::new(move |request| {
        let one = |properties| Reply::multistatus(&found(&request.path, properties));
        let described = |(name, more): &(&str, String)| {
            found(&format!("/dav/home/{name}/"), &format!("{ADDRESS_BOOK}{more}"))
        };
        match request.path.as_str() {
            "/" => Reply::new(200, "<html><title>Welcome</title></html>"),
            "/.well-known/carddav" => Reply::redirect(301, "/dav/"),
            "/dav/" => one("<current-user-principal><href>ada/</href></current-user-principal>"),
            "/dav/ada/" => one("<a:addressbook-home-set><href>/dav/home/</href></a:addressbook-home-set>"),
            "/dav/home/" => Reply::multistatus(&books().iter().map(described).collect::<String>()),
            path if books().iter().any(|(name, _)| path == format!("/dav/home/{name}/")) => {
                empty_book(request)
            }
            _ => Reply::new(404, ""),
        }
    })
}

fn plain(names: &'static [&'static str]) -> Mock {
    site(move || names.iter().map(|name| (*name, String::new())).collect())
}

fn chosen(site: &Mock) -> String {
    site.connector("/").list(&call(), None).unwrap();
    site.take().pop().unwrap().path
}

#[test]
fn a_web_site_leads_to_its_dav_service() {
    let site = site(|| {
        vec![("a", "<displayname>Friends &amp; family</displayname>".into()), ("b%20c", String::new())]
    });
    let folders = site.connector("").folders(&call()).unwrap();
    assert_eq!(
        folders,
        [
            Folder::with_id("/dav/home/a/", "a").name("Friends & family"),
            Folder::with_id("/dav/home/b%20c/", "b c")
        ]
    );
}

#[test]
fn the_usual_collection_is_the_only_one_or_the_only_writable_one_or_the_domains_namesake() {
    let may = |privilege| {
        format!(
            "<current-user-privilege-set><privilege><{privilege}/></privilege></current-user-privilege-set>"
        )
    };
    assert_eq!(chosen(&plain(&["a"])), "/dav/home/a/");
    assert_eq!(chosen(&site(move || vec![("a", may("read")), ("b", may("write"))])), "/dav/home/b/");
    assert_eq!(chosen(&plain(&["a", "Contacts"])), "/dav/home/Contacts/");
}

#[test]
fn among_several_collections_none_is_guessed_and_a_target_chooses() {
    let site = plain(&["a", "b"]);
    let error = site.connector("/").list(&call(), None).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Misconfigured);
    assert_says(error, &format!("name one of {0}/dav/home/a/ (\"a\"), {0}/dav/home/b/", site.url));
    for (base, target) in [("/", "/dav/home/b/"), ("/dav/home", "b")] {
        site.connector(base).list(&call().with_target(target), None).unwrap();
        assert_eq!(site.take().pop().unwrap().path, "/dav/home/b/");
    }
}

#[test]
fn a_mistyped_url_never_leads_to_another_collection() {
    let site = plain(&["friends"]);
    assert_says(site.connector("/dav/home/freinds/").list(&call(), None).unwrap_err(), "404 Not Found");
    assert_says(
        site.connector("/").list(&call().with_target("/dav/ada/"), None).unwrap_err(),
        "is no address book",
    );
    assert_says(
        plain(&[]).connector("/").list(&call(), None).unwrap_err(),
        "the account has no address book",
    );
    let other = Mock::new(|_| Reply::new(405, ""));
    assert_says(other.connector("/").folders(&call()).unwrap_err(), "found no DAV service");
}

#[test]
fn a_discovered_collection_that_vanishes_is_not_swapped_for_another() {
    let name = std::sync::Arc::new(std::sync::Mutex::new("a"));
    let current = name.clone();
    let (site, call) = (site(move || vec![(*current.lock().unwrap(), String::new())]), call());
    site.connector("/").list(&call, None).unwrap();
    *name.lock().unwrap() = "b";
    for _ in 0..2 {
        assert_says(site.connector("/").list(&call, None).unwrap_err(), "/dav/home/a/ is gone");
    }
}

#[test]
fn the_accounts_data_has_its_stored_form_and_a_newer_one_is_left_alone() {
    let (site, call) = (plain(&["a"]), call());
    let key = format!(r#"{{"base":"{}/","component":"VCARD","name":"contacts","target":null}}"#, site.url);
    let memo = format!(r#"{{"url":"{}/dav/home/a/","discovered":true,"refused_sync":false}}"#, site.url);
    site.connector("/").list(&call, None).unwrap();
    assert_eq!(call.account_data(), Some(format!(r#"{{"format":1,"collections":[[{key},{memo}]]}}"#).into()));

    call.set_account_data(r#"{"format":2}"#);
    assert_says(site.connector("/").list(&call, None).unwrap_err(), "a newer hubsync");
    assert_eq!(call.account_data(), Some(r#"{"format":2}"#.into()));
}
