//! Configuration loads through serde, and each mistake is refused by name.

use hubsync::config::{Class, Config, FieldMap, Mapping, When};
use hubsync::*;

use crate::world::*;

const TOML: &str = r#"
    settings = { hold_deletes_over = 9, retry_after = "2m" }
    connectors = [{ name = "b", profile = { region = "eu" } }]

    [[domains]]
    name = "products"
    keys = [["sku"]]
    described_by = ["name"]
    policy = { prefer = ["b"] }
    fields = { sku = { rule = "identity" }, tags = { rule = { set = "text" } }, stock = { kind = "number" } }

    [[bindings]]
    connector = "b"
    domain = "products"
    receives = ["create", "update"]
    filters = [{ not = { less_than = { field = "stock", value = 1 } } }]
    mapping.fields = [{ field = "state", theirs = "St", translate = { table = [["active", "A"]] } }]
"#;

#[test]
fn toml_and_json_describe_the_same_working_hub() {
    let json = serde_json::to_string(&toml::from_str::<toml::Table>(TOML).unwrap()).unwrap();
    for loaded in [toml::from_str::<Config>(TOML).unwrap(), serde_json::from_str(&json).unwrap()] {
        assert_eq!(loaded.settings.as_ref().unwrap().retry_after, MINUTE * 2);
        let world = World::ideal(2);
        world.configure(|config| *config = loaded).create("a", "Nut; sku=1; tags=[x]; state=active");
        world.create("a", "Bolt; stock=#0").create("b", "Hex nut; sku=1; tags=[y]").sync();
        let nut = ["Hex nut; sku=1; tags=[x, y]; St=A"];
        world.assert_holds("b", nut).sync().delete("a", "Nut").sync().assert_holds("b", nut).assert_quiet();
    }
}

#[test]
fn a_user_survives_serde_with_their_filters_and_mapping() {
    let context = Context::new("calendar").collection("work").target("/1").level(Level::InboundOnly);
    let context = context
        .filter(Filter::after("end", When::days_ago(30)))
        .mapping(Mapping::new().rename("note", "Body"));
    let user = User::new("ada").with_account(Account::new("a", "ada").context(context));
    let from_json: User = serde_json::from_str(&serde_json::to_string(&user).unwrap()).unwrap();
    let from_toml: User = toml::from_str(&toml::to_string(&user).unwrap()).unwrap();
    assert_eq!([format!("{from_json:?}"), format!("{from_toml:?}")], [0; 2].map(|_| format!("{user:?}")));
}

#[track_caller]
fn assert_names(message: &str, words: &str) {
    assert!(words.split(' ').all(|word| message.contains(word)), "{message:?} should have {words:?}");
}

fn builder() -> HubBuilder {
    Hub::builder(MemoryStore::new()).connector("crm", ideal()).connector("phone", ideal())
}

/// The message with which a hub of contacts refuses this further configuration.
fn refusal(text: &str) -> String {
    match toml::from_str(text) {
        Ok(config) => {
            builder().domain(Domain::contacts().priority(0)).config(config).build().unwrap_err().to_string()
        }
        Err(error) => error.message().to_owned(),
    }
}

#[test]
fn mistakes_in_domains_connectors_and_settings_are_named() {
    for (text, words) in [
        ("domains = [{ name = 'contacts' }]", "two contacts"),
        ("domains = [{ name = 'cars', priority = 0 }]", "cars contacts priority 0"),
        ("domains = [{ name = 'cars', class = 'car' }]", "car contact"),
        ("domains = [{ name = 'cars', policy = { prefer = ['erp'] } }]", "cars policy erp"),
        ("domains = [{ name = 'cars', fields.owner.refers_to = 'folk' }]", "cars owner folk"),
        (
            "domains = [{ name = 'cars', fields.vin = { rule = 'identity', refers_to = 'cars' } }]",
            "vin references",
        ),
        ("domains = [{ name = 'cars', fields.x.rule.set.parts = [] }]", "cars parts"),
        ("domains = [{ name = 'cars', fields = { cost.rule.group = 'price', price = {} } }]", "group price"),
        ("domains = [{ name = 'cars', keys = [[]] }]", "cars key"),
        ("domains = [{ name = 'cars', keys = [['rev']], fields.rev.rule = 'volatile' }]", "key rev volatile"),
        ("connectors = [{ name = 'erp' }]", "erp crm phone"),
        ("connectors = [{ name = 'crm' }, { name = 'crm' }]", "crm twice"),
        ("bindings = [{ connector = 'erp', domain = 'contacts' }]", "connector erp"),
        ("bindings = [{ connector = 'crm', domain = 'cars' }]", "domain cars"),
        ("settings.page_size = 0", "page_size"),
        ("settings.hold_share_over = 101", "hold_share_over"),
        ("settings.lease = '1m'", "lease call_timeout"),
        ("settings.retry_after = '9d'", "retry_after_at_most"),
        ("settings.lease = 'soon'", "soon 15m"),
        ("setings = {}", "setings"),
    ] {
        assert_names(&refusal(text), words);
    }
    assert_names(&builder().build().unwrap_err().to_string(), "no domain");
    assert_names(
        &builder().domain(Domain::tasks()).connector("crm", ideal()).build().unwrap_err().to_string(),
        "two crm",
    );
}

#[test]
fn mistakes_in_a_binding_are_named() {
    let deep = format!("filters = [{}{{ all = [] }}{}]", "{ not = ".repeat(17), " }".repeat(17));
    for (text, words) in [
        ("filters = [{ equals = { field = 'shoe', value = 1 } }]", "crm equals shoe"),
        ("filters = [{ before = { field = 'note', date = 'now' } }]", "crm before note"),
        ("filters = [{ not = { greater_than = { field = 'title', value = 5 } } }]", "greater_than title"),
        ("filters = [{ equals = { field = 'revision', value = 'x' } }]", "revision volatile"),
        ("filters = [{ after = { field = 'birthday', date = 'lately' } }]", "lately -30d"),
        ("filters = [{ any = [] }]", "crm any"),
        (&deep, "crm 16"),
        ("mapping.fields = [{ field = 'note' }, { field = 'note' }]", "crm note twice"),
        (
            "mapping.fields = [{ field = 'note', theirs = 'X' }, { field = 'role', theirs = 'X' }]",
            "note role X",
        ),
        ("mapping.fields = [{ field = 'note', translate.slots = [{ theirs = 'X' }] }]", "note slots"),
        (
            "mapping.fields = [{ field = 'note', level = 'inbound_only', translate.read_constant = 1 }]",
            "note level",
        ),
        ("max_level = 'sideways'", "sideways inbound_only"),
        ("owns_existence = true, max_level = 'inbound_only'", "crm existence"),
        ("priorty = 1", "priorty"),
        ("priority = 3 }, { connector = 'phone', domain = 'contacts', priority = 3", "crm phone priority 3"),
        (
            "owns_existence = true }, { connector = 'phone', domain = 'contacts', owns_existence = true",
            "crm phone existence",
        ),
        ("priority = 3 }, { connector = 'crm', domain = 'contacts'", "crm contacts twice"),
    ] {
        assert_names(
            &refusal(&format!("bindings = [{{ connector = 'crm', domain = 'contacts', {text} }}]")),
            words,
        );
    }
}

#[test]
fn mistakes_in_a_user_are_named_and_the_user_is_not_stored() {
    let hub = builder().domain(Domain::contacts()).build().unwrap();
    let (ada, contacts) = (|| User::new("ada"), || Context::new("contacts"));
    let with = |contexts: Vec<Context>| {
        ada().with_account(contexts.into_iter().fold(Account::new("crm", "1"), Account::context))
    };
    let function = Mapping::new().field(FieldMap::new("note").read_derived(1, |_| None));
    for (user, words) in [
        (ada().account("erp", "1"), "ada erp"),
        (ada().account("crm", "twice").account("crm", "twice"), "crm twice"),
        (with(vec![Context::new("cars")]), "ada crm cars"),
        (with(vec![contacts().target("/1"), contacts().target("/2")]), "/1 /2"),
        (with(vec![contacts().collection("work"), contacts().collection("home")]), "work home target"),
        (with(vec![contacts().filter(Filter::equals("shoe", 5))]), "ada shoe"),
        (with(vec![contacts().mapping(function)]), "mapping functions"),
    ] {
        assert_names(&hub.add_user(user).unwrap_err().to_string(), words);
    }
    assert!(hub.user("ada").unwrap().is_none());
}

struct OnlyTasks(MemoryConnector);

impl Connector for OnlyTasks {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.0.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.0.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.0.write(call, writes)
    }

    fn supports(&self, domain: &Domain) -> bool {
        domain.class() == Class::Task
    }
}

#[test]
fn a_connector_is_bound_only_to_the_domains_that_it_supports() {
    let builder =
        || builder().domain(Domain::contacts()).domain(Domain::tasks()).connector("list", OnlyTasks(ideal()));
    let refused = builder().binding(Binding::new("list", "contacts")).build().unwrap_err();
    assert_names(&refused.to_string(), "list contacts support");
    let hub = builder().build().unwrap();
    hub.add_user(User::new("ada").account("list", "ada")).unwrap();
    assert_eq!(
        Vec::from_iter(hub.sync("ada").unwrap().contexts.iter().map(|context| context.domain.as_str())),
        ["tasks"]
    );
}
