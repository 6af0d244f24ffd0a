//! Decides whether a fenced block can be the whole content of a file.

use super::Refusal;
use crate::plan::blocks::Block;
use crate::plan::path;
use crate::plan::wording::{ProseWords, has_prefix, has_substring, has_suffix, is_listed_in};

/// Each entry has the fence tags and the file extensions of one language.
const LANGUAGES: [&str; 15] = [
    "sh bash shell zsh bats",
    "py python python3 pyi",
    "js javascript mjs cjs jsx",
    "ts typescript mts cts tsx",
    "rs rust",
    "rb ruby",
    "go golang",
    "kt kotlin kts",
    "cs csharp",
    "c h cpp c++ cc hpp",
    "md markdown mdx",
    "yml yaml",
    "json jsonc",
    "txt text plaintext",
    "diff patch",
];
const ELLIPSES: &[&str] = &["...", "…"];
const COMMENT_MARKS: [&str; 7] = ["//", "#", "--", "/*", "{/*", "<!--", "(*"];
/// Phrases in a comment that show that the author left something out, or that the block is only a
/// part of a file.
const OMISSIONS: &str = "existing-code existing-imports rest-of unchanged omitted same-as \
                         as-before todo fixme tbd snip your-code goes-here add-to add-after \
                         add-before add-this add-these append-to insert-after insert-before \
                         replace-with fill-in";

/// Whether the block's tag is the language of `file`. A block with no tag matches any file, unless
/// it is a diff.
pub fn matches_language(fence: &Block, file: &str) -> bool {
    let Some(tag) = fence.fence_tag().map(str::to_lowercase) else {
        return false;
    };
    match path::extension(file).map(str::to_lowercase) {
        _ if tag.is_empty() => !super::diff::is_diff(fence),
        Some(extension) => {
            extension == tag
                || LANGUAGES
                    .iter()
                    .any(|names| is_listed_in(&tag, names) && is_listed_in(&extension, names))
        }
        None => {
            path::name(file).to_lowercase().starts_with(&tag)
                || fence.content.trim_start().starts_with("#!")
        }
    }
}

/// The text of the comment, if `line` is one.
fn comment(line: &str) -> Option<&str> {
    let line = line.trim();
    let text = COMMENT_MARKS
        .iter()
        .find_map(|mark| line.strip_prefix(mark))?;
    Some(text.trim_end_matches(['*', '/', '}', '-', '>']).trim())
}

/// The path in a first line such as `// src/cart.ts`.
pub fn caption<'a>(fence: &Block<'a>) -> Option<&'a str> {
    let text = comment(fence.content.lines().next()?)?;
    let text = text.strip_prefix("File:").map_or(text, str::trim);
    Some(text).filter(|text| !text.contains(' ') && !text.starts_with('!') && path::is_file(text))
}

/// Refuses a block that cannot be the whole of `file`.
pub fn is_whole(fence: &Block, file: &str) -> Result<(), Refusal> {
    let code = fence.code();
    let is_document = path::is_document(file);
    let is_plain = fence
        .fence_tag()
        .is_some_and(|tag| is_listed_in(tag, "text txt gitignore ini env dotenv"));
    let first = code.lines().find(|line| !line.trim().is_empty());
    let count = |bracket| code.matches(bracket).count();
    let second = code.lines().nth(1).unwrap_or("");
    let flaw = if !matches_language(fence, file) && !is_plain {
        "is in another language".to_owned()
    } else if first.is_none_or(|first| first.starts_with(char::is_whitespace)) {
        "is empty or starts indented, like a fragment".to_owned()
    } else if let Some(line) = code.lines().find(|line| is_omission(line, is_document)) {
        format!("leaves something out at {:?}", line.trim())
    } else if !is_document && (count('{') != count('}') || count('[') != count(']')) {
        "has brackets that do not pair, like a fragment".to_owned()
    } else if code
        .lines()
        .filter(|line| line.trim_start().starts_with("```"))
        .count()
        % 2
        == 1
        || code.contains("\\`\\`\\`")
    {
        "holds a fence that is escaped or does not close".to_owned()
    } else if caption(fence).is_some() && (is_document || has_prefix(second, &["#!", "<?"])) {
        "opens with its own path, where that cannot stay".to_owned()
    } else if file.ends_with(".json")
        && serde_json::from_str::<serde::de::IgnoredAny>(&code).is_err()
    {
        "is not valid JSON".to_owned()
    } else {
        return Ok(());
    };
    Err(format!("the block for {file} {flaw}"))
}

fn is_omission(line: &str, is_document: bool) -> bool {
    let bare = line.trim().trim_matches([',', ';', '[', ']', '(', ')']);
    let remark = comment(line).or_else(|| {
        [" // ", " # ", "/* "]
            .iter()
            .find_map(|mark| comment(&line[line.find(mark)?..]))
    });
    ELLIPSES.contains(&bare)
        || !is_document
            && has_substring(
                line,
                &["{ ... }", "{...}", "(...)", "[...]", ": ...", "= ..."],
            )
        || has_prefix(bare, &["... ", "… "])
        || (remark.filter(|_| !(is_document && line.starts_with('#')))).is_some_and(|text| {
            has_prefix(text, ELLIPSES)
                || has_suffix(text, ELLIPSES)
                || ProseWords::of(text).contains_any(OMISSIONS)
                || ProseWords::of(text).starts_with_any("existing other keep")
        })
}
