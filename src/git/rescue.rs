//! Keeps objects that may be the user's under rescue refs, when they would otherwise be lost.

use super::Repo;
use crate::error::Result;
use crate::id::ObjectId;

/// The prefix of the rescue refs. git-sdd never deletes one.
pub const RESCUED: &str = "refs/sdd-rescued/";

/// The name of the rescue ref for `target`, which used to be known as `name`.
pub fn rescued_as(name: &str, target: &ObjectId) -> String {
    format!("{RESCUED}{name}-{}", target.short())
}

impl Repo {
    /// Keeps `target` under a rescue ref, and leaves the notice that `notice` makes from that ref's name. Parallel
    /// steps detect the same loss, so only the step that creates the ref leaves the notice.
    pub(super) fn rescue_with_notice(
        &self,
        name: &str,
        target: &ObjectId,
        notice: impl Fn(&str) -> String,
    ) -> Result<()> {
        let kept = rescued_as(name, target);
        if self.inner.find_object(self.oid(target)?, None).is_err() {
            self.notify(&format!("{name} is gone, and git has pruned {target}, which it pointed to."))
        } else if self.swap_ref(&kept, None, target)? {
            self.notify(&notice(&kept))
        } else {
            Ok(())
        }
    }
}
