use std::fs;

use hubsync::testkit::SystemFixture;
use hubsync::vdir::VdirConnector;
use hubsync::{Domain, Patch, Record, Value};

fn fixture(connector: VdirConnector, domain: Domain) -> SystemFixture {
    let name = if *domain.name() == "contacts" { "full_name" } else { "title" };
    SystemFixture::new(connector)
        .domain(domain)
        .samples(move |n| Record::from([("uid", format!("sample-{n}")), (name, format!("Sample {n}"))]))
        .changes(|n| Patch::new().set("note", format!("Note {n}")))
        .refuses([("note", Value::list(["a", "list"]))])
}

fn folder(domain: Domain) -> SystemFixture {
    let root = tempfile::tempdir().unwrap();
    let (damaged, removed) = (root.path().to_owned(), root.path().to_owned());
    fixture(VdirConnector::new().folder(domain.name(), root.path()), domain)
        .damages_with(move |id| {
            let bytes = fs::read(damaged.join(id.as_str()))?;
            Ok(fs::write(damaged.join(id.as_str()), &bytes[..bytes.len() / 2])?)
        })
        .vanishes_with(move || Ok(fs::remove_dir_all(&removed)?))
        .keeping(root)
}

fn file(domain: Domain) -> SystemFixture {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("all");
    fs::write(&path, "").unwrap();
    let (damaged, removed) = (path.clone(), path.clone());
    fixture(VdirConnector::new().file(domain.name(), path), domain)
        .damages_with(move |id| {
            let text = fs::read_to_string(&damaged)?;
            Ok(fs::write(&damaged, text.replace(&format!("UID:{id}\r\n"), "no property\r\n"))?)
        })
        .vanishes_with(move || Ok(fs::remove_file(&removed)?))
        .keeping(root)
}

hubsync::connector_conformance! {
    mod folder_of_cards [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        folder(Domain::contacts());
    mod file_of_cards [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        file(Domain::contacts());
    mod folder_of_events [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        folder(Domain::calendar());
    mod folder_of_journals [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        folder(Domain::journals());
    mod file_of_events [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        file(Domain::calendar());
    mod file_of_tasks [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        file(Domain::tasks());
}
