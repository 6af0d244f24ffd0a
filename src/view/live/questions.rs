//! Asks the open questions at the terminal, one at a time. The input is polled, so the controller
//! never waits for a key.
//!
//! The user has to type an option's name after the question is shown. An empty line chooses
//! nothing.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use crate::error::Result;
use crate::id::QuestionId;
use crate::run::{Choice, Question, RunState};
use crate::store::RunFiles;
use crate::view::prompt::{self, UserInput};
use crate::view::question::QuestionText;
use crate::view::terminal::{self, print_stderr};
use crate::view::text::{Text, bad, bold};
use crate::view::words::list;

const LATER: &str = "later";
/// Typed anywhere in a note, this keeps the note out of the history.
const PRIVATE: &str = "--private";

/// Asks the `wanted` questions for `git sdd answer`, and returns how many the user answered.
pub fn ask_questions(records: &RunFiles, wanted: &[&Question]) -> Result<usize> {
    const POLL: Duration = Duration::from_millis(500);
    let mut prompter = QuestionPrompter::new(records.clone(), true);
    loop {
        let state = records.read()?;
        for open in &state.questions {
            if wanted.iter().all(|it| it.id != open.id) {
                prompter.deferred.insert(open.id);
            }
        }
        prompter.drop_prompt_unless(&state.questions);
        if !prompter.is_attended(&state) {
            return Ok(prompter.answered.len());
        }
        prompter.poll(&state);
        if prompter.is_prompting() {
            prompt::wait(Some(POLL));
        }
    }
}

pub struct QuestionPrompter {
    records: RunFiles,
    prompt: Option<OpenPrompt>,
    /// The questions that the user has left for later.
    deferred: HashSet<QuestionId>,
    /// The questions that were answered at this prompt. The controller may not have read all of
    /// the answers yet.
    answered: HashSet<QuestionId>,
    /// False if the command asks no questions in place, and once the input has ended.
    is_listening: bool,
}

struct OpenPrompt {
    question: Question,
    /// The option that the user chose, while the prompt asks for a note to go with it.
    chosen: Option<Choice>,
    /// The run's status, which is kept up to date on the line above the prompt. It is `None` if
    /// the answer may wrap, because the line above the cursor would then be a part of the
    /// answer.
    status_line: Option<Text>,
}

impl QuestionPrompter {
    pub fn new(records: RunFiles, is_listening: bool) -> Self {
        Self {
            records,
            prompt: None,
            deferred: HashSet::new(),
            answered: HashSet::new(),
            is_listening,
        }
    }

    pub fn is_prompting(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn will_ask(&self, question: &Question) -> bool {
        let is_handled =
            self.deferred.contains(&question.id) || self.answered.contains(&question.id);
        self.is_listening
            && !is_handled
            && !question.options().is_empty()
            && prompt::is_interactive()
    }

    pub fn next<'a>(&self, state: &'a RunState) -> Option<&'a Question> {
        // Wait until the controller has read the previous answer, which may settle the other
        // questions too.
        let in_transit = state
            .questions
            .iter()
            .any(|open| self.answered.contains(&open.id));
        state
            .questions
            .iter()
            .find(|open| !in_transit && self.will_ask(open))
    }

    /// Whether an open question will be asked here, or has an answer that the controller has yet to
    /// read.
    pub fn is_attended(&self, state: &RunState) -> bool {
        state
            .questions
            .iter()
            .any(|open| self.will_ask(open) || self.answered.contains(&open.id))
    }

    /// Closes the prompt unless its question is among the `open` ones. A question may be withdrawn,
    /// or answered in another terminal.
    pub fn drop_prompt_unless(&mut self, open: &[Question]) {
        if self
            .prompt
            .take_if(|prompt| open.iter().all(|it| it.id != prompt.question.id))
            .is_some()
        {
            // This discards a half-typed answer, which must reach neither the next question nor the
            // shell.
            prompt::open(&Text::from("\n"));
        }
    }

    pub fn update_status_line(&mut self, line: Text) {
        if let Some(OpenPrompt {
            status_line: Some(shown),
            ..
        }) = &mut self.prompt
            && *shown != line
        {
            terminal::redraw_line_above(&line);
            *shown = line;
        }
    }

    /// Handles the input for the current prompt, or shows the next question if no prompt is open.
    pub fn poll(&mut self, state: &RunState) {
        if self.is_prompting()
            && prompt::is_interactive()
            && let Some(input) = prompt::poll_input()
        {
            self.handle_input(state, input);
        } else if let Some(question) = self.next(state).filter(|_| self.prompt.is_none()) {
            self.ask(state, question);
        }
    }

    fn ask(&mut self, state: &RunState, question: &Question) {
        let columns = terminal::columns(io::stderr());
        print_stderr(&format!(
            "\n{}",
            QuestionText::new(state, question).layout().render(columns)
        ));
        self.open_prompt(state, question.clone(), None);
    }

    fn open_prompt(&mut self, state: &RunState, question: Question, chosen: Option<Choice>) {
        let keys = list(question.options());
        let (text, is_short) = match chosen {
            Some(_) => ("A note for the agent, or just Enter: ".to_owned(), false),
            None if QuestionText::new(state, &question).takes_free_text() => (
                format!("\nType your answer, or {keys}, or {LATER}: "),
                false,
            ),
            None => (format!("\nType {keys} or {LATER}: "), true),
        };
        let has_status_line = is_short && terminal::can_draw();
        prompt::open(&(Text::from(if has_status_line { "\n" } else { "" }) + bold(text)));
        self.prompt = Some(OpenPrompt {
            question,
            chosen,
            status_line: has_status_line.then(Text::default),
        });
    }

    fn handle_input(&mut self, state: &RunState, input: UserInput) {
        let Some(OpenPrompt {
            question, chosen, ..
        }) = self.prompt.take()
        else {
            return;
        };
        let UserInput::Line(line) = input else {
            self.is_listening = false;
            return;
        };
        if chosen.is_none() && line.eq_ignore_ascii_case(LATER) {
            self.deferred.insert(question.id);
            return;
        }
        let text = &line.replace(PRIVATE, "");
        let response = match chosen {
            Some(choice) => question.respond(Some(choice.key()), Some(text)),
            None => question
                .respond(Some(&line), None)
                .or_else(|_| question.respond(None, Some(text))),
        };
        let Ok(mut response) = response else {
            print_stderr(if line.is_empty() {
                "Enter alone chooses nothing."
            } else {
                "That is none of the options."
            });
            return self.open_prompt(state, question, None);
        };
        if chosen.is_none()
            && response
                .choice
                .is_some_and(|it| QuestionText::new(state, &question).takes_note(it))
        {
            return self.open_prompt(state, question, response.choice);
        }
        response.is_private = line.contains(PRIVATE);
        match self.records.leave_answer(state, response) {
            Ok(()) => self.answered.extend([question.id]),
            Err(error) => {
                print_stderr(bad(format!("The answer was not saved: {error}")).as_str());
                self.open_prompt(state, question, None);
            }
        }
    }
}
