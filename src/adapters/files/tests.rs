use std::collections::BTreeMap;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;

fn file(text: &str) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("ada.vcf");
    fs::write(&path, text).unwrap();
    (directory, path)
}

/// Each file's text, by the start of its name.
fn left(directory: &TempDir) -> Vec<(String, String)> {
    let entries = fs::read_dir(directory).unwrap().map(Result::unwrap);
    let text = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        (name.split('-').next().unwrap().to_owned(), fs::read_to_string(entry.path()).unwrap())
    };
    entries.map(text).collect::<BTreeMap<_, _>>().into_iter().collect()
}

#[cfg(unix)]
fn aside(path: &Path, text: &str) -> PathBuf {
    let aside = hidden::aside_name(path, [digest(b"as read"), digest(b"ours")]);
    fs::write(&aside, text).unwrap();
    aside
}

#[test]
fn a_file_that_was_saved_meanwhile_is_not_replaced() {
    let (directory, path) = file("theirs");
    assert_eq!(replace(&path, b"as read", b"ours").unwrap(), Verdict::Overtaken);
    assert_eq!(left(&directory), [("ada.vcf".into(), "theirs".into())]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_save_after_the_last_check_is_put_back() {
    let (directory, path) = file("theirs");
    assert_eq!(draft::swap_in(&aside(&path, "ours"), &path, digest(b"as read")).unwrap(), Verdict::Overtaken);
    assert_eq!(left(&directory), [("ada.vcf".into(), "theirs".into())]);
}

#[test]
#[cfg(feature = "vdir")]
fn a_file_that_was_saved_meanwhile_is_not_removed() {
    let (directory, path) = file("theirs");
    assert_eq!(remove(&path, digest(b"as read")).unwrap(), Verdict::Overtaken);
    assert_eq!(left(&directory), [("ada.vcf".into(), "theirs".into())]);
}

#[test]
fn a_new_file_never_replaces_one_that_appeared_meanwhile() {
    let (directory, path) = file("theirs");
    assert_eq!(Draft::creating(&path, b"ours").unwrap().publish().unwrap(), Verdict::Overtaken);
    assert_eq!(left(&directory), [("ada.vcf".into(), "theirs".into())]);
}

#[test]
#[cfg(unix)]
fn after_a_crash_our_own_files_go_and_a_displaced_save_comes_to_light() {
    let (directory, path) = file("ours");
    fs::write(hidden::draft_name(&path), "ou").unwrap();
    ["as read", "ours", "theirs"].into_iter().for_each(|text| drop(aside(&path, text)));
    sweep_beside(&path);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    assert_eq!(left(&directory), [("ada.vcf".into(), "ours".into()), ("recovered".into(), "theirs".into())]);
}

#[test]
fn a_sweep_spares_the_drafts_of_a_writer_at_work() {
    let (directory, path) = file("as read");
    let _writer = Directory::enter(directory.path()).unwrap();
    let draft = Draft::replacing(&path, digest(b"as read"), b"ours").unwrap();
    sweep_beside(&path);
    assert_eq!(draft.publish().unwrap(), Verdict::Made);
    assert_eq!(left(&directory), [("ada.vcf".into(), "ours".into())]);
}

#[test]
fn where_names_cannot_be_exchanged_a_save_after_the_first_check_still_stays() {
    for (found, verdict, kept) in
        [("as read", Verdict::Made, "ours"), ("theirs", Verdict::Overtaken, "theirs")]
    {
        let (directory, path) = file(found);
        let new = directory.path().join("new");
        fs::write(&new, "ours").unwrap();
        assert_eq!(draft::rename_over(&new, &path, digest(b"as read")).unwrap(), verdict);
        drop(fs::remove_file(new));
        assert_eq!(left(&directory), [("ada.vcf".into(), kept.into())]);
    }
}

#[test]
fn a_file_that_is_mounted_on_its_own_is_refused_with_what_to_do() {
    let error = failure(Path::new("a.vcf"), "written", &draft::explained(io::ErrorKind::ResourceBusy.into()));
    assert_eq!(error.kind(), ErrorKind::Misconfigured);
    assert!(error.to_string().contains("Mount the folder"), "{error}");
}
