//! The secrets of the environment stay out of output, briefs and commits.
