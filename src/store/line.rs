//! One record as one line of JSON. Its last field is a checksum of the rest, which 0.1.0 did not
//! write.

use bstr::ByteSlice;
use serde::Serialize;

use crate::error::{Doing, Result};
use crate::id::Digest;

const SUM_FIELD: &str = r#","sum":""#;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checksum {
    Absent,
    Right,
    Wrong,
}

/// `record` has to be a JSON object with at least one field.
pub(super) fn encode(record: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(record).doing(|| "encode a record")?;
    let fields = json.strip_suffix('}').unwrap_or(&json);
    Ok(format!(
        "{fields}{SUM_FIELD}{}\"}}\n",
        sum(fields.as_bytes())
    ))
}

pub(super) fn check(line: &[u8]) -> Checksum {
    let Some((fields, rest)) = line.trim_ascii_end().rsplit_once_str(SUM_FIELD) else {
        return Checksum::Absent;
    };
    match rest.strip_suffix(b"\"}") {
        Some(found) if found == sum(fields).as_bytes() => Checksum::Right,
        Some(found) if !found.contains(&b'"') => Checksum::Wrong,
        _ => Checksum::Absent,
    }
}

fn sum(fields: &[u8]) -> String {
    Digest::of([fields]).as_str()[..8].to_owned()
}
