//! The mounts that a worker plans and that `git-sdd worker confine` makes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One difference between the machine's files and those that a confined program sees.
#[derive(Serialize, Deserialize)]
pub enum Mount {
    /// The path and everything under it is read-only, except where a deeper mount says otherwise.
    ReadOnly(PathBuf),
    Writable(PathBuf),
    /// The writable directory `by` appears at `path`, which need not exist if it is in a read-only
    /// directory.
    Replaced {
        path: PathBuf,
        by: PathBuf,
    },
    /// The directory's files can be read, and what the program writes there is discarded when the
    /// program ends. If the kernel refuses an overlay, the directory stays read-only. `scratch` is
    /// an unused path for the overlay's own files.
    Layered {
        path: PathBuf,
        scratch: PathBuf,
    },
}
