//! Holds the plan reader to `fixtures/corpus/`: small invented plans, one for each of its rules.
//!
//! A case is one file: a plan, a line that names a [`View`], and what that view must show. The plan
//! may write `{{checkout}}` for the repository's path, and `{{x0D}}` for a byte that an editor
//! would hide or change. `UPDATE_CORPUS=1 cargo test --test sdd corpus` rewrites what the views
//! must show.
//!
//! Only the binary is asked, so the corpus does not depend on how the reader's code is named or
//! arranged.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use similar::TextDiff;

use crate::kit::{Output, Repo};

/// Starts the line between a case's plan and its expectation.
const DIVIDER: &str = "\n=== ";

/// Untracked files that a plan may refer to. Every plan is written into `plans/`.
const DOCUMENTS: [&str; 18] = [
    ".env",
    ".specify/memory/constitution.md",
    "notes/guide.md",
    "notes/limits.rst",
    "notes/terms.txt",
    "notes/tool.py",
    "plans/CONTEXT.md",
    "plans/beside.md",
    "plans/bugfix.md",
    "plans/contracts/api.yaml",
    "plans/data-model.md",
    "plans/design.md",
    "plans/plan.md",
    "plans/proposal.md",
    "plans/quickstart.md",
    "plans/requirements.md",
    "plans/research.md",
    "plans/spec.md",
];

/// A way to see from outside how a plan was read.
enum View {
    /// `=== dry-run FLAGS`: the tasks of `run --dry-run --json`, or the refusal.
    DryRun { flags: String },
    /// `=== parts`: the same, and then where each part of the document goes.
    Parts,
    /// `=== setup`: the setup commands of the dry run, which show which projects the plan works in.
    Setup,
    /// `=== journal FIELDS`: what `next` records of the plan and its tasks, for fields that a dry
    /// run lacks.
    Journal { fields: Vec<String> },
    /// `=== documents`: which of [`DOCUMENTS`] the first task's brief carries.
    Documents,
}

impl View {
    fn parse(line: &str) -> Option<Self> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["dry-run", ref flags @ ..] => Some(Self::DryRun {
                flags: flags.join(" "),
            }),
            ["parts"] => Some(Self::Parts),
            ["setup"] => Some(Self::Setup),
            ["journal", ref fields @ ..] => Some(Self::Journal {
                fields: fields.iter().map(|&it| it.into()).collect(),
            }),
            ["documents"] => Some(Self::Documents),
            _ => None,
        }
    }

    fn starts_a_run(&self) -> bool {
        matches!(self, Self::Journal { .. } | Self::Documents)
    }
}

struct Case {
    file: PathBuf,
    /// `topic/rule.md`
    name: String,
    plan: String,
    view_line: String,
    view: View,
    expected: String,
}

impl Case {
    fn load(corpus: &Path, file: PathBuf) -> Result<Self, String> {
        let name = file.strip_prefix(corpus).unwrap().display().to_string();
        let text = fs::read_to_string(&file).map_err(|error| format!("{name}: {error}"))?;
        let (plan, rest) = text
            .split_once(DIVIDER)
            .ok_or(format!("{name} has no line such as `=== dry-run`"))?;
        let (view_line, expected) = rest.split_once('\n').unwrap_or((rest, ""));
        let view =
            View::parse(view_line).ok_or(format!("{name} names the unknown view `{view_line}`"))?;
        Ok(Self {
            file,
            name,
            plan: plan.into(),
            view_line: view_line.into(),
            view,
            expected: expected.into(),
        })
    }

    fn plan_bytes(&self, repo: &Repo) -> Vec<u8> {
        let text = self
            .plan
            .replace("{{checkout}}", repo.dir.to_str().unwrap());
        let mut pieces = text.split("{{x");
        let mut bytes = Vec::from(pieces.next().unwrap());
        for piece in pieces {
            let (hex, rest) = piece.split_once("}}").unwrap();
            bytes.push(u8::from_str_radix(hex, 16).unwrap());
            bytes.extend(rest.bytes());
        }
        bytes
    }

    /// What the case's view shows today.
    fn observe(&self, repo: &Repo) -> String {
        let run = self.name.replace(['/', '.'], "-");
        let path = format!("plans/{}", self.name.replace('/', "-"));
        repo.write(&path, self.plan_bytes(repo));
        let output = repo.sdd(&match &self.view {
            View::DryRun { flags } => format!("run {path} --name {run} --dry-run --json {flags}"),
            View::Parts | View::Setup => format!("run {path} --name {run} --dry-run --json"),
            View::Journal { .. } | View::Documents => {
                format!("next {path} --name {run} --yes --json")
            }
        });
        let lines = match &self.view {
            _ if output.code != 0 => describe_refusal(&output),
            View::DryRun { .. } => describe_plan(&output.json()),
            View::Parts => [describe_plan, describe_parts]
                .map(|it| it(&output.json()))
                .concat(),
            View::Setup => describe_setup(&output.json()),
            View::Journal { fields } => describe_journal(
                &repo.read(&format!(".git/sdd/runs/{run}/journal.jsonl")),
                fields,
            ),
            View::Documents => describe_documents(text(&output.json()["brief"])),
        };
        let shown: String = lines
            .iter()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect();
        shown
            .replace(&path, "PLAN")
            .replace(repo.dir.to_str().unwrap(), "{{checkout}}")
    }

    /// Says how the case fails, if it does.
    fn check(&self, repo: &Repo) -> Option<String> {
        let shown = self.observe(repo);
        if shown.is_empty() {
            Some(format!("{}: its view shows nothing", self.name))
        } else if shown == self.expected {
            None
        } else if std::env::var_os("UPDATE_CORPUS").is_some() {
            fs::write(
                &self.file,
                format!("{}{DIVIDER}{}\n{shown}", self.plan, self.view_line),
            )
            .unwrap();
            None
        } else {
            let diff = TextDiff::from_lines(&self.expected, &shown);
            Some(format!(
                "{}:\n{}",
                self.name,
                diff.unified_diff().header("expected", "read")
            ))
        }
    }
}

fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("{value} is not a list"))
}

/// `label: value`, with any further lines of the value indented under it.
fn labelled(label: &str, value: &str) -> Vec<String> {
    let indent = " ".repeat(label.len() - label.trim_start().len());
    let mut lines = value.split('\n');
    let first = format!("{label}: {}", lines.next().unwrap());
    [first]
        .into_iter()
        .chain(lines.map(|line| format!("{indent}  | {line}")))
        .collect()
}

fn describe_refusal(output: &Output) -> Vec<String> {
    [format!("exit {}", output.code)]
        .into_iter()
        .chain(output.stderr.trim_end().lines().map(String::from))
        .collect()
}

fn describe_plan(plan: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, default) in [("format", "markdown"), ("title", "")] {
        if plan[key] != default {
            lines.extend(labelled(key, text(&plan[key])));
        }
    }
    let mut previous = None;
    for task in items(&plan["tasks"]) {
        lines.extend(describe_task(task, previous));
        previous = Some(text(&task["id"]));
    }
    for (key, label) in [("manual", "by hand"), ("notices", "notice")] {
        lines.extend(
            items(&plan[key])
                .iter()
                .flat_map(|item| labelled(label, text(item))),
        );
    }
    lines
}

/// Describes a task, and leaves out the defaults: that it is pending, owns everything, follows the
/// task before it, has the middle tier, and is committed under its title.
fn describe_task(task: &Value, previous: Option<&str>) -> Vec<String> {
    let mut lines = labelled(&format!("task {}", text(&task["id"])), text(&task["title"]));
    let mut add = |label: &str, value: &str| lines.extend(labelled(&format!("  {label}"), value));
    if task["status"] != "PENDING" {
        add("status", text(&task["status"]));
    }
    for key in ["phase", "group"] {
        task[key].as_str().inspect(|value| add(key, value));
    }
    let files = items(&task["files"]);
    for file in files {
        add("file", text(file));
    }
    let scope = items(&task["scope"]);
    if !files.is_empty() || scope != ["**"] {
        for path in scope.iter().filter(|path| !files.contains(path)) {
            add("also owns", text(path));
        }
    }
    for check in items(&task["criteria"]) {
        let fields = check
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "type");
        let fields: Vec<_> = fields
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        match (text(&check["type"]), fields.len()) {
            ("command", 1) => add("check", text(&check["command"])),
            ("fails", 1) => add("must fail", text(&check["command"])),
            (kind, _) => add(kind, &fields.join(" ")),
        }
    }
    for command in items(&task["commands"]) {
        add("may run", text(command));
    }
    for step in items(&task["withheld"]) {
        let kind = if step["is_check"] == true {
            "withheld check"
        } else {
            "withheld"
        };
        add(
            &format!("{kind} ({})", text(&step["reason"])),
            text(&step["command"]),
        );
    }
    for step in items(&task["manual"]) {
        add("by hand", text(step));
    }
    if task["message"] != task["title"] {
        add("message", text(&task["message"]));
    }
    if task["tier"] != "integration" || task["tier_reason"] != "described in prose" {
        add(
            "tier",
            &format!("{} ({})", text(&task["tier"]), text(&task["tier_reason"])),
        );
    }
    lines.extend(describe_needs(items(&task["need_reasons"]), previous));
    lines
}

/// The dependencies that the plan states, and then the others, unless the task only follows the one
/// before it.
fn describe_needs(needs: &[Value], previous: Option<&str>) -> Vec<String> {
    let (stated, others): (Vec<_>, Vec<_>) = needs.iter().partition(|need| need["stated"] == true);
    let stated: Vec<_> = stated.iter().map(|need| text(&need["task"])).collect();
    let others = others.iter().map(|need| match text(&need["why"]) {
        "it comes next in the plan" => text(&need["task"]).to_owned(),
        why => format!("{} ({why})", text(&need["task"])),
    });
    let others: Vec<_> = others.collect();
    let mut lines = Vec::new();
    if !stated.is_empty() {
        lines.push(format!("  depends on: {}", stated.join(", ")));
    }
    if others != Vec::from_iter(previous.filter(|id| !stated.contains(id))) {
        lines.push(format!(
            "  after: {}",
            if others.is_empty() {
                "nothing".to_owned()
            } else {
                others.join(", ")
            }
        ));
    }
    lines
}

fn describe_parts(plan: &Value) -> Vec<String> {
    let describe = |part: &Value| {
        let task = part["task"].as_str().unwrap_or_default();
        format!(
            "lines {}: {} {task}",
            text(&part["lines"]),
            text(&part["goes_to"])
        )
    };
    items(&plan["parts"]).iter().map(describe).collect()
}

fn describe_setup(plan: &Value) -> Vec<String> {
    let setup = items(&plan["commands"])
        .iter()
        .filter(|command| command["usage"] == "setup");
    setup
        .flat_map(|command| labelled("setup", text(&command["text"])))
        .collect()
}

fn describe_journal(journal: &str, fields: &[String]) -> Vec<String> {
    let mut events = journal
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let planned = events.find(|event| event["event"] == "planned").unwrap();
    let spec = &planned["agenda"];
    let mut lines = Vec::new();
    for field in fields {
        if let Some(value) = spec.get(field) {
            lines.extend(labelled(field, text(value)));
            continue;
        }
        for task in items(&spec["cards"]) {
            let value = task
                .get(field)
                .unwrap_or_else(|| panic!("the journal has no field `{field}`"));
            let value = if value.is_null() || value == "" {
                "(none)"
            } else {
                text(value)
            };
            lines.extend(labelled(
                &format!("{field} of task {}", text(&task["id"])),
                value,
            ));
        }
    }
    lines
}

/// The text of one of [`DOCUMENTS`]. Each section names itself, so that the test can see which
/// sections a brief carries without depending on the brief's own wording.
fn document_text(path: &str) -> String {
    format!("# First\n\ncarried: {path}\n\n# Second\n\ncarried: {path}#second\n")
}

fn describe_documents(brief: &str) -> Vec<String> {
    let mut carried: Vec<_> = brief
        .lines()
        .filter(|line| line.starts_with("carried: "))
        .collect();
    // A whole document is named once.
    carried.dedup_by(|section, whole| section.strip_suffix("#second") == Some(whole));
    carried.into_iter().map(String::from).collect()
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// A repository with two projects below its top, for [`View::Setup`], and with [`DOCUMENTS`].
fn scratch_repository() -> Repo {
    let repo = Repo::new("");
    for project in ["site", "admin"] {
        repo.write(
            &format!("{project}/package.json"),
            r#"{"dependencies": {"left-pad": "1"}}"#,
        );
        repo.write(&format!("{project}/package-lock.json"), "{}");
    }
    repo.commit();
    for path in DOCUMENTS {
        repo.write(path, document_text(path));
    }
    repo
}

#[test]
fn every_plan_of_the_corpus_is_read_as_its_case_says() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/corpus");
    let mut cases = Vec::new();
    let mut failures = Vec::new();
    for file in files_under(&corpus) {
        match Case::load(&corpus, file) {
            Ok(case) => cases.push(case),
            Err(failure) => failures.push(failure),
        }
    }
    assert!(
        !cases.is_empty(),
        "{} has no cases: {failures:?}",
        corpus.display()
    );
    let repo = scratch_repository();
    // Dry runs change nothing in the repository, so they can share it. The other views take turns.
    let (runs, dry_runs): (Vec<_>, Vec<_>) =
        cases.iter().partition(|case| case.view.starts_a_run());
    failures.par_extend(dry_runs.par_iter().filter_map(|case| case.check(&repo)));
    failures.extend(runs.iter().filter_map(|case| case.check(&repo)));
    assert!(
        failures.is_empty(),
        "{}\n{} cases of fixtures/corpus failed. If the new readings are right, run this test \
         with UPDATE_CORPUS=1.",
        failures.join("\n"),
        failures.len()
    );
}
