//! `git sdd submit`: put a person's work through the gates.

use super::launch::Launch;
use super::{Exit, refuse_agents};
use crate::agent::{ExtraFile, Report, ReportStatus, Review, Role};
use crate::config::FlagSettings;
use crate::controller::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::ops::submit;
use crate::plan::{path, scope};
use crate::run::RunEnd;
use crate::{view, worker};

/// Hand in the task that you took with `next`
///
/// The files in its worktree meet the same scope, checks and reviews as an agent's. If they pass,
/// the task lands and the worktree is removed; if not, the worktree stays as it is.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git sdd submit --extra src/lib.rs -m \"The new module has to be \
                  declared\""
)]
pub(super) struct SubmitArgs {
    /// Which task, if several are out
    task: Option<String>,
    /// DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED
    #[arg(long, value_parser = parse_status, default_value = "DONE")]
    status: ReportStatus,
    /// Your notes; or the concern, the question, the blocker, or the reason for --extra
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Ask for a path or a glob outside the task's scope, from the top of the worktree
    #[arg(long, value_name = "GLOB", value_parser = parse_glob)]
    extra: Vec<String>,
    /// Say why one of the task's checks is itself wrong, so that it can be waived
    #[arg(long, value_name = "TEXT")]
    wrong_check: Option<String>,
    /// Your spec verdict, with no reviewer to start: PASS, or "NEEDS_REVISION: FINDING"
    #[arg(long, value_name = "VERDICT")]
    spec: Option<Review>,
    /// Your quality verdict, likewise
    #[arg(long, value_name = "VERDICT")]
    quality: Option<Review>,
    /// The agent that reviews, or `none`
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// Approve the plan and its commands, if they have changed
    #[arg(short, long)]
    yes: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Its run, if several tasks are out
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
}

pub(super) fn execute(args: SubmitArgs) -> Result<Exit> {
    refuse_agents()?;
    let report = args.report()?;
    let flags = FlagSettings {
        reviewer: args.reviewer,
        ..FlagSettings::default()
    };
    let (mut session, task) = submit::find(
        Repo::discover()?,
        args.run.as_deref(),
        args.task.as_deref(),
        flags,
    )?;
    let team = session.assistants()?;
    let (report, spec, quality) = worker::mask_secrets_in(
        session.repo().location(),
        &session.context.config.copy,
        (report, args.spec, args.quality),
    )?;
    let given = [(Role::SpecReviewer, spec), (Role::QualityReviewer, quality)];
    let verdicts: Vec<_> = given
        .into_iter()
        .filter_map(|(role, review)| Some((role, review?)))
        .collect();
    if !verdicts.is_empty() && !team.self_review {
        return Err(Error::usage(
            "your own verdicts count only where a reviewer is wanted and cannot be started",
        )
        .hint("Leave out --spec and --quality."));
    }
    let controlled = Launch::new(args.yes, args.json).take(&mut session, team)?;
    submit::take_work(&mut session, task, report)?;
    if !verdicts.is_empty()
        && session
            .state()
            .verdicts_due(&controlled.rules, task)
            .is_empty()
    {
        view::print_stderr(
            "Your verdicts were not taken: these files have yet to pass their checks and be put \
             up for review.",
        );
    }
    // Stdout gets a single JSON object, so the events go to stderr as text even under `--json`.
    let gates = Launch::new(false, false);
    let drive = |session: &mut Session, rules| gates.drive(session, &controlled, rules);
    let ask = |role| {
        if args.json {
            None
        } else {
            view::ask_verdict(role)
        }
    };
    let ending = submit::run_gates(&mut session, &controlled.rules, task, verdicts, drive, ask)?;

    let state = session.state();
    let due = state.verdicts_due(&controlled.rules, task);
    view::print_stdout(&if args.json {
        view::submission_json(state, task, &due)
    } else {
        view::submission(state, task, &due)
    });
    if std::env::var_os("PWD").is_some_and(|here| !std::path::Path::new(&here).exists()) {
        view::print_stderr(&view::directory_gone(&session.repo().location().top));
    }
    match ending {
        _ if state.checkpoint(task).is_some() => Ok(Exit::Done),
        RunEnd::Done | RunEnd::Paused => Ok(Exit::With(ErrorKind::NeedsPerson)),
        ending => Exit::of(ending),
    }
}

impl SubmitArgs {
    /// The report that an agent would have given in its completion block.
    fn report(&self) -> Result<Report> {
        let message = self
            .message
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_owned();
        if message.is_empty() && (self.status != ReportStatus::Done || !self.extra.is_empty()) {
            return Err(Error::usage("this --status or --extra needs a reason")
                .hint("Give it with -m TEXT."));
        }
        let request = |pattern: &String| ExtraFile {
            pattern: pattern.clone(),
            reason: message.clone(),
        };
        let mut report = Report {
            status: self.status,
            extra_files: self.extra.iter().map(request).collect(),
            wrong_check: self.wrong_check.clone(),
            ..Report::default()
        };
        match self.status {
            ReportStatus::DoneWithConcerns => report.concerns.push(message),
            ReportStatus::NeedsContext => report.question = Some(message),
            ReportStatus::Blocked => report.blocker = Some(message),
            ReportStatus::Done | ReportStatus::Failed => report.notes = message,
        }
        Ok(report)
    }
}

fn parse_status(text: &str) -> Result<ReportStatus, &'static str> {
    let named = serde_json::from_value(text.trim().to_uppercase().replace('-', "_").into()).ok();
    named
        .filter(|status| *status != ReportStatus::Failed)
        .ok_or("expected DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED")
}

fn parse_glob(text: &str) -> Result<String, String> {
    let glob = path::normalise(text);
    if glob.is_empty() || path::is_outside(&glob) {
        return Err("expected a path from the top of the worktree".to_owned());
    }
    scope::validate(&glob).map(|()| glob)
}
