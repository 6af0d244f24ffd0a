use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum FileAction {
    Write,
    Link,
    MakeDir,
    Remove,
}

/// Names that sort on both sides of the slash.
fn actions() -> impl Strategy<Value = Vec<(FileAction, String)>> {
    let action = prop::sample::select(vec![
        FileAction::Write,
        FileAction::Write,
        FileAction::Link,
        FileAction::MakeDir,
        FileAction::Remove,
    ]);
    let path = prop::collection::vec(prop::sample::select(vec!["a", "a.b", "a0", "b"]), 1..4);
    prop::collection::vec((action, path.prop_map(|names| names.join("/"))), 0..12)
}

fn perform(root: &Path, actions: &[(FileAction, String)], content: &str) {
    for (action, path) in actions {
        for (slash, _) in path.match_indices('/') {
            let above = root.join(&path[..slash]);
            if above.is_symlink() || !above.is_dir() {
                disk::remove(&above).unwrap();
                fs::create_dir(&above).unwrap();
            }
        }
        let path = root.join(path);
        disk::remove(&path).unwrap();
        match action {
            FileAction::Write => fs::write(path, content).unwrap(),
            FileAction::Link => symlink(format!("b{}", "/.".repeat(content.len())), path).unwrap(),
            FileAction::MakeDir => fs::create_dir(path).unwrap(),
            FileAction::Remove => {}
        }
    }
}

fn hashes(inventory: &Inventory) -> BTreeMap<BString, MetadataHash> {
    inventory
        .0
        .iter()
        .map(|entry| (entry.path.clone(), entry.hash))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_walk_finds_every_change_and_a_refresh_records_it(first in actions(), second in actions()) {
        let dir = tempfile::tempdir().unwrap();
        perform(dir.path(), &first, "old");
        let mut inventory = Inventory::decode(&Inventory::take(dir.path()).unwrap().encode()).unwrap();
        let before = hashes(&inventory);
        perform(dir.path(), &second, "longer");
        let after = hashes(&Inventory::take(dir.path()).unwrap());

        let changes = inventory.compare(dir.path(), &|_| false).unwrap();
        let old: BTreeSet<_> = before.keys().cloned().collect();
        let new: BTreeSet<_> = after.keys().cloned().collect();
        prop_assert_eq!(&changes.added, &Vec::from_iter(&new - &old));
        prop_assert_eq!(&changes.deleted, &Vec::from_iter(&old - &new));
        prop_assert_eq!(&changes.modified, &Vec::from_iter((&old & &new).into_iter().filter(|it| before[it] != after[it])));

        let paths = changes.added.iter().chain(&changes.deleted).chain(&changes.modified);
        inventory.refresh(dir.path(), paths.map(|path| path.as_bytes()));
        prop_assert_eq!(Vec::from_iter(inventory.0.iter().map(|it| (it.path.clone(), it.hash))), Vec::from_iter(after));
    }
}

#[test]
fn only_untracked_paths_are_spared() {
    let dir = tempfile::tempdir().unwrap();
    perform(
        dir.path(),
        &[(FileAction::Write, "vendor/tracked".into())],
        "old",
    );
    let inventory = Inventory::take(dir.path()).unwrap();
    let paths = ["vendor/tracked", "vendor/new", "target/debug/app"];
    perform(
        dir.path(),
        &paths.map(|path| (FileAction::Write, path.to_owned())),
        "longer",
    );
    let changes = inventory.compare(dir.path(), &|_| true).unwrap();
    assert_eq!(changes.modified, ["vendor/tracked"]);
    assert_eq!(changes.spared, ["target/", "vendor/new"]);
    assert!(changes.added.is_empty());
}
