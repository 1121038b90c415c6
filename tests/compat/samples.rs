//! The Rust of the manual, page by page. Samples that need a server or a file are only compiled.

#![allow(dead_code, unused_variables, reason = "a sample shows a call, and may do nothing with its result")]

mod readme {
    use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, User};

    #[test]
    fn main() -> Result<(), hubsync::Error> {
        let (crm, phone) = (MemoryConnector::new(), MemoryConnector::new());
        crm.folder("ada@corp.example", "contacts").add([("full_name", "Charles Babbage")]);
        let hub = Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("crm", crm) // added first, so it wins conflicts
            .connector("phone", phone)
            .build()?;
        hub.add_user(User::new("ada").account("crm", "ada@corp.example").account("phone", "ada"))?;
        println!("{}", hub.sync("ada")?); // ... contacts/phone: wrote 1 new
        Ok(())
    }
}

mod async_1 {
    use hubsync::postgres::PostgresStore;
    use hubsync::tokio::AsyncHub;
    use hubsync::{Domain, Error, Hub, MemoryConnector, SyncNow, User};

    #[tokio::main]
    async fn main() -> Result<(), Error> {
        let hub = AsyncHub::open(|| -> Result<Hub, Error> {
            let store = PostgresStore::open("postgresql://sync@localhost/app")?;
            Ok(Hub::builder(store)
                .domain(Domain::contacts())
                .connector("crm", MemoryConnector::new())
                .build()?)
        })
        .await?;

        hub.with(|hub| hub.add_user(User::new("ada").account("crm", "ada"))).await?;
        hub.mark(SyncNow::account("crm", "ada")).await?;
        while let Some(report) = hub.run_next().await? {
            println!("{report}");
        }
        hub.close().await;
        Ok(())
    }
}

mod async_2 {
    use std::sync::Arc;

    use hubsync::HubBuilder;
    use hubsync::tokio::{AsyncConnector, AsyncDeltaSource, Bridge};
    use tokio::runtime::Handle;

    fn with_crm<C: AsyncConnector + AsyncDeltaSource + 'static>(hub: HubBuilder, crm: Arc<C>) -> HubBuilder {
        hub.connector("crm", Bridge::new(crm.clone(), Handle::current()).with_feed(crm))
    }
}

mod change_detection {
    use hubsync::{AdapterError, Call, Change, DeltaSource, SyncState};

    /// `save` stores the changes and the state in one transaction of yours.
    fn import(
        source: &dyn DeltaSource,
        call: &Call<'_>,
        mut state: SyncState,
        save: impl Fn(&[Change], &SyncState) -> Result<(), AdapterError>,
    ) -> Result<(), AdapterError> {
        source.acknowledge(call, &state)?; // in case the last run ended before it could
        loop {
            let page = source.poll(call, &state)?;
            state.advance(&page);
            save(&page.changes, &state)?;
            source.acknowledge(call, &state)?;
            if !page.more {
                return Ok(());
            }
        }
    }
}

mod concepts {
    use hubsync::{Error, Hub, JoinDecision};

    fn sync_and_never_delete_in_bulk(hub: &Hub, user: &str) -> Result<(), Error> {
        let report = hub.sync(user)?;
        for held in report.held_deletes() {
            hub.reject_deletes(user, held.batch)?;
        }
        for held in report.held_joins() {
            hub.settle_join(user, held.id, JoinDecision::Ignore)?;
        }
        Ok(())
    }
}

mod configuration_1 {
    use hubsync::Domain;
    use hubsync::config::{ElementKey, Field, JoinKey};

    #[test]
    fn main() {
        let products = Domain::new("products")
            .field("sku", Field::identity())
            .field("tags", Field::set(ElementKey::Text))
            .field("price", Field::group("price"))
            .field("currency", Field::group("price"))
            .field("buyer", Field::single().refers_to("contacts")) // each system gets its own id for the contact
            .key(JoinKey::new(["sku"]))
            .described_by(["name"]);
    }
}

mod configuration_2 {
    use hubsync::config::{FieldMap, Mapping};
    use hubsync::{Binding, Level};

    #[test]
    fn main() {
        let hr = Binding::new("hr", "contacts").owns_existence();
        let to_directory = |field: &str| FieldMap::new(field).level(Level::InboundOnly).mirror();
        let directory = Binding::new("directory", "contacts").mapping(
            Mapping::new()
                .field(to_directory("full_name"))
                .field(to_directory("title"))
                .keep(["emails"])
                .only_listed(),
        );
    }
}

mod configuration_3 {
    use hubsync::config::When;
    use hubsync::{Account, Binding, Context, Filter, User};

    #[test]
    fn main() {
        let recent = Binding::new("phone", "calendar").filter(Filter::after("end", When::days_ago(30)));

        // A context's own filters replace its binding's. This account syncs two calendars.
        let public = !Filter::equals("visibility", "private");
        let ada = User::new("ada").with_account(
            Account::new("phone", "ada")
                .context(Context::new("calendar").collection("work").target("/calendars/1").filter(public))
                .context(Context::new("calendar").collection("home").target("/calendars/2")),
        );
    }
}

mod configuration_4 {
    use hubsync::Binding;
    use hubsync::config::{FieldMap, Mapping};

    #[test]
    fn main() {
        let crm = Binding::new("crm", "contacts").mapping(
            Mapping::new()
                .rename("title", "JobTitle")
                .field(FieldMap::new("phones").slot("Mobile", "cell").slot("Phone", ""))
                .field(FieldMap::new("status").table([("active", "A"), ("left", "L")])),
        );
    }
}

mod configuration_5 {
    use hubsync::Domain;
    use hubsync::config::{Field, Policy};

    #[test]
    fn main() {
        let contacts = Domain::contacts()
            .policy(Policy::latest())
            .field("title", Field::single().policy(Policy::prefer(["hr"])));
    }
}

mod configuration_6 {
    use hubsync::config::Config;
    use hubsync::{Hub, MemoryConnector, MemoryStore};

    #[test]
    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let config: Config = toml::from_str(
            r#"
            settings = { hold_deletes_over = 100, full_scan_every = "1d" }

            [[domains]]
            name = "contacts"
            class = "contact" # brings the ready-made fields and keys
            policy = "latest"
            fields.skills = { rule = { set = "text" }, kind = "text" }

            [[connectors]]
            name = "crm"
            profile = { region = "eu" }

            [[bindings]]
            connector = "phone"
            domain = "contacts"
            max_level = "inbound_only"
            receives = ["create", "update"]
            filters = [{ equals = { field = "categories", value = "work" } }]
            mapping.fields = [{ field = "title", theirs = "JobTitle" }]
            "#,
        )?;
        let hub = Hub::builder(MemoryStore::new())
            .config(config)
            .connector("crm", MemoryConnector::new())
            .connector("phone", MemoryConnector::new())
            .build()?;
        Ok(())
    }
}

mod connectors_1 {
    use std::collections::BTreeMap;
    use std::sync::{Mutex, MutexGuard};

    use hubsync::{AdapterError, Call, Connector, Outcome, Page, PageToken, Read, Record, Row, RowId, Write};

    #[derive(Default)]
    struct Table(Mutex<BTreeMap<RowId, Record>>);

    impl Table {
        fn open(&self) -> Result<MutexGuard<'_, BTreeMap<RowId, Record>>, AdapterError> {
            self.0.lock().map_err(|_| AdapterError::retry("the table is unavailable"))
        }
    }

    impl Connector for Table {
        fn list(&self, _: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
            Ok(Page::new(self.open()?.iter().map(|(id, fields)| Row::new(id, fields.clone()))))
        }

        fn read(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
            let rows = self.open()?;
            Ok(ids.iter().map(|id| rows.get(id).map(|fields| Row::new(id, fields.clone())).into()).collect())
        }

        fn write(&self, _: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
            let mut rows = self.open()?;
            let outcomes = writes.iter().map(|write| match write {
                Write::Create(create) => {
                    let id = RowId::from(create.key.to_string());
                    rows.entry(id.clone()).or_insert_with(|| create.fields.clone());
                    Outcome::done(id)
                }
                Write::Update(update) => rows.get_mut(&update.id).map_or(Outcome::Gone, |fields| {
                    fields.apply(&update.changes);
                    Outcome::done(&update.id)
                }),
                Write::Delete(delete) => {
                    rows.remove(&delete.id).map_or(Outcome::Gone, |_| Outcome::done(&delete.id))
                }
            });
            Ok(outcomes.collect())
        }
    }

    #[test]
    fn main() -> Result<(), hubsync::Error> {
        use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, User};

        let phone = MemoryConnector::new();
        phone.folder("ada", "contacts").add([("full_name", "Charles Babbage")]);
        let hub = Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("table", Table::default())
            .connector("phone", phone)
            .build()?;
        hub.add_user(User::new("ada").account("table", "ada").account("phone", "ada"))?;

        assert_eq!(hub.sync("ada")?.context("table", "contacts").map(|table| table.written.created), Some(1));
        assert!(hub.sync("ada")?.is_quiet());
        Ok(())
    }
}

mod connectors_2 {
    use hubsync::memory::Fault;
    use hubsync::{MemoryConnector, Versions};

    #[test]
    fn main() {
        let phone = MemoryConnector::new()
            .cuts("note", 20)
            .drops("birthday")
            .adds_default("title", "(none)")
            .assigns_ids()
            .versions(Versions::None)
            .without_feed();
        phone.folder("ada", "contacts").add([("full_name", "Charles Babbage")]);
        phone.fail(Fault::ReplyLostAfter(1));
    }
}

mod csv {
    use hubsync::csv::{Column, ColumnType, CsvConnector, Layout};

    #[test]
    fn main() {
        let layout = Layout::key_column("Id")
            .field("Name", "full_name")
            .column(Column::new("E-mail").field("emails").list(';'))
            .column(Column::new("Born").field("birthday").holds(ColumnType::Date));
        let sheet = CsvConnector::new().file("contacts", "people.csv", layout);
    }
}

mod dav {
    use hubsync::dav::{Credentials, DavConnector};
    use hubsync::{AdapterError, Domain, Hub, MemoryStore, User};

    #[test]
    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let server = DavConnector::new("https://dav.example/")?.credentials(|call| {
            let password = std::env::var("DAV_PASSWORD").map_err(AdapterError::misconfigured)?;
            Ok(Credentials::basic(call.account().as_str(), password))
        });
        let hub = Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("server", server)
            .build()?;
        hub.add_user(User::new("ada").account("server", "ada@dav.example"))?;
        Ok(())
    }
}

mod ical {
    use hubsync::ical::{Calendar, Component, Error, Item};
    use hubsync::{Patch, Record};

    fn update(file: &[u8], newcomer: &Record) -> Result<Vec<u8>, Error> {
        let mut calendar = Calendar::parse(file)?;
        for item in calendar.iter() {
            match item {
                Ok(item) => println!("{:?}: {}", item.kind(), item.to_record()),
                Err(error) => eprintln!("{error}"), // line 41: the component that begins here is cut short: ...
            }
        }
        if let Some(item) = calendar.get_mut(0) {
            item.apply(&Patch::new().set("location", "Garden"))?;
        }
        calendar.push(Item::from_record(newcomer, Component::Event)?);
        Ok(calendar.to_bytes())
    }
}

mod many_users_1 {
    use hubsync::config::{ConnectorSettings, EventMode};
    use hubsync::worker::Worker;
    use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, SyncNow, User};

    #[test]
    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let hub = Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("crm", MemoryConnector::new())
            .connector("phone", MemoryConnector::new())
            .connector_settings(ConnectorSettings::new("crm").events(EventMode::AtOnce))
            .build()?;
        hub.add_user(User::new("ada").account("crm", "ada@corp.example").account("phone", "ada"))?;

        let running = Worker::new(hub.clone()).threads(8).limit("crm", 4).start()?;
        hub.mark(SyncNow::account("crm", "ada@corp.example"))?; // in the CRM's webhook
        running.stop();
        Ok(())
    }
}

mod many_users_2 {
    fn run_all_who_are_due(hub: &hubsync::Hub) -> Result<(), hubsync::Error> {
        while let Some(claim) = hub.claim()? {
            match hub.run(&claim) {
                Ok(report) => println!("{report}"),
                Err(error) => eprintln!("{}: {error}", claim.user()), // the hub has set the retry
            }
        }
        Ok(())
    }
}

mod many_users_3 {
    use hubsync::Account;
    use hubsync::config::{ConnectorSettings, Instance};

    #[test]
    fn main() {
        let mail = ConnectorSettings::new("mail")
            .server_type("Exchange 2007")
            .profile("ews.batch", "50")
            .instance(Instance::new("north", "https://north.example").serves("mbx-1").serves("mbx-2"))
            .instance(Instance::new("south", "https://south.example").serves("mbx-2"))
            .instance(Instance::new("spare", "https://spare.example").inactive());
        let account = Account::new("mail", "ada@corp.example").server("mbx-2").language("en-GB");
    }
}

mod operating {
    use hubsync::operator::UndoOptions;
    use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, User};

    #[test]
    fn main() -> Result<(), hubsync::Error> {
        let (crm, phone) = (MemoryConnector::new(), MemoryConnector::new());
        let contacts = crm.folder("ada", "contacts");
        let row = contacts.add([("full_name", "Charles Babbage")]);
        let hub = Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("crm", crm)
            .connector("phone", phone)
            .build()?;
        hub.add_user(User::new("ada").account("crm", "ada").account("phone", "ada"))?;
        hub.sync("ada")?;

        contacts.remove(row);
        println!("{}", hub.dry_run("ada")?); // to contacts/phone: - Charles Babbage (deleted)
        hub.sync("ada")?;
        println!("{}", hub.explain("ada", "babbage")?); // Deleted: the delete came from crm at ...

        hub.undo("ada", &UndoOptions::new())?;
        hub.sync("ada")?;
        assert_eq!(contacts.len(), 1);
        Ok(())
    }
}

mod postgres {
    use hubsync::postgres::PostgresStore;
    use hubsync::{Domain, Hub};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let store = PostgresStore::open("postgresql://sync:secret@db.example/app?sslmode=verify-full")?;
        let hub = Hub::builder(store).domain(Domain::contacts()).build()?;
        Ok(())
    }
}

mod sql {
    use hubsync::sql::{DeltaTable, MultiValues, Postgres, SqlConnector, Table};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let staff = Table::new("employees", ["id"])
            .field("surname", "family_name")
            .columns(["title", "manager"])
            .multi_values(
                MultiValues::new("employee_values", "attribute", "value").attribute("mail", "emails"),
            )
            .scope("tenant")
            .delta(DeltaTable::new("employee_changes"));
        let hr = SqlConnector::new(Postgres::new("postgresql://sync@localhost/hr")?).table("people", staff);
        hr.install_triggers()?;
        Ok(())
    }
}

mod sqlite {
    use hubsync::sqlite::SqliteStore;
    use hubsync::{Domain, Hub};

    fn main() -> Result<(), hubsync::store::StoreError> {
        let builder = Hub::builder(SqliteStore::open("state.db")?).domain(Domain::contacts());
        Ok(())
    }
}

mod vcard {
    use hubsync::vcard::{Book, Card, Error, Version};
    use hubsync::{Patch, Record};

    fn update(file: &[u8], newcomer: &Record) -> Result<Vec<u8>, Error> {
        let mut book = Book::parse(file)?;
        for card in book.iter() {
            match card {
                Ok(card) => println!("{}", card.to_record()),
                Err(error) => eprintln!("{error}"), // line 41: the card that begins here is cut short: ...
            }
        }
        if let Some(card) = book.get_mut(0) {
            card.apply(&Patch::new().set("title", "Countess"))?;
        }
        book.push(Card::from_record(newcomer, Version::V3_0)?);
        Ok(book.to_bytes())
    }
}

mod vdir {
    use hubsync::vdir::VdirConnector;

    #[test]
    fn main() {
        let laptop = VdirConnector::new().folder("contacts", "contacts/").file("calendar", "calendar.ics");
    }
}
