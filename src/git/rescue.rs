//! Keeps objects that may be the user's under rescue refs, when they would otherwise be lost.

use super::Repo;
use crate::error::Result;
use crate::id::ObjectId;

/// The prefix of the rescue refs. git-sdd never deletes one.
pub const RESCUED_REFS: &str = "refs/sdd-rescued/";

/// The name of the rescue ref for `target`, which used to be known as `name`.
pub fn rescue_ref_name(name: &str, target: &ObjectId) -> String {
    format!("{RESCUED_REFS}{name}-{}", target.short())
}

impl Repo {
    /// Keeps `target` under a rescue ref, and leaves the notice that `notice` makes from that ref's
    /// name. Parallel steps detect the same loss, so only the step that creates the ref leaves the
    /// notice.
    pub(super) fn rescue_with_notice(
        &self,
        name: &str,
        target: &ObjectId,
        notice: impl Fn(&str) -> String,
    ) -> Result<()> {
        let kept = rescue_ref_name(name, target);
        if self.inner.find_object(self.oid(target)?, None).is_err() {
            self.leave_notice(&format!(
                "{name} is gone, and git has pruned {target}, which it pointed to."
            ))
        } else if self.swap_ref(&kept, None, target)? {
            self.leave_notice(&notice(&kept))
        } else {
            Ok(())
        }
    }
}
