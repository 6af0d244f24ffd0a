//! Splits and joins paths as git stores them: from the top of the repository, which is `""`.
//!
//! `plan::path` is for paths as plans write them, with line ranges, backslashes and placeholders.

use unicode_normalization::UnicodeNormalization;

use crate::plan::wording::Strings;

/// The one spelling of a path: in Unicode's composed form (NFC), with no `.` and no empty
/// component.
pub fn canonical(path: &str) -> String {
    let path = path
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .joined("/");
    if path.is_ascii() {
        path
    } else {
        path.nfc().collect()
    }
}

/// The path itself, then each directory above it, ending with `""` for the top.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0))
}

/// Splits a path into its directory, which is `""` at the top, and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The inverse of [`split`].
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() {
        name.to_owned()
    } else {
        format!("{dir}/{name}")
    }
}
