//! The restrictions in a repository's Codex settings. Our `--sandbox` flag would replace its permission profile.

use serde_json::{Map, Value};

use super::set;

/// The table of a profile whose paths are relative to the worktree.
pub(super) const WORKSPACE: &str = ":workspace_roots";

/// Takes from the chosen profile, and from those that it extends, the paths that are denied or only to be read.
pub(super) fn restrict(restrictions: &mut Map<String, Value>, file: &Value) {
    let profiles = &file["permissions"];
    let chosen = std::iter::successors(file["default_permissions"].as_str(), |name| profiles[name]["extends"].as_str());
    // Profiles may extend each other in a circle.
    for name in chosen.take(profiles.as_object().map_or(0, Map::len)) {
        for (path, access) in profiles[name]["filesystem"].as_object().into_iter().flatten() {
            if is_denial(access) && !path.starts_with(':') {
                set(restrictions, &["filesystem", path], "deny".into());
            }
            for (below, access) in access.as_object().into_iter().flatten() {
                let is_known = restrictions.get("filesystem").is_some_and(|paths| paths[path].get(below).is_some());
                if is_denial(access) {
                    set(restrictions, &["filesystem", path, below], "deny".into());
                } else if access == "read" && path == WORKSPACE && below != "." && !is_known {
                    set(restrictions, &["filesystem", path, below], "read".into());
                }
            }
        }
    }
}

fn is_denial(access: &Value) -> bool {
    access == "deny" || access == "none"
}
