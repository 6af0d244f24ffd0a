//! What `ask` and `plan` end with.

use serde_json::json;

use super::json;
use super::text::{Text, bad, dim, warn};
use super::text_builder::TextBuilder;
use super::words::{count, list, quoted, some, spent};
use crate::agent::survey::Share;
use crate::agent::{Answer, Usage};
use crate::plan::Plan;

pub fn answers(shares: &[Share], answers: &[Result<Answer, String>]) -> String {
    let mut sheet = TextBuilder::default();
    for (share, answer) in shares.iter().zip(answers) {
        if !share.part.is_empty() {
            sheet.heading(format!("For {}", share.part));
        }
        match answer {
            Ok(answer) if answer.found => {}
            Ok(_) => sheet.line(warn("The repository does not settle this.")),
            Err(why) => sheet.line(bad(format!("No answer: {why}"))),
        }
        // It may hold code, which a break would change.
        answer.iter().flat_map(|answer| answer.text.lines()).for_each(|line| sheet.verbatim("", line));
    }
    sheet.fitted()
}

pub fn answers_json(shares: &[Share], answers: &[Result<Answer, String>], usage: Usage) -> String {
    let parts = shares.iter().zip(answers).map(|(share, answer)| {
        let (found, text) = answer.as_ref().map_or((false, None), |answer| (answer.found, Some(&answer.text)));
        let part = Some(&share.part).filter(|part| !part.is_empty());
        json!({ "part": part, "found": found, "answer": text, "error": answer.as_ref().err() })
    });
    json::encode(&json!({ "answers": parts.collect::<Vec<_>>(), "usage": json::usage(usage) }))
}

/// Empty if the agent reported nothing.
pub fn cost(usage: Usage) -> String {
    let spent = spent(usage);
    if spent.is_empty() { String::new() } else { dim(format!("It took {}.", list(spent))).to_string() }
}

pub fn planned(plan: &Plan, path: &str, usage: Usage) -> String {
    let mut sheet = TextBuilder::default();
    let facts = list([count(plan.tasks.len(), "task")].into_iter().chain(spent(usage)));
    sheet.heading(format!("Wrote {path}: {facts}."));
    let rows = plan
        .tasks
        .iter()
        .map(|task| vec![Text::from(format!("  {}", task.id)), Text::from(&task.title), dim(some(&task.files, 1))]);
    sheet.table(rows.collect(), 1);
    sheet.heading("Read it, and then");
    let run = format!("git sdd run {}", quoted(path));
    sheet.offers(&[
        (format!("{run} --dry-run"), "see how it is understood".to_owned()),
        (run, "carry it out".to_owned()),
    ]);
    sheet.fitted()
}

pub fn planned_json(plan: &Plan, path: &str, usage: Usage) -> String {
    let tasks = plan.tasks.iter().map(|task| json!({ "id": task.id, "title": task.title, "files": task.files }));
    json::encode(&json!({ "plan": path, "tasks": tasks.collect::<Vec<_>>(), "usage": json::usage(usage) }))
}
