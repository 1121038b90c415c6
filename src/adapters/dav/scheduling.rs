//! Keeping a server from mailing the attendees of a copied event (RFC 6638).

use std::collections::HashMap;

use super::lines::{folded, starts_with, unfolded};
use crate::vcard::fold_line;

const MARKER: &[u8] = b";SCHEDULE-AGENT=CLIENT";
/// They are instructions to one server, or its answers, and mean nothing on another.
const PARAMETERS: [&[u8]; 3] = [b";SCHEDULE-AGENT=", b";SCHEDULE-STATUS=", b";SCHEDULE-FORCE-SEND="];

/// Who tells an event's attendees about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheduling {
    /// Not this server: each organizer and attendee that the connector adds is marked
    /// `SCHEDULE-AGENT=CLIENT`. They have had their invitations where the event was made.
    #[default]
    Client,
    /// The server invites to the meetings that users make or put back from now on, unless they are over, and invites
    /// those whom they add to one that it looks after. Copies of what was there already are marked as with `Client`.
    NewMeetings,
    /// The server may send invitations, updates and cancellations for all that is written to it, copies too.
    Server,
}

/// An ORGANIZER or ATTENDEE line, unfolded.
pub(super) struct Party {
    /// The name and the ordinary parameters.
    head: Vec<u8>,
    /// The parameters about scheduling.
    scheduling: Vec<u8>,
    /// From the colon on.
    address: Vec<u8>,
}

impl Party {
    fn parse(line: &[u8]) -> Option<Self> {
        let line = unfolded(line);
        let name = &line[..line.iter().position(|byte| matches!(byte, b';' | b':'))?];
        if !name.eq_ignore_ascii_case(b"ATTENDEE") && !name.eq_ignore_ascii_case(b"ORGANIZER") {
            return None;
        }
        let (mut head, mut scheduling, mut start, mut is_quoted) = (Vec::new(), Vec::new(), 0, false);
        for (at, &byte) in line.iter().enumerate() {
            is_quoted ^= byte == b'"';
            if is_quoted || !matches!(byte, b';' | b':') {
                continue;
            }
            let part = &line[std::mem::replace(&mut start, at)..at];
            match PARAMETERS.iter().any(|name| starts_with(part, name)) {
                true => scheduling.extend(part),
                false => head.extend(part),
            }
            if byte == b':' {
                return Some(Self { head, scheduling, address: line[at..].to_vec() });
            }
        }
        None
    }

    pub fn is_organizer(&self) -> bool {
        starts_with(&self.head, b"ORGANIZER")
    }

    pub fn identity(&self) -> (bool, Vec<u8>) {
        (self.is_organizer(), self.address.to_ascii_lowercase())
    }

    pub fn is_at(&self, address: &str) -> bool {
        self.address.get(1..).is_some_and(|own| own.trim_ascii().eq_ignore_ascii_case(address.as_bytes()))
    }

    /// Whether the server has been told to send nothing to it.
    pub fn is_marked(&self) -> bool {
        parameter(&self.scheduling, b"SCHEDULE-AGENT=").is_some_and(|agent| agent != b"SERVER")
    }

    pub fn answer(&self) -> Option<Vec<u8>> {
        parameter(&self.head, b"PARTSTAT=")
    }
}

fn parameter(all: &[u8], name: &[u8]) -> Option<Vec<u8>> {
    let own = all.split(|byte| *byte == b';').find(|part| starts_with(part, name))?;
    Some(own.get(name.len()..)?.to_ascii_uppercase())
}

pub(super) fn parties(item: &[u8]) -> impl Iterator<Item = Party> {
    lines(item).filter_map(|(_, party)| party)
}

/// Whether the server tells anyone of what happens to an item. It does not for a copy that we have marked.
pub(super) fn is_looked_after(item: &[u8]) -> bool {
    parties(item).any(|party| !party.is_marked())
}

/// The item without the parameters about scheduling.
pub(super) fn hidden(item: &[u8]) -> Vec<u8> {
    rewritten(item, |_| Vec::new())
}

/// The item as it should be sent to a server that has `before`.
///
/// Those who were there before keep what they had: marking an attendee whom the server looks after
/// would make it send them a cancellation.
pub(super) fn marked(item: &[u8], before: &[u8], scheduling: Scheduling) -> Vec<u8> {
    let mut known = HashMap::new();
    let is_copy = parties(before).any(|party| party.is_organizer() && party.is_marked());
    for party in parties(before) {
        known.entry(party.identity()).or_insert(party.scheduling);
    }
    rewritten(item, |party| match (known.get(&party.identity()), scheduling) {
        (Some(known), _) => known.clone(),
        (None, Scheduling::Client) => MARKER.to_vec(),
        (None, Scheduling::NewMeetings) if is_copy => MARKER.to_vec(),
        (None, Scheduling::NewMeetings | Scheduling::Server) => party.scheduling.clone(),
    })
}

fn rewritten(item: &[u8], scheduling: impl Fn(&Party) -> Vec<u8>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(item.len());
    for (line, party) in lines(item) {
        match party.map(|party| (scheduling(&party), party)).filter(|(new, party)| *new != party.scheduling) {
            Some((new, party)) => bytes.extend(fold_line(&[party.head, new, party.address].concat())),
            None => bytes.extend(line),
        }
    }
    bytes
}

/// Each line with its folds, and the party that it names. An alarm's attendees are not invited.
fn lines(item: &[u8]) -> impl Iterator<Item = (&[u8], Option<Party>)> {
    let mut is_in_alarm = false;
    folded(item).map(move |line| {
        is_in_alarm = starts_with(line, b"BEGIN:VALARM") || is_in_alarm && !starts_with(line, b"END:VALARM");
        let may_be_party = !is_in_alarm && matches!(line[0].to_ascii_uppercase(), b'A' | b'O');
        (line, may_be_party.then(|| Party::parse(line)).flatten())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(item: &str, before: &str, scheduling: Scheduling) -> String {
        String::from_utf8(marked(item.as_bytes(), before.as_bytes(), scheduling)).unwrap()
    }

    #[test]
    fn only_the_parameters_about_scheduling_are_hidden() {
        let item = "attendee;CN=\"a;SCHEDULE-AGENT=x:\";schedule-ag\r\n ent=CLIENT;SCHEDULE-STATUS=\"1.1\":mailto:a\n\
                    SUMMARY:;SCHEDULE-AGENT=CLIENT:\nATTENDEE:mail\n to:b\n";
        let expected = "attendee;CN=\"a;SCHEDULE-AGENT=x:\":mailto:a\r\n\
                        SUMMARY:;SCHEDULE-AGENT=CLIENT:\nATTENDEE:mail\n to:b\n";
        assert_eq!(String::from_utf8(hidden(item.as_bytes())).unwrap(), expected);
    }

    #[test]
    fn newcomers_are_marked_and_the_others_keep_what_they_had() {
        let before = "ATTENDEE:mailto:A\r\nATTENDEE;SCHEDULE-AGENT=NONE:mailto:b\r\n";
        let item = "ATTENDEE:mailto:a\r\nATTENDEE:mailto:b\r\nATTENDEE;SCHEDULE-FORCE-SEND=REQUEST:mailto:c\r\n\
                    BEGIN:VALARM\r\nATTENDEE:mailto:d\r\nEND:VALARM\r\nORGANIZER:mailto:a\r\n";
        let expected = "ATTENDEE:mailto:a\r\nATTENDEE;SCHEDULE-AGENT=NONE:mailto:b\r\n\
                        ATTENDEE;SCHEDULE-AGENT=CLIENT:mailto:c\r\n\
                        BEGIN:VALARM\r\nATTENDEE:mailto:d\r\nEND:VALARM\r\nORGANIZER;SCHEDULE-AGENT=CLIENT:mailto:a\r\n";
        assert_eq!(sent(item, before, Scheduling::Client), expected);
        assert_eq!(sent(item, "", Scheduling::Server), item);
    }

    #[test]
    fn a_marked_line_is_folded_between_characters() {
        let item = format!("ATTENDEE;CN={}:mailto:a\r\n", "渡".repeat(60));
        let sent = sent(&item, "", Scheduling::Client);
        assert!(sent.lines().all(|line| line.len() <= 75));
        assert_eq!(unfolded(&hidden(sent.as_bytes())), item.trim_end().as_bytes());
    }
}
