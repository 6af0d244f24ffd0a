//! What may be the user's and would otherwise be lost, and the notices that tell them of such things.

use super::Repo;
use crate::error::Result;
use crate::id::ObjectId;

/// Git-sdd never deletes a ref under this.
pub const RESCUED: &str = "refs/sdd-rescued/";

/// The ref that keeps `target`, which was known as `name`.
pub fn rescued_as(name: &str, target: &ObjectId) -> String {
    format!("{RESCUED}{name}-{}", target.short())
}

impl Repo {
    /// Steps that run side by side miss the same things, and only the first tells of each.
    pub(super) fn rescue_and_tell(&self, name: &str, target: &ObjectId, notice: impl Fn(&str) -> String) -> Result<()> {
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
