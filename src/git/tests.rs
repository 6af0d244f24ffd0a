use std::fs;

use git2::Repository;
use tempfile::TempDir;

use super::repo::object_id;
use super::*;
use crate::id::Rev;

fn scratch() -> (TempDir, Repo) {
    let dir = tempfile::tempdir().unwrap();
    let top = dir.path().canonicalize().unwrap();
    Repository::init(&top).unwrap();
    let repo = Repo::open(&Location {
        git_dir: top.join(".git"),
        common_dir: top.join(".git"),
        top,
    })
    .unwrap();
    (dir, repo)
}

/// A commit of `files`, each written `path=content`.
fn commit(repo: &Repo, files: &str) -> Rev {
    let mut update = git2::build::TreeUpdateBuilder::new();
    for (path, content) in files
        .split_whitespace()
        .map(|file| file.split_once('=').unwrap())
    {
        update
            .upsert(
                path,
                repo.inner.blob(content.as_bytes()).unwrap(),
                git2::FileMode::Blob,
            )
            .unwrap();
    }
    let empty = repo.find_tree(&repo.empty_tree().unwrap()).unwrap();
    repo.snapshot_commit(
        &object_id(update.create_updated(&repo.inner, &empty).unwrap()),
        None,
    )
    .unwrap()
}

#[test]
fn paths_are_put_back_as_the_base_has_them() {
    let (_dir, repo) = scratch();
    for (base, changed, paths, unwanted, expected) in [
        ("a=1 b=1", "a=2 b=2", "a b", "a", "a=1 b=2"),
        ("a=1", "a=1 d/e/new=1", "d/e/new", "d/e/new", "a=1"),
        (
            "a=1 d/e/old=1",
            "b=1",
            "a b d/e/old",
            "d/e/old",
            "b=1 d/e/old=1",
        ),
        ("a=1", "a/b=1", "a a/b", "a a/b", "a=1"),
        ("a=1 z=1", "a/b=1 z=1", "a a/b", "a/b", "z=1"),
        ("a=1", "a/b=1", "a a/b", "a", "a=1"),
        ("a/b=1", "a=1", "a a/b", "a a/b", "a/b=1"),
        ("a/b=1", "a=1", "a a/b", "a/b", "a/b=1"),
    ] {
        let work = repo
            .commit_work(
                &commit(&repo, base),
                &commit(&repo, changed).tree,
                "refs/sdd/r/whole",
            )
            .unwrap();
        assert_eq!(work.paths.join(" "), paths);
        let unwanted: Vec<_> = unwanted.split(' ').map(str::to_owned).collect();
        let rest = repo
            .work_without(&work, &unwanted, "refs/sdd/r/rest")
            .unwrap();
        assert_eq!(
            rest.rev.tree,
            commit(&repo, expected).tree,
            "{base} to {changed} without {unwanted:?}"
        );
        assert_eq!(repo.resolve("refs/sdd/r/rest").unwrap(), Some(rest.rev));
    }
}

#[test]
fn a_ref_is_swapped_only_from_the_value_expected() {
    let (_dir, repo) = scratch();
    let name = "refs/heads/sdd/r/main";
    let one = commit(&repo, "a=1").commit;
    let two = commit(&repo, "a=2").commit;
    assert!(!repo.swap_ref(name, Some(&one), &two).unwrap());
    assert!(repo.swap_ref(name, None, &one).unwrap());
    assert!(!repo.swap_ref(name, None, &two).unwrap());
    assert!(!repo.swap_ref(name, Some(&two), &two).unwrap());
    assert!(repo.swap_ref(name, Some(&one), &two).unwrap());
    assert_eq!(
        repo.refs("refs/heads/sdd/").unwrap(),
        [(name.to_owned(), two)]
    );
}

#[test]
fn the_locks_of_a_killed_writer_are_cleared() {
    let (_dir, repo) = scratch();
    let name = "refs/sdd/r/attempt";
    let git_dir = &repo.location.git_dir;
    repo.set_ref(name, &commit(&repo, "a=1").commit).unwrap();
    fs::write(repo.sdd_dir().join("writing"), "\0").unwrap();
    fs::write(git_dir.join("packed-refs.lock"), "").unwrap();
    fs::write(git_dir.join(format!("{name}.lock")), "").unwrap();
    repo.delete_ref(name).unwrap();
    assert_eq!(repo.resolve(name).unwrap(), None);
    assert!(!git_dir.join("packed-refs.lock").exists());
}
