//! The POWER target: encodings against binutils, and behaviour under qemu.

mod encoding;
mod macros;
mod optimized;
mod ordering;
mod selection;
mod world;
