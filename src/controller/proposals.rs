//! The controller's part in finding a check: which tests have none, the brief that asks for one, and
//! putting an approved proposal to use.

use super::Session;
use crate::agent::brief;
use crate::config::CommandUse;
use crate::error::Result;
use crate::project;
use crate::run::{CheckResult, Choice, QuestionKind, Response};
use crate::store::proposal;

/// How many untested files a brief names.
const NAMED_FILES: usize = 20;

impl Session {
    /// The test files that are a reason to ask for a check before the first task.
    pub(super) fn untested_files(&self) -> Result<Vec<String>> {
        let has_typed_checks = !self.plan.typed_tasks.is_empty()
            && self.plan.tasks.iter().all(|it| !it.checks.is_empty());
        if self.context.config.check.is_some() || has_typed_checks || self.state().any_attempt {
            return Ok(Vec::new());
        }
        let tree = self.repo().tree_files(&self.state().tip)?;
        Ok(project::untested_files(&tree, &self.plan))
    }

    pub(super) fn proposal_brief(&self) -> Result<String> {
        let state = self.state();
        let mut tests = self.untested_files()?;
        tests.truncate(NAMED_FILES);
        let commands = state.spec.commands.iter();
        let commands = commands.filter(|it| {
            matches!(
                it.usage,
                CommandUse::Setup | CommandUse::Check | CommandUse::Copy
            )
        });
        let commands: Vec<_> = commands
            .map(|it| format!("{}: {}", it.usage, it.text))
            .collect();
        let failures: Vec<_> = state
            .failures_on_tip()
            .into_iter()
            .map(CheckResult::report)
            .collect();
        Ok(brief::proposer(
            std::env::consts::OS,
            &tests,
            &commands,
            &failures,
            &state.proposals.setbacks,
        ))
    }

    /// Puts to use a proposal that the user has just approved, and remembers one that has worked.
    pub(super) fn follow_proposals(&mut self) -> Result<()> {
        if self.state().proposals.adopted.is_none()
            || self.state().any_attempt
            || self.context.config.sets_check()
        {
            return Ok(());
        }
        self.update_spec()?;
        let proven = self.state().proven_proposal();
        proven.map_or(Ok(()), |it| proposal::remember(self.repo().location(), it))
    }

    /// Approves the proposal that an earlier command has shown, if one is waiting. This has to come
    /// before the run is driven, which may make another.
    pub fn approve_shown_proposal(&mut self) -> Result<()> {
        let mut open = self
            .state()
            .questions
            .iter()
            .filter(|_| !self.context.config.sets_check());
        if let Some(question) = open.find(|it| matches!(it.kind, QuestionKind::Proposal { .. })) {
            let response = Response::choosing(question.id, Choice::Approve);
            self.store.answer(response)?;
        }
        Ok(())
    }
}
