//! Configuration, in code and through serde.

use std::error::Error;
use std::time::Duration;

use hubsync::config::{
    Class, Config, ConnectorSettings, Contender, ElementKey, EventMode, Field, FieldMap, FilteredOut,
    Instance, JoinKey, Mapping, Occurrences, Operations, Policy, Settings, Untaken, ValueKind, When, Winner,
};
use hubsync::{
    Account, Binding, ConfigError, Context, Domain, Filter, Hub, HubBuilder, Level, MemoryConnector,
    MemoryStore, Record, Timestamp, User, Value,
};
use serde_json::json;

const HOUR: Duration = Duration::from_secs(3600);

fn builder(erp: &MemoryConnector, shop: &MemoryConnector) -> HubBuilder {
    Hub::builder(MemoryStore::new()).connector("erp", erp.clone()).connector("shop", shop.clone())
}

/// Syncs one product that is for sale and one that is not, and returns what the shop then has.
fn on_sale(describe: impl FnOnce(HubBuilder) -> HubBuilder) -> Result<Vec<Record>, Box<dyn Error>> {
    let (erp, shop) = (MemoryConnector::new(), MemoryConnector::new());
    let hub = describe(builder(&erp, &shop)).build()?;
    hub.add_user(User::new("me").account("erp", "me").account("shop", "me"))?;
    erp.folder("me", "products").add([("sku", "1"), ("name", "Engine"), ("state", "active")]);
    erp.folder("me", "products").add([("sku", "2"), ("name", "Loom"), ("state", "gone")]);
    assert!(hub.sync("me")?.is_in_step());
    Ok(shop.folder("me", "products").rows().into_iter().map(|(_, fields)| fields).collect())
}

fn engine() -> Record {
    Record::from([("sku", "1"), ("Title", "Engine"), ("state", "A"), ("channel", "web")])
}

#[test]
fn a_hub_is_described_in_code() -> Result<(), Box<dyn Error>> {
    let judge = |_: &_, ours: &Contender<'_>, theirs: &Contender<'_>| {
        let is_news = theirs.value.is_some() && theirs.modified > ours.modified && *theirs.connector == "erp";
        if is_news { Winner::Incoming } else { Winner::Hub }
    };
    let products = (Domain::new("things").named("products").priority(0).max_level(Level::Full))
        .policy(Policy::prefer(["erp"]))
        .field("sku", Field::identity())
        .field("state", Field::single().kind(ValueKind::Text).policy(Policy::custom(judge)))
        .field("price", Field::group("price").policy(Policy::latest()))
        .field("tags", Field::set(ElementKey::Parts(vec!["name".into()])).policy(Policy::priority()))
        .field("successor", Field::single().refers_to("products"))
        .key(JoinKey::new(["sku"]))
        .described_by(["name"])
        .occurrences(|_: &Record, _: Timestamp| None::<Occurrences>);
    assert_eq!((products.name().as_str(), products.class()), ("products", Class::Custom));
    assert_eq!(products.describe(&Record::from([("name", "Engine")])), "Engine");

    let same = |value: &Value| Some(value.clone());
    let mapping = (Mapping::new().only_listed().keep(["sku"]).rename("name", "Title"))
        .field(FieldMap::new("state").table([("active", "A")]).mirror())
        .field(FieldMap::new("channel").write_constant("web"))
        .field(FieldMap::new("tags").slot("Tag", "").level(Level::InboundOnly))
        .field(FieldMap::new("price").theirs("Price").convert(1, same, same).create_only())
        .field(FieldMap::new("origin").read_constant("shop"))
        .field(FieldMap::new("rating").read_derived(1, |row| row.get("stars").cloned()))
        .field(FieldMap::new("slug").write_derived(1, |record| record.get("path").cloned()));
    let shop = (Binding::new("shop", "products").their_name("Items").priority(1).max_level(Level::Full))
        .mapping(mapping)
        .filter(Filter::any([
            Filter::equals("state", "active"),
            !Filter::all([Filter::less_than("sku", "9")]),
        ]))
        .gives(Operations::NONE | Operations::UPDATE)
        .receives(Operations::ALL.without(Operations::DELETE))
        .untaken(Untaken::Stand)
        .filtered_out(FilteredOut::Retract);
    let erp = (ConnectorSettings::new("erp").max_level(Level::OutboundOnly).events(EventMode::NextCycle))
        .server_type("ERP 2")
        .profile("tenant", "7")
        .instance(Instance::new("old", "erp://old").serves("east").inactive())
        .instance(Instance::new("new", "erp://new"));
    let settings = (Settings::new().hold_deletes_over(9).hold_share_from(2).hold_share_over(10))
        .page_size(1)
        .report_samples(3)
        .full_scan_every(HOUR)
        .call_timeout(HOUR)
        .lease(HOUR * 2)
        .retry_after(HOUR)
        .retry_after_at_most(HOUR)
        .keep_history(HOUR)
        .keep_journal(HOUR)
        .poll_every(HOUR)
        .safety_interval(HOUR)
        .time_slice(HOUR);
    assert_eq!((settings.page_size, settings.lease), (1, HOUR * 2));
    let owner = Binding::new("erp", "products").owns_existence();
    let describe = |hub: HubBuilder| {
        hub.domain(products).binding(shop).binding(owner).connector_settings(erp).settings(settings)
    };
    assert_eq!(on_sale(describe)?, [engine()]);
    Ok(())
}

#[test]
fn a_hub_is_described_with_serde() -> Result<(), Box<dyn Error>> {
    let config: Config = serde_json::from_value(json!({
        "domains": [{
            "name": "products", "class": "custom", "policy": { "prefer": ["erp"] }, "keys": [["sku"]],
            "fields": { "state": { "kind": "text" }, "sku": { "rule": "identity" } },
        }],
        "connectors": [{ "name": "erp", "events": "at_once" }],
        "bindings": [{
            "connector": "shop", "domain": "products", "gives": ["update"],
            "filters": [{ "equals": { "field": "state", "value": "active" } }],
            "mapping": { "fields": [
                { "field": "name", "theirs": "Title" },
                { "field": "state", "translate": { "table": [["active", "A"]] } },
                { "field": "channel", "translate": { "write_constant": "web" } },
            ] },
        }],
        "settings": { "poll_every": "15m" },
    }))?;
    assert_eq!([config.domains.len(), config.connectors.len(), config.bindings.len()], [1; 3]);
    assert_eq!(on_sale(|hub| hub.config(config))?, [engine()]);
    Ok(())
}

#[test]
fn a_user_keeps_its_serde_form() -> Result<(), Box<dyn Error>> {
    let mapping = (Mapping::new().only_listed())
        .field(
            FieldMap::new("attendees").slot("Guest", "work").create_only().mirror().level(Level::InboundOnly),
        )
        .field(FieldMap::new("title").theirs("Subject").read_constant("Busy"));
    let work = (Context::new("calendar").collection("work").target("/1").level(Level::Full).mapping(mapping))
        .filter(Filter::after("end", When::days_ago(30)))
        .filter(!Filter::any([Filter::before("start", When::now()), Filter::greater_than("priority", 5)]));
    let ada =
        User::new("ada").with_account(Account::new("phone", "a").server("east").language("de").context(work));
    let form = json!({ "id": "ada", "enabled": true, "accounts": [{
        "connector": "phone", "id": "a", "server": "east", "language": "de",
        "contexts": [{
            "domain": "calendar", "collection": "work", "target": "/1", "level": "full",
            "filters": [
                { "after": { "field": "end", "date": "-30d" } },
                { "not": { "any": [
                    { "before": { "field": "start", "date": "now" } },
                    { "greater_than": { "field": "priority", "value": 5 } },
                ] } },
            ],
            "mapping": { "unlisted": "ignore", "fields": [
                {
                    "field": "attendees", "translate": { "slots": [{ "theirs": "Guest", "label": "work" }] },
                    "level": "inbound_only", "scope": "create_only", "untaken": "mirror",
                },
                { "field": "title", "theirs": "Subject", "translate": { "read_constant": "Busy" } },
            ] },
        }],
    }] });
    assert_eq!(json!(serde_json::from_value::<User>(form)?), json!(ada));
    Ok(())
}

#[test]
fn ready_made_domains_and_mistakes() {
    let domains = [Domain::contacts(), Domain::calendar(), Domain::tasks(), Domain::journals()];
    assert_eq!(
        domains.each_ref().map(|it| it.name().as_str()),
        ["contacts", "calendar", "tasks", "journals"]
    );
    assert_eq!(domains.map(|it| it.class()), [Class::Contact, Class::Calendar, Class::Task, Class::Journal]);

    let busy = |domain: Domain| -> Result<Hub, ConfigError> {
        let binding = Binding::new("shop", domain.name()).busy_only("Busy");
        let hub = builder(&MemoryConnector::new(), &MemoryConnector::new()).domain(domain).binding(binding);
        hub.connector_settings(ConnectorSettings::new("erp").disabled()).build()
    };
    assert!(busy(Domain::calendar()).is_ok() && busy(Domain::contacts()).is_err());
}
