//! A repository with a small suite that gives per-test results, through `fixtures/suite.sh`.

use crate::kit::*;

pub const CHECK: &str = "./run-tests.sh";
pub const PRICE: &str = "tests/price.test::price_is_seven";
pub const OLD: &str = "tests/old.test::always_fails";
/// What an implementer does to break [`PRICE`].
pub const BREAK: &str = "echo 12 >price";

/// Two tests pass.
pub fn green(plan: &str, settings: &str) -> Repo {
    let repo = Repo::new(plan);
    repo.write("run-tests.sh", include_str!("../../fixtures/suite.sh"))
        .write(".gitignore", "report.xml\n")
        .write("price", "7\n")
        .write(
            "tests/price.test",
            "price_is_seven: echo the price is $(cat price); grep -qx 7 price\n",
        )
        .write("tests/readme.test", "has_readme: test -f README\n")
        .configure(&format!(
            "check = '{CHECK}'\njunit = ['report.xml']\n{settings}"
        ))
        .sh("chmod +x run-tests.sh");
    repo.commit();
    repo
}

/// [`OLD`] fails too.
pub fn red(plan: &str, settings: &str) -> Repo {
    let repo = green(plan, settings);
    repo.write("tests/old.test", "always_fails: test -f mended\n")
        .commit();
    repo
}

/// A task that may change anything.
pub fn free(id: u32, body: &str) -> String {
    task_with(id, "", &[], body)
}

impl Repo {
    /// Has the implementer of `task` run each of `edits` in turn, and report that it is done.
    pub fn edits(&self, task: u32, edits: &[&str]) -> &Self {
        let scripts: Vec<_> = edits
            .iter()
            .map(|edit| format!("{edit}\nwork; finish"))
            .collect();
        self.script(
            &format!("implementer-{task}"),
            &Vec::from_iter(scripts.iter().map(String::as_str)),
        )
    }

    /// How often the suite has run.
    pub fn suites(&self) -> usize {
        self.sh("cat $ROOT/suites | wc -l").parse().unwrap()
    }

    /// The values of one trailer in all the commits of the run branch, oldest first.
    pub fn all_trailers(&self, key: &str) -> Vec<String> {
        let log = self.sh(&format!(
            "git log --reverse --format='%(trailers:key={key},valueonly)' {BRANCH}"
        ));
        log.lines()
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    }
}
