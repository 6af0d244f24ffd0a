//! Keeps `ssh` usable in a user namespace. A `setup` that fetches private dependencies needs it.
//!
//! In a user namespace, root's files seem to belong to `nobody`. `ssh` refuses to start if its
//! configuration includes a file that belongs to neither root nor the user, and many distributions
//! ship such an include. So the included files are covered with copies that the user owns.

use std::fs;
use std::path::{Path, PathBuf};

use crate::git::dir_paths;

pub const INCLUDED_DIR: &str = "/etc/ssh/ssh_config.d";

/// This limit ends a cycle of includes.
const MAX_COPIES: usize = 64;

/// The path and content of each copy to put in `dir`. A file that is included from elsewhere gets a
/// copy in `dir` too.
pub fn copies(dir: &Path) -> Vec<(PathBuf, String)> {
    let mut pending: Vec<_> = dir_paths(dir).map(|path| (path.clone(), path)).collect();
    let mut copies = Vec::new();
    let mut nested = 0;
    while let Some((source, copy)) = pending.pop() {
        let Ok(text) = fs::read_to_string(source) else {
            continue;
        };
        let mut content = String::new();
        for line in text.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [word, path]
                    if word.eq_ignore_ascii_case("include")
                        && is_file(path)
                        && nested < MAX_COPIES =>
                {
                    nested += 1;
                    let copy = dir.join(format!(".included-{nested}"));
                    content += &format!("Include {}\n", copy.display());
                    pending.push((path.into(), copy));
                }
                _ => content += &format!("{line}\n"),
            }
        }
        copies.push((copy, content));
    }
    copies
}

fn is_file(path: &str) -> bool {
    path.starts_with('/') && Path::new(path).is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_included_from_elsewhere_is_copied_too() {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("ssh_config.d");
        let policy = root.path().join("policy");
        fs::create_dir(&dir).unwrap();
        fs::write(&policy, "Ciphers a\n").unwrap();
        fs::write(
            dir.join("50.conf"),
            format!("Match final all\n  Include {}\n", policy.display()),
        )
        .unwrap();
        let nested = dir.join(".included-1");
        let outer = format!("Match final all\nInclude {}\n", nested.display());
        assert_eq!(
            copies(&dir),
            [
                (dir.join("50.conf"), outer),
                (nested, "Ciphers a\n".to_owned())
            ]
        );
    }
}
