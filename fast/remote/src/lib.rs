//! The compile server and its client.
//!
//! A server does two things. It runs the optimizer, whose questions travel to the client. And it keeps
//! *shelves* of cache entries for clients, which it does not look into: whoever fetches one validates it as
//! it would an entry of its own cache.

mod channel;
pub mod client;
mod keys;
pub mod message;
mod renumber;
mod seal;
pub mod server;
#[cfg(test)]
mod tests;
mod tls;

pub use keys::{Keys, PublicKey};
pub use renumber::Renumbering;
pub use tls::PROTOCOL;

/// A peer's text as part of one line of a log. The escapes are JSON's, so a line of JSON keeps its meaning.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') {
            true => line += &format!("\\u{:04x}", u32::from(letter)),
            false => line.push(letter),
        }
    }
    line
}
