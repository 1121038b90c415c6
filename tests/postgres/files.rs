//! A system that processes share, and that no kill or freeze can block or tear.
//!
//! Each version of a row is a file, `ID@NUMBER`, and an empty one is a delete. A hard link makes the next
//! version, and fails if another got there first.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::RwLock;
use std::time::Duration;

use hubsync::{
    AdapterError, Call, Capabilities, Connector, Creates, Outcome, Page, PageToken, Read, Receipt, Record,
    Row, RowId, Value, Version, Versions, Write,
};
use uuid::Uuid;

/// Held from the check of a write's deadline to the write. A create without a key that freezes in
/// between lands later than any window, which the promises do not cover.
pub static WRITING: RwLock<()> = RwLock::new(());

#[derive(Clone)]
pub struct Files {
    root: PathBuf,
    creates: Creates,
    latency: Duration,
    /// If all accounts have one book, whether an account may see a row of it.
    may_see: Option<fn(&str, &str) -> bool>,
}

pub struct Book(PathBuf);

impl Files {
    /// A CRM that takes the hub's ids, and a phone that makes its own.
    pub fn pair(root: &Path, latency: Duration) -> [Self; 2] {
        [("crm", Creates::Keyed), ("phone", Creates::Unkeyed)].map(|(name, creates)| Self {
            root: root.join(name),
            creates,
            latency,
            may_see: None,
        })
    }

    /// One book for all accounts. It makes its own ids, so that nothing but the hub keeps a row from doubling.
    pub fn shared(self, may_see: fn(&str, &str) -> bool) -> Self {
        Self { may_see: Some(may_see), creates: Creates::Unkeyed, ..self }
    }

    pub fn book(&self, account: &str) -> Book {
        let folder = self.root.join(if self.may_see.is_some() { "all" } else { account });
        fs::create_dir_all(&folder).unwrap();
        Book(folder)
    }

    fn visible(&self, call: &Call<'_>) -> Vec<Row> {
        self.reach(call).rows_where(|id| self.may_see.is_none_or(|it| it(call.account().as_str(), id)))
    }

    fn reach(&self, call: &Call<'_>) -> Book {
        std::thread::sleep(self.latency);
        self.book(call.account().as_str())
    }
}

impl Book {
    fn versions(&self, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, u32> {
        let mut latest = BTreeMap::new();
        for file in fs::read_dir(&self.0).unwrap() {
            if let Some((id, version)) = file.unwrap().file_name().to_str().unwrap().split_once('@')
                && is_wanted(id)
            {
                let known = latest.entry(id.to_owned()).or_default();
                *known = version.parse::<u32>().unwrap().max(*known);
            }
        }
        latest
    }

    pub fn rows(&self) -> Vec<Row> {
        self.rows_where(|_| true)
    }

    pub fn rows_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Row> {
        let row = |(id, version): (String, u32)| {
            let text = Some(fs::read(self.0.join(format!("{id}@{version}"))).unwrap())
                .filter(|it| !it.is_empty())?;
            Some(Row::new(id, serde_json::from_slice::<Record>(&text).unwrap()).version(version.to_string()))
        };
        self.versions(is_wanted).into_iter().filter_map(row).collect()
    }

    /// Returns the new version, unless the row is no longer at `after`.
    pub fn put(&self, id: &str, after: Option<&Version>, fields: Option<&Record>) -> Option<String> {
        let version = after.map_or(1, |version| version.as_str().parse::<u32>().unwrap() + 1);
        let draft = self.0.join(Uuid::new_v4().to_string());
        fs::write(&draft, fields.map(|fields| serde_json::to_vec(fields).unwrap()).unwrap_or_default())
            .unwrap();
        let linked = fs::hard_link(&draft, self.0.join(format!("{id}@{version}")));
        fs::remove_file(draft).unwrap();
        linked.ok().map(|()| version.to_string())
    }

    pub fn add(&self, fields: &Record) {
        self.put(&Uuid::new_v4().to_string(), None, Some(fields)).unwrap();
    }

    /// Sets a field of the person with this UID as a user would, or with `None` deletes them.
    pub fn change(&self, uid: &str, edit: Option<(&str, &str)>) {
        loop {
            let row =
                self.rows().into_iter().find(|row| row.fields.get("uid") == Some(&Value::from(uid))).unwrap();
            let fields = edit.map(|(field, value)| row.fields.with(field, value));
            if self.put(row.id.as_str(), row.version.as_ref(), fields.as_ref()).is_some() {
                return;
            }
        }
    }
}

impl Connector for Files {
    fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::new(self.visible(call)))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let rows = self.visible(call);
        Ok(ids
            .iter()
            .map(|id| rows.iter().find(|row| row.id == *id).cloned().map_or(Read::Absent, Read::Found))
            .collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let book = self.reach(call);
        let put = |id: &str, after: Option<&Version>, fields: Option<&Record>| {
            book.put(id, after, fields).map(|version| Outcome::done(Receipt::new(id).version(version)))
        };
        let outcome = |write: &Write| match write {
            Write::Create(create) if self.creates == Creates::Keyed => {
                let id = create.key.to_string();
                put(&id, None, Some(&create.fields)).unwrap_or(Outcome::done(Receipt::new(id)))
            }
            Write::Create(create) => {
                let _writing = WRITING.read().unwrap();
                match call.time_left() {
                    Some(Duration::ZERO) => Outcome::RetryLater(None),
                    _ => put(&Uuid::new_v4().to_string(), None, Some(&create.fields)).unwrap(),
                }
            }
            Write::Update(it) => {
                put(it.id.as_str(), it.expected.as_ref(), Some(&it.fields)).unwrap_or(Outcome::Mismatch)
            }
            Write::Delete(it) => put(it.id.as_str(), it.expected.as_ref(), None).unwrap_or(Outcome::Mismatch),
        };
        Ok(writes.iter().map(outcome).collect())
    }

    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let mut capabilities = Capabilities::new().versions(Versions::Unique).exact();
        (capabilities.creates, capabilities.late_writes) = (self.creates, Duration::from_secs(2));
        Ok(capabilities)
    }
}
