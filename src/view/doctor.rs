//! Renders `git sdd doctor`: each finding, with a hint on how to fix it.

use serde_json::json;

use super::json;
use super::text::{bad, dim, good, warn};
use super::text_builder::screen;
use super::words::{count, sentence};
use crate::ops::doctor::{DoctorFinding, FindingLevel};

pub fn diagnosis(findings: &[DoctorFinding]) -> String {
    screen(|out| {
        let width = findings.iter().map(|it| it.topic.len()).max().unwrap_or(0) + 2;
        for finding in findings {
            let sign = match finding.level {
                FindingLevel::Fine => good("✓ "),
                FindingLevel::Note => warn("! "),
                FindingLevel::Fault => bad("✗ "),
            };
            out.item(sign + dim(finding.topic).padded(width), &finding.text);
            if let Some(hint) = &finding.hint {
                out.item(" ".repeat(width + 2), dim(sentence(hint)));
            }
        }
        out.heading(
            match findings
                .iter()
                .filter(|it| it.level == FindingLevel::Fault)
                .count()
            {
                0 => "Nothing here would stop a run.".to_owned(),
                faults => format!("{} would stop a run.", count(faults, "finding")),
            },
        );
    })
}

pub fn diagnosis_json(findings: &[DoctorFinding]) -> String {
    json::encode(&json!({ "findings": findings }))
}
