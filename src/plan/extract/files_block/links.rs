//! Reads the file that a Markdown link in a Files block stands for.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::plan::path;

/// The line with each link replaced by the path of its file, in a code span.
pub fn without_links(line: &str) -> Cow<'_, str> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|[ *(,])`?\[([^\]]+)\]\(<?([^()]*(?:\([^()]*\)[^()]*)*?)>?\)`?")
            .expect("the pattern is valid")
    });
    if !line.contains("](") {
        return line.into();
    }
    LINK.replace_all(line, |link: &Captures| {
        format!(
            "{}`{}`",
            &link[1],
            file(link[2].trim_matches(['`', '*']), &link[3])
        )
    })
}

/// The target is the file, unless it is an address or the text says more of the path. A target that
/// climbs out of the plan's folder is taken from where it arrives.
fn file(text: &str, target: &str) -> String {
    let target = target.replace("%20", " ");
    let is_address = target.contains("://") || target.starts_with('#');
    let target = path::normalise(target.strip_prefix("file://").unwrap_or(&target));
    let target = target.trim_start_matches("../");
    let named = path::normalise(text);
    let is_text_better = is_address || path::is_absolute(target) || named.ends_with(target);
    if path::is_file(&named) && is_text_better || target.is_empty() {
        named
    } else {
        target.to_owned()
    }
}
