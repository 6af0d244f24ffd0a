//! The property behind `users_commits`: however the user's commits, amends and resets mix with our
//! commands, none of ours makes a commit of theirs unreachable, or brings back one that they
//! dropped.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::kit::*;

const TASKS: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Place {
    Main,
    RunBranch,
    TaskBranch(u32),
}

#[derive(Clone, Copy, Debug)]
enum Move {
    Commit(Place),
    Amend(Place),
    Reset(Place),
    Squash,
    RunNext,
    Run,
    Merge,
    MergeIntoRelease,
    Redo(u32),
    Revert(u32),
    Clean,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let place = || prop_oneof![3 => Just(Place::Main), 2 => Just(Place::RunBranch), 1 => (1..=TASKS).prop_map(Place::TaskBranch)];
    let one = prop_oneof![
        6 => place().prop_map(Move::Commit),
        3 => place().prop_map(Move::Amend),
        4 => place().prop_map(Move::Reset),
        1 => Just(Move::Squash),
        4 => Just(Move::RunNext),
        2 => Just(Move::Run),
        4 => Just(Move::Merge),
        1 => Just(Move::MergeIntoRelease),
        2 => (1..=TASKS).prop_map(Move::Redo),
        1 => (1..=TASKS).prop_map(Move::Revert),
        2 => Just(Move::Clean),
    ];
    prop::collection::vec(one, 8..18)
}

/// Each commit or amendment of the user's adds a file of its own, whose name tells where it was
/// made.
struct World {
    repo: Repo,
    commits: Vec<String>,
    /// The files that came to a run branch or a checkpoint by the user's hand, which a merge may
    /// therefore bring.
    on_run_branch: BTreeSet<String>,
    /// Those of them that no other branch has had yet, which a merge therefore has to bring.
    never_merged: BTreeSet<String>,
}

impl World {
    fn new() -> Self {
        let repo = Repo::new(&plan((1..=TASKS).map(task)));
        repo.configure("reviewer = 'none'")
            .commit()
            .sh("git branch release");
        repo.script("implementer", &["echo $n >t$SDD_TASK.txt; finish"]);
        Self {
            repo,
            commits: Vec::new(),
            on_run_branch: BTreeSet::new(),
            never_merged: BTreeSet::new(),
        }
    }

    fn users_files(&self, revision: &str) -> BTreeSet<String> {
        let listed = self
            .repo
            .try_sh(&format!("git ls-tree --name-only {revision} --"));
        listed
            .stdout
            .lines()
            .filter(|name| name.starts_with("user-"))
            .map(str::to_owned)
            .collect()
    }

    /// Our snapshots do not count: they are not there to keep the user's commits.
    fn reachable(&self) -> BTreeSet<String> {
        let all = self.repo.sh("git rev-list --exclude='refs/sdd/*' --all");
        all.lines()
            .filter(|id| self.commits.iter().any(|users| users == id))
            .map(str::to_owned)
            .collect()
    }

    fn user(&mut self, place: Place, script: &str) {
        let branch = match place {
            Place::Main => "main".to_owned(),
            Place::RunBranch => BRANCH.to_owned(),
            Place::TaskBranch(task) => format!("sdd/plan/task-{task}"),
        };
        // The commit with the configuration stays as it is, and so does a branch that does not
        // exist.
        let is_possible = self.repo.try_sh(&format!("git switch -q {branch}")).code == 0;
        let is_start = self.repo.sh("git log -1 --format=%s") == "Change";
        if is_possible && (!is_start || !script.contains("--amend") && !script.contains("reset")) {
            let file = format!("user-{}", self.commits.len());
            self.repo.sh(&script.replace("FILE", &file));
            if script.contains("FILE") {
                self.commits.push(self.repo.sh("git rev-parse HEAD"));
            }
            if script.contains("FILE") && matches!(place, Place::RunBranch) {
                self.never_merged.insert(file);
            }
            // To amend a commit on the run branch is to make all of it that branch's. A merged
            // checkpoint that is amended stays the run's checkpoint, and travels whole.
            let is_the_runs = match place {
                Place::RunBranch => true,
                Place::Main => self
                    .repo
                    .sh("git log -1 --format=%B")
                    .contains("\nSdd-Task: "),
                Place::TaskBranch(_) => false,
            };
            if script.contains("FILE") && is_the_runs {
                self.on_run_branch.extend(
                    self.repo
                        .sh("git show --format= --name-only")
                        .lines()
                        .map(str::to_owned),
                );
            }
        }
        self.repo.sh("git switch -q main");
    }

    fn ours(&mut self, command: &str) -> Result<(), TestCaseError> {
        let branches = ["main", "release"];
        let reachable = self.reachable();
        let files = branches.map(|branch| self.users_files(branch));
        let output = self.repo.sdd(command);
        prop_assert!((0..=3).contains(&output.code), "{command}: {output:?}");
        let lost: Vec<_> = reachable.difference(&self.reachable()).cloned().collect();
        prop_assert!(
            lost.is_empty(),
            "`{command}` made {lost:?} unreachable: {output:?}"
        );
        for (branch, before) in branches.into_iter().zip(files) {
            let now = self.users_files(branch);
            let arrived: Vec<_> = now
                .difference(&before)
                .filter(|file| !self.on_run_branch.contains(*file))
                .collect();
            prop_assert!(
                arrived.is_empty(),
                "`{command}` brought {arrived:?} to {branch}: {output:?}"
            );
        }
        prop_assert_eq!(self.repo.sh("git status --porcelain"), "?? plan.md");
        Ok(())
    }

    fn play(&mut self, step: Move) -> Result<(), TestCaseError> {
        let add = "echo FILE >FILE && git add FILE";
        match step {
            Move::Commit(place) => self.user(place, &format!("{add} && git commit -qm FILE")),
            Move::Amend(place) => {
                self.user(place, &format!("{add} && git commit -q --amend --no-edit"))
            }
            Move::Reset(place) => self.user(place, "git reset -q --hard HEAD~1"),
            Move::Squash => {
                let squash = format!(
                    "git merge -q --squash {BRANCH} && git commit -qm Squash || git reset -q \
                     --hard"
                );
                self.repo.sh(&squash);
            }
            Move::RunNext => self.ours("run plan.md --yes --next")?,
            Move::Run => self.ours("run plan.md --yes")?,
            Move::Merge => self.merge("main")?,
            Move::MergeIntoRelease => self.merge("release")?,
            Move::Redo(task) => self.ours(&format!("redo {task} --yes"))?,
            Move::Revert(task) => self.ours(&format!("revert {task} --yes"))?,
            Move::Clean => self.ours("clean")?,
        }
        let merged = [self.users_files("main"), self.users_files("release")];
        self.never_merged
            .retain(|file| !merged.iter().any(|files| files.contains(file)));
        Ok(())
    }

    /// A merge also has to bring what the user has made on the run branch.
    fn merge(&mut self, branch: &str) -> Result<(), TestCaseError> {
        let before = self.repo.sh(&format!("git rev-parse {branch}"));
        let mut wanted = self.users_files(BRANCH);
        wanted.retain(|file| self.never_merged.contains(file));
        self.ours(&format!("merge --yes --into {branch}"))?;
        if self.repo.sh(&format!("git rev-parse {branch}")) != before {
            let arrived = self.users_files(branch);
            prop_assert!(
                wanted.is_subset(&arrived),
                "{branch} got {arrived:?}, and not all of {wanted:?}"
            );
        }
        Ok(())
    }
}

fn holds_for(cases: u32, seed: u64) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 60,
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&moves(), |moves| {
        let mut world = World::new();
        // Every history ends by tidying up, which is where a loss would become final.
        moves
            .into_iter()
            .chain([Move::Merge, Move::Clean])
            .try_for_each(|step| world.play(step))
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn no_command_loses_a_commit_of_the_users_or_brings_back_one_that_they_dropped() {
    holds_for(24, 14);
}

#[test]
#[ignore = "takes minutes"]
fn the_same_holds_for_500_histories() {
    holds_for(500, 15);
}
