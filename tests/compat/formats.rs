//! vCard and iCalendar, to and from records.

use hubsync::config::Class;
use hubsync::ical::{self, Calendar, Component, Item};
use hubsync::vcard::{self, Book, Card, ErrorKind, Version};
use hubsync::{Patch, Record, Timestamp};

#[test]
fn a_book_is_read_changed_and_written() -> Result<(), vcard::Error> {
    let ada = Record::from([("full_name", "Ada")]);
    let cards = [Version::V2_1, Version::V3_0, Version::V4_0].map(|version| Card::from_record(&ada, version));
    let mut book: Book = cards.into_iter().collect::<Result<_, _>>()?;
    book.push(Card::parse(b"BEGIN:VCARD\nFN:Bo\nEND:VCARD\n")?);
    book.extend(book.get(0).cloned());
    book.get_mut(0).map(|card| card.apply(&Patch::new().set("note", "new"))).transpose()?;

    let book = Book::parse(&book.to_bytes())?;
    let cards: Vec<&Card> = book.iter().collect::<Result<_, _>>().map_err(Clone::clone)?;
    assert_eq!(
        Vec::from_iter(cards.iter().map(|card| card.version().to_string())),
        ["2.1", "3.0", "4.0", "3.0", "2.1"]
    );
    assert_eq!(cards[0].to_record(), ada.with("note", "new"));
    assert_eq!(cards[3].as_bytes(), b"BEGIN:VCARD\nFN:Bo\nEND:VCARD\n");
    assert_eq!((Book::new().iter().len(), Version::default()), (0, Version::V3_0));
    Ok(())
}

#[test]
fn a_calendar_is_read_changed_and_written() -> Result<(), ical::Error> {
    let talk = Record::from([("uid", "talk")]);
    let kinds = [Component::Event, Component::Task, Component::Journal];
    let mut calendar: Calendar =
        kinds.iter().map(|kind| Item::from_record(&talk, *kind)).collect::<Result<_, _>>()?;
    calendar.push(Item::parse(Item::from_record(&talk, Component::Task)?.as_bytes())?);
    calendar.get_mut(0).map(|item| item.apply(&Patch::new().set("title", "Talk"))).transpose()?;

    let calendar = Calendar::parse(&calendar.to_bytes())?;
    let items: Vec<&Item> = calendar.iter().collect::<Result<_, _>>().map_err(Clone::clone)?;
    assert_eq!(
        Vec::from_iter(items.iter().map(|item| item.kind().name())),
        ["VEVENT", "VTODO", "VJOURNAL", "VTODO"]
    );
    assert_eq!((items[0].uid().as_deref(), items[0].to_record()), (Some("talk"), talk.with("title", "Talk")));
    assert_eq!(Calendar::new().iter().len(), 0);
    Ok(())
}

#[test]
fn a_series_has_occurrences() -> Result<(), ical::Error> {
    let lines = "BEGIN:VEVENT\nDTSTART:20300107T090000Z\nRRULE:FREQ=WEEKLY;COUNT=3\nEND:VEVENT";
    let series = Item::parse(format!("BEGIN:VCALENDAR\n{lines}\nEND:VCALENDAR\n").as_bytes())?.to_record();
    assert_eq!(Component::Event.occurrences(&series, Timestamp::EPOCH).map(Iterator::count), Some(3));
    assert_eq!(Component::of(Component::Task.domain().class()), Some(Component::Task));
    assert_eq!(Component::of(Class::Contact), None);
    Ok(())
}

#[test]
fn one_error_serves_both_formats() {
    let card = |text: &str| Card::parse(text.as_bytes()).err();
    let errors: [Option<ical::Error>; 5] = [
        card("Dear diary"),
        card("BEGIN:VCARD\n"),
        card("BEGIN:VCARD\nVERSION:9\nEND:VCARD\n"),
        card(&format!("BEGIN:VCARD\nNOTE{}:\nEND:VCARD\n", ";A=1".repeat(100_000))),
        Item::from_record(&Record::from([("start", "soon")]), Component::Event).err(),
    ];
    let kinds = [
        ErrorKind::Stray,
        ErrorKind::Truncated,
        ErrorKind::Malformed,
        ErrorKind::TooLarge,
        ical::ErrorKind::Unwritable,
    ];
    assert_eq!(errors.each_ref().map(|error| error.as_ref().map(vcard::Error::kind)), kinds.map(Some));
    assert_eq!(
        errors[0].as_ref().map(|error| (error.line(), error.as_bytes())),
        Some((Some(1), &b"Dear diary"[..]))
    );
    let _: Option<Box<dyn std::error::Error + Send + Sync>> = card("").map(Into::into);
}

/// They are in users' files.
#[test]
fn our_extensions_are_still_read() -> Result<(), vcard::Error> {
    let card = Card::parse(
        b"BEGIN:VCARD\nVERSION:3.0\nFN;X-HUBSYNC-STAND-IN=ljemgaakjbaookjp:Ada\nN:;Ada;;;\n\
          X-HUBSYNC-FIELD;X-NAME=pet:cat\nX-HUBSYNC-FIELD;X-FORMAT=json;X-NAME=age:36\nEND:VCARD\n",
    )?;
    assert_eq!(card.to_record(), Record::from([("given_name", "Ada"), ("pet", "cat")]).with("age", 36));
    Ok(())
}
