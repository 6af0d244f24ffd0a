//! Finds the dependencies that a manifest names by their path.

use std::sync::LazyLock;

use regex::Regex;

use super::ecosystems::ECOSYSTEMS;
use super::project_dir::{ProjectDir, dirs_above};
use crate::distinct::distinct;
use crate::plan::{Tree, path};

/// The paths, from the top, that the `manifests` in `dir` name as dependencies. Some may be files
/// of another kind, such as a binary's source.
pub fn of(dir: &ProjectDir, manifests: &[&str]) -> Vec<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let leads = r#"\bpath"?\s*[=:]>?\s*["']?|"(?:file|link|portal):|=>\s+|"url":\s*"|^(?:-e\s+|use\s+|\s*)"#;
        let pattern =
            format!(r"(?m)(?:{leads})(\.\.?(?:/[\w@.+-]+)*)|\bpath\s*[=:]\s*.?([\w@-][\w@./+-]*)");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let mut found = Vec::new();
    for text in manifests.iter().filter_map(|name| dir.text(name)) {
        let written = NAMED
            .captures_iter(&text)
            .filter_map(|it| it.get(1).or(it.get(2)));
        found.extend(written.map(|it| {
            path::join(&dir.dir, it.as_str())
                .trim_end_matches('/')
                .to_owned()
        }));
    }
    distinct(found)
}

/// The dependencies of the projects above `paths` that lie outside the repository, as paths from
/// its top such as `../shared`.
pub fn beside_checkout(tree: &dyn Tree, paths: &[String]) -> Vec<String> {
    let manifests: Vec<_> = ECOSYSTEMS
        .iter()
        .flat_map(|it| it.manifests)
        .copied()
        .collect();
    let named = dirs_above(tree, paths)
        .into_iter()
        .flat_map(|dir| of(&dir, &manifests));
    distinct(named.filter(|path| path.starts_with("../")))
}
