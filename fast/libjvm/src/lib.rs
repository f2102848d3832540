//! `libjvm.so`: the C functions of `jdk`, as a shared library.
//!
//! `scorch` cannot double as this library. Link-time optimization gives an executable's thread-local variables
//! fixed offsets, which a host program has already taken.

extern crate jdk;
