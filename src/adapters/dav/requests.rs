//! The requests that have XML, and the GET of a member.

use quick_xml::escape::escape;

use super::http::{Method, Request};
use super::reply::{APPLE, CALDAV, CALENDAR_SERVER, CARDDAV, DAV};
use super::url::Url;
use crate::adapters::items::Format;
use crate::{Look, Timestamp};

/// Whether a PROPFIND is about a collection's members too.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    Itself,
    Members,
}

/// What discovery wants to know of a resource.
pub(super) fn describe(format: Format, depth: Depth) -> Request {
    describe_with(format, depth, "<d:current-user-principal/>")
}

/// The same without who the user is, which a server that needs no login may refuse to say.
pub(super) fn describe_anonymously(format: Format, depth: Depth) -> Request {
    describe_with(format, depth, "")
}

/// It does not ask for the sync token, on which DAViCal fails outside a collection.
fn describe_with(format: Format, depth: Depth, principal: &str) -> Request {
    // A server may read all of a collection to make its tag, which only a listing of collections has a use for.
    let tag = if matches!(depth, Depth::Members) { "<s:getctag/>" } else { "" };
    let common =
        format!("<d:resourcetype/><d:displayname/><d:current-user-privilege-set/><d:owner/>{tag}{principal}");
    let own = match format {
        Format::Card => "<a:addressbook-home-set/>",
        _ => {
            "<c:calendar-home-set/><c:supported-calendar-component-set/><i:calendar-color/><i:calendar-order/>"
        }
    };
    propfind(depth, &format!("{common}{own}"))
}

/// Who the user is, and by which addresses meetings name them.
pub(super) fn addresses() -> Request {
    propfind(Depth::Itself, "<d:current-user-principal/><c:calendar-user-address-set/>")
}

pub(super) fn resource_type() -> Request {
    propfind(Depth::Itself, "<d:resourcetype/>")
}

pub(super) fn sync_token() -> Request {
    propfind(Depth::Itself, "<d:sync-token/>")
}

pub(super) fn listing(format: Format) -> Request {
    propfind(Depth::Members, &format!("<d:resourcetype/>{}", member_properties(format)))
}

/// The media type may tell events from tasks.
fn member_properties(format: Format) -> &'static str {
    if format == Format::Card { "<d:getetag/>" } else { "<d:getetag/><d:getcontenttype/>" }
}

/// A test on a calendar's events.
pub(super) enum Query<'a> {
    EndsAfter(Timestamp),
    Has(&'static str),
    Uid(&'a str),
}

pub(super) fn events(query: &Query<'_>) -> Request {
    let test = match query {
        Query::EndsAfter(time) => format!(
            r#"<c:time-range start="{}"/>"#,
            chrono::DateTime::<chrono::Utc>::from(*time).format("%Y%m%dT%H%M%SZ")
        ),
        Query::Has(property) => format!(r#"<c:prop-filter name="{property}"/>"#),
        Query::Uid(uid) => format!(
            r#"<c:prop-filter name="UID"><c:text-match collation="i;octet">{}</c:text-match></c:prop-filter>"#,
            escape(*uid)
        ),
    };
    let filter = format!(
        r#"<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">{test}</c:comp-filter></c:comp-filter>"#
    );
    xml(
        Method::Report,
        Some(Depth::Members),
        "c:calendar-query",
        &format!("<d:prop><d:getetag/></d:prop><c:filter>{filter}</c:filter>"),
    )
}

/// The properties that hold a look. An address book has only a name.
pub(super) fn properties(format: Format, look: &Look) -> Vec<String> {
    // XML cannot hold most control characters.
    let name = look.name.iter().map(|name| {
        format!("<d:displayname>{}</d:displayname>", escape(name.replace(char::is_control, " ")))
    });
    // Apple's programs want eight digits.
    let color =
        look.color.iter().map(|color| format!("<i:calendar-color>{:F<9}</i:calendar-color>", escape(color)));
    let order = look.order.iter().map(|order| format!("<i:calendar-order>{order}</i:calendar-order>"));
    name.chain(color.chain(order).filter(|_| format != Format::Card)).collect()
}

pub(super) fn make(format: Format, look: &Look) -> Request {
    let (method, root, kind) = match format {
        Format::Card => {
            (Method::Mkcol, "d:mkcol", "<d:resourcetype><d:collection/><a:addressbook/></d:resourcetype>")
        }
        _ => (Method::Mkcalendar, "c:mkcalendar", ""),
    };
    xml(
        method,
        None,
        root,
        &format!("<d:set><d:prop>{kind}{}</d:prop></d:set>", properties(format, look).concat()),
    )
}

pub(super) fn set(property: &str) -> Request {
    xml(Method::Proppatch, None, "d:propertyupdate", &format!("<d:set><d:prop>{property}</d:prop></d:set>"))
}

pub(super) fn changes_since(format: Format, token: &str) -> Request {
    // Xandikos truncates silently when given a limit, so never send one.
    let (token, properties) = (escape(token), member_properties(format));
    let within = format!(
        "<d:sync-token>{token}</d:sync-token><d:sync-level>1</d:sync-level><d:prop>{properties}</d:prop>"
    );
    xml(Method::Report, Some(Depth::Itself), "d:sync-collection", &within)
}

pub(super) fn multiget(format: Format, members: impl Iterator<Item = Url>) -> Request {
    let (root, data) = match format {
        Format::Card => ("a:addressbook-multiget", "a:address-data"),
        _ => ("c:calendar-multiget", "c:calendar-data"),
    };
    xml(
        Method::Report,
        Some(Depth::Itself),
        root,
        &format!("<d:prop><d:getetag/><{data}/></d:prop>{}", hrefs(members)),
    )
}

/// Cards as vCard 4.0, each with the size that it is stored in.
pub(super) fn multiget_version_4(members: impl Iterator<Item = Url>) -> Request {
    let properties =
        r#"<d:getetag/><d:getcontentlength/><a:address-data content-type="text/vcard" version="4.0"/>"#;
    xml(
        Method::Report,
        Some(Depth::Itself),
        "a:addressbook-multiget",
        &format!("<d:prop>{properties}</d:prop>{}", hrefs(members)),
    )
}

fn hrefs(members: impl Iterator<Item = Url>) -> String {
    members.map(|url| format!("<d:href>{}</d:href>", escape(url.path()))).collect()
}

pub(super) fn get(format: Format) -> Request {
    // A proxy that compresses an item also changes its ETag.
    Request::new(Method::Get)
        .header("accept", format!("{}, */*;q=0.1", format.media_type()))
        .header("accept-encoding", "identity")
        .header("cache-control", "no-cache")
}

fn propfind(depth: Depth, properties: &str) -> Request {
    xml(Method::Propfind, Some(depth), "d:propfind", &format!("<d:prop>{properties}</d:prop>"))
}

fn xml(method: Method, depth: Option<Depth>, root: &str, within: &str) -> Request {
    let names = format!(
        r#"xmlns:d="{DAV}" xmlns:a="{CARDDAV}" xmlns:c="{CALDAV}" xmlns:i="{APPLE}" xmlns:s="{CALENDAR_SERVER}""#
    );
    let body = format!(r#"<?xml version="1.0" encoding="utf-8"?><{root} {names}>{within}</{root}>"#);
    let request = Request::new(method).body("application/xml", body);
    match depth {
        None => request,
        Some(Depth::Itself) => request.header("depth", "0"),
        Some(Depth::Members) => request.header("depth", "1"),
    }
}
