//! Reads a server's XML in one pass, with bounds on its nesting and on what is kept.
//!
//! It takes the control characters that XML forbids, since servers pass them on from cards, and one
//! would otherwise cost the whole reply. It never expands an entity that a reply defines.

use std::borrow::Cow;

use crate::adapters::http::MOST_EXPLANATION_BYTES;
use quick_xml::NsReader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{Namespace, ResolveResult};

pub(super) const DAV: &str = "DAV:";
pub(super) const CARDDAV: &str = "urn:ietf:params:xml:ns:carddav";
pub(super) const CALDAV: &str = "urn:ietf:params:xml:ns:caldav";

pub(super) const APPLE: &str = "http://apple.com/ns/ical/";
pub(super) const CALENDAR_SERVER: &str = "http://calendarserver.org/ns/";

const MOST_DEPTH: usize = 32;
const MOST_RESPONSES: usize = 1_000_000;
/// In one response.
const MOST_FACTS: usize = 1000;
/// Elements that a reply may have whatever it describes, and those that each resource adds to that.
const SPARE_ELEMENTS: usize = 10_000;
const ELEMENTS_PER_RESOURCE: usize = 200;
/// The tersest real listing has about 20 bytes for each element.
const LEAST_BYTES_PER_ELEMENT: u64 = 12;
const MOST_EXPLANATION_CHARS: usize = 300;

/// A whole 207 reply.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Multistatus {
    pub responses: Vec<Response>,
    pub sync_token: Option<String>,
}

/// What a reply says of one resource.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Response {
    pub href: String,
    /// Of the resource itself. Most servers give one only when it is not 200.
    pub status: Option<u16>,
    facts: Vec<(Fact, String)>,
}

/// Something that a resource's properties say, with its text if it has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    Etag,
    ContentType,
    /// The vCard or iCalendar text.
    Data,
    Length,
    DisplayName,
    Color,
    Order,
    SyncToken,
    /// It changes whenever a member does.
    CollectionTag,
    Owner,
    /// An address by which meetings name a principal.
    Address,
    /// It is someone else's, who has shared it.
    IsShared,
    Principal,
    AddressBookHome,
    CalendarHome,
    IsCollection,
    IsAddressBook,
    IsCalendar,
    /// A kind of item that a calendar takes.
    Component,
    /// The user's privileges are listed.
    HasPrivileges,
    IsWritable,
}

/// Why a reply cannot be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Garbled {
    #[error("it is not well-formed XML: {0}")]
    Syntax(String),
    #[error("it is cut short")]
    CutShort,
    #[error("it is not a DAV multistatus")]
    NotMultistatus,
    #[error("it nests more than {MOST_DEPTH} deep")]
    TooDeep,
    #[error("it has more than {MOST_RESPONSES} responses, or more than {MOST_FACTS} properties in one")]
    TooMany,
    #[error("it has far more elements than what it describes could need")]
    Padded,
    #[error("a response has no href, or a status that is no number")]
    BadResponse,
}

impl Response {
    pub fn has(&self, fact: Fact) -> bool {
        self.facts.iter().any(|(known, _)| *known == fact)
    }

    /// The texts of a fact that are not blank, trimmed.
    pub fn all(&self, fact: Fact) -> impl Iterator<Item = &str> {
        let texts = self.facts.iter().filter(move |(known, _)| *known == fact);
        texts.map(|(_, text)| text.trim_ascii()).filter(|text| !text.is_empty())
    }

    pub fn get(&self, fact: Fact) -> Option<&str> {
        self.all(fact).next()
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.status, Some(404 | 410))
    }

    pub fn has_failed(&self) -> bool {
        self.status.is_some_and(|status| !is_success(status))
    }
}

fn is_success(status: u16) -> bool {
    (200..300).contains(&status)
}

/// The elements that mean something here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tag {
    Multistatus,
    Response,
    Href,
    Status,
    Propstat,
    Prop,
    /// A property whose text is the fact.
    Text(Fact),
    /// A property whose hrefs are the fact.
    Hrefs(Fact),
    ResourceType,
    Type(Fact),
    Components,
    Comp,
    Privileges,
    Privilege,
    Write,
    Other,
}

impl Tag {
    fn of(namespace: &str, name: &str) -> Self {
        match (namespace, name) {
            (DAV, "multistatus") => Self::Multistatus,
            (DAV, "response") => Self::Response,
            (DAV, "href") => Self::Href,
            (DAV, "status") => Self::Status,
            (DAV, "propstat") => Self::Propstat,
            (DAV, "prop") => Self::Prop,
            (DAV, "getetag") => Self::Text(Fact::Etag),
            (DAV, "getcontenttype") => Self::Text(Fact::ContentType),
            (DAV, "displayname") => Self::Text(Fact::DisplayName),
            (DAV, "getcontentlength") => Self::Text(Fact::Length),
            (APPLE, "calendar-color") => Self::Text(Fact::Color),
            (APPLE, "calendar-order") => Self::Text(Fact::Order),
            (CALENDAR_SERVER, "getctag") => Self::Text(Fact::CollectionTag),
            (CALENDAR_SERVER, "shared") => Self::Type(Fact::IsShared),
            (DAV, "owner") => Self::Hrefs(Fact::Owner),
            (CALDAV, "calendar-user-address-set") => Self::Hrefs(Fact::Address),
            (DAV, "sync-token") => Self::Text(Fact::SyncToken),
            (CARDDAV, "address-data") | (CALDAV, "calendar-data") => Self::Text(Fact::Data),
            (DAV, "current-user-principal") => Self::Hrefs(Fact::Principal),
            (CARDDAV, "addressbook-home-set") => Self::Hrefs(Fact::AddressBookHome),
            (CALDAV, "calendar-home-set") => Self::Hrefs(Fact::CalendarHome),
            (DAV, "resourcetype") => Self::ResourceType,
            (DAV, "collection") => Self::Type(Fact::IsCollection),
            (CARDDAV, "addressbook") => Self::Type(Fact::IsAddressBook),
            (CALDAV, "calendar") => Self::Type(Fact::IsCalendar),
            (CALDAV, "supported-calendar-component-set") => Self::Components,
            (CALDAV, "comp") => Self::Comp,
            (DAV, "current-user-privilege-set") => Self::Privileges,
            (DAV, "privilege") => Self::Privilege,
            (DAV, "all" | "write" | "write-content" | "bind") => Self::Write,
            _ => Self::Other,
        }
    }
}

/// A reply as far as it has been read.
#[derive(Default)]
struct Reading {
    whole: Multistatus,
    open: Vec<Tag>,
    text: String,
    response: Response,
    /// A response with a status may be about several resources.
    hrefs: Vec<String>,
    /// The facts of the open propstat, which count only if its status is a success.
    pending: Vec<(Fact, String)>,
    has_failed: bool,
    /// Whether bytes that are not UTF-8 were replaced somewhere.
    is_lossy: bool,
    elements: usize,
}

impl Reading {
    /// Counts an element that ends this far into the reply. One that is nearly all markup is refused as
    /// soon as that shows, since elements are what reading costs.
    fn count_element(&mut self, position: u64) -> Result<(), Garbled> {
        self.elements += 1;
        let counted = self.elements.saturating_sub(SPARE_ELEMENTS);
        let resources = self.whole.responses.len() + self.hrefs.len();
        if counted > resources * ELEMENTS_PER_RESOURCE || counted as u64 > position / LEAST_BYTES_PER_ELEMENT
        {
            return Err(Garbled::Padded);
        }
        Ok(())
    }

    fn start(&mut self, tag: Tag, element: &BytesStart<'_>) -> Result<(), Garbled> {
        if self.open.is_empty() && tag != Tag::Multistatus {
            return Err(Garbled::NotMultistatus);
        }
        if self.open.len() == MOST_DEPTH {
            return Err(Garbled::TooDeep);
        }
        // An element within an item's text is markup that the server forgot to escape.
        if self.open.last() == Some(&Tag::Text(Fact::Data)) {
            return Err(Garbled::Syntax("an item holds markup".into()));
        }
        self.open.push(tag);
        self.text.clear();
        if tag == Tag::Comp {
            let mut attributes = element.attributes();
            let mut attributes = attributes.with_checks(false).map_while(Result::ok);
            self.text.extend(attributes.find(|attribute| attribute.key.0 == "name").map(|name| name.value));
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Garbled> {
        use Tag::*;
        let text = std::mem::take(&mut self.text);
        match self.open[..] {
            [_, Text(Fact::SyncToken)] => {
                self.whole.sync_token = Some(text.trim().to_owned()).filter(|token| !token.is_empty());
            }
            [_, Response] => self.end_response()?,
            [_, Response, Href] => self.hrefs.push(text),
            [_, Response, Status] => self.response.status = Some(status(&text)?),
            [_, Response, Propstat] if std::mem::take(&mut self.has_failed) => self.pending.clear(),
            [_, Response, Propstat] => self.response.facts.append(&mut self.pending),
            [_, Response, Propstat, Status] => self.has_failed = !is_success(status(&text)?),
            [_, Response, Propstat, Prop, ref within @ ..] => {
                let fact = match *within {
                    // Left out, the item is fetched alone, as the bytes that it is.
                    [Text(Fact::Data)] if self.is_lossy && text.contains(char::REPLACEMENT_CHARACTER) => None,
                    [Text(fact)] | [Hrefs(fact), Href] | [ResourceType, Type(fact)] => Some(fact),
                    [Components, Comp] => Some(Fact::Component),
                    [Privileges, Privilege] => Some(Fact::HasPrivileges),
                    [Privileges, Privilege, Write] => Some(Fact::IsWritable),
                    _ => None,
                };
                self.pending.extend(fact.map(|fact| (fact, text)));
            }
            _ => {}
        }
        self.open.pop();
        let is_too_much = self.response.facts.len() + self.pending.len() > MOST_FACTS
            || self.whole.responses.len() + self.hrefs.len() > MOST_RESPONSES;
        if is_too_much { Err(Garbled::TooMany) } else { Ok(()) }
    }

    fn end_response(&mut self) -> Result<(), Garbled> {
        let Response { status, mut facts, .. } = std::mem::take(&mut self.response);
        if self.hrefs.is_empty() {
            return Err(Garbled::BadResponse);
        }
        let responses = self.hrefs.drain(..);
        let responses = responses.map(|href| Response { href, status, facts: std::mem::take(&mut facts) });
        self.whole.responses.extend(responses);
        Ok(())
    }
}

/// The code in `HTTP/1.1 200 OK`.
fn status(line: &str) -> Result<u16, Garbled> {
    line.split_ascii_whitespace().take(2).find_map(|word| word.parse().ok()).ok_or(Garbled::BadResponse)
}

fn syntax(error: impl ToString) -> Garbled {
    Garbled::Syntax(error.to_string().chars().take(MOST_EXPLANATION_CHARS).collect())
}

/// Adds an event's text, if it has any.
fn gather(text: &mut String, event: &Event<'_>) -> Result<(), Garbled> {
    match event {
        Event::Text(part) => text.push_str(part),
        Event::CData(part) => text.push_str(part),
        Event::GeneralRef(name) => match name.resolve_char_ref().map_err(syntax)? {
            Some(character) => text.push(character),
            None => text.push_str(resolve_xml_entity(name).ok_or_else(|| syntax("an unknown entity"))?),
        },
        _ => {}
    }
    Ok(())
}

fn reader(text: &str) -> NsReader<&[u8]> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader
}

impl Multistatus {
    pub fn parse(bytes: &[u8]) -> Result<Self, Garbled> {
        let text = String::from_utf8_lossy(bytes);
        let mut reading = Reading { is_lossy: matches!(text, Cow::Owned(_)), ..Reading::default() };
        let mut reader = reader(&text);
        loop {
            match reader.read_resolved_event().map_err(syntax)? {
                (namespace, Event::Start(element)) => {
                    let namespace =
                        if let ResolveResult::Bound(Namespace(uri)) = namespace { uri } else { "" };
                    reading.start(Tag::of(namespace, element.local_name().into_inner()), &element)?;
                    reading.count_element(reader.buffer_position())?;
                }
                (_, Event::End(_)) if reading.open.len() == 1 => return Ok(reading.whole),
                (_, Event::End(_)) => reading.end()?,
                (_, Event::Eof) if reading.open.is_empty() => return Err(Garbled::NotMultistatus),
                (_, Event::Eof) => return Err(Garbled::CutShort),
                (_, event) => gather(&mut reading.text, &event)?,
            }
        }
    }
}

/// The gist of an error's body: the conditions that it names and its message, or else its plain text.
pub(super) fn explanation(bytes: &[u8]) -> Option<String> {
    let body = String::from_utf8_lossy(bytes.get(..MOST_EXPLANATION_BYTES).unwrap_or(bytes));
    let gist = if body.trim_start().starts_with('<') { conditions(&body) } else { body.into_owned() };
    let words = gist.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let gist: String = words.collect::<Vec<_>>().join(" ").chars().take(MOST_EXPLANATION_CHARS).collect();
    Some(gist).filter(|gist| !gist.is_empty())
}

fn conditions(xml: &str) -> String {
    let (mut reader, mut gist, mut open) = (reader(xml), String::new(), Vec::<String>::new());
    while let Ok(event) = reader.read_event() {
        let parent = open.last().map_or("", String::as_str);
        match &event {
            Event::Start(element) if open.len() < MOST_DEPTH => {
                let name = element.local_name().into_inner();
                gist.push(' ');
                if parent == "error"
                    && !matches!(name, "message" | "responsedescription" | "exception" | "sabredav-version")
                {
                    gist.push_str(name);
                }
                open.push(name.into());
            }
            Event::Start(_) | Event::Eof => break,
            Event::End(_) => _ = open.pop(),
            _ if matches!(parent, "message" | "responsedescription" | "title") => {
                _ = gather(&mut gist, &event)
            }
            _ => {}
        }
    }
    gist
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(within: impl AsRef<[u8]>) -> Result<Multistatus, Garbled> {
        let open = format!("\u{feff}<?xml version='1.0'?><multistatus xmlns='DAV:' xmlns:c='{CARDDAV}'>");
        Multistatus::parse(&[open.as_bytes(), within.as_ref(), b"</multistatus>"].concat())
    }

    fn card(data: &[u8]) -> Result<Option<String>, Garbled> {
        let open = b"<response><href>/a</href><propstat><prop><c:address-data>";
        let whole = reply([open, data, b"</c:address-data></prop></propstat></response>"].concat())?;
        Ok(whole.responses[0].get(Fact::Data).map(str::to_owned))
    }

    #[test]
    fn only_properties_that_were_found_count() {
        let whole = reply(
            "<response><href>/a</href>\
             <propstat><prop><displayname>x</displayname></prop><status>HTTP/1.1 404 No</status></propstat>\
             <propstat><status>HTTP/1.1 200 OK</status><prop><getetag> &quot;1&#34; </getetag>\
             <c:getetag>2</c:getetag></prop></propstat></response>\
             <response><href>/b</href><href>/c</href><status>HTTP/1.1 404 No</status></response>\
             <sync-token>t</sync-token>",
        )
        .unwrap();
        assert_eq!(whole.responses[0].facts, [(Fact::Etag, " \"1\" ".into())]);
        assert_eq!(whole.responses.iter().map(Response::is_missing).collect::<Vec<_>>(), [false, true, true]);
        assert_eq!(whole.sync_token.as_deref(), Some("t"));
    }

    #[test]
    fn an_item_is_given_exactly_or_not_at_all() {
        assert_eq!(card(b"a\x0b&#13;\n<![CDATA[<&>]]>&amp;"), Ok(Some("a\x0b\r\n<&>&".into())));
        assert_eq!(card(b"Ren\xe9"), Ok(None));
        assert!(card(b"a<b>c</b>d").is_err());
        assert!(card(b"&own;").is_err());
    }

    #[test]
    fn no_part_of_a_reply_passes_for_the_whole() {
        let whole = b"<multistatus xmlns='DAV:'><response><href>/a</href></response></multistatus>";
        assert!(Multistatus::parse(whole).is_ok());
        assert!((0..whole.len()).all(|length| Multistatus::parse(&whole[..length]).is_err()));
        assert_eq!(Multistatus::parse(b"<html></html>"), Err(Garbled::NotMultistatus));
    }

    #[test]
    fn a_reply_past_a_limit_is_refused() {
        assert_eq!(reply("<a>".repeat(100_000)), Err(Garbled::TooDeep));
        assert_eq!(
            reply(format!("<response><propstat><prop>{}", "<getetag/>".repeat(1001))),
            Err(Garbled::TooMany)
        );
    }

    /// What follows the padding is not XML, so a reader that came that far would say so.
    #[test]
    fn empty_elements_are_refused_without_reading_them_all() {
        let one = "<response><href>/a</href></response>";
        for (before, padding) in [
            ("", "<a/>"),
            ("", "<an-element-with-a-long-name/>"),
            ("<response>", "<href/>"),
            ("<response><href>/a</href><propstat><prop>", "<a/>"),
            ("", "<response><href/><a/><a/></response>"),
            ("", &format!("{one}{}", "<a/>".repeat(100))),
        ] {
            let padded = format!("{before}{}</broken>", padding.repeat((1 << 20) / padding.len()));
            assert_eq!(reply(padded), Err(Garbled::Padded), "{padding}");
        }
        let late = format!("<error>{}<late/></error>", " ".repeat(MOST_EXPLANATION_BYTES));
        assert_eq!(explanation(late.as_bytes()), None);
    }

    #[test]
    fn a_long_terse_listing_is_not_taken_for_padding() {
        let member = "<response><href>1</href><propstat><prop><resourcetype/><getetag>1</getetag></prop>\
                      <status>HTTP/1.1 200 OK</status></propstat></response>";
        assert_eq!(reply(member.repeat(20_000)).unwrap().responses.len(), 20_000);
        let deleted = "<href>/book/1.vcf</href>".repeat(20_000);
        let whole = reply(format!("<response>{deleted}<status>HTTP/1.1 404 No</status></response>"));
        assert_eq!(whole.unwrap().responses.len(), 20_000);
    }

    #[test]
    fn an_error_is_explained_in_one_short_line() {
        let xml = b"<d:error xmlns:d='DAV:'><no-uid-conflict><d:href>/a</d:href></no-uid-conflict>\
                    <message>UID\n&lt;1&gt; is taken</message></d:error>";
        assert_eq!(explanation(xml).unwrap(), "no-uid-conflict UID <1> is taken");
        assert_eq!(explanation(b"Bad\x1b[2J\r\ncard").unwrap(), "Bad [2J card");
        assert_eq!(explanation(&[b'a'; 9999]).unwrap().len(), MOST_EXPLANATION_CHARS);
        assert_eq!(explanation(b" "), None);
    }
}
