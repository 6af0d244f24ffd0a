//! Finds one section of a Markdown document, so that a brief can quote only the part that a task
//! links to.

/// Returns the section whose heading `anchor` names, including that heading.
pub fn section<'a>(markdown: &'a str, anchor: &str) -> Option<&'a str> {
    let slug = |text: &str| {
        text.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let wanted = slug(anchor);
    let headings = headings(markdown);
    let titled = |is_match: &dyn Fn(&str) -> bool| {
        headings
            .iter()
            .position(|heading| is_match(&slug(heading.title)))
    };
    let index = titled(&|title| title == wanted)
        .or_else(|| titled(&|title| title.trim_start_matches(char::is_numeric) == wanted))?;
    let next = headings[index + 1..]
        .iter()
        .find(|heading| heading.level <= headings[index].level);
    Some(markdown[headings[index].start..next.map_or(markdown.len(), |next| next.start)].trim_end())
}

struct SectionHeading<'a> {
    start: usize,
    level: usize,
    title: &'a str,
}

fn headings(markdown: &str) -> Vec<SectionHeading<'_>> {
    let mut headings = Vec::new();
    let mut start = 0;
    let mut fence = None;
    for line in markdown.split_inclusive('\n') {
        let text = line.trim_start_matches('\u{feff}').trim();
        let rest = text
            .chars()
            .next()
            .map_or("", |first| text.trim_start_matches(first));
        let run = &text[..text.len() - rest.len()];
        match fence {
            Some(open) if run.starts_with(open) && rest.is_empty() => fence = None,
            None if run.starts_with("```") || run.starts_with("~~~") => fence = Some(run),
            None if run.starts_with('#') && rest.starts_with([' ', '\t']) => {
                headings.push(SectionHeading {
                    start,
                    level: run.len(),
                    title: rest,
                });
            }
            _ => {}
        }
        start += line.len();
    }
    headings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_runs_to_the_next_heading_of_its_rank() {
        let markdown = "# Top\r\n## 2. Data Model\r\n```sh\n# API\n```\n### Übersicht & \
                        more\nx\n\n## API\ny\n";
        for (anchor, expected) in [
            (
                "data-model",
                Some("## 2. Data Model\r\n```sh\n# API\n```\n### Übersicht & more\nx"),
            ),
            ("übersicht--more", Some("### Übersicht & more\nx")),
            ("API", Some("## API\ny")),
            ("absent", None),
        ] {
            assert_eq!(section(markdown, anchor), expected, "{anchor}");
        }
    }
}
