use std::fs;

use hubsync::vdir::VdirConnector;
use hubsync::{Call, Connector, Domain, Listed, Read};

use crate::world::{Files, World, card};

#[test]
fn an_edit_changes_one_line_of_one_file_and_a_delete_one_file() {
    let (world, ada) =
        (World::new(), "\u{feff}begin:vcard\nversion:4.0\nuid:ada\nfn:Ada\nnote:one\nend:vcard\n");
    world.put("a/Ada.VCF", ada).put("a/g.vcf", card("grace", "Grace", "")).sync();
    assert_eq!(world.names("b"), ["ada.vcf", "grace.vcf"]);
    let untouched = world.times()[&world.path("a/g.vcf")];
    world.edit("b/ada.vcf", "one", "two").sync();
    assert_eq!(world.text("a/Ada.VCF").to_lowercase(), ada.replace("one", "two").to_lowercase());
    assert_eq!(world.times()[&world.path("a/g.vcf")], untouched);
    assert_eq!(world.remove("b/grace.vcf").sync().names("a"), ["Ada.VCF"]);
}

#[test]
fn any_uid_gives_a_file_of_its_own_within_the_folder() {
    let (world, long) = (World::new(), "x".repeat(400));
    let uids = ["../../out", "/etc/x", ".hidden", "a/b", "CON", "ünï", "same", "SAME", "", &long];
    uids.iter()
        .enumerate()
        .for_each(|(n, uid)| _ = world.put(&format!("a/{n}.vcf"), card(uid, &format!("N{n}"), "")));
    let names: std::collections::BTreeSet<_> =
        world.sync().names("b").iter().map(|n| n.to_lowercase()).collect();
    assert_eq!((names.len(), world.names("")), (uids.len(), vec!["a".into(), "b".into()]));
    assert!(names.iter().all(|name| name.len() <= 40 && !name.starts_with('.')), "{names:?}");
    assert!(world.text(&world.copy_of("FN:N8")).contains("UID:") && !world.text("a/8.vcf").contains("UID"));
}

#[test]
fn a_name_that_another_card_or_a_broken_file_has_is_not_taken_from_it() {
    let world = World::new();
    world.put("a/1.vcf", card("ada", "Ada", "")).put("a/2.vcf", card("bo", "Bo", ""));
    world.put("b/ada.vcf", card("other", "Grace", "")).put("b/bo.vcf", "junk").report();
    assert_eq!(
        (world.text("b/ada.vcf"), world.text("b/bo.vcf")),
        (card("other", "Grace", ""), "junk".into())
    );
    assert_ne!(world.copy_of("FN:Ada"), world.copy_of("FN:Bo"));
}

#[test]
fn a_renamed_file_is_the_same_card() {
    let world = World::new();
    let before = world.put("a/Ada.vcf", card("ada", "Ada", "")).sync().times()[&world.path("b/ada.vcf")];
    fs::rename(world.path("a/Ada.vcf"), world.path("a/ada.vcf")).unwrap();
    assert_eq!(world.sync().times()[&world.path("b/ada.vcf")], before);
}

#[test]
fn several_cards_in_one_file_sync_one_by_one() {
    let (ada, bo, cy) = (card("ada", "Ada", ""), card("", "Bo", "NOTE:one\r\n"), card("cy", "Cy", ""));
    let world = World::new();
    world.put("a/all.vcf", &ada).sync().put("a/all.vcf", format!("{ada}{bo}{cy}")).sync();
    assert_eq!(world.names("b").len(), 3);
    world.edit(&world.copy_of("FN:Bo"), "one", "two").remove("b/ada.vcf").sync();
    assert_eq!(world.text("a/all.vcf"), format!("{}{cy}", bo.replace("one", "two")));
    assert_eq!(world.remove(&world.copy_of("FN:Bo")).sync().text("a/all.vcf"), cy);
    assert!(world.remove("b/cy.vcf").sync().names("a").is_empty());
}

#[test]
fn other_programs_files_are_left_alone_and_our_strays_go() {
    let world = World::new();
    let theirs = ["._ada.vcf", ".hubsync-notes.tmp", "ada.vcf~", "color", "displayname"];
    theirs.iter().for_each(|name| _ = world.put(&format!("a/{name}"), card("ada", "Ada", "")));
    world.put("a/.hubsync-0123456789abcdef.tmp", "BEGIN:VC").sync();
    assert_eq!((world.names("a"), world.names("b").len()), (theirs.map(String::from).to_vec(), 0));
}

#[test]
fn a_large_folder_comes_in_pages_and_is_not_opened_again_after_our_own_writes() {
    let world = World::new();
    (0..1500).for_each(|n| _ = world.put(&format!("a/{n}.vcf"), card(&n.to_string(), "N", "")));
    let (domain, [a, b]) = (
        Domain::contacts(),
        ["a", "b"].map(|name| VdirConnector::new().folder("contacts", world.path(name))),
    );
    let call = Call::new("ada", &domain);
    let list = |connector: &VdirConnector| {
        let first = connector.list(&call, None).unwrap();
        let pages = std::iter::successors(Some(first), |page| {
            Some(connector.list(&call, Some(page.next.as_ref()?)).unwrap())
        });
        pages.flat_map(|page| page.rows).collect::<Vec<_>>()
    };
    let opened =
        |rows: Vec<Listed>| (rows.len(), rows.iter().filter(|row| matches!(row, Listed::Row(_))).count());
    let create = |(n, row): (u128, Listed)| {
        let Listed::Row(row) = row else { panic!("{row:?} was not opened") };
        hubsync::Write::create(hubsync::CreateKey::from_bytes(n.to_be_bytes()), row.fields)
    };
    assert!(b.list(&call, None).unwrap().rows.is_empty());
    b.write(&call, &(0..).zip(list(&a)).map(create).collect::<Vec<_>>()).unwrap();
    assert!(a.list(&call, None).unwrap().next.is_some());
    if cfg!(unix) {
        // A time that happens to fall on a whole millisecond has its bucket opened.
        assert!(matches!([opened(list(&a)), opened(list(&b))], [(1500, 0..30), (1500, 0..30)]));
        world.edit("b/7.vcf", "FN:N", "FN:M");
        assert!(matches!(opened(list(&b)), (1500, 1..50)));
    }
}

#[test]
fn a_listing_is_in_the_order_of_names_and_another_process_can_finish_it() {
    let world = World::new();
    let names = Vec::from_iter((0..1100).map(|n| format!("{n:04}%.vcf")));
    names.iter().for_each(|name| _ = world.put(&format!("a/{name}"), card(&name[..4], "N", "")));
    let (domain, connector) =
        (Domain::contacts(), || VdirConnector::new().folder("contacts", world.path("a")));
    let call = Call::new("ada", &domain);
    // The second time, the memo has what the first left in it.
    for _ in 0..2 {
        let first = connector().list(&call, None).unwrap();
        let last = connector().list(&call, first.next.as_ref()).unwrap();
        assert_eq!((last.rows.len(), &last.next), (100, &None));
        let ids = first.rows.iter().chain(&last.rows).map(|row| row.id().as_str().replace("%25", "%"));
        assert_eq!(Vec::from_iter(ids), names);
    }
}

#[test]
fn accounts_targets_and_ids_cannot_lead_out_of_the_folder() {
    let (world, domain) = (World::new(), Domain::contacts());
    fs::create_dir(world.path("a/work")).unwrap();
    world.put("a/work/displayname", "At work\n").put("b/x.vcf", card("x", "X", ""));
    let connector = VdirConnector::new().folder_per_account("contacts", world.path(""));
    let [folder] = connector.folders(&Call::new("a", &domain)).unwrap().try_into().unwrap();
    assert_eq!((folder.target.as_str(), folder.name.as_str()), ("work", "At work"));
    assert!(connector.list(&Call::new("a", &domain).with_target("work"), None).is_ok());
    assert!(connector.list(&Call::new("a", &domain).with_target("../b"), None).is_err());
    assert!(connector.list(&Call::new("..", &domain), None).is_err());
    let reads = connector.read(&Call::new("a", &domain), &["../b/x.vcf".into(), "%2E%2E%2Fb%2Fx.vcf".into()]);
    assert!(matches!(reads.unwrap()[..], [Read::Unreadable(_), Read::Unreadable(_)]));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_file_keeps_its_permissions_and_a_read_only_one_is_not_written() {
        let world = World::new();
        let set =
            |mode| fs::set_permissions(world.path("a/ada.vcf"), fs::Permissions::from_mode(mode)).unwrap();
        world.put("a/ada.vcf", card("ada", "Ada", "NOTE:one\r\n")).sync();
        set(0o640);
        assert!(world.edit("b/ada.vcf", "one", "two").sync().text("a/ada.vcf").contains("two"));
        assert_eq!(fs::metadata(world.path("a/ada.vcf")).unwrap().permissions().mode() & 0o777, 0o640);
        set(0o440);
        assert!(world.edit("b/ada.vcf", "two", "six").report().to_string().contains("read-only"));
        assert!(world.text("a/ada.vcf").contains("two"));
    }

    #[test]
    fn a_link_is_written_through_and_a_delete_takes_only_the_link() {
        let world = World::new();
        symlink("../real", world.put("real", card("ada", "Ada", "NOTE:one\r\n")).path("a/ada.vcf")).unwrap();
        world.sync().edit("b/ada.vcf", "one", "two").sync();
        assert!(world.path("a/ada.vcf").is_symlink() && world.text("real").contains("two"));

        fs::rename(world.path("real"), world.path("away")).unwrap();
        assert!(world.report().to_string().contains("leads nowhere"));
        fs::rename(world.path("away"), world.path("real")).unwrap();
        assert!(world.sync().remove("b/ada.vcf").sync().names("a").is_empty());
        assert!(world.text("real").contains("two"));
    }

    #[test]
    fn a_name_that_is_not_utf_8_syncs() {
        let world = World::new();
        let path = world.path("a").join(OsStr::from_bytes(b"J\xfcrgen 100%.vcf"));
        fs::write(&path, card("j", "J", "NOTE:one\r\n")).unwrap();
        world.sync().edit("b/j.vcf", "one", "two").sync();
        assert!(fs::read_to_string(path).unwrap().contains("two"));
    }

    #[test]
    fn what_is_no_file_or_is_too_large_is_reported_and_the_rest_sync() {
        let world = World::new();
        symlink("/dev/zero", world.path("a/endless.vcf")).unwrap();
        fs::File::create(world.path("a/huge.vcf")).unwrap().set_len(65 << 20).unwrap();
        let report = world.put("a/ada.vcf", card("ada", "Ada", "")).report().to_string();
        assert!(report.contains("not a file") && report.contains("64 MiB"), "{report}");
        assert_eq!(world.names("b"), ["ada.vcf"]);
    }

    #[test]
    fn no_save_of_an_editor_is_lost_while_we_write_the_same_file() {
        let (world, domain) = (World::new(), Domain::contacts());
        let (connector, call) =
            (VdirConnector::new().folder("contacts", world.path("a")), Call::new("ada", &domain));
        world.put("a/ada.vcf", card("ada", "Ada", "TITLE:0.\r\n"));
        std::thread::scope(|scope| {
            let editor = scope.spawn(|| {
                for n in 0..40 {
                    std::thread::sleep(std::time::Duration::from_micros(15_000 + n * 700));
                    let (old, new) = (format!("TITLE:{n}."), format!("TITLE:{}.", n + 1));
                    assert!(world.text("a/ada.vcf").contains(&old), "save {n} was lost");
                    world.put("next", world.text("a/ada.vcf").replace(&old, &new));
                    fs::rename(world.path("next"), world.path("a/ada.vcf")).unwrap();
                }
            });
            for n in (0..).take_while(|_| !editor.is_finished()) {
                if let [Read::Found(row)] = &connector.read(&call, &["ada.vcf".into()]).unwrap()[..] {
                    let change = hubsync::Patch::new().set("note", format!("{n}"));
                    connector.write(&call, &[hubsync::Write::update(row, change)]).unwrap();
                }
            }
        });
        assert!(world.text("a/ada.vcf").contains("TITLE:40."));
    }
}
