//! What `doctor` found, each finding with its cure.

use serde_json::json;

use super::json;
use super::text::{bad, dim, good, warn};
use super::text_builder::TextBuilder;
use super::words::{count, sentence};
use crate::ops::doctor::{Level, Observation};

pub fn diagnosis(seen: &[Observation]) -> String {
    let mut sheet = TextBuilder::default();
    let width = seen.iter().map(|it| it.topic.len()).max().unwrap_or(0) + 2;
    for Observation { topic, level, text, cure } in seen {
        let sign = match level {
            Level::Fine => good("✓ "),
            Level::Note => warn("! "),
            Level::Fault => bad("✗ "),
        };
        sheet.item(sign + dim(topic).padded(width), text);
        cure.iter().for_each(|cure| sheet.item(" ".repeat(width + 2), dim(sentence(cure))));
    }
    sheet.heading(match seen.iter().filter(|it| it.level == Level::Fault).count() {
        0 => "Nothing here would stop a run.".to_owned(),
        faults => format!("{} would stop a run.", count(faults, "finding")),
    });
    sheet.fitted()
}

pub fn diagnosis_json(seen: &[Observation]) -> String {
    json::encode(&json!({ "findings": seen }))
}
