//! Reading and writing the items of one collection, whatever their kind.

use super::Unfit;
use super::api::{Answer, Api, Ask, Sent};
use super::json::{Json, Paths as _};
use crate::{
    AdapterError, Create, DeltaPage, ErrorKind, Outcome, Page, PageToken, Read, Receipt, Record, Row, RowId,
    SyncState, Update, Version, Write,
};

/// One address book, calendar or task list, for the length of a call.
pub(crate) trait Items {
    fn api(&self) -> &Api<'_>;

    fn list(&self, page: Option<&PageToken>) -> Result<Page, AdapterError>;

    /// Each item as it is now, or `None` if it is certainly not in this collection. An error of the kind `Rejected` says
    /// that the fault is with one of them.
    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError>;

    fn version(&self, item: &Json) -> Option<Version>;

    /// An error of the kind `Rejected` makes this one row unreadable.
    fn row(&self, id: &RowId, item: &Json) -> Result<Row, AdapterError>;

    /// The request with which a write begins, unless there is nothing to change in the item itself.
    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome>;

    /// Makes the write's other requests. `first` is the result of the one that began it.
    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome>;

    /// Learns what several writes need to know, before any begins.
    fn prepare(&self, _: &[Write]) -> Result<(), AdapterError> {
        Ok(())
    }

    /// Makes the requests with which writes begin.
    fn send(&self, asks: &[Ask]) -> Vec<Sent> {
        self.api().send_all(asks)
    }

    fn position(&self) -> Result<SyncState, AdapterError> {
        Err(AdapterError::cursor_expired("it has no feed"))
    }

    fn poll(&self, _: &SyncState) -> Result<DeltaPage, AdapterError> {
        Err(AdapterError::cursor_expired("it has no feed"))
    }

    /// See [`Connector::moved`](crate::Connector::moved).
    fn moved(&self, _missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        Ok(Vec::new())
    }

    /// See [`Connector::move_rows`](crate::Connector::move_rows). `to` gives the other collection's id, and may make it.
    fn move_to(&self, ids: &[RowId], _to: &Destination<'_>) -> Result<Vec<Option<RowId>>, AdapterError> {
        Ok(vec![None; ids.len()])
    }
}

pub(crate) type Destination<'a> = dyn Fn() -> Result<String, AdapterError> + 'a;

/// A write, with the item as it was just before.
pub(crate) enum Job<'w> {
    Create(&'w Create),
    Update(&'w Update, Json),
    Delete(&'w RowId, Json),
}

impl Job<'_> {
    /// The fields that the item is to have. `read` gives those that it has.
    pub fn wanted(&self, read: impl FnOnce(&Json) -> Result<Record, Unfit>) -> Result<Record, Unfit> {
        match self {
            Self::Create(create) => Ok(create.fields.clone()),
            Self::Update(update, item) => read(item).map(|mut fields| {
                fields.apply(&update.changes);
                fields
            }),
            Self::Delete(..) => Ok(Record::new()),
        }
    }

    /// The fields that the item had, which are none for a create.
    pub fn before(&self, read: impl FnOnce(&Json) -> Result<Record, Unfit>) -> Result<Record, Unfit> {
        self.id().map_or_else(|| Ok(Record::new()), |_| read(self.item()))
    }

    /// Whether it sets or clears a field.
    pub fn touches(&self, field: &str) -> bool {
        match self {
            Self::Create(create) => create.fields.get(field).is_some(),
            Self::Update(update, _) => update.changes.iter().any(|(name, _)| name == field),
            Self::Delete(..) => false,
        }
    }

    /// Null for a create.
    pub fn item(&self) -> &Json {
        match self {
            Self::Create(_) => &Json::Null,
            Self::Update(_, item) | Self::Delete(_, item) => item,
        }
    }

    pub fn id(&self) -> Option<&RowId> {
        match self {
            Self::Create(_) => None,
            Self::Update(update, _) => Some(&update.id),
            Self::Delete(id, _) => Some(id),
        }
    }

    /// The id of the item that the write has left, which the service has at this path of its answer.
    pub fn id_in(&self, answer: &Json, path: &str) -> Result<RowId, Outcome> {
        self.id().cloned().or_else(|| answer.text(path).map(RowId::from)).ok_or(Outcome::Unknown)
    }
}

/// An item, or why it alone cannot be fetched.
type Fetched = Result<Option<Json>, AdapterError>;

/// Halves the items until each that is at fault stands alone.
fn fetch_each(items: &dyn Items, ids: &[RowId]) -> Result<Vec<Fetched>, AdapterError> {
    match items.fetch(ids) {
        Err(error) if error.kind() == ErrorKind::Rejected && ids.len() == 1 => Ok(vec![Err(error)]),
        Err(error) if error.kind() == ErrorKind::Rejected && ids.len() > 1 => {
            let (first, second) = ids.split_at(ids.len() / 2);
            Ok(fetch_each(items, first)?.into_iter().chain(fetch_each(items, second)?).collect())
        }
        found => Ok(found?.into_iter().map(Ok).collect()),
    }
}

pub(crate) fn read(items: &dyn Items, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
    let read = |(id, item): (&RowId, Fetched)| match item
        .and_then(|it| it.map(|it| items.row(id, &it)).transpose())
    {
        Err(error) if error.kind() == ErrorKind::Rejected => Ok(Read::Unreadable(error.to_string())),
        row => Ok(row?.map_or(Read::Absent, Read::Found)),
    };
    ids.iter().zip(fetch_each(items, ids)?).map(read).collect()
}

/// Items are fetched first, since a change is made to the service's own JSON, and not every request can be conditional.
pub(crate) fn write(items: &dyn Items, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
    let ids = Vec::from_iter(writes.iter().filter_map(Write::id).cloned());
    let mut current = match items.prepare(writes).and_then(|()| fetch_each(items, &ids)) {
        Ok(current) => current.into_iter(),
        // An error would put the writes in doubt.
        Err(error) if error.kind() == ErrorKind::Retry => {
            return Ok(vec![items.api().declined(&error); writes.len()]);
        }
        Err(error) => return Err(error),
    };
    let (mut asks, mut begun) = (Vec::new(), Vec::new());
    for write in writes {
        let mut item =
            || match current.next().transpose().map_err(|error| items.api().declined(&error))?.flatten() {
                None => Err(Outcome::Gone),
                Some(item)
                    if write.expected().is_some_and(|it| items.version(&item).as_ref() != Some(it)) =>
                {
                    Err(Outcome::Mismatch)
                }
                Some(item) => Ok(item),
            };
        let job = match write {
            Write::Create(create) => Ok(Job::Create(create)),
            Write::Update(update) => item().map(|item| Job::Update(update, item)),
            Write::Delete(delete) => item().map(|item| Job::Delete(&delete.id, item)),
        };
        begun.push(job.and_then(|job| {
            let ask = items.begin(&job)?;
            let is_sent = ask.is_some();
            asks.extend(ask);
            Ok((job, is_sent))
        }));
    }
    let mut results = items.send(&asks).into_iter();
    let mut finish =
        |(job, is_sent): (Job<'_>, bool)| items.finish(&job, is_sent.then(|| results.next()).flatten());
    Ok(begun
        .into_iter()
        .map(|it| it.and_then(&mut finish).map_or_else(|outcome| outcome, Outcome::Done))
        .collect())
}

/// Carries out the rest of a write. Once some of it has been done, a failure leaves it
/// [half done](crate::Capabilities::written_apart).
pub(crate) fn carry_on(
    api: &Api<'_>,
    id: &RowId,
    has_begun: bool,
    rest: impl FnOnce() -> Result<Receipt, Outcome>,
) -> Result<Receipt, Outcome> {
    let before = api.writes.get();
    rest().or_else(
        |outcome| if has_begun || api.writes.get() > before { Ok(Receipt::new(id)) } else { Err(outcome) },
    )
}

/// Makes those of the requests that can be made. Returns the bodies of those that succeed, and the first failure.
pub(crate) fn write_all(
    api: &Api<'_>,
    asks: Vec<Result<Option<Ask>, Unfit>>,
) -> (Vec<Json>, Option<Outcome>) {
    let results = api.send_all(&Vec::from_iter(asks.iter().flatten().flatten().cloned()));
    let results = Vec::from_iter(results.into_iter().map(|sent| api.written(sent)));
    let failure = results
        .iter()
        .find_map(|it| it.clone().err())
        .or_else(|| asks.into_iter().find_map(Result::err).map(Outcome::from));
    (results.into_iter().flatten().collect(), failure)
}

/// The id that an item has after a request to move it, or `None` if it has stayed.
pub(crate) fn moved(api: &Api<'_>, id: &RowId, sent: Option<Sent>) -> Result<Option<RowId>, AdapterError> {
    match sent.transpose()? {
        Some(answer) if answer.is_success() => {
            Ok(Some(answer.body.text("/id").map_or_else(|| id.clone(), RowId::from)))
        }
        Some(answer) if answer.status >= 500 => Err(api.error(&answer)),
        _ => Ok(None),
    }
}

/// A receipt with the item's version.
pub(crate) fn receipt(items: &dyn Items, id: &RowId, item: &Json) -> Receipt {
    items.version(item).into_iter().fold(Receipt::new(id), Receipt::version)
}

/// A row with what both services say of every item. `modified` is the path of the time at which it was last changed.
pub(crate) fn row(items: &dyn Items, id: &RowId, item: &Json, fields: Record, modified: &str) -> Row {
    let mut row = Row::new(id, fields);
    row.version = items.version(item);
    row.modified = item.text(modified).and_then(|time| time.parse().ok());
    row.create_key = item.text("/kept/key").and_then(|key| key.parse().ok());
    row
}

/// The items that these requests ask for.
pub(crate) fn get_all(api: &Api<'_>, asks: &[Ask]) -> Result<Vec<Option<Json>>, AdapterError> {
    found(api, api.send_all(asks))
}

/// The items in the results of requests for them.
pub(crate) fn found(
    api: &Api<'_>,
    results: impl IntoIterator<Item = Sent>,
) -> Result<Vec<Option<Json>>, AdapterError> {
    /// With more, the fault is taken to be the service's.
    const MOST_DAMAGED: usize = 10;
    let answers = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let is_outage = answers.iter().filter(|it| it.status == 500).count() > MOST_DAMAGED;
    let item = |answer: Answer| match answer.status {
        _ if answer.is_absent() => Ok(None),
        500 if !is_outage => Err(AdapterError::rejected(api.verdict(&answer))),
        _ => api.body(answer).map(Some),
    };
    answers.into_iter().map(item).collect()
}

/// One version for an item that has several parts.
pub(crate) fn digest<'p>(parts: impl IntoIterator<Item = &'p str>) -> Version {
    let mut parts = Vec::from_iter(parts);
    parts.sort_unstable();
    format!("{:032x}", siphasher::sip128::SipHasher13::new().hash(parts.join("\n").as_bytes()).as_u128())
        .into()
}

/// The picture in an answer, unless there is none.
pub(crate) fn downloaded(api: &Api<'_>, answer: Answer) -> Result<Option<crate::Bytes>, AdapterError> {
    let why = match answer.bytes.trim_ascii_start() {
        _ if answer.is_absent() => return Ok(None),
        _ if answer.status != 200 => api.verdict(&answer),
        [] | [b'<', ..] => "what came is no picture".into(),
        _ => return Ok(Some(answer.bytes.into())),
    };
    Err(AdapterError::rejected(format!("its photo cannot be fetched: {why}")))
}

/// The media type of a picture that both services take.
pub(crate) fn picture(fields: &Record) -> Option<(&'static str, &crate::Bytes)> {
    const MOST_BYTES: usize = 4_000_000;
    let Some(crate::Value::Bytes(bytes)) = fields.get("photo") else { return None };
    let media_type = match **bytes {
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        _ => return None,
    };
    (bytes.len() <= MOST_BYTES).then_some((media_type, bytes))
}
