//! Comparisons of two values of one kind.

use std::cmp::Ordering;

use abi::Kind;

/// The `U` forms compare integers as unsigned. For floats they also hold when an operand is NaN, as
/// `Ne` does. References have only `Eq` and `Ne`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    ULt,
    ULe,
    UGt,
    UGe,
}

use Condition::*;

impl Condition {
    pub const ALL: [Self; 10] = [Eq, Ne, Lt, Le, Gt, Ge, ULt, ULe, UGt, UGe];

    /// The condition that holds exactly when this one does not.
    pub const fn negated(self, kind: Kind) -> Self {
        let integer = [Ne, Eq, Ge, Gt, Le, Lt, UGe, UGt, ULe, ULt];
        let floating = [Ne, Eq, UGe, UGt, ULe, ULt, Ge, Gt, Le, Lt];
        if kind.is_floating() { floating[self as usize] } else { integer[self as usize] }
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Self {
        [Eq, Ne, Gt, Ge, Lt, Le, UGt, UGe, ULt, ULe][self as usize]
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, ULt | ULe | UGt | UGe)
    }

    /// Whether it holds for two longs, or two sign-extended ints.
    pub fn holds_for(self, a: i64, b: i64) -> bool {
        self.accepts(Some(if self.is_unsigned() { (a as u64).cmp(&(b as u64)) } else { a.cmp(&b) }))
    }

    /// Whether it holds for operands in this order; `None` is unordered.
    pub const fn accepts(self, ordering: Option<Ordering>) -> bool {
        match ordering {
            Some(Ordering::Less) => matches!(self, Ne | Lt | Le | ULt | ULe),
            Some(Ordering::Equal) => matches!(self, Eq | Le | Ge | ULe | UGe),
            Some(Ordering::Greater) => matches!(self, Ne | Gt | Ge | UGt | UGe),
            None => matches!(self, Ne) || self.is_unsigned(),
        }
    }
}
