//! The steps that clauses take, each with the checks that every such call must pass.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use super::SystemFixture;
use crate::testkit::Violation;
use crate::testkit::conformance::suite::{Checked, same};
use crate::{
    Bytes, Call, Capabilities, CreateKey, DeltaSource, Filter, Listed, Outcome, Patch, Read, Receipt, Record,
    Row, RowId, Version, Versions, Write,
};

/// The key of the create that makes sample `n`.
pub(super) fn key(n: u32) -> CreateKey {
    CreateKey::from_bytes((0x018f_0000_0000_7000_8000_0000_0000_0000 | u128::from(n)).to_be_bytes())
}

/// A hook that the clause cannot do without.
pub(super) fn needed<'a, T>(hook: &'a Option<T>, name: &str) -> Checked<&'a T> {
    hook.as_ref().ok_or_else(|| Violation::new(format!("the fixture needs `{name}`")))
}

/// Fails unless the row has all of these fields.
pub(super) fn holds(row: &Row, fields: &Record) -> Checked {
    fields.iter().try_for_each(|(name, value)| {
        same(&format!("{name:?} of row {:?}", row.id), row.fields.get(name), Some(value))
    })
}

pub(super) fn patched(mut fields: Record, change: &Patch) -> Record {
    fields.apply(change);
    fields
}

pub(super) fn ids<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeSet<RowId> {
    rows.into_iter().map(|row| row.id.clone()).collect()
}

pub(super) fn receipt(outcome: Outcome) -> Checked<Receipt> {
    match outcome {
        Outcome::Done(receipt) => Ok(receipt),
        other => Err(Violation::new(format!("a write that should be done had the outcome {other:?}"))),
    }
}

/// A call whose account data passes to the next, as it does in a hub.
pub(super) struct Lent<'a> {
    call: Call<'a>,
    kept: &'a RefCell<Option<Bytes>>,
}

impl<'a> Deref for Lent<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.kept.replace(self.call.account_data());
    }
}

impl SystemFixture {
    pub(super) fn call(&self) -> Lent<'_> {
        self.call_with(&[])
    }

    pub(super) fn call_with<'a>(&'a self, filters: &'a [Filter]) -> Lent<'a> {
        let mut call =
            Call::new(&self.account, &self.domain).with_settings(&self.settings).with_filters(filters);
        call = self.target.iter().fold(call, Call::with_target);
        call = self.their_name.as_deref().into_iter().fold(call, Call::with_their_name);
        call = self.settings.instances.iter().filter(|it| it.active).take(1).fold(call, Call::with_instance);
        if let Some(data) = self.account_data.borrow().clone() {
            call.set_account_data(data);
        }
        Lent { call, kept: &self.account_data }
    }

    pub(super) fn capabilities(&self) -> Checked<Capabilities> {
        Ok(self.connector.capabilities(&self.call())?)
    }

    pub(super) fn source(&self) -> Checked<&dyn DeltaSource> {
        self.connector.delta_source(&self.call()).ok_or_else(|| Violation::new("the connector has no feed"))
    }

    /// Enough pages for any honest listing or cycle of this fixture's rows.
    pub(super) fn most_pages(&self) -> u32 {
        self.many.saturating_mul(10).saturating_add(100)
    }

    pub(super) fn settle(&self) -> Checked {
        Ok(self.settle.as_ref().map_or(Ok(()), |settle| settle())?)
    }

    /// The sample with the change of that number made to it.
    pub(super) fn changed(&self, sample: u32, change: u32) -> Record {
        patched((self.sample)(sample), &(self.change)(change))
    }

    /// The change that clears what the fixture's changes set.
    pub(super) fn clearing(&self) -> Patch {
        (self.change)(1).iter().map(|(name, _)| (name, None)).collect()
    }

    pub(super) fn list(&self) -> Checked<Vec<Listed>> {
        self.settle()?;
        let (mut rows, mut next) = (Vec::new(), None);
        for _ in 0..self.most_pages() {
            let page = self.connector.list(&self.call(), next.as_ref())?;
            rows.extend(page.rows);
            next = page.next;
            if next.is_none() {
                return Ok(rows);
            }
        }
        Err(Violation::new(format!("the listing had not ended after {} pages", self.most_pages())))
    }

    pub(super) fn listed_ids(&self) -> Checked<BTreeSet<RowId>> {
        Ok(self.list()?.iter().map(|listed| listed.id().clone()).collect())
    }

    /// Reads in batches of the declared size.
    pub(super) fn read(&self, ids: &[RowId]) -> Checked<Vec<Read>> {
        let mut reads = Vec::new();
        for batch in ids.chunks(self.capabilities()?.batch_size.max(1)) {
            let answers = self.connector.read(&self.call(), batch)?;
            same("the number of answers to a read", answers.len(), batch.len())?;
            reads.extend(answers);
        }
        Ok(reads)
    }

    pub(super) fn read_one(&self, id: &RowId) -> Checked<Read> {
        Ok(self.read(std::slice::from_ref(id))?.pop().unwrap_or(Read::Absent))
    }

    /// A row that must exist.
    pub(super) fn row(&self, id: &RowId) -> Checked<Row> {
        match self.read_one(id)? {
            Read::Found(row) => same("the id of a row that was read", &row.id, id).map(|()| row),
            other => Err(Violation::new(format!("row {id:?} exists, but was read as {other:?}"))),
        }
    }

    /// Fails if a version is given, counts for something, and is not the row's.
    pub(super) fn check_version(&self, what: &str, version: Option<&Version>, row: &Row) -> Checked {
        if version.is_none() || self.capabilities()?.versions == Versions::None {
            return Ok(());
        }
        same(&format!("the version {what} of row {:?}", row.id), version, row.version.as_ref())
    }

    /// Fails unless a listing or a feed shows the row as a read does.
    pub(super) fn check_listed(&self, listed: &Listed) -> Checked {
        let row = self.row(listed.id())?;
        if let Listed::Row(shown) = listed {
            self.check_fields("given", &shown.fields, &row)?;
        }
        self.check_version("given", listed.version(), &row)
    }

    /// Compares the fields of the fixture's own choosing, since others may differ on every read.
    pub(super) fn check_fields(&self, what: &str, fields: &Record, row: &Row) -> Checked {
        self.changed(0, 1).iter().try_for_each(|(name, _)| {
            same(&format!("{name:?} {what} for row {:?}", row.id), fields.get(name), row.fields.get(name))
        })
    }

    /// Writes in batches of the declared size.
    pub(super) fn write(&self, writes: &[Write]) -> Checked<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for batch in writes.chunks(self.capabilities()?.batch_size.max(1)) {
            let answers = self.connector.write(&self.call(), batch)?;
            same("the number of outcomes of a write", answers.len(), batch.len())?;
            outcomes.extend(answers);
        }
        Ok(outcomes)
    }

    pub(super) fn write_one(&self, write: Write) -> Checked<Outcome> {
        Ok(self.write(&[write])?.pop().unwrap_or(Outcome::Unknown))
    }

    /// Makes a create or an update that must succeed, and reads the row.
    pub(super) fn written(&self, write: Write) -> Checked<Row> {
        self.row(&receipt(self.write_one(write)?)?.id)
    }

    pub(super) fn create(&self, n: u32) -> Write {
        Write::create(key(n), (self.sample)(n))
    }

    /// The user adds sample `n`.
    pub(super) fn add(&self, n: u32) -> Checked<Row> {
        if self.add.is_none() && self.writable {
            return self.written(self.create(n));
        }
        self.row(&needed(&self.add, "adds_with")?(&(self.sample)(n))?)
    }

    /// The user adds enough samples for several pages.
    pub(super) fn add_many(&self) -> Checked<Vec<Row>> {
        (0..self.many).map(|n| self.add(n)).collect()
    }

    /// The user makes change `n` to a row.
    pub(super) fn edit(&self, id: &RowId, n: u32) -> Checked<Row> {
        self.patch(id, (self.change)(n))
    }

    pub(super) fn patch(&self, id: &RowId, change: Patch) -> Checked<Row> {
        if self.edit.is_none() && self.writable {
            return self.written(Write::update(&self.row(id)?, change));
        }
        needed(&self.edit, "edits_with")?(id, &change)?;
        self.row(id)
    }

    /// The user deletes a row.
    pub(super) fn remove(&self, id: &RowId) -> Checked {
        if self.remove.is_none() && self.writable {
            return receipt(self.write_one(Write::delete(&self.row(id)?))?).map(drop);
        }
        Ok(needed(&self.remove, "removes_with")?(id)?)
    }
}
