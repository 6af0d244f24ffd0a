//! The async runtime, which only the commands that run steps have to start.

use crate::error::{Doing, Result};

/// Runs `work` on this thread, and returns without waiting for any background task that it has
/// left.
pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .doing(|| "start the runtime")?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    done
}
