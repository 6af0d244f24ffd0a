//! Reads JUnit XML. The format has no standard, so this takes every `<testcase>` wherever it
//! stands, and leaves it to each runner to make an id of the names.

use std::fs;
use std::path::Path;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::results::TestOutcome;

/// One `<testcase>`. An attribute that is missing is empty.
#[derive(Debug, PartialEq)]
pub struct JunitCase {
    /// The names of the enclosing `<testsuite>` elements, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    /// The `file` attribute of the case or else of the nearest suite, as it is written.
    pub file: String,
    pub outcome: TestOutcome,
    /// The `type` attribute of the case's `<error>`.
    pub error_type: String,
    /// The failure or the reason to skip, and then what the test printed. It is empty for a pass.
    pub output: String,
}

#[derive(Debug, Default)]
pub struct JunitReport {
    pub cases: Vec<JunitCase>,
    /// Whether the document ends early or is malformed. The cases before that point are kept.
    pub cut_short: bool,
}

/// Returns nothing if the file is missing or holds no JUnit report.
pub fn read(path: &Path) -> Option<JunitReport> {
    // Some runners copy the bytes that a test printed, whatever their encoding.
    parse(&String::from_utf8_lossy(&fs::read(path).ok()?))
}

fn parse(xml: &str) -> Option<JunitReport> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut parser = JunitParser::default();
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => parser.open(&tag),
            Ok(Event::End(tag)) => parser.close(tag.name().as_ref()),
            Ok(Event::Text(text)) => parser.push_text(&text),
            Ok(Event::CData(text)) => parser.push_text(&text),
            Ok(Event::GeneralRef(reference)) => match reference.resolve_char_ref() {
                Ok(Some(character)) => parser.push_text(character.encode_utf8(&mut [0; 4])),
                _ => {
                    parser.push_text(resolve_predefined_entity(&reference).unwrap_or_default());
                }
            },
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    parser.is_junit.then_some(JunitReport {
        cases: parser.cases,
        cut_short: parser.depth > 0,
    })
}

#[derive(Default)]
struct JunitParser {
    is_junit: bool,
    depth: usize,
    /// The name and the file of each open suite.
    suites: Vec<(String, String)>,
    case: Option<JunitCase>,
    /// The `message` attribute of the open element, which its text often repeats.
    message: String,
    text: String,
    printed: String,
    cases: Vec<JunitCase>,
}

impl JunitParser {
    fn open(&mut self, tag: &BytesStart<'_>) {
        self.depth += 1;
        self.text.clear();
        self.message = attribute(tag, "message");
        let file = || match (attribute(tag, "file"), self.suites.last()) {
            (own, Some((_, inherited))) if own.is_empty() => inherited.clone(),
            (own, _) => own,
        };
        match tag.name().as_ref() {
            "testsuites" => self.is_junit = true,
            "testsuite" => {
                self.is_junit = true;
                self.suites.push((attribute(tag, "name"), file()));
            }
            "error" => {
                if let Some(case) = &mut self.case {
                    case.error_type = attribute(tag, "type");
                }
            }
            "testcase" => {
                // GoogleTest and CTest mark a test that is turned off by an attribute alone.
                let outcome = match attribute(tag, "status").as_str() {
                    "notrun" | "disabled" | "skipped" => TestOutcome::Skipped,
                    _ => TestOutcome::Passed,
                };
                self.printed.clear();
                self.case = Some(JunitCase {
                    suites: self.suites.iter().map(|(name, _)| name.clone()).collect(),
                    class: attribute(tag, "classname"),
                    name: attribute(tag, "name"),
                    file: file(),
                    outcome,
                    error_type: String::new(),
                    output: String::new(),
                });
            }
            _ => {}
        }
    }

    fn push_text(&mut self, text: &str) {
        if self.case.is_some() {
            self.text.push_str(text);
        }
    }

    /// The `flaky...` and `rerun...` elements of a retried test are ignored, since its own
    /// `<failure>` is there exactly if its last try failed.
    fn close(&mut self, name: &str) {
        self.depth = self.depth.saturating_sub(1);
        if name == "testsuite" {
            self.suites.pop();
        }
        let Some(case) = &mut self.case else { return };
        match name {
            "failure" | "error" | "skipped" => {
                if name != "skipped" {
                    case.outcome = TestOutcome::Failed;
                } else if case.outcome != TestOutcome::Failed {
                    case.outcome = TestOutcome::Skipped;
                }
                if !self.text.contains(self.message.trim()) {
                    push_paragraph(&mut case.output, &self.message);
                }
                push_paragraph(&mut case.output, &self.text);
            }
            "system-out" | "system-err" => push_paragraph(&mut self.printed, &self.text),
            "testcase" => {
                if case.outcome != TestOutcome::Passed {
                    push_paragraph(&mut case.output, &self.printed);
                }
                self.cases.extend(self.case.take());
            }
            _ => {}
        }
    }
}

fn push_paragraph(output: &mut String, text: &str) {
    let text = text.trim();
    if !output.is_empty() && !text.is_empty() {
        output.push('\n');
    }
    output.push_str(text);
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    let Ok(Some(attribute)) = tag.try_get_attribute(name) else {
        return String::new();
    };
    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
    value
        .unwrap_or_else(|_| attribute.value.clone())
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(xml: &str) -> Vec<String> {
        let line = |case: JunitCase| {
            let suites = case.suites.join("/");
            format!(
                "{suites}|{}|{}|{}|{:?}|{}",
                case.file, case.class, case.name, case.outcome, case.output
            )
        };
        let cases = parse(xml).unwrap().cases;
        cases.into_iter().map(line).collect()
    }

    #[test]
    fn every_case_is_read_wherever_it_stands() {
        let xml = r#"<?xml version="1.0"?><testsuites>
            <testcase name="a &amp; b"><system-out>unwanted</system-out></testcase>
            <testsuite name="outer" file="f.js"><testsuite name="inner">
              <testcase classname="C" name="fails"><system-err><![CDATA[<log>]]></system-err>
                <failure message="1 &lt; 2">because 1 &lt; 2&#33;</failure></testcase>
              <testcase name="errs" file="g.js"><error message="boom"/><skipped/></testcase>
            </testsuite>
            <testcase name="skips"><skipped message="later"/></testcase>
            <testcase name="off" status="notrun"/>
            <testcase name="retried"><flakyFailure message="once">trace</flakyFailure></testcase>
            </testsuite></testsuites>"#;
        let expected = [
            "|||a & b|Passed|",
            "outer/inner|f.js|C|fails|Failed|because 1 < 2!\n<log>",
            "outer/inner|g.js||errs|Failed|boom",
            "outer|f.js||skips|Skipped|later",
            "outer|f.js||off|Skipped|",
            "outer|f.js||retried|Passed|",
        ];
        assert_eq!(summary(xml), expected);
        assert!(!parse(xml).unwrap().cut_short);
    }

    #[test]
    fn a_document_that_ends_early_keeps_its_whole_cases() {
        let xml = r#"<testsuite name="s"><testcase name="a"/><testcase name="b"><fail"#;
        assert_eq!(summary(xml), ["s|||a|Passed|"]);
        assert!(parse(xml).unwrap().cut_short);
    }

    #[test]
    fn other_files_are_no_report() {
        for text in ["", "plain text", "<project><name>x</name></project>"] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}
