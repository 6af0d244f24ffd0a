//! Asks open questions in place, one at a time, without ever making the controller wait for a key.
//!
//! An option is chosen only by its name, typed after the question was shown: Enter alone chooses nothing.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use crate::error::Result;
use crate::id::QuestionId;
use crate::run::{Choice, Question, QuestionKind, RunState};
use crate::store::RunFiles;
use crate::view::prompt::{self, Typed};
use crate::view::question::Wording;
use crate::view::terminal::{self, narrate};
use crate::view::text::{Text, bad, bold};
use crate::view::words::list;

const LATER: &str = "later";

/// Asks the `wanted` questions outside a run, and says how many were answered.
pub fn ask(records: &RunFiles, wanted: &[QuestionId]) -> Result<usize> {
    const PATIENCE: Duration = Duration::from_millis(500);
    let mut asker = Asker::new(records.clone());
    loop {
        let state = records.read()?;
        asker.deferred.extend(state.questions.iter().map(|open| open.id).filter(|id| !wanted.contains(id)));
        asker.drop_prompt_unless(|id| state.questions.iter().any(|open| open.id == id));
        if !asker.is_attended(&state) {
            return Ok(asker.answered.len());
        }
        asker.attend(&state);
        if asker.is_prompting() {
            prompt::wait(Some(PATIENCE));
        }
    }
}

pub struct Asker {
    records: RunFiles,
    prompt: Option<Prompt>,
    /// Left for later.
    deferred: HashSet<QuestionId>,
    /// Answered here; the controller has yet to take some of them in.
    answered: HashSet<QuestionId>,
    input_ended: bool,
}

struct Prompt {
    question: Question,
    /// What was chosen, while a note to go with it is asked for.
    chosen: Option<Choice>,
    /// The line above the prompt. `None` where the answer may be long enough to push it out of reach.
    meanwhile: Option<Text>,
}

impl Asker {
    pub fn new(records: RunFiles) -> Self {
        Self { records, prompt: None, deferred: HashSet::new(), answered: HashSet::new(), input_ended: false }
    }

    pub fn is_prompting(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn will_ask(&self, question: &Question) -> bool {
        let is_left = self.deferred.contains(&question.id) || self.answered.contains(&question.id);
        !self.input_ended && !is_left && !question.options().is_empty() && prompt::is_interactive()
    }

    pub fn next<'a>(&self, state: &'a RunState) -> Option<&'a Question> {
        // An answer that is on its way may settle the other questions too.
        let in_transit = state.questions.iter().any(|open| self.answered.contains(&open.id));
        state.questions.iter().find(|open| !in_transit && self.will_ask(open))
    }

    pub fn is_attended(&self, state: &RunState) -> bool {
        state.questions.iter().any(|open| self.will_ask(open) || self.answered.contains(&open.id))
    }

    /// Takes the prompt down if its question has been answered elsewhere or withdrawn.
    pub fn drop_prompt_unless(&mut self, is_open: impl Fn(QuestionId) -> bool) {
        if self.prompt.take_if(|prompt| !is_open(prompt.question.id)).is_some() {
            // Half an answer must reach neither the next question nor the shell.
            prompt::open(&Text::from("\n"));
        }
    }

    pub fn meanwhile(&mut self, line: Text) {
        if let Some(shown) = self.prompt.as_mut().and_then(|it| it.meanwhile.as_mut()).filter(|shown| **shown != line) {
            terminal::redraw_line_above(&line);
            *shown = line;
        }
    }

    /// Shows the next question, or takes in what has been typed for the open one.
    pub fn attend(&mut self, state: &RunState) {
        if let Some(typed) = self.prompt.as_ref().filter(|_| prompt::is_interactive()).and_then(|_| prompt::typed()) {
            self.take(state, typed);
        } else if let Some(question) = self.next(state).filter(|_| self.prompt.is_none()) {
            self.ask(state, question);
        }
    }

    fn ask(&mut self, state: &RunState, question: &Question) {
        let columns = terminal::window(io::stderr()).map(|window| window.columns);
        narrate(&format!("\n{}", Wording::new(state, question).sheet().render(columns)));
        self.invite(question.clone(), None);
    }

    fn invite(&mut self, question: Question, chosen: Option<Choice>) {
        let keys = list(question.options());
        let (text, is_short) = match (chosen, &question.kind) {
            (Some(_), _) => ("A note for the agent, or just Enter: ".to_owned(), false),
            (None, QuestionKind::Context { .. }) => (format!("\nType your answer, or {keys}, or {LATER}: "), false),
            (None, _) => (format!("\nType {keys} or {LATER}: "), true),
        };
        let is_live = is_short && terminal::can_draw();
        prompt::open(&(Text::from(if is_live { "\n" } else { "" }) + bold(text)));
        self.prompt = Some(Prompt { question, chosen, meanwhile: is_live.then(Text::default) });
    }

    fn take(&mut self, state: &RunState, typed: Typed) {
        let Some(Prompt { question, chosen, .. }) = self.prompt.take() else { return };
        let Typed::Line(line) = typed else {
            self.input_ended = true;
            return;
        };
        if chosen.is_none() && line.eq_ignore_ascii_case(LATER) {
            self.deferred.insert(question.id);
            return;
        }
        let response = match chosen {
            Some(choice) => question.respond(Some(choice.key()), Some(&line)),
            None => question.respond(Some(&line), None).or_else(|_| question.respond(None, Some(&line))),
        };
        let Ok(response) = response else {
            narrate(if line.is_empty() { "Enter alone chooses nothing." } else { "That is none of the options." });
            return self.invite(question, None);
        };
        if chosen.is_none() && response.choice.is_some_and(|it| Wording::new(state, &question).takes_note(it)) {
            return self.invite(question, response.choice);
        }
        match self.records.post(&response) {
            Ok(()) => self.answered.extend([question.id]),
            Err(error) => {
                narrate(bad(format!("The answer was not saved: {error}")).as_str());
                self.invite(question, None);
            }
        }
    }
}
