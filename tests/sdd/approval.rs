//! What has to be approved or permitted before it runs or reaches a brief.
