//! Renders `git sdd ask`: the answer of each explorer, and what the answers cost.

use serde_json::json;

use super::json;
use super::text::{bad, dim, warn};
use super::text_builder::screen;
use super::words::{list, usage_parts};
use crate::agent::survey::QuestionShare;
use crate::agent::{ExplorerAnswer, Usage};

pub fn answers(shares: &[QuestionShare], answers: &[Result<ExplorerAnswer, String>]) -> String {
    screen(|out| {
        for (share, answer) in shares.iter().zip(answers) {
            if !share.part.is_empty() {
                out.heading(format!("For {}", share.part));
            }
            match answer {
                Ok(answer) if answer.found => {}
                Ok(_) => out.line(warn("The repository does not settle this.")),
                Err(why) => out.line(bad(format!("No answer: {why}"))),
            }
            // An answer may contain code, which wrapping would change.
            for line in answer.iter().flat_map(|answer| answer.text.lines()) {
                out.verbatim("", line);
            }
        }
    })
}

pub fn answers_json(
    shares: &[QuestionShare],
    answers: &[Result<ExplorerAnswer, String>],
    usage: Usage,
) -> String {
    let parts = shares.iter().zip(answers).map(|(share, answer)| {
        let part = Some(&share.part).filter(|part| !part.is_empty());
        let given = answer.as_ref().ok();
        json!({
            "part": part,
            "found": given.is_some_and(|it| it.found),
            "answer": given.map(|it| &it.text),
            "error": answer.as_ref().err(),
        })
    });
    json::encode(&json!({ "answers": Vec::from_iter(parts), "usage": json::usage(usage) }))
}

/// Says what the agents used. It is empty if they reported no usage.
pub fn cost(usage: Usage) -> String {
    let usage_parts = usage_parts(usage);
    if usage_parts.is_empty() {
        String::new()
    } else {
        dim(format!("It took {}.", list(usage_parts))).to_string()
    }
}
