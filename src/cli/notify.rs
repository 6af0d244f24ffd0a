//! Runs the user's `notify` command when a question is asked and when the run ends.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use jiff::Timestamp;

use crate::agent::Activity;
use crate::config::{Approvable, CommandUse};
use crate::controller::{Observer, Session};
use crate::error::Result;
use crate::id::{QuestionId, StepId};
use crate::run::{Event, JournalEntry, RunEnd, RunState};
use crate::store::trust;
use crate::{process, view};

/// An observer that runs the `notify` command, and forwards every call to the observer that draws
/// the run.
pub(super) struct Notifier {
    inner: Box<dyn Observer>,
    /// `None` if no command is configured, or if it comes from the repository and the user has not
    /// approved it.
    command: Option<String>,
    /// The top of the user's checkout, where the command runs.
    top: PathBuf,
    unsent: Vec<QuestionId>,
    sending: Vec<JoinHandle<Result<()>>>,
}

impl Notifier {
    pub fn new(session: &Session, inner: Box<dyn Observer>) -> Self {
        let config = &session.context.config;
        let repo = session.repo().location();
        let may_run = |command: &String| {
            let command = Approvable::new(CommandUse::Notify, command);
            session.state().is_approved()
                || !config.repository_approvables.contains(&command)
                || trust::unapproved(repo, [&command]).is_empty()
        };
        Self {
            inner,
            command: config.notify.clone().filter(may_run),
            top: repo.top.clone(),
            unsent: Vec::new(),
            sending: Vec::new(),
        }
    }

    /// Runs the command on a thread of its own, so that a slow command does not delay the run.
    fn send(&mut self, state: &RunState, event_name: &'static str, text: &str) {
        if let Some(command) = self.command.clone() {
            let top = self.top.clone();
            let text = view::text::strip_styles(text);
            let run = state.name.to_string();
            self.sending.push(thread::spawn(move || {
                process::run_with_input(
                    &command,
                    &top,
                    &[("SDD_RUN", &run), ("SDD_EVENT", event_name)],
                    &text,
                )
            }));
        }
    }

    /// Reports the new questions that are still open. One that was answered in advance needs nobody.
    fn send_questions(&mut self, state: &RunState) {
        let unsent = std::mem::take(&mut self.unsent);
        for question in state.questions.iter().filter(|it| unsent.contains(&it.id)) {
            self.send(state, "question", &view::question(state, question));
        }
    }

    /// Reports the end of the run, waits for all of the commands, and prints their failures.
    pub fn finish(mut self, state: &RunState, ending: &Result<RunEnd>) {
        self.send_questions(state);
        let cause = match ending {
            Err(error) => format!("The run stopped: {error}\n"),
            Ok(RunEnd::Unusable { cause, hint }) => format!("The run stopped: {cause}\n{hint}\n"),
            Ok(_) => String::new(),
        };
        if self.command.is_some() {
            self.send(
                state,
                "end",
                &(view::text::sanitize(&cause) + &view::summary(state)),
            );
        }
        drop(self.inner);
        for sending in self.sending {
            if let Ok(Err(error)) = sending.join() {
                view::print_stderr(&format!(
                    "The notify command failed: {}\n",
                    view::text::sanitize(&error.message)
                ));
            }
        }
    }
}

impl Observer for Notifier {
    fn event(&mut self, state: &RunState, entry: &JournalEntry) {
        if let Event::Asked { question } = &entry.event {
            self.unsent.push(question.id);
        }
        self.inner.event(state, entry);
    }

    fn activity(&mut self, step: StepId, activity: Activity) {
        self.inner.activity(step, activity);
    }

    fn release_terminal(&mut self) {
        self.inner.release_terminal();
    }

    fn tick(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        self.send_questions(state);
        self.inner.tick(state, resumes);
    }

    fn is_attended(&self, state: &RunState) -> bool {
        self.inner.is_attended(state)
    }
}
