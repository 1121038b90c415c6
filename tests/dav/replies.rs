//! Replies that are partial, oversized or misleading. None may pass for a delete.

use hubsync::{Change, Connector, DeltaSource, ErrorKind, Outcome, Patch, Read, Receipt, Row, RowId, Write};

use crate::mock::{ADDRESS_BOOK, Delivery, Mock, Reply, Request, failed, found};
use crate::network::creates;
use crate::{assert_says, call, card};

fn member(name: &str) -> String {
    found(&format!("/book/{name}"), "<getetag>\"1\"</getetag>")
}

fn with_data(name: &str, data: &str) -> String {
    found(
        &format!("/book/{name}"),
        &format!("<getetag>\"1\"</getetag><a:address-data>{data}</a:address-data>"),
    )
}

fn listing(more: &str) -> Reply {
    Reply::multistatus(&(found("/book/", ADDRESS_BOOK) + &member("a") + more))
}

/// Answers a GET with a card that is named for its path.
fn single(request: &Request) -> Reply {
    Reply::new(200, card(&request.path["/book/".len()..], "")).header("etag", "W/\"1\"")
}

/// Each row's name, or what is wrong with it.
fn read(connector: &impl Connector, ids: &[&str]) -> Vec<String> {
    let reads = connector.read(&call(), &Vec::from_iter(ids.iter().map(|id| RowId::from(*id)))).unwrap();
    let shown = |read| match read {
        Read::Found(Row { fields, version, .. }) => {
            format!("{} v{}", fields.text("full_name").unwrap(), version.unwrap())
        }
        Read::Absent => "absent".into(),
        Read::Unreadable(why) => why,
        other => panic!("{other:?}"),
    };
    reads.into_iter().map(shown).collect()
}

#[test]
fn a_listing_that_is_not_whole_is_an_error() {
    for (reply, why) in [
        (listing(&failed("/book/", 507)), "left some members out"),
        (listing("").replacing("</multistatus>", ""), "cut short"),
        (listing("").delivered(Delivery::Cut), "cut short"),
        (listing(&found("/inner/book/b", "")), "a proxy may be changing"),
        (Reply::multistatus(""), "does not mention the collection"),
        (Reply::multistatus(&failed("/book/", 404)), "is gone"),
        (Reply::multistatus(&failed("/book/", 403)), "the status 403"),
        (Reply::new(207, "<html>Sign in</html>"), "not a DAV multistatus"),
        (Reply::new(200, ""), "200 OK"),
        (Reply::new(500, "Out of memory"), "500 Internal Server Error (Out of memory)"),
    ] {
        let server = Mock::book(move |_| reply.clone());
        assert_says(server.connector("/book/").list(&call(), None).unwrap_err(), why);
    }
}

#[test]
fn a_reply_is_bounded_whether_it_is_long_endless_or_compressed() {
    // 100,000 zero bytes in gzip.
    let zeros = [
        b"\x1f\x8b\x08\0\0\0\0\0\x02\x03\xed\xc1\x31\x01\0\0\0\xc2\xa0\xf5\x4f\x6d\x0d\x0f\xa0".as_slice(),
        &[0; 96],
        b"\x80\x57\x03\x7d\x95\x11\xd4\xa0\x86\x01\0",
    ];
    for reply in [
        listing(&" ".repeat(10_000)),
        listing("").delivered(Delivery::Endless),
        Reply::new(207, zeros.concat()).header("content-encoding", "gzip"),
    ] {
        let server = Mock::book(move |_| reply.clone());
        let error = server.connector("/book/").max_reply_bytes(10_000).list(&call(), None).unwrap_err();
        assert_says(error, "larger than the limit of 10000 bytes");
    }
}

#[test]
fn a_control_character_in_a_batch_reply_costs_nothing() {
    let batch = with_data("a", &card("a", "NOTE:form\x0cfeed\r\n"))
        + &with_data("b", &card("b", ""))
        + &failed("/book/c", 404);
    let server = Mock::book(move |_| Reply::multistatus(&batch));
    assert_eq!(read(&server.connector("/book/"), &["c", "b", "a"]), ["absent", "b v1", "a v1"]);
    assert_eq!(server.take_purposes(), ["describe", "multiget"]);
}

#[test]
fn a_batch_that_fails_is_read_one_by_one() {
    let whole = Reply::multistatus(&with_data("a", &card("a", "")));
    for batch in [
        Reply::new(500, ""),
        Reply::new(403, ""),
        whole.clone().delivered(Delivery::Cut),
        whole.clone().delivered(Delivery::Endless),
        whole.replacing("FN:a", "FN:a <&#0;"),
        Reply::multistatus(&(member("a") + &failed("/book/", 507))),
    ] {
        let server = Mock::book(move |request| match request.path.as_str() {
            "/book/" => batch.clone(),
            "/book/broken" => Reply::new(500, "Bad card"),
            "/book/huge" => single(request).delivered(Delivery::Endless),
            "/book/gone" => Reply::new(404, ""),
            _ => single(request),
        });
        let reads =
            read(&server.connector("/book/").max_reply_bytes(10_000), &["a", "broken", "huge", "gone", "b"]);
        assert_eq!([&reads[0], &reads[3], &reads[4]], ["a v1", "absent", "b v1"]);
        assert_says(&reads[1], "Bad card");
        assert_says(&reads[2], "larger than the limit");
    }
}

#[test]
fn a_latin_1_card_in_a_batch_is_fetched_as_bytes() {
    let latin = |text: String| Vec::from_iter(text.chars().map(|character| character as u8));
    let rene = || card("René Müller", "").replace("FN:", "FN;CHARSET=ISO-8859-1:");
    let server = Mock::book(move |request| match request.method.as_str() {
        "GET" => Reply::new(200, latin(rene())).header("etag", "\"1\""),
        "PUT" => Reply::new(204, ""),
        _ => Reply::new(
            207,
            latin(Reply::multistatus(&(with_data("a", &rene()) + &with_data("b", &card("b", "")))).text()),
        ),
    });
    let connector = server.connector("/book/");
    assert_eq!(read(&connector, &["a", "b"]), ["René Müller v1", "b v1"]);
    assert_eq!(server.take_purposes(), ["describe", "multiget", "GET"]);

    connector.write(&call(), &[update()]).unwrap();
    assert_says(server.take().pop().unwrap().body, "FN:René Müller\r\n");
}

#[test]
fn a_row_is_not_absent_because_a_batch_missed_its_name() {
    let server = Mock::book(|request| match request.method.as_str() {
        "GET" => single(request),
        _ => Reply::multistatus(&failed("/book/a%20b", 404)),
    });
    assert_eq!(read(&server.connector("/book/"), &["a b", "c"]), ["a%20b v1", "c v1"]);
}

#[test]
fn the_rows_of_a_collection_that_has_moved_are_read_at_its_new_place() {
    let server = Mock::book(|request| match (&*request.path, request.body.contains("/book/a")) {
        ("/old/", _) => Reply::redirect(308, "/book/"),
        (_, true) => Reply::multistatus(&with_data("a", &card("a", ""))),
        (_, false) => Reply::multistatus(&failed("/old/a", 404)),
    });
    assert_eq!(read(&server.connector("/old/"), &["a"]), ["a v1"]);
}

#[test]
fn a_truncated_feed_goes_on_with_the_next_page() {
    let server = Mock::book(|request| {
        Reply::multistatus(&match request.purpose() {
            "token" => found("/book/", "<sync-token>&lt;0&gt;</sync-token>"),
            _ if request.body.contains(">&lt;0&gt;<") => {
                member("a") + &failed("/book/", 507) + "<sync-token>1</sync-token>"
            }
            _ => failed("/book/b", 404) + "<sync-token>2</sync-token>",
        })
    });
    let (connector, call) = (server.connector("/book/"), call());
    let mut state = connector.position(&call).unwrap();
    let first = connector.poll(&call, &state).unwrap();
    assert_eq!((first.changes[0].id().as_str(), first.more), ("a", true));
    state.advance(&first);
    let last = connector.poll(&call, &state).unwrap();
    assert_eq!((last.changes, last.more), (vec![Change::Delete("b".into())], false));

    let elsewhere = server.connector("/other/").poll(&call, &state).unwrap_err();
    assert_eq!(elsewhere.kind(), ErrorKind::CursorExpired);
}

fn update() -> Write {
    Write::update(&Row::new("a", [("full_name", "a")]).version("1"), Patch::new().set("note", "new"))
}

#[test]
fn an_update_is_conditional_and_keeps_the_servers_own_lines() {
    let server = Mock::book(|request| match request.method.as_str() {
        "PUT" => Reply::new(204, "").header("etag", "\"2\""),
        _ => Reply::multistatus(&with_data("a", &card("a", "tel;type=CELL:1\r\n").replace('\r', ""))),
    });
    let outcomes = server.connector("/book/").write(&call(), &[update()]).unwrap();
    assert_eq!(outcomes, [Outcome::done(Receipt::new("a").version("2"))]);
    let put = server.take().pop().unwrap();
    assert_eq!(
        (put.header("if-match"), &put.body),
        (Some("\"1\""), &card("a", "tel;type=CELL:1\r\nNOTE:new\r\n"))
    );
}

#[test]
fn what_a_failed_update_means_depends_on_what_is_there_afterwards() {
    let rejected = |status| Outcome::Rejected(format!("the server answered {status} (No)"));
    for (status, afterwards, outcome) in [
        (412, Some("\"2\""), Outcome::Mismatch),
        (412, None, Outcome::Gone),
        (412, Some("\"1\""), rejected("412 Precondition Failed")),
        (500, Some("\"1\""), rejected("500 Internal Server Error")),
        (500, Some("\"2\""), Outcome::Unknown),
        (504, Some("\"1\""), Outcome::Unknown),
        (507, Some("\"1\""), rejected("507 Insufficient Storage")),
        (423, Some("\"1\""), Outcome::RetryLater(None)),
    ] {
        let server = Mock::book(move |request| match (request.method.as_str(), afterwards) {
            ("PUT", _) => Reply::new(status, "No"),
            ("GET", Some(etag)) => Reply::new(200, card("a", "")).header("etag", etag),
            ("GET", None) => Reply::new(404, ""),
            _ => Reply::multistatus(&with_data("a", &card("a", ""))),
        });
        assert_eq!(server.connector("/book/").write(&call(), &[update()]).unwrap(), [outcome], "{status}");
    }
}

#[test]
fn a_server_may_name_a_new_row_itself() {
    let server = Mock::book(|_| Reply::new(201, "").header("location", "/book/its%20own"));
    let outcomes = server.connector("/book/").write(&call(), &creates(1)).unwrap();
    assert_eq!(outcomes, [Outcome::done(Receipt::new("its own"))]);
    assert_eq!(server.take().pop().unwrap().header("if-none-match"), Some("*"));
}

#[test]
fn an_edit_just_after_our_write_is_not_passed_off_as_its_result() {
    for (answer, version) in [
        (Reply::new(201, "").header("etag", "\"ours\""), Some("ours".into())),
        (Reply::new(201, ""), None),
        // An earlier attempt made the item.
        (Reply::new(412, ""), None),
    ] {
        let server = Mock::book(move |request| match request.purpose() {
            "PUT" => answer.clone(),
            _ => Reply::new(200, card("Ada", "NOTE:theirs\r\n")).header("etag", "\"theirs\""),
        });
        let outcomes = server.connector("/book/").write(&call(), &creates(1)).unwrap();
        let [Outcome::Done(receipt)] = &outcomes[..] else { panic!("{outcomes:?}") };
        assert_eq!((&receipt.version, &receipt.stored), (&version, &None));
    }
}

#[test]
fn without_etags_an_edit_made_during_our_batch_is_not_overwritten() {
    let is_edited = std::sync::atomic::AtomicBool::new(false);
    let server = Mock::book(move |request| {
        let order = std::sync::atomic::Ordering::SeqCst;
        is_edited.fetch_or(request.method == "PUT", order);
        match request.purpose() {
            "GET" => Reply::new(200, card("Ada", if is_edited.load(order) { "NOTE:theirs\r\n" } else { "" })),
            "PUT" => Reply::new(204, ""),
            _ => Reply::multistatus(""),
        }
    });
    let connector = server.connector("/book/");
    let update = |read: Read| match read {
        Read::Found(row) => Write::update(&row, Patch::new().set("title", "Countess")),
        other => panic!("{other:?}"),
    };
    let rows = connector.read(&call(), &["a".into(), "b".into()]).unwrap();
    let outcomes = connector.write(&call(), &Vec::from_iter(rows.into_iter().map(update))).unwrap();
    assert!(matches!(outcomes[..], [Outcome::Done(_), Outcome::Mismatch]), "{outcomes:?}");
}
