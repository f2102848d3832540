//! Options from environment variables.

use std::os::unix::ffi::OsStrExt;

use super::Refusal;

pub fn options(variable: &str) -> Result<Vec<Vec<u8>>, Refusal> {
    let Some(value) = std::env::var_os(variable) else { return Ok(Vec::new()) };
    eprintln!("Picked up {variable}: {}", value.display());
    split(value.as_bytes()).ok_or_else(|| Refusal::Option(format!("Unmatched quote in {variable}")))
}

/// Splits at white space outside quotes, and drops the quotes. `None` if one is left open.
pub fn split(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    for &byte in text.iter().chain(b" ") {
        match quote {
            Some(open) if byte == open => quote = None,
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            None if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}
