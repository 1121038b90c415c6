use std::fs;

use hubsync::csv::Layout;
use hubsync::testkit::SystemFixture;
use hubsync::{Domain, Record};

use crate::File;

fn fixture(layout: Layout, header: &[u8]) -> SystemFixture {
    let file = File::new(layout.columns(["name", "note"]), header);
    let (damaged, removed) = (file.path(), file.path());
    SystemFixture::new(file.connector.clone())
        .domain(Domain::new("people"))
        .samples(|n| Record::from([("name", format!("Sample {n}"))]))
        .refuses([("name", "\0")])
        .damages_with(move |id| {
            let text = fs::read_to_string(&damaged)?;
            Ok(fs::write(&damaged, text.replace(id.as_str(), &format!("{id},slipped,by,three")))?)
        })
        .vanishes_with(move || Ok(fs::remove_file(&removed)?))
        .keeping(file)
}

hubsync::connector_conformance! {
    mod key_column [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        fixture(Layout::key_column("id"), b"id,name,note\r\n");
    mod key_fields [writes, versions, checked_versions, rejections, missing_source, damaged_rows] =
        fixture(Layout::key_fields(["name"]), b"Staff\n\nNOTE,NAME");
}
