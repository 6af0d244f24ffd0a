//! A damaged record or a stale lock does not lock a run.
