//! A file of items.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::item::check;
use super::outline::{self, Part, Role, Sections, slice};
use super::series::{empty_calendar, zone_name};
use super::tree::Node;
use super::{Error, ErrorKind, Item, extras, zones};
use crate::formats::lines::{Envelope, LineEnd, ends_mid_line, with_line_end};
use crate::formats::shared::{Breakage, MAX_FILE_BYTES};
use crate::{Bytes, Record};

/// Each item has its own copy of its zones and of the calendar's properties. All the copies together
/// may be this much larger than the file, or else 256 MiB.
const MAX_GROWTH: usize = 100;

/// A file of any number of items, which are its components grouped by UID. What is not changed is
/// written back byte for byte, including broken items, stray text, a byte order mark and UTF-16.
///
/// ```
/// use hubsync::{Patch, ical::Calendar};
///
/// let file = "BEGIN:VCALENDAR\nBEGIN:VTODO\nSUMMARY:Oil\nEND:VTODO\nBEGIN:VTODO\n?\nEND:VTODO\nEND:VCALENDAR\n";
/// let mut calendar = Calendar::parse(file.as_bytes())?;
/// let broken: Vec<_> = calendar.iter().filter_map(|item| item.err()?.line()).collect();
/// assert_eq!(broken, [6]);
///
/// if let Some(item) = calendar.get_mut(0) {
///     item.apply(&Patch::new().set("title", "Oil the engine"))?;
/// }
/// assert_eq!(calendar.to_bytes(), file.replace("Oil", "Oil the engine").as_bytes());
/// # Ok::<(), hubsync::ical::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Calendar {
    envelope: Envelope,
    content: Bytes,
    /// The whole content, in order.
    pieces: Vec<Piece>,
    frames: Vec<Frame>,
    places: Vec<Place>,
}

#[derive(Clone, Debug)]
struct Piece {
    range: Range<usize>,
    /// It belongs to a place, and goes when that does.
    is_owned: bool,
}

/// A whole VCALENDAR, by the indexes of its pieces.
#[derive(Clone, Debug)]
struct Frame {
    zones: HashMap<String, usize>,
    /// The piece that new zones go before: the first component, or else END.
    first: usize,
    end: usize,
    items: usize,
    line_end: LineEnd,
}

#[derive(Clone, Debug)]
struct Place {
    content: Result<Item, Error>,
    /// The item as it was read, and its frame.
    origin: Option<(Item, usize)>,
    pieces: Vec<usize>,
}

impl Default for Calendar {
    fn default() -> Self {
        let content = empty_calendar(&Record::new()).unwrap_or_default();
        let mut calendar = Self::of(Envelope::default());
        // A calendar with no items is past no limit.
        calendar.read(&content).ok();
        calendar
    }
}

impl Calendar {
    /// A file of one VCALENDAR with no items.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file. It fails as a whole only past 1 GiB, or 100,000 broken items or 48 MiB of them, or
    /// if its items with their zones would be a hundred times its size.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        Error::check_file(file.len())?;
        let (envelope, content) = Envelope::open(file);
        let mut calendar = Self::of(envelope);
        calendar.read(&content)?;
        Ok(calendar)
    }

    fn of(envelope: Envelope) -> Self {
        Self {
            envelope,
            content: Bytes::default(),
            pieces: Vec::new(),
            frames: Vec::new(),
            places: Vec::new(),
        }
    }

    fn read(&mut self, content: &[u8]) -> Result<(), Error> {
        let mut room =
            content.len().saturating_mul(MAX_GROWTH).clamp(256 << 20, MAX_FILE_BYTES.saturating_mul(3));
        let mut breakage = Breakage::default();
        let mut offset = 0;
        for section in Sections::new(content) {
            section.count(&mut breakage)?;
            self.pieces.push(Piece { range: offset..section.range.start, is_owned: false });
            offset = section.range.end;
            match section.parts {
                Ok(parts) => self.read_frame(content, &parts, &mut room)?,
                Err((error, line)) => {
                    self.places.push(Place {
                        content: Err(error.at(line, slice(content, &section.range))),
                        origin: None,
                        pieces: vec![self.pieces.len()],
                    });
                    self.pieces.push(Piece { range: section.range, is_owned: true });
                }
            }
        }
        self.pieces.push(Piece { range: offset..content.len(), is_owned: false });
        self.content = content.into();
        Ok(())
    }

    fn read_frame(&mut self, content: &[u8], parts: &[Part], room: &mut usize) -> Result<(), Error> {
        let (base, frame, items) = (self.pieces.len(), self.frames.len(), outline::items(parts));
        let get = |at: &usize| parts.get(*at);
        let join = |indexes: &[usize]| {
            indexes.iter().filter_map(get).map(|it| slice(content, &it.range)).collect::<Vec<_>>().concat()
        };
        let (mut head, mut zones, mut places) = (Vec::new(), HashMap::new(), Vec::new());
        for (at, part) in parts.iter().enumerate() {
            match &part.role {
                Role::Head => head.push(at),
                Role::Zone(name) => drop(zones.entry(name.clone()).or_insert(at)),
                _ => {}
            }
            let fault = part.fault.as_deref().filter(|_| matches!(part.role, Role::Zone(_) | Role::Other));
            if let Some((error, line)) = fault {
                places.push((Err(error.clone().at(*line, slice(content, &part.range))), vec![at]));
            }
            let is_owned = fault.is_some() || matches!(part.role, Role::Member(_));
            self.pieces.push(Piece { range: part.range.clone(), is_owned });
        }
        let (end, count) = (parts.len().saturating_sub(1), items.len());
        for (kind, members) in items {
            let names = members.iter().filter_map(get).filter_map(|part| match &part.role {
                Role::Member(member) => Some(&member.zones),
                _ => None,
            });
            let used: BTreeSet<usize> = names.flatten().filter_map(|name| zones.get(name).copied()).collect();
            let all: Vec<usize> = head.iter().chain(&used).chain(&members).copied().chain([end]).collect();
            let size = all.iter().filter_map(get).map(|part| part.range.len()).sum();
            *room = room.checked_sub(size).ok_or_else(|| {
                let message =
                    format!("the file's items, each with its zones, are over {MAX_GROWTH} times its size");
                Error::new(ErrorKind::TooLarge, message)
            })?;
            let item = check(all.iter().filter_map(get)).map(|()| Item::new(&join(&all), kind));
            places.push((item.map_err(|(error, line)| error.at(line, &join(&members))), members));
        }
        places.sort_by_key(|(_, members)| members.first().copied());
        self.places.extend(places.into_iter().map(|(content, members)| Place {
            origin: content.as_ref().ok().map(|item| (item.clone(), frame)),
            content,
            pieces: members.iter().map(|at| base + at).collect(),
        }));
        zones.values_mut().for_each(|at| *at += base);
        // Not straight after the head: a stray line there may be indented, and would continue the zone's END.
        let first = parts.iter().position(|part| matches!(part.role, Role::Zone(_) | Role::Member(_)));
        let (first, line_end) = (base + first.unwrap_or(end), LineEnd::of(&join(&[0])));
        self.frames.push(Frame { zones, first, end: base + end, items: count, line_end });
        Ok(())
    }

    /// The items in order, with an error in the place of each broken item and each run of stray text.
    /// A VCALENDAR that is cut short is one error. Positions in this sequence are the indexes that the
    /// other methods take.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<&Item, &Error>> {
        self.places.iter().map(|place| place.content.as_ref())
    }

    /// Whether it was read with a VCALENDAR that has its end, even one with no items.
    pub fn has_whole_calendar(&self) -> bool {
        !self.frames.is_empty()
    }

    /// The item at this position, unless it is broken.
    pub fn get(&self, index: usize) -> Option<&Item> {
        self.places.get(index)?.content.as_ref().ok()
    }

    /// The item at this position, to be changed or replaced, unless it is broken.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut Item> {
        self.places.get_mut(index)?.content.as_mut().ok()
    }

    /// Adds an item at the end of the last whole VCALENDAR, with those of its zones that are not there yet.
    pub fn push(&mut self, item: Item) {
        self.places.push(Place { content: Ok(item), origin: None, pieces: Vec::new() });
    }

    /// Keeps only the positions that `keep` accepts. Zones stay.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, Result<&Item, &Error>) -> bool) {
        let mut indexes = 0..;
        self.places.retain(|place| keep(indexes.next().unwrap_or_default(), place.content.as_ref()));
    }

    /// The file, in the encoding that it was read in.
    pub fn to_bytes(&self) -> Vec<u8> {
        let kept = |piece: &Piece| {
            if piece.is_owned { Cow::default() } else { slice(&self.content, &piece.range).into() }
        };
        let mut draft = Draft {
            file: self,
            pieces: self.pieces.iter().map(kept).collect(),
            before: HashMap::new(),
            zones: HashMap::new(),
        };
        let (mut apart, mut homeless) = (Vec::new(), Vec::new());
        for place in &self.places {
            match (&place.content, &place.origin) {
                (Ok(item), origin) if origin.as_ref().is_none_or(|(read, _)| read != item) => {
                    let bytes =
                        if self.envelope.is_wide() { item.in_unicode() } else { item.as_bytes().into() };
                    match origin.as_ref().map(|(_, frame)| *frame).or(self.frames.len().checked_sub(1)) {
                        Some(frame) if draft.place(&Node::parse(&bytes), item, frame, &place.pieces) => {}
                        Some(_) => apart.push(bytes),
                        None => homeless.push(Item::new(&bytes, item.kind())),
                    }
                }
                _ => place.pieces.iter().for_each(|at| draft.put(*at, self.piece(*at).into())),
            }
        }
        if !homeless.is_empty() {
            apart.push(Self::from_iter(homeless).to_bytes().into());
        }
        let mut content = draft.finish();
        for calendar in apart {
            if ends_mid_line(&content) {
                content.extend_from_slice(LineEnd::of(&content).0);
            }
            content.extend_from_slice(&calendar);
        }
        self.envelope.seal(&content)
    }

    fn piece(&self, at: usize) -> &[u8] {
        self.pieces.get(at).map_or(&[], |piece| slice(&self.content, &piece.range))
    }
}

/// The file being written.
struct Draft<'a> {
    file: &'a Calendar,
    pieces: Vec<Cow<'a, [u8]>>,
    /// What is new, by the piece that it comes before.
    before: HashMap<usize, Vec<u8>>,
    /// The definitions that new and changed items rely on, by frame and name.
    zones: HashMap<(usize, String), String>,
}

impl<'a> Draft<'a> {
    fn put(&mut self, at: usize, bytes: Cow<'a, [u8]>) {
        self.pieces.get_mut(at).into_iter().zip([bytes]).for_each(|(piece, bytes)| *piece = bytes);
    }

    /// Puts an item's components where its old ones were, or at the frame's end. It does not if the frame
    /// gives the name of one of its zones another meaning.
    fn place(&mut self, calendar: &Node<'_>, item: &Item, index: usize, old: &[usize]) -> bool {
        let Some(frame) = self.file.frames.get(index) else { return false };
        let spell = |node: &Node<'_>| {
            if old.is_empty() { with_line_end(node.bytes, frame.line_end) } else { node.bytes.to_vec() }
        };
        let members: Vec<_> = calendar.nodes().filter(|node| node.name == item.kind().name()).collect();
        let mut used: BTreeSet<&str> = members.iter().flat_map(|node| node.zones()).collect();
        let mut new_zones = Vec::new();
        for node in calendar.nodes() {
            let Some(name) = zone_name(node).filter(|name| used.remove(name.as_str())) else { continue };
            let (key, own) = ((index, name.clone()), frame.zones.get(&name).copied());
            let held = self.zones.get(&key).cloned();
            let is_same = match (&held, own) {
                (None, None) => false,
                _ if zones::is_known(&name) => true,
                (Some(held), _) => *held == extras::define(node),
                (None, Some(at)) => {
                    self.file.piece(at) == node.bytes
                        || extras::define(&Node::parse(self.file.piece(at))) == extras::define(node)
                }
            };
            match (is_same, held, own) {
                (true, ..) => {}
                (false, None, own) if own.is_none() || frame.items == 1 && !old.is_empty() => {
                    new_zones.push((key, own, node))
                }
                _ => return false,
            }
        }
        for (key, own, node) in new_zones {
            self.zones.insert(key, extras::define(node));
            match own {
                Some(at) => self.put(at, spell(node).into()),
                None => self.before.entry(frame.first).or_default().extend(spell(node)),
            }
        }
        let mut members = members.into_iter().map(spell);
        for (count, at) in (1..).zip(old) {
            let take = if count == old.len() { usize::MAX } else { 1 };
            self.put(*at, members.by_ref().take(take).flatten().collect::<Vec<_>>().into());
        }
        let new: Vec<u8> = members.flatten().collect();
        if let Some(end) = self.pieces.get_mut(frame.end).filter(|_| !new.is_empty()) {
            let end = end.to_mut();
            let at = end.len() - self.file.piece(frame.end).len();
            end.splice(at..at, new);
        }
        true
    }

    fn finish(self) -> Vec<u8> {
        let mut content = Vec::with_capacity(self.file.content.len());
        for (at, piece) in self.pieces.iter().enumerate() {
            content.extend_from_slice(self.before.get(&at).map_or(&[], Vec::as_slice));
            content.extend_from_slice(piece);
        }
        content
    }
}

impl Extend<Item> for Calendar {
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl FromIterator<Item> for Calendar {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        let mut calendar = Self::new();
        calendar.extend(items);
        calendar
    }
}
