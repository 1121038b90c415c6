//! A server of our own on loopback, whose answers are cut short, malformed or late.

use std::io::{Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::ldap::{Entries, LdapConnector};
use hubsync::{AdapterError, Call, Connector, Domain, Listed, Outcome, Patch, Read, Write};
use proptest::prelude::*;

const ID: &str = "11111111-1111-1111-1111-111111111111";
const SEARCH: u8 = 0x63;

/// With a length of four bytes, as Active Directory writes it.
fn tagged(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [&[tag, 0x84][..], &(content.len() as u32).to_be_bytes(), &content].concat()
}

fn text(text: &str) -> Vec<u8> {
    tagged(4, &[text.as_bytes()])
}

fn entry(id: u8, dn: &str, attributes: &[(&str, &str)]) -> Vec<u8> {
    let attributes = Vec::from_iter(
        attributes
            .iter()
            .flat_map(|(name, value)| tagged(0x30, &[&text(name), &tagged(0x31, &[&text(value)])])),
    );
    tagged(0x30, &[&[2, 1, id], &tagged(0x64, &[&text(dn), &tagged(0x30, &[&attributes])])])
}

fn ada(id: u8) -> Vec<u8> {
    entry(id, "cn=Ada,dc=org", &[("entryUUID", ID), ("cn", "Ada")])
}

fn ended(id: u8, tag: u8, code: u8) -> Vec<u8> {
    tagged(0x30, &[&[2, 1, id], &tagged(tag, &[&[10, 1, code], &text(""), &text("")])])
}

fn done(id: u8, code: u8) -> Vec<u8> {
    ended(id, 0x65, code)
}

/// A request's id, its tag, and all of it.
fn request(stream: &mut TcpStream) -> Option<(u8, u8, Vec<u8>)> {
    let mut read = |count: usize| {
        Some(vec![0; count]).and_then(|mut bytes| stream.read_exact(&mut bytes).ok().map(|()| bytes))
    };
    let length = match read(2)?[1] {
        short @ ..0x80 => short.into(),
        long => {
            read(usize::from(long - 0x80))?.iter().fold(0, |length, byte| length << 8 | usize::from(*byte))
        }
    };
    read(length).map(|content| (content[2], content[3], content))
}

/// It serves one connection. The first request, for the root entry, gets `root`; each other gets what `answer` gives.
fn server(
    root: &'static [(&str, &str)],
    mut answer: impl FnMut(u8, u8, &[u8]) -> Vec<u8> + Send + 'static,
) -> LdapConnector {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ldap://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        while let Some((id, tag, bytes)) = request(&mut stream) {
            let reply = if (id, tag) == (1, SEARCH) {
                [entry(1, "", root), done(1, 0)].concat()
            } else {
                answer(id, tag, &bytes)
            };
            if reply.is_empty() || stream.write_all(&reply).is_err() {
                return;
            }
        }
    });
    LdapConnector::new(&url).unwrap().entries("contacts", Entries::people("dc=org"))
}

fn call<T>(work: impl FnOnce(&Call<'_>) -> T) -> T {
    work(&Call::new("corp", &Domain::contacts()).with_time_left(Duration::from_secs(20)))
}

fn read(connector: &LdapConnector) -> Result<Read, AdapterError> {
    call(|call| connector.read(call, &[ID.into()])).map(|mut reads| reads.remove(0))
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_limit_a_referral_or_a_broken_reply_is_an_error_and_never_an_absence() {
    type Answer = fn(u8) -> Vec<u8>;
    let answers: [(Answer, &str); 10] = [
        (|id| done(id, 4), "size limit"),
        (|id| done(id, 3), "busy"),
        (|id| done(id, 10), "another server"),
        (|id| done(id, 32), "no such entry"),
        (|id| done(id + 1, 0), "answers no request"),
        (|id| ended(id, 0x67, 0), "answers no request"),
        (|_| Vec::new(), "hung up"),
        (|_| b"HTTP/1.1 400 Bad Request".into(), "not valid LDAP"),
        (|_| [&[0x30, 0x88][..], &[0xFF; 8]].concat(), "too large"),
        (|id| [entry(id, "cn=Ada,dc=org", &[("cn", "Ada")]), done(id, 0)].concat(), "has no entryUUID"),
    ];
    for (answer, cause) in answers {
        let serve = || server(&[], move |id, _, _| answer(id));
        for error in [read(&serve()).unwrap_err(), list(&serve()).unwrap_err()] {
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}

fn list(connector: &LdapConnector) -> Result<Vec<Listed>, AdapterError> {
    let (mut rows, mut next) = (Vec::new(), None);
    loop {
        let page = call(|call| connector.list(call, next.as_ref()))?;
        rows.extend(page.rows);
        next = page.next;
        if next.is_none() {
            return Ok(rows);
        }
    }
}

#[test]
fn a_size_limit_that_ranges_of_ids_cannot_get_round_is_an_error() {
    let connector =
        server(&[], |id, _, _| if id == 2 { [ada(id), done(id, 4)].concat() } else { done(id, 0) });
    assert!(list(&connector).unwrap_err().to_string().contains("size limit cut the listing"));
}

#[test]
fn a_reply_that_never_ends_is_given_up_at_the_deadline() {
    let (connector, domain) = (server(&[], |id, _, _| ada(id)), Domain::contacts());
    let error = connector
        .read(&Call::new("corp", &domain).with_time_left(Duration::from_millis(500)), &[ID.into()])
        .unwrap_err();
    assert_eq!(error.to_string(), "the server did not answer in time");
}

#[test]
fn no_password_is_sent_to_a_server_that_refuses_tls() {
    let (sent, authority) = (Arc::new(Mutex::new(Vec::new())), tempfile::NamedTempFile::new().unwrap());
    let log = sent.clone();
    let connector = server(&[], move |id, tag, bytes| {
        log.lock().unwrap().extend_from_slice(bytes);
        ended(id, tag + 1, 2)
    });
    let error = read(&connector.sign_in("cn=sync", "hush").ca_file(authority.path())).unwrap_err();
    assert!(error.to_string().contains("did not start TLS"), "{error}");
    assert!(!contains(&sent.lock().unwrap(), "hush"));
}

#[test]
fn a_list_that_comes_in_ranges_is_joined() {
    let connector = server(&[], |id, _, bytes| {
        let piece = if contains(bytes, "mail;range=1-*") {
            ("mail;range=1-*", "b@example.org")
        } else {
            ("mail;range=0-0", "a@example.org")
        };
        [entry(id, "cn=Ada,dc=org", &[("entryUUID", ID), piece]), done(id, 0)].concat()
    });
    let Read::Found(row) = read(&connector).unwrap() else { panic!("it was not found") };
    assert_eq!(row.fields.elements("emails"), ["a@example.org", "b@example.org"].map(Into::into));
}

/// The version is right when we read the entry, and it changes before our write arrives.
#[test]
fn an_edit_between_our_read_and_our_write_is_a_mismatch() {
    for (root, condition, refusal) in
        [(&[("supportedControl", "1.3.6.1.1.12")][..], "first number", 122), (&[], "old note", 16)]
    {
        let mut note = "old note";
        let connector = server(root, move |id, tag, bytes| match tag {
            SEARCH => [
                entry(
                    id,
                    "cn=Ada,dc=org",
                    &[("entryUUID", ID), ("description", note), ("entryCSN", "first number")],
                ),
                done(id, 0),
            ]
            .concat(),
            _ => {
                note = "their note";
                ended(id, tag + 1, if contains(bytes, condition) { refusal } else { 0 })
            }
        });
        let Read::Found(row) = read(&connector).unwrap() else { panic!("it was not found") };
        let write = Write::update(&row, Patch::from([("note", "our note")]));
        assert_eq!(call(|call| connector.write(call, &[write])).unwrap(), [Outcome::Mismatch]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    /// The entry's outer length stays right, so that the damage reaches the decoder.
    #[test]
    fn a_damaged_entry_is_never_a_panic(damage in proptest::collection::vec((6..ada(2).len(), any::<u8>()), 1..4)) {
        let mut damaged = ada(2);
        damage.into_iter().for_each(|(at, byte)| damaged[at] = byte);
        let reply = [damaged, done(2, 0)].concat();
        let rows = list(&server(&[], move |_, _, _| reply.clone()));
        prop_assert!(!rows.is_ok_and(|rows| rows.is_empty()));
    }
}

const SYNC: &str = "1.3.6.1.4.1.4203.1.9.1.1";
const COOKIE: &str = "rid=000,csn=20260101000000.000001Z#000000#000#000000";

/// The end of a sync that has told of all deletes.
fn synced(id: u8, cookie: &str) -> Vec<u8> {
    let value =
        [&[0x30, cookie.len() as u8 + 5, 4, cookie.len() as u8], cookie.as_bytes(), &[1, 1, 0xFF]].concat();
    let control = tagged(0x30, &[&text("1.3.6.1.4.1.4203.1.9.1.3"), &tagged(4, &[&value])]);
    let result = tagged(0x65, &[&[10, 1, 0], &text(""), &text("")]);
    tagged(0x30, &[&[2, 1, id], &result, &tagged(0xA0, &[&control])])
}

/// slapd answers so when Ada's write has overtaken another, which has yet to finish.
#[test]
fn a_write_that_overtakes_another_is_reported_and_the_position_is_kept() {
    let connector = server(&[("supportedControl", SYNC)], |id, _, request| match contains(request, SYNC) {
        true => synced(id, if contains(request, COOKIE) { "" } else { COOKIE }),
        false if contains(request, "entryCSN") && contains(request, "000001Z") => {
            [ada(id), done(id, 0)].concat()
        }
        false => done(id, 0),
    });
    let feed = call(|call| connector.delta_source(call)).unwrap();
    let mut state = call(|call| feed.position(call)).unwrap();
    let page = call(|call| feed.poll(call, &state)).unwrap();
    assert_eq!(Vec::from_iter(page.changes.iter().map(|change| change.id().as_str())), [ID]);
    state.advance(&page);
    assert_eq!(state.text("cookie"), Some(COOKIE));
}
