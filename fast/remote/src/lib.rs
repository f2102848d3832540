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
pub mod server;
#[cfg(test)]
mod tests;
mod tls;

pub use keys::{Keys, PublicKey};
pub use renumber::Renumbering;
pub use tls::PROTOCOL;
