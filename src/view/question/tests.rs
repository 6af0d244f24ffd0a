use jiff::Timestamp;

use super::*;
use crate::agent::{ExtraFile, Failure, Finding, Reply, ReplyBody, Role, Severity, Usage};
use crate::config::{Config, FlagSettings};
use crate::id::{QuestionId, Rev, StepId};
use crate::plan::{self, Check, Tier};
use crate::run::job::{Outcome, Work};
use crate::run::{
    CheckEnd, CheckResult, Checkpoint, Commit, Event, Implementer, JournalEntry, Purpose,
    QuestionKind, RunSpec, Suite, Trailers,
};

const PLAN: &str = "# Shop\n\n### Task 1: Add the cart\n\nA cart.\n\n### Task 2: Price the \
                    cart\n\nA sum.\n\n### Task 3: Check out\n\n**Depends on:** Task 2\n\nA till.\n";

/// Task 1 has landed with a concern, and task 2 has passed its checks and found no reviewer.
fn state() -> RunState {
    let choices = FlagSettings {
        budget: Some(2.0),
        ..FlagSettings::default()
    };
    let config = Config::new(Default::default(), Default::default(), &choices);
    let spec = RunSpec::new(
        &plan::read("shop.md", PLAN.as_bytes()).unwrap(),
        "shop.md",
        &config,
        Vec::new(),
    );
    let rev = Rev {
        commit: "1a2b3c4d5e".into(),
        tree: "tree".into(),
    };
    let work = Work {
        base: Rev::default(),
        rev: rev.clone(),
        paths: vec!["src/cart.rs".into(), "src/lib.rs".into()],
    };
    let usage = Usage {
        input_tokens: 40_000,
        output_tokens: 2_000,
        cost_usd: Some(0.7),
    };
    let reply = |body| Reply {
        body,
        usage,
        denials: Vec::new(),
    };
    let edited = Outcome::Edited {
        reply: reply(ReplyBody::Report(Box::default())),
        work: Some(work),
        flaws: Vec::new(),
    };
    let implement = Purpose::Implement {
        by: Implementer::Agent,
        tier: Tier::Integration,
        base: Rev::default(),
        early: false,
    };
    let step = |step, task: &str, purpose, outcome| {
        let step = StepId(step);
        let task = Some(task.into());
        let agent = Some("claude sonnet".into());
        [
            Event::Started {
                step,
                task,
                purpose,
                agent,
                suite: Suite::default(),
            },
            Event::Finished { step, outcome },
        ]
    };
    let trailers = Trailers::Task(Checkpoint {
        task: "1".into(),
        hash: spec.tasks[0].hash.clone(),
        with_concerns: true,
        checks: vec![Check::command("cargo test")],
        concerns: vec!["the old API is deprecated".into()],
        ..Checkpoint::default()
    });
    let at = Timestamp::UNIX_EPOCH;
    let subject = "Add the cart".into();
    let plan = "shop.md".to_owned();
    let origin = crate::run::PlanOrigin {
        run: "shop".into(),
        plan: plan.clone(),
        ..Default::default()
    };
    let commit = Commit {
        rev,
        parent: Rev::default(),
        at,
        subject,
        origin,
        trailers,
        squash: None,
    };
    let overloaded = ReplyBody::Failed(Failure::NoCapacity {
        detail: "claude: 529 Overloaded".into(),
        resets_at: None,
    });
    let events = [
        Event::Opened {
            run: "shop".into(),
            source: plan.clone(),
            plan,
            plan_id: "".into(),
            head: Rev::default(),
        },
        Event::Chose { choices },
        Event::Planned {
            spec: Box::new(spec),
        },
    ]
    .into_iter()
    .chain(step(1, "1", implement.clone(), edited.clone()))
    .chain([Event::Landed {
        commit: Box::new(commit),
    }])
    .chain(step(2, "2", implement, edited))
    .chain(step(
        3,
        "2",
        Purpose::Check,
        Outcome::Checked {
            results: Vec::new(),
            work: None,
            restored: Vec::new(),
        },
    ))
    .chain(step(
        4,
        "2",
        Purpose::Review {
            role: Role::SpecReviewer,
        },
        Outcome::Consulted(reply(overloaded)),
    ));
    let mut state = RunState::default();
    events.for_each(|event| state.apply(&JournalEntry { at, event }));
    state
}

/// The questions that the tests below render. A new kind is tested only once it is listed here.
fn questions() -> Vec<(&'static str, Question)> {
    let output: String = (1..=40)
        .map(|line| format!("\x1b[31mline {line}\x1b[0m\n"))
        .collect();
    let failed = |end| {
        vec![CheckResult {
            output: output.clone(),
            ..CheckResult::new(Check::command("cargo test"), end)
        }]
    };
    let red = failed(CheckEnd::Failed(Some(101)));
    let flaw = Finding {
        severity: Severity::Critical,
        dictated_by_plan: true,
        text: "src/cart.rs:9: prices are floats".into(),
    };
    let request = ExtraFile {
        pattern: "src/lib.rs".into(),
        reason: "the new module has to be declared".into(),
    };
    let findings = (1..=7)
        .map(|line| format!("spec-reviewer: [major] src/cart.rs:{line}: no tax is added"))
        .collect();
    let blocker = "STRIPE_KEY is not set".into();
    let required_action = Some("Add it to .env".into());
    [
        ("approval", None, QuestionKind::Approval),
        (
            "context",
            Some("2"),
            QuestionKind::Context {
                question: "Which currency are prices in?".into(),
                explored: true,
            },
        ),
        (
            "blocked",
            Some("2"),
            QuestionKind::Blocked {
                blocker,
                required_action,
            },
        ),
        (
            "denied",
            Some("2"),
            QuestionKind::Denied {
                denials: vec!["Bash: npm install stripe".into()],
            },
        ),
        (
            "dependency_gone",
            Some("3"),
            QuestionKind::DependencyGone { of: "2".into() },
        ),
        (
            "tampered",
            Some("2"),
            QuestionKind::Tampered {
                changes: vec!["the hook pre-commit is new".into()],
            },
        ),
        (
            "lost",
            None,
            QuestionKind::Lost {
                detail: "the worker was killed by signal 9".into(),
            },
        ),
        ("stopped", Some("2"), QuestionKind::Stopped),
        ("revisions", Some("2"), QuestionKind::Revisions { findings }),
        (
            "check",
            Some("2"),
            QuestionKind::Check {
                failed: failed(CheckEnd::CouldNotStart),
                claim: Some("it is `just test`".into()),
            },
        ),
        (
            "scope",
            Some("2"),
            QuestionKind::Scope {
                paths: vec!["src/lib.rs".into()],
                requests: vec![request],
            },
        ),
        (
            "no_verdict",
            Some("2"),
            QuestionKind::NoVerdict {
                role: Role::SpecReviewer,
                detail: "the agent timed out".into(),
            },
        ),
        (
            "plan_flaw",
            Some("2"),
            QuestionKind::PlanFlaw {
                findings: vec![flaw],
            },
        ),
        (
            "red_at_start",
            None,
            QuestionKind::RedAtStart {
                failed: red.clone(),
                may_propose: true,
            },
        ),
        (
            "hook",
            Some("2"),
            QuestionKind::Hook {
                output: "pre-commit: lefthook: not found".into(),
            },
        ),
        (
            "untested",
            None,
            QuestionKind::Untested {
                files: vec!["tests/cart.zig".into()],
                count: 3,
                may_propose: true,
            },
        ),
        (
            "proposal",
            None,
            QuestionKind::Proposal {
                proposal: crate::agent::Proposal::parse(
                    "setup = ['zig build --fetch']\ncheck = ['zig build test']\nwhy = 'CI runs \
                     these.'",
                )
                .unwrap(),
                may_propose: true,
            },
        ),
        (
            "red_on_parent",
            None,
            QuestionKind::RedOnParent {
                failed: red.clone(),
            },
        ),
        ("red_at_end", None, QuestionKind::RedAtEnd { failed: red }),
        ("capacity", None, QuestionKind::Capacity),
        (
            "concerns",
            None,
            QuestionKind::Concerns {
                tasks: vec!["1".into()],
            },
        ),
        ("step", None, QuestionKind::Step { landed: "1".into() }),
        ("budget", None, QuestionKind::Budget),
    ]
    .map(|(name, task, kind)| {
        (
            name,
            Question {
                id: QuestionId(4),
                task: task.map(Into::into),
                kind,
            },
        )
    })
    .into()
}

#[test]
fn every_question_reads_as_its_snapshot() {
    let state = state();
    let shown = questions().into_iter().map(|(name, question)| {
        format!(
            "=== {name}\n{}",
            strip_styles(
                &QuestionText::new(&state, &question)
                    .layout()
                    .render(Some(80))
            )
        )
    });
    insta::assert_snapshot!("questions", shown.collect::<Vec<_>>().join("\n"));
}

#[test]
fn every_question_offers_its_options_and_fits_a_small_window() {
    let state = state();
    let held = Question {
        id: QuestionId(4),
        task: Some("2".into()),
        kind: QuestionKind::MarkedBlocked,
    };
    for (name, question) in questions().into_iter().chain([("held", held)]) {
        let question_text = QuestionText::new(&state, &question);
        let offered: Vec<_> = question_text
            .outcomes()
            .iter()
            .map(|(choice, _)| *choice)
            .collect();
        assert_eq!(offered, question.options(), "{name}");
        assert!(
            question_text
                .kind
                .advice
                .choice()
                .is_none_or(|choice| offered.contains(&choice) && choice != Choice::Push),
            "{name}"
        );
        let text = strip_styles(&question_text.layout().render(Some(80)));
        // The prompt takes the last two of the 24 lines.
        assert!(
            text.lines().count() <= 22 && text.lines().all(|line| line.len() <= 80),
            "{name}:\n{text}"
        );
        assert!(
            text.trim_end()
                .ends_with(question_text.json()["command"].as_str().unwrap()),
            "{name}"
        );
    }
}
