//! The way into the pipeline that every command shares: check, take the run, approve, drive, sum
//! up.

use std::collections::BTreeSet;

use super::notify::Notifier;
use super::{Exit, block_on, merge, refuse_agents};
use crate::config::Team;
use crate::controller::{Session, drive};
use crate::error::Result;
use crate::git::Author;
use crate::run::{Rules, RunEnd};
use crate::view::{self, OutputMode, Overview};

/// The part of a plan that is to run.
pub(super) enum Wanted {
    /// With none named, all of them.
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
}

/// A run that this process controls, ready to be driven.
#[derive(Clone)]
pub(super) struct Taken {
    pub team: Team,
    pub rules: Rules,
    pub author: Author,
}

impl Launch {
    /// With `then_merge`, the run is brought to the starting branch if all that was asked is done.
    pub fn run(&self, session: &mut Session, then_merge: Option<merge::MergeArgs>) -> Result<Exit> {
        let team = session.resolve_team()?;
        let taken = self.take(session, team)?;
        let ending = self.drive(session, taken)?;
        let merged =
            (then_merge.filter(|_| matches!(ending, RunEnd::Done | RunEnd::Paused))).map(|args| {
                merge::merge(&session.context, &mut session.store, &args, &|text| {
                    self.show(text)
                })
            });
        self.sum_up(session, &ending);
        merged.unwrap_or_else(|| Exit::of(ending))
    }

    /// Refuses bad input before anything is created, takes the run, and asks for approval if that
    /// is due. Without it, driving only saves the question.
    pub fn take(&self, session: &mut Session, team: Team) -> Result<Taken> {
        self.take_showing(session, team, &|session| {
            session
                .warnings()
                .map(|warnings| self.show(&overview(session, &warnings)))
        })
    }

    /// As [`Self::take`], with another account of what is to be approved.
    pub fn take_showing(
        &self,
        session: &mut Session,
        team: Team,
        show: &dyn Fn(&Session) -> Result<()>,
    ) -> Result<Taken> {
        refuse_agents()?;
        let author = session.repo().author()?;
        self.wanted.resolve(session)?;
        session.take()?;
        session
            .unseen_commits()?
            .iter()
            .for_each(|notice| view::print_stderr(&view::text::sanitize(notice)));
        if session.state().needs_approval() {
            show(session)?;
            if self.yes
                || (view::is_interactive() && view::confirm("Approve this plan and its commands?"))
            {
                session.store.approve()?;
            }
        }
        let mut rules = session.rules(&team)?;
        rules.only = self.wanted.resolve(session)?;
        Ok(Taken {
            team,
            rules,
            author,
        })
    }

    pub fn drive(
        &self,
        session: &mut Session,
        Taken {
            team,
            rules,
            author,
        }: Taken,
    ) -> Result<RunEnd> {
        let approved = session.state().is_approved();
        let mode = if self.json {
            OutputMode::Json
        } else {
            OutputMode::Human
        };
        let watcher = view::live_view(
            mode,
            session.store.files.clone(),
            approved && !self.json && view::is_interactive(),
        );
        let mut observer = Notifier::new(session, watcher);
        let ending = block_on(drive(session, &team, rules, author, &mut observer));
        observer.finish(session.state(), &ending);
        let ending = ending?;
        put_away(session)?;
        Ok(ending)
    }

    pub fn sum_up(&self, session: &Session, ending: &RunEnd) {
        // The error that follows says all there is to say of a run that could not even begin.
        if !matches!(ending, RunEnd::Unusable { .. }) || session.state().tip != session.state().base
        {
            self.show(&view::summary(session.state()));
        }
    }

    /// Under `--json`, stdout is for JSON alone.
    pub fn show(&self, text: &str) {
        if self.json {
            view::print_stderr(text)
        } else {
            view::print_stdout(text)
        }
    }
}

pub(super) fn overview(session: &Session, warnings: &[String]) -> String {
    let state = session.state();
    let config = &session.context.config;
    let team = session.team.as_ref().ok();
    view::overview(&Overview {
        state,
        config,
        team,
        warnings,
    })
}

/// Removes the worktrees of the tasks that a person no longer has, and says where their files are.
pub(super) fn put_away(session: &Session) -> Result<()> {
    session
        .put_away()?
        .iter()
        .for_each(|keepsake| view::print_stderr(&view::worktree_saved(keepsake)));
    Ok(())
}
