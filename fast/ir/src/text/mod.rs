//! The text form.
//!
//! ```text
//! call (Reference Int) Int                   or: loop
//! b0 1:                                      a block and its frequency
//!   v0 Reference = Parameter 0
//!   v1 Int = Parameter 1
//!   Guard Ne NotNull (v0 null) @ Reexecute Propagate m1:4 [v0 _] locked v0 < m0:9 [v1]
//!   v2 Int = Load I32 Field c3 +12 (v0)
//!   Branch Lt (v2 v1) -> b1 b2
//! b3 1 from b1 b2:                           the order of a merge's phi inputs
//! ```
//!
//! Constants are written in place: `5`, `5L`, `0.5f`, `0.5d`, `null`, `o1` (object), `c1` (class), `m1`
//! (method), `thread`. A site is its frames from the innermost, then `elided (…)` and
//! `object x0 c2 {8 Int v1}` if it has such. `;` starts a comment.

mod parse;
mod print;

pub use parse::{ParseError, parse};
