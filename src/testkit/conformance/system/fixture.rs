//! What a connector's author supplies.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;

use crate::config::ConnectorSettings;
use crate::testkit::HookError;
use crate::{AccountId, Bytes, Connector, Domain, Patch, Record, RowId, Target};

pub(super) type Action = Box<dyn Fn() -> Result<(), HookError>>;
type Add = Box<dyn Fn(&Record) -> Result<RowId, HookError>>;
type Edit = Box<dyn Fn(&RowId, &Patch) -> Result<(), HookError>>;
type OnRow = Box<dyn Fn(&RowId) -> Result<(), HookError>>;

/// A connector to an empty source, with the records that it can hold and the ways in which its user
/// changes them.
///
/// Only the connector is needed. By default the rows are contacts with a `uid`, a `full_name` and a
/// `note`, and the user's changes are made through [`Connector::write`].
///
/// ```
/// use hubsync::testkit::SystemFixture;
/// use hubsync::{Domain, MemoryConnector, Patch, Record};
///
/// let stock = MemoryConnector::new();
/// let shelf = stock.folder("ada", "parts");
/// let fixture = SystemFixture::new(stock)
///     .domain(Domain::new("parts"))
///     .samples(|n| Record::new().with("code", format!("P{n}")))
///     .changes(|n| Patch::new().set("count", i64::from(n)))
///     .adds_with(move |fields| Ok(shelf.add(fields.clone())));
/// ```
#[must_use]
pub struct SystemFixture {
    pub(super) connector: Box<dyn Connector>,
    pub(super) domain: Domain,
    pub(super) account: AccountId,
    pub(super) target: Option<Target>,
    pub(super) their_name: Option<String>,
    pub(super) settings: ConnectorSettings,
    pub(super) account_data: RefCell<Option<Bytes>>,
    pub(super) sample: Box<dyn Fn(u32) -> Record>,
    pub(super) change: Box<dyn Fn(u32) -> Patch>,
    pub(super) many: u32,
    pub(super) writable: bool,
    pub(super) feed_has_deletes: bool,
    pub(super) refused: Option<Record>,
    pub(super) add: Option<Add>,
    pub(super) edit: Option<Edit>,
    pub(super) remove: Option<OnRow>,
    pub(super) damage: Option<OnRow>,
    pub(super) settle: Option<Action>,
    pub(super) vanish: Option<Action>,
    pub(super) expire: Option<Action>,
    /// Last, so that it is dropped after all that may use it.
    kept: Vec<Box<dyn Any>>,
}

impl SystemFixture {
    /// A fixture for this connector, whose source must have no rows.
    pub fn new(connector: impl Connector + 'static) -> Self {
        let contact =
            |n| Record::from([("uid", format!("sample-{n}")), ("full_name", format!("Sample {n}"))]);
        Self {
            connector: Box::new(connector),
            domain: Domain::contacts(),
            account: "ada".into(),
            target: None,
            their_name: None,
            settings: ConnectorSettings::new("system"),
            account_data: RefCell::default(),
            sample: Box::new(contact),
            change: Box::new(|n| Patch::new().set("note", format!("Note {n}"))),
            many: 12,
            writable: true,
            feed_has_deletes: true,
            refused: None,
            add: None,
            edit: None,
            remove: None,
            damage: None,
            settle: None,
            vanish: None,
            expire: None,
            kept: Vec::new(),
        }
    }

    /// The domain of every call. Default [`Domain::contacts`].
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// The account of every call. Default `ada`.
    pub fn account(self, account: impl Into<AccountId>) -> Self {
        Self { account: account.into(), ..self }
    }

    /// The target of every call. Default none.
    pub fn target(self, target: impl Into<Target>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// The binding's name for the domain, in every call. Default the domain's own.
    pub fn their_name(self, name: impl Into<String>) -> Self {
        Self { their_name: Some(name.into()), ..self }
    }

    /// Every call has the profile, the server type and the first active instance of these settings.
    pub fn settings(self, settings: ConnectorSettings) -> Self {
        Self { settings, ..self }
    }

    /// A different row for each number, in the system's field names. The system must keep these
    /// fields as they are given; unless it is exact, it may add others.
    pub fn samples(self, sample: impl Fn(u32) -> Record + 'static) -> Self {
        Self { sample: Box::new(sample), ..self }
    }

    /// A change that any sample can take. It sets the same optional fields, to different values for
    /// each number. Text fields among them are also tried with awkward text.
    pub fn changes(self, change: impl Fn(u32) -> Patch + 'static) -> Self {
        Self { change: Box::new(change), ..self }
    }

    /// How many rows fill several pages of a listing or a feed. Default 12, and at least 4.
    pub fn many(self, rows: u32) -> Self {
        Self { many: rows.max(4), ..self }
    }

    /// The connector refuses every write. The fixture then needs [`adds_with`](Self::adds_with),
    /// [`edits_with`](Self::edits_with) and [`removes_with`](Self::removes_with).
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    /// The feed cannot report deletes, as a query by time cannot.
    pub fn feed_omits_deletes(self) -> Self {
        Self { feed_has_deletes: false, ..self }
    }

    /// A row that the system will not create.
    pub fn refuses(self, fields: impl Into<Record>) -> Self {
        Self { refused: Some(fields.into()), ..self }
    }

    /// How the user adds a row. It returns the id that the connector has for it.
    pub fn adds_with(self, add: impl Fn(&Record) -> Result<RowId, HookError> + 'static) -> Self {
        Self { add: Some(Box::new(add)), ..self }
    }

    /// How the user changes a row, which keeps its id.
    pub fn edits_with(self, edit: impl Fn(&RowId, &Patch) -> Result<(), HookError> + 'static) -> Self {
        Self { edit: Some(Box::new(edit)), ..self }
    }

    /// How the user deletes a row.
    pub fn removes_with(self, remove: impl Fn(&RowId) -> Result<(), HookError> + 'static) -> Self {
        Self { remove: Some(Box::new(remove)), ..self }
    }

    /// How to make a row unreadable.
    pub fn damages_with(self, damage: impl Fn(&RowId) -> Result<(), HookError> + 'static) -> Self {
        Self { damage: Some(Box::new(damage)), ..self }
    }

    /// How to let a lagging listing or feed catch up, or to move the system's clock on. It is called
    /// before each listing and each cycle of polls.
    pub fn settles_with(self, settle: impl Fn() -> Result<(), HookError> + 'static) -> Self {
        Self { settle: Some(Box::new(settle)), ..self }
    }

    /// How to take the whole source away: remove the file, drop the table, stop the server.
    pub fn vanishes_with(self, vanish: impl Fn() -> Result<(), HookError> + 'static) -> Self {
        Self { vanish: Some(Box::new(vanish)), ..self }
    }

    /// How to make every position that the feed has given out too old.
    pub fn expires_with(self, expire: impl Fn() -> Result<(), HookError> + 'static) -> Self {
        Self { expire: Some(Box::new(expire)), ..self }
    }

    /// Keeps something, such as a temporary directory, until the test ends.
    pub fn keeping(mut self, guard: impl Any) -> Self {
        self.kept.push(Box::new(guard));
        self
    }
}

impl fmt::Debug for SystemFixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SystemFixture")
            .field("account", &self.account)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
