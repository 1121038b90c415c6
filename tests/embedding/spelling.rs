//! Configuration that would quietly do nothing is refused.

use hubsync::config::{Field, FieldMap, JoinKey, Mapping};
use hubsync::*;

fn build(domain: Domain, mapping: Mapping) -> Result<Hub, ConfigError> {
    let binding = Binding::new("crm", domain.name()).mapping(mapping);
    Hub::builder(MemoryStore::new())
        .domain(domain)
        .connector("crm", MemoryConnector::new())
        .binding(binding)
        .build()
}

#[test]
fn a_misspelt_field_is_refused_with_the_nearest_name() {
    let (contacts, plain) = (Domain::contacts, Mapping::new);
    for (domain, mapping, meant) in [
        (contacts(), plain().rename("titel", "JobTitle"), "title"),
        (contacts(), plain().keep(["emials"]).only_listed(), "emails"),
        (contacts(), plain().field(FieldMap::new("Department").level(Level::None)), "department"),
        (contacts().key(JoinKey::new(["nicknam"])), plain(), "nickname"),
        (contacts().key(JoinKey::new(["urls"]).unless_different(["birthdya"])), plain(), "birthday"),
        (contacts().described_by(["fullname"]), plain(), "full_name"),
    ] {
        let error = build(domain, mapping).unwrap_err().to_string();
        assert!(error.contains(&format!("Did you mean {meant:?}?")), "{error}");
    }
}

#[test]
fn a_field_of_the_hosts_own_passes_and_so_does_a_likeness_that_is_declared() {
    build(Domain::contacts(), Mapping::new().rename("stage", "Stage")).unwrap();
    build(Domain::contacts().field("titel", Field::single()), Mapping::new().rename("titel", "T")).unwrap();
}

#[test]
fn a_users_own_mapping_is_checked_too() {
    let context = Context::new("contacts").mapping(Mapping::new().rename("titel", "JobTitle"));
    let ada = User::new("ada").with_account(Account::new("crm", "ada").context(context));
    let error = build(Domain::contacts(), Mapping::new()).unwrap().add_user(ada).unwrap_err();
    assert!(error.to_string().contains(r#"Did you mean "title"?"#), "{error}");
}

#[test]
fn a_reference_that_a_connector_could_never_resolve_is_refused() {
    let build = |mapping: Mapping| {
        let contacts = Domain::contacts().field("firm", Field::single().refers_to("firms"));
        let builder = Hub::builder(MemoryStore::new()).domain(contacts).domain(Domain::new("firms"));
        let builder = builder
            .connector("crm", MemoryConnector::new())
            .binding(Binding::new("crm", "contacts").mapping(mapping));
        builder.binding(Binding::new("crm", "firms").max_level(Level::None)).build()
    };
    let error = build(Mapping::new()).unwrap_err().to_string();
    assert!(error.contains(r#"field "firm": it refers to "firms", which "crm" does not sync"#), "{error}");
    build(Mapping::new().field(FieldMap::new("firm").level(Level::None))).unwrap();
}

#[test]
fn a_structs_field_that_phones_would_write_over_is_refused() {
    #[derive(serde::Deserialize)]
    struct Customer {
        #[serde(rename = "product")]
        _product: String,
    }
    let error = build(Domain::contacts().fields_of::<Customer>(), Mapping::new()).unwrap_err().to_string();
    assert!(error.contains(r#"field "product""#), "{error}");
    build(Domain::new("orders").fields_of::<Customer>(), Mapping::new()).unwrap();
}
