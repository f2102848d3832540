//! I37, A12: the methods that are always worth inlining.

use serde::{Deserialize, Serialize};

use crate::{Decision, Settings};

/// Decides whether a method is always worth inlining.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Callee<'a> {
    /// The internal name of its class.
    pub class: &'a str,
    pub name: &'a str,
    pub native: bool,
    /// The compiler has an intrinsic for it, and that is switched on.
    pub intrinsic: bool,
    /// `@ForceInline`, or a lambda form.
    pub forced: bool,
    /// `@IntrinsicCandidate`.
    pub intrinsic_candidate: bool,
}

impl Decision for Callee<'_> {
    const NAME: &'static str = "alwaysWorth";
    type Outcome = bool;

    fn decide(&self, settings: &Settings) -> bool {
        if self.native {
            return self.intrinsic;
        }
        let listed = match self.class {
            "jdk/internal/misc/Unsafe" | "sun/misc/Unsafe" => true,
            "java/lang/String" => matches!(self.name, "charAt" | "length" | "isEmpty" | "coder" | "isLatin1"),
            "java/lang/StringLatin1" | "java/lang/StringUTF16" => self.name == "charAt",
            "java/util/HashMap" => matches!(self.name, "get" | "hash"),
            "java/util/ArrayList" => matches!(self.name, "get" | "elementData"),
            class => class.starts_with("java/util/concurrent/atomic/"),
        };
        // Many candidates are large loops, which I46 judges like any other method.
        let candidate = self.intrinsic_candidate && !self.intrinsic && settings.inlining.scaled_sizes;
        listed || self.forced || candidate
    }
}
