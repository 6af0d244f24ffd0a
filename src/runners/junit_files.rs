//! JUnit reports that the command writes anyway: Maven's, Gradle's, and those that the user's
//! `junit` globs match. The reports of one module, or of one glob, make one run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::fresh_files::{directories, entries, is_fresh, is_named, search};
use super::junit_xml;
use super::records::{RecordedRun, TestRecord, real_path};
use super::runner::{Runner, RunnerPaths};
use crate::results::{TestOutcome, TestRun};

pub const RUNNER: Runner = Runner {
    name: "junit",
    install: |_, _| Ok(()),
    read,
};

/// The run that a report belongs to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ReportGroup {
    runner: &'static str,
    dir: PathBuf,
    /// Tells apart runs of the same classes in one module, such as Gradle's tasks.
    part: PathBuf,
}

fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (file, group) in reports(paths) {
        if is_fresh(paths.site.shims, &file) {
            groups.entry(group).or_default().push(file);
        }
    }
    let runs = groups.into_iter().filter_map(|(group, files)| {
        let mut run = RecordedRun::new(paths.site.top, group.runner.to_owned(), &group.dir)?;
        let mut cut_short = None;
        for report in files.iter().filter_map(|file| junit_xml::read(file)) {
            *cut_short.get_or_insert(false) |= report.cut_short;
            report
                .cases
                .into_iter()
                .for_each(|case| run.add(record(case, &group)));
        }
        Some(run.finish(cut_short?))
    });
    runs.collect()
}

fn record(mut case: junit_xml::JunitCase, group: &ReportGroup) -> TestRecord {
    let class = Some(case.class).filter(|class| !class.is_empty());
    let class = class.or_else(|| case.suites.pop().filter(|suite| !suite.is_empty()));
    // A failure of a whole class, such as in its setup, is a case without a name of its own.
    let is_whole_class = ["", "classMethod", "initializationError"].contains(&&*case.name)
        || (group.runner == "maven" && class.as_ref() == Some(&case.name));
    let is_broken = is_whole_class && class.is_some() && case.outcome == TestOutcome::Failed;
    let name = Some(case.name)
        .filter(|name| !is_broken && !name.is_empty() && class.as_ref() != Some(name));
    let names = class.into_iter().chain(name).collect();
    let outcome = if is_broken {
        TestOutcome::Broken
    } else {
        case.outcome
    };
    TestRecord::new(case.file, names, outcome, case.output)
}

/// Every report that is there now, however old.
fn reports(paths: &RunnerPaths<'_>) -> BTreeMap<PathBuf, ReportGroup> {
    let top = &real_path(paths.site.top);
    let mut reports = BTreeMap::new();
    for glob in paths.site.junit {
        let group = ReportGroup {
            runner: RUNNER.name,
            dir: top.clone(),
            part: glob.into(),
        };
        reports.extend(
            matching(top, glob)
                .into_iter()
                .map(|file| (file, group.clone())),
        );
    }
    let searched = paths.searched.get_or_init(|| search(top));
    let outputs = searched[1..]
        .iter()
        .filter(|dir| is_named(dir, &["target", "build"]));
    for output in outputs {
        let module = output.parent().unwrap_or(top);
        // A project under a module's output is a fixture that its tests build.
        if module
            .strip_prefix(top)
            .is_ok_and(|it| it.iter().any(|name| name == "build"))
        {
            continue;
        }
        let maven = ["surefire-reports", "failsafe-reports"].map(|it| ("maven", output.join(it)));
        let gradle = entries(&output.join("test-results")).map(|task| ("gradle", task));
        for (runner, part) in maven.into_iter().chain(gradle) {
            let is_report = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                name.starts_with("TEST-") && name.ends_with(".xml")
            };
            for file in entries(&part).filter(is_report) {
                let group = ReportGroup {
                    runner,
                    dir: module.to_owned(),
                    part: part.clone(),
                };
                reports.insert(file, group);
            }
        }
    }
    reports
}

fn matching(top: &Path, glob: &str) -> Vec<PathBuf> {
    let glob = glob.trim_start_matches("./");
    let Ok(pattern) = GlobBuilder::new(glob).literal_separator(true).build() else {
        return Vec::new();
    };
    let pattern = pattern.compile_matcher();
    let (parents, _) = glob.rsplit_once('/').unwrap_or_default();
    let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
    let start: PathBuf = parents.split('/').take_while(is_literal).collect();
    let depth = top.components().count() + glob.matches('/').count();
    let may_match = |dir: &Path| glob.contains("**") || dir.components().count() < depth;
    let dirs = directories(&top.join(start), may_match);
    let is_match = |file: &PathBuf| file.strip_prefix(top).is_ok_and(|it| pattern.is_match(it));
    dirs.iter()
        .flat_map(|dir| entries(dir))
        .filter(is_match)
        .collect()
}
