use std::fs;
use std::path::PathBuf;

use crate::world::{Files, World};

#[test]
#[ignore = "needs the corpus in HUBSYNC_CORPUS"]
fn every_export_reaches_another_folder_and_is_not_written_to() {
    let corpus = PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").unwrap());
    let files = ["vcard", "ical"].iter().flat_map(|kind| fs::read_dir(corpus.join(kind)).unwrap());
    let mut count = 0;
    for path in files.map(|entry| entry.unwrap().path()) {
        let (bytes, extension) = (fs::read(&path).unwrap(), path.extension().unwrap().to_str().unwrap());
        for (first, name) in
            [("a".into(), format!("a/x.{extension}")), (format!("a.{extension}"), format!("a.{extension}"))]
        {
            let world = World::with(&first);
            let report = world.put(&name, &bytes).report();
            let [taken, written] = [0, 1]
                .map(|at| report.contexts.iter().map(|c| [c.taken, c.written][at].created).sum::<u64>());
            assert!(report.is_in_step() && taken > 0 && taken == written, "{path:?}: {report}");
            assert!(report.contexts.iter().all(|it| it.altered.samples.is_empty()), "{path:?}: {report}");
            assert!(world.report().is_quiet(), "{path:?}");
            assert_eq!(fs::read(world.path(&name)).unwrap(), bytes);
        }
        count += 1;
    }
    assert!(count > 0);
}
