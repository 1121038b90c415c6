//! Folders and files of vCard and iCalendar.

use std::error::Error;
use std::fs;

use hubsync::vdir::VdirConnector;
use hubsync::{Call, Connector, Domain, Hub, MemoryStore, User};

fn card(lines: &str) -> String {
    format!("BEGIN:VCARD\n{lines}\nEND:VCARD\n")
}

#[test]
fn a_file_syncs_with_folders() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let [file, folder, accounts] = ["all.vcf", "folder", "accounts"].map(|name| root.path().join(name));
    fs::write(&file, card("UID:ada\nFN:Ada"))?;
    fs::create_dir(&folder)?;
    fs::create_dir_all(accounts.join("me"))?;
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .connector("file", VdirConnector::new().file("contacts", file))
        .connector("folder", VdirConnector::default().folder("contacts", &folder))
        .connector("accounts", VdirConnector::new().folder_per_account("contacts", &accounts))
        .build()?;
    hub.add_user(User::new("me").account("file", "me").account("folder", "me").account("accounts", "me"))?;
    assert!(hub.sync("me")?.is_in_step());
    assert!(folder.join("ada.vcf").exists() && accounts.join("me/ada.vcf").exists());
    Ok(())
}

/// They are in users' states.
#[test]
fn rows_keep_their_ids() -> Result<(), Box<dyn Error>> {
    let (root, domain) = (tempfile::tempdir()?, Domain::contacts());
    fs::write(root.path().join("100%.vcf"), card("FN:Cy"))?;
    fs::write(
        root.path().join("all.vcf"),
        ["UID:ada", "UID:a#b", "FN:Al", "FN:Bo", "FN:Bo"].map(card).concat(),
    )?;
    let page = VdirConnector::new().folder("contacts", root.path()).list(&Call::new("me", &domain), None)?;
    let ids = [
        "100%25.vcf",
        "all.vcf/ada",
        "all.vcf/#9a7a5dbd2073ef3d",
        "all.vcf/##8bffb94d2cebc9cb",
        "all.vcf/##1a1948680a4d0e85#e079d0df47b0748d#1",
        "all.vcf/##1a1948680a4d0e85#e079d0df47b0748d#2",
    ];
    assert_eq!(Vec::from_iter(page.rows.iter().map(|row| row.id().as_str())), ids);
    Ok(())
}
