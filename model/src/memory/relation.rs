//! Relations between events. `|` is union, `&` intersection, `-` difference and `*` composition.

use std::ops::{BitAnd, BitOr, Mul, Sub};

/// The most events in an execution, counting one initial store for each location.
const EVENTS: usize = 32;

/// Bit `b` of row `a` says that `a` is related to `b`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relation([u32; EVENTS]);

impl Relation {
    pub fn of(events: usize, related: impl Fn(usize, usize) -> bool) -> Self {
        assert!(events <= EVENTS, "the program has too many accesses");
        let mut relation = Self::default();
        for a in 0..events {
            for b in (0..events).filter(|&b| related(a, b)) {
                relation.0[a] |= 1 << b;
            }
        }
        relation
    }

    pub fn relates(self, a: usize, b: usize) -> bool {
        self.0[a] >> b & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// Any number of steps, or none.
    pub fn star(self) -> Self {
        let mut closure = self | Self(std::array::from_fn(|a| 1 << a));
        while closure * closure != closure {
            closure = closure * closure;
        }
        closure
    }

    pub fn is_irreflexive(self) -> bool {
        (0..EVENTS).all(|a| !self.relates(a, a))
    }

    pub fn is_acyclic(self) -> bool {
        (self * self.star()).is_irreflexive()
    }
}

impl BitOr for Relation {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }
}

impl BitAnd for Relation {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }
}

impl Sub for Relation {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & !other.0[a]))
    }
}

impl Mul for Relation {
    type Output = Self;

    fn mul(self, next: Self) -> Self {
        Self(self.0.map(|row| {
            let middles = (0..(u32::BITS - row.leading_zeros()) as usize).filter(|b| row >> b & 1 == 1);
            middles.fold(0, |reached, b| reached | next.0[b])
        }))
    }
}
