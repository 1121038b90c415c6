//! The connector: the service's people as rows, in its own ids and field names.

use hubsync::{
    AdapterError, Call, Capabilities, Change, Connector, DeltaPage, DeltaSource, Feed, Listed, Outcome, Page,
    PageToken, PartialRow, Patch, Read, Record, Row, RowId, SyncState, Version, Versions, Write,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::client::{Client, escaped};

pub struct People(pub Client);

/// A person with all their fields (`Record`), or with those that changed (`Patch`).
#[derive(Deserialize)]
struct Person<F> {
    id: RowId,
    etag: Version,
    #[serde(flatten)]
    fields: F,
}

#[derive(Deserialize)]
struct Listing {
    people: Vec<Person<Record>>,
    next: Option<PageToken>,
}

fn row(json: &Json) -> Result<Row, serde_json::Error> {
    Person::<Record>::deserialize(json).map(|person| Row::new(person.id, person.fields).version(person.etag))
}

fn path(id: Option<&RowId>) -> String {
    id.map_or("/people".into(), |id| format!("/people/{}", escaped(id.as_str())))
}

impl Connector for People {
    /// The listing has partial objects, so it gives only ids and versions. The hub reads those that moved.
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let after = escaped(page.map_or("", PageToken::as_str));
        let Listing { people, next } = self.0.get(call, &format!("/people?after={after}"))?.json()?;
        Ok(Page::new(people.into_iter().map(|person| Listed::Id(person.id, Some(person.etag)))).next(next))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let read = |id| match self.0.get(call, &path(Some(id)))? {
            reply if reply.status == 404 => Ok(Read::Absent),
            reply => {
                Ok(row(&reply.json()?).map_or_else(|why| Read::Unreadable(why.to_string()), Read::Found))
            }
        };
        ids.iter().map(read).collect()
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        call.write_each(writes, |write| {
            let (method, body) = match write {
                Write::Create(create) => ("POST", Some(json!(create.fields))),
                Write::Update(update) => ("PATCH", Some(json!(update.changes))),
                Write::Delete(_) => ("DELETE", None),
            };
            let reply = self.0.send(call, method, &path(write.id()), write.expected(), body.as_ref())?;
            Ok(match (reply.status, write) {
                (200, Write::Delete(delete)) => Outcome::done(&delete.id),
                (404, Write::Update(_) | Write::Delete(_)) => Outcome::Gone,
                (412, _) => Outcome::Mismatch,
                (429, _) => Outcome::RetryLater(reply.retry_after),
                // The stored row shows the hub what was cut, so that it never takes that for an edit.
                _ => Outcome::done(row(&reply.json()?).map_err(AdapterError::retry)?),
            })
        })
    }

    /// The cut in `notes` is left undeclared, as it would be until someone noticed it.
    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let fields = ["displayName", "jobTitle", "notes", "emails"];
        Ok(Capabilities::new().fields(fields).versions(Versions::Unique).batch_size(20))
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        Some(self)
    }
}

#[derive(Deserialize)]
struct Changes {
    changes: Vec<Json>,
    #[serde(flatten)]
    then: Then,
}

/// The next sync token comes on the last page only.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Then {
    Page(String),
    Sync(String),
}

fn change(entry: &Json) -> Result<Change, AdapterError> {
    let id = RowId::deserialize(&entry["id"]).map_err(AdapterError::retry)?;
    Ok(match Person::<Patch>::deserialize(entry) {
        _ if entry["deleted"] == true => Change::Delete(id),
        Ok(person) => Change::ModifyAttribute(PartialRow::new(id, person.fields).version(person.etag)),
        // The hub reads this row and reports it, and the others still sync.
        Err(_) => Change::Modify(id.into()),
    })
}

impl DeltaSource for People {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        match self.0.get(call, "/changes")?.json::<Changes>()?.then {
            Then::Sync(token) => Ok(SyncState::new().with("sync", token)),
            Then::Page(_) => Err(AdapterError::retry("the service gave no sync token")),
        }
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let [sync, page] = ["sync", "page"].map(|name| escaped(state.text(name).unwrap_or_default()));
        let Changes { changes, then } =
            self.0.get(call, &format!("/changes?sync={sync}&page={page}"))?.json()?;
        let page = DeltaPage::new(changes.iter().map(change).collect::<Result<Vec<_>, _>>()?);
        Ok(match then {
            Then::Page(token) => page.set_temporary("page", token).more(),
            Then::Sync(token) => page.set("sync", token),
        })
    }
}
