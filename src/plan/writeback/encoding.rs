//! Reads a progress file as text, and writes it back in the encoding that it had.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding)
}

/// The text with its byte order mark, or `None` if the bytes are no text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    encoding_of(bytes).decode_without_bom_handling_and_without_replacement(bytes)
}

/// `text` in the encoding of the file `old`.
pub fn encode_like(old: &[u8], text: String) -> Vec<u8> {
    match encoding_of(old) {
        encoding if encoding == UTF_16LE => {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        encoding if encoding == UTF_16BE => {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }
        _ => text.into_bytes(),
    }
}
