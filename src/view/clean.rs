//! Renders `git sdd clean`: what it removed or would remove, and what it keeps.

use super::text::{Text, bold, dim, warn};
use super::text_builder::screen;
use super::words::{count, list_some};
use crate::distinct::distinct;
use crate::git::RESCUED_REFS;
use crate::ops::clean::{Leftovers, SizedDir};

const BRANCHES_NAMED: usize = 6;

pub fn cleaned(leftovers: &Leftovers, dry_run: bool) -> String {
    let Leftovers {
        worktrees,
        branches,
        refs,
        records,
        slots,
        in_use,
        losses,
        squashes,
        rescued,
        set_aside,
        ..
    } = leftovers;
    screen(|out| {
        let with_size = |dir: &SizedDir| {
            Text::from(dir.path.to_string_lossy()) + dim(format!(" ({})", size(dir.bytes)))
        };
        if leftovers.is_empty() {
            out.line("There is nothing to remove.");
        } else {
            out.heading(if dry_run { "Would remove" } else { "Removed" });
            out.commands("worktrees", worktrees.iter().map(with_size));
            if !branches.is_empty() {
                let names = Vec::from_iter(branches.iter().map(|(branch, _)| branch));
                out.field("branches", [list_some(&names, BRANCHES_NAMED)]);
            }
            out.field(
                "attempts",
                (!refs.is_empty()).then(|| count(refs.len(), "ref")),
            );
            out.commands("records", records.iter().map(with_size));
            out.commands("cached", slots.iter().map(with_size));
            out.field(
                if dry_run { "--force" } else { "dropped" },
                losses.iter().map(|loss| warn(loss.to_string())),
            );
            out.line(bold(format!(
                "{} {}.",
                if dry_run { "That would free" } else { "Freed" },
                size(leftovers.bytes())
            )));
        }
        for squash in distinct(squashes.iter().map(|(squash, _)| squash.rev.commit.short())) {
            out.line(format!(
                "{squash} holds commits of the run as a squash. Their tasks are done wherever it \
                 is."
            ));
        }
        for (branch, top) in in_use {
            out.line(format!(
                "{branch} stays: it is checked out in {}.",
                top.display()
            ));
        }
        for dir in set_aside {
            out.line(format!(
                "{} stays: it holds what git cannot store.",
                dir.display()
            ));
        }
        if *rescued > 0 {
            out.line(format!(
                "What may be yours stays, in {}: `git for-each-ref {RESCUED_REFS}`.",
                count(*rescued, "ref")
            ));
        }
    })
}

fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes if bytes < 999_500.0 => format!("{:.0} kB", bytes / 1e3),
        bytes if bytes < 999_950_000.0 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn sizes_take_the_unit_that_fits() {
        assert_eq!(
            [4096, 999_600, 12_340_000, 2_500_000_000].map(size),
            ["4 kB", "1.0 MB", "12.3 MB", "2.5 GB"]
        );
    }
}
