//! Method patterns, as in `-Xjit:limit={java/lang/String.*|*.hashCode()I}`.

use serde::{Deserialize, Serialize};

/// Alternatives separated by `|`, in which `*` stands for any text and `?` for any one byte.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodPattern(pub String);

impl MethodPattern {
    /// Whether the whole of `method`, spelled `java/lang/String.length()I`, matches.
    pub fn matches(&self, method: &str) -> bool {
        self.0.split('|').any(|alternative| wildcard_match(alternative.as_bytes(), method.as_bytes()))
    }
}

fn wildcard_match(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| wildcard_match(rest, &text[skipped..])),
        ([wanted, rest @ ..], [found, text @ ..]) => {
            (*wanted == b'?' || wanted == found) && wildcard_match(rest, text)
        }
        (_, []) => false,
    }
}
