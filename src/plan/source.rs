//! A plan file's text, and errors that point into it.

use std::ops::Range;

use super::UserCheckout;
use crate::error::{Error, Result};

/// The largest plan that is read. The largest real one that we know of is about 200 KB.
pub const MAX_BYTES: usize = 16 * 1024 * 1024;

pub struct Source {
    /// The file's path from the top of the repository.
    pub path: String,
    /// The file's text, without a byte order mark and with LF line ends.
    pub text: String,
    pub checkout: UserCheckout,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self {
            path: path.to_owned(),
            text,
            checkout: UserCheckout::default(),
        }
    }

    /// Refuses a file that is too large or is not UTF-8.
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::usage(format!(
                "{path} is larger than {} MB, the limit for a plan",
                MAX_BYTES >> 20
            ))
            .hint("split it into several plans, and run them one after another"));
        }
        str::from_utf8(bytes)
            .map(|text| Self::new(path, text))
            .map_err(|cause| {
                let readable = Self::new(
                    path,
                    &String::from_utf8_lossy(&bytes[..cause.valid_up_to()]),
                );
                let end = readable.text.len();
                readable
                    .error(
                        end..end,
                        format!("{path} is not UTF-8 text"),
                        "the next byte cannot be read",
                    )
                    .hint("save it again with the encoding UTF-8")
            })
    }

    /// A usage error that shows the bytes `span` of the text, with `label` under them.
    pub fn error(
        &self,
        span: Range<usize>,
        message: impl Into<String>,
        label: impl Into<String>,
    ) -> Error {
        Error::usage(message).at(&self.path, &self.text, span, label)
    }
}
