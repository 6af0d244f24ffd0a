//! The steps that every command goes through to drive a run: validate the input, lock the run, get
//! approval, run the controller, and print the summary.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::detach::{self, UntilDetached};
use super::flags::UnattendedFlags;
use super::notify::Notifier;
use super::{Exit, block_on, merge, refuse_agents};
use crate::config::Team;
use crate::controller::{Session, drive};
use crate::error::Result;
use crate::git::{Author, Repo};
use crate::run::{AdvanceAnswers, Rules, RunEnd};
use crate::store::Target;
use crate::view::{self, Leaving, LiveView, OutputMode};

/// What the user has named. A file's run is known only once its plan has been read.
pub(super) enum Start {
    File(PathBuf),
    Run(Box<Target>),
}

impl Start {
    pub fn into_target(self, repo: &Repo, name: Option<&str>) -> Result<Target> {
        match self {
            Self::File(path) => Target::of_plan(repo, &path, name),
            Self::Run(target) => Ok(*target),
        }
    }
}

/// The part of a plan that is to run.
pub(super) enum Wanted {
    /// The tasks with these ids, or all tasks if the list is empty.
    Tasks(Vec<String>),
    Next,
}

impl Wanted {
    pub fn resolve(&self, session: &Session) -> Result<Option<BTreeSet<usize>>> {
        match self {
            Self::Tasks(ids) if ids.is_empty() => Ok(None),
            Self::Tasks(ids) => session.state().select(ids).map(Some),
            Self::Next => Ok(session
                .state()
                .ready()
                .first()
                .map(|task| BTreeSet::from([*task]))),
        }
    }
}

pub(super) struct Launch {
    pub yes: bool,
    pub json: bool,
    pub wanted: Wanted,
    pub unattended: UnattendedFlags,
}

/// A run that this process controls, ready to be driven.
pub(super) struct ControlledRun {
    pub team: Team,
    pub rules: Rules,
    pub author: Author,
}

impl Launch {
    /// A launch for all of the plan's tasks.
    pub fn new(yes: bool, json: bool) -> Self {
        Self {
            yes,
            json,
            wanted: Wanted::Tasks(Vec::new()),
            unattended: UnattendedFlags::default(),
        }
    }

    /// Drives the run and prints its summary. With `then_merge`, the run is merged into the
    /// starting branch once all the wanted tasks are done.
    pub fn run(&self, mut session: Session, then_merge: Option<merge::MergeArgs>) -> Result<Exit> {
        let team = session.resolve_team()?;
        let controlled = self.take(&mut session, team)?;
        if self.unattended.detach && !session.state().needs_approval() {
            session.store.sync()?;
            detach::detach(&session.store.files, session.state())?;
        }
        let ending = self.drive(&mut session, &controlled, controlled.rules.clone())?;
        let merged = then_merge
            .filter(|_| matches!(ending, RunEnd::Done | RunEnd::Paused))
            .map(|args| {
                merge::merge(&session.context, &mut session.store, &args, |text| {
                    self.show(text)
                })
            });
        self.show_summary(&session, &ending);
        merged.unwrap_or_else(|| Exit::of(ending))
    }

    /// Refuses bad input before anything is created, locks the run, and asks for approval if that
    /// is needed. If the user does not approve, driving the run only saves the question.
    pub fn take(&self, session: &mut Session, team: Team) -> Result<ControlledRun> {
        self.take_showing(session, team, |session, warnings| {
            self.show(&view::overview(session, warnings))
        })
    }

    /// Like [`Self::take`], but `show` prints what is to be approved. It gets the run's warnings.
    pub fn take_showing(
        &self,
        session: &mut Session,
        team: Team,
        show: impl Fn(&Session, &[String]),
    ) -> Result<ControlledRun> {
        refuse_agents()?;
        let author = session.repo().author()?;
        self.wanted.resolve(session)?;
        let advance_answers = self.advance_answers(session)?;
        session.take()?;
        if let Some(notice) = session.unseen_commits()? {
            view::print_stderr(&view::text::sanitize(&notice));
        }
        if session.state().needs_approval() {
            show(session, &session.warnings()?);
            if self.yes
                || (view::is_interactive() && view::confirm("Approve this plan and its commands?"))
            {
                session.store.approve()?;
            }
        }
        if self.yes {
            session.approve_shown_proposal()?;
        }
        let mut rules = session.rules(&team)?;
        rules.advance_answers = advance_answers;
        rules.only = self.wanted.resolve(session)?;
        Ok(ControlledRun {
            team,
            rules,
            author,
        })
    }

    pub fn advance_answers(&self, session: &Session) -> Result<AdvanceAnswers> {
        AdvanceAnswers::parse(
            &[
                &session.context.config.answers[..],
                &self.unattended.answers,
            ]
            .concat(),
        )
    }

    pub fn drive(
        &self,
        session: &mut Session,
        run: &ControlledRun,
        rules: Rules,
    ) -> Result<RunEnd> {
        let approved = session.state().is_approved();
        let mode = if self.json {
            OutputMode::Json
        } else {
            OutputMode::Human
        };
        let files = session.store.files.clone();
        let may_ask = approved && !self.json && view::is_interactive();
        let leaving = (may_ask && detach::is_possible()).then_some(Leaving::Detaches);
        let view =
            (!detach::is_detached()).then(|| LiveView::new(mode, files.clone(), may_ask, leaving));
        let mut observer = Notifier::new(session, Box::new(UntilDetached { view, files }));
        let ending = block_on(drive(
            session,
            &run.team,
            rules,
            run.author.clone(),
            &mut observer,
        ));
        observer.finish(session.state(), &ending);
        let ending = ending?;
        remove_returned_worktrees(session)?;
        Ok(ending)
    }

    pub fn show_summary(&self, session: &Session, ending: &RunEnd) {
        // If the run could not even begin, the error that follows says everything.
        let has_begun = !matches!(ending, RunEnd::Unusable { .. })
            || session.state().tip != session.state().base;
        // `watch` gives the summary of a detached run as it is by then.
        if has_begun && !detach::is_detached() {
            self.show(&view::summary(session.state()));
        }
    }

    /// Prints text for people. Under `--json` it goes to stderr, because stdout is reserved for
    /// JSON.
    pub fn show(&self, text: &str) {
        if self.json {
            view::print_stderr(text)
        } else {
            view::print_stdout(text)
        }
    }
}

/// Removes the worktrees of manual tasks that have landed or were given back, and says where their
/// files were saved.
pub(super) fn remove_returned_worktrees(session: &Session) -> Result<()> {
    for saved in session.put_away()? {
        view::print_stderr(&view::worktree_saved(&saved));
    }
    Ok(())
}
