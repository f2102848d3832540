//! Deciding comparisons, and learning from those that were passed.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use ir::Condition::{self, *};
use ir::{Binary, Constant, Kind, Op, Value};

use super::{Folder, Range, evaluate};

/// A comparison, as far as it can be simplified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Known(bool),
    Open(Condition, Value, Value),
}

/// A set of the ways in which two values can relate, one bit for each of [`INTEGER_WAYS`] or
/// [`FLOATING_WAYS`]. Exchanging the values reverses the bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Orderings(u8);

/// The signed and the unsigned order.
const INTEGER_WAYS: [(Ordering, Ordering); 5] =
    [(Less, Less), (Less, Greater), (Equal, Equal), (Greater, Less), (Greater, Greater)];
const FLOATING_WAYS: [Option<Ordering>; 5] = [Some(Less), None, Some(Equal), None, Some(Greater)];

impl Orderings {
    const ANY: Self = Self(0b11111);
    const SAME_SIGN: Self = Self(0b10101);
    const OPPOSITE_SIGNS: Self = Self(0b01010);

    fn of(condition: Condition, kind: Kind) -> Self {
        const TABLE: [[u8; 2]; 10] = {
            let mut table = [[0; 2]; 10];
            let mut index = 0;
            while index < 50 {
                let (condition, way) = (Condition::ALL[index / 5], index % 5);
                let (signed, unsigned) = INTEGER_WAYS[way];
                let order = if condition.is_unsigned() { unsigned } else { signed };
                table[index / 5][0] |= (condition.accepts(Some(order)) as u8) << way;
                table[index / 5][1] |= (condition.accepts(FLOATING_WAYS[way]) as u8) << way;
                index += 1;
            }
            table
        };
        Self(TABLE[condition as usize][usize::from(kind.is_floating())])
    }

    fn integers(condition: Condition) -> Self {
        Self::of(condition, Kind::Int)
    }

    fn of_ranges(a: Range, b: Range) -> Self {
        let can = |is_possible, condition| if is_possible { Self::integers(condition).0 } else { 0 };
        let overlap = a.low <= b.high && b.low <= a.high;
        let signed = Self(can(a.low < b.high, Lt) | can(overlap, Eq) | can(a.high > b.low, Gt));
        // A negative number is above every natural one when unsigned.
        let mut signs = 0;
        if a.high >= 0 && b.high >= 0 {
            let is_below = a.low.max(0) < b.high;
            let is_above = a.high > b.low.max(0);
            signs |= Self::SAME_SIGN.0 & (can(is_below, Lt) | can(true, Eq) | can(is_above, Gt));
        }
        if a.low < 0 && b.low < 0 {
            signs |= Self::SAME_SIGN.0;
        }
        signs |=
            Self::OPPOSITE_SIGNS.0 & (can(a.low < 0 && b.high >= 0, Lt) | can(a.high >= 0 && b.low < 0, Gt));
        signed.and(Self(signs))
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    fn swapped(self) -> Self {
        Self(self.0.reverse_bits() >> 3)
    }

    fn implies(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    fn decides(self, wanted: Self) -> Option<bool> {
        if self.implies(wanted) { Some(true) } else { (self.and(wanted).0 == 0).then_some(false) }
    }
}

impl Folder<'_> {
    pub fn test(&mut self, condition: Condition, a: Value, b: Value) -> Test {
        if self.graph[a].op.is_unplaced() && !self.graph[b].op.is_unplaced() {
            return self.test(condition.swapped(), b, a);
        }
        let kind = self.graph.kind(a);
        let possible = self.orderings(kind, a, b);
        if let Some(holds) = possible.decides(Orderings::of(condition, kind)) {
            return Test::Known(holds);
        }
        let simpler = match kind {
            Kind::Int | Kind::Long => self.simpler_integer_test(condition, kind, a, b),
            Kind::Reference => self.class_words_of_mirrors(a, b).map(|(a, b)| Test::Open(condition, a, b)),
            Kind::Float | Kind::Double => None,
        };
        match simpler {
            Some(Test::Open(condition, a, b)) => self.test(condition, a, b),
            Some(known) => known,
            None => Test::Open(condition, a, b),
        }
    }

    pub(crate) fn is_known(&mut self, condition: Condition, a: Value, b: Value) -> bool {
        self.test(condition, a, b) == Test::Known(true)
    }

    fn simpler_integer_test(&mut self, condition: Condition, kind: Kind, a: Value, b: Value) -> Option<Test> {
        let special = match (self.graph.integer(b), condition) {
            (Some(constant), _) => self.test_of_comparison(condition, a, constant),
            (None, Eq | Ne) => self.same_class(a, b).map(|is_same| Test::Known(is_same == (condition == Eq))),
            _ => None,
        };
        special.or_else(|| self.rewrite_test(condition, kind, [a, b]))
    }

    /// A test of a value that only depends on how two others relate is a test of those.
    fn test_of_comparison(&self, condition: Condition, value: Value, constant: i64) -> Option<Test> {
        let (x, y, outcomes) = self.outcomes(value, 2)?;
        let holds = |way: usize| u8::from(condition.holds_for(outcomes[way], constant)) << way;
        let wanted = Orderings((0..outcomes.len()).map(holds).sum());
        if let Some(holds) = Orderings::ANY.decides(wanted) {
            return Some(Test::Known(holds));
        }
        let found =
            Condition::ALL.into_iter().find(|&other| Orderings::of(other, self.graph.kind(x)) == wanted);
        found.map(|condition| Test::Open(condition, x, y))
    }

    /// Two values, and what `value` is for each way in which they can relate.
    fn outcomes(&self, value: Value, depth: u32) -> Option<(Value, Value, [i64; 5])> {
        let inputs = self.graph.inputs(value);
        let part = |part: Value, pair: &[Value]| match self.graph.integer(part) {
            Some(constant) => Some([constant; 5]),
            None => self
                .outcomes(part, depth.checked_sub(1)?)
                .filter(|&(x, y, _)| pair == [x, y])
                .map(|all| all.2),
        };
        let (condition, yes, no) = match self.graph[value].op {
            Op::Compare(condition) => (condition, [1; 5], [0; 5]),
            Op::Select(condition) => {
                (condition, part(inputs[2], &inputs[..2])?, part(inputs[3], &inputs[..2])?)
            }
            Op::Binary(Binary::Sub)
                if inputs.iter().all(|&input| matches!(self.graph[input].op, Op::Compare(_))) =>
            {
                let (x, y, left) = self.outcomes(inputs[0], 0)?;
                let right = part(inputs[1], &[x, y])?;
                return Some((x, y, std::array::from_fn(|way| left[way] - right[way])));
            }
            _ => return None,
        };
        let ways = Orderings::of(condition, self.graph.kind(inputs[0])).0;
        Some((
            inputs[0],
            inputs[1],
            std::array::from_fn(|way| if ways >> way & 1 != 0 { yes[way] } else { no[way] }),
        ))
    }

    fn orderings(&self, kind: Kind, a: Value, b: Value) -> Orderings {
        if kind.is_floating() {
            let constants = self.graph.constant(a).zip(self.graph.constant(b));
            return match constants.and_then(|(a, b)| evaluate::floating_order(a, b)) {
                Some(order) => Orderings(1 << FLOATING_WAYS.iter().take_while(|&&way| way != order).count()),
                None => self.relation(a, b),
            };
        }
        match kind {
            _ if a == b => Orderings::integers(Eq),
            Kind::Reference if self.are_distinct(a, b) => Orderings::integers(Ne),
            Kind::Reference => self.relation(a, b),
            _ => self.integer_orderings(kind, a, b, 2),
        }
    }

    fn integer_orderings(&self, kind: Kind, a: Value, b: Value, depth: u32) -> Orderings {
        if a == b {
            return Orderings::integers(Eq);
        }
        let known = self.relation(a, b).and(Orderings::of_ranges(self.range(a), self.range(b)));
        if depth == 0 || self.graph.integer(b).is_some() {
            return known;
        }
        let below =
            |a, b| self.upper_bound(kind, a, b, depth - 1).map_or(Orderings::ANY, Orderings::integers);
        known.and(below(a, b)).and(below(b, a).swapped())
    }

    /// `Lt` or `Le`, if the way in which `a` was computed shows that it is so related to `b`.
    fn upper_bound(&self, kind: Kind, a: Value, b: Value, depth: u32) -> Option<Condition> {
        let bound = |x: Value| {
            let possible = self.integer_orderings(kind, x, b, depth);
            [Lt, Le].into_iter().find(|&condition| possible.implies(Orderings::integers(condition)))
        };
        let is_natural = |x: Value| self.range(x).low >= 0;
        match (self.graph[a].op, self.graph.inputs(a)) {
            (Op::Binary(binary @ (Binary::Add | Binary::Sub)), &[x, y]) => {
                self.range(x).exact(binary, self.range(y), kind)?;
                match (Range::only(0).exact(binary, self.range(y), kind)?.high, bound(x)?) {
                    (..0, _) => Some(Lt),
                    (0, condition) => Some(condition),
                    (1, Lt) => Some(Le),
                    _ => None,
                }
            }
            (Op::Binary(Binary::And), &[x, y]) => {
                [x, y].into_iter().filter(|&x| is_natural(x)).find_map(bound)
            }
            (Op::Binary(Binary::Rem), &[_, y]) if self.range(y).low > 0 => bound(y).map(|_| Lt),
            (Op::Binary(Binary::Shr | Binary::Ushr), &[x, _]) if is_natural(x) => bound(x),
            (Op::Select(Lt | Le), &[x, y, p, q]) if (x, y) == (p, q) => bound(x).or_else(|| bound(y)),
            (Op::Select(Gt | Ge), &[x, y, p, q]) if (x, y) == (q, p) => bound(x).or_else(|| bound(y)),
            _ => None,
        }
    }

    /// Whether two references are surely not the same.
    pub(super) fn are_distinct(&self, a: Value, b: Value) -> bool {
        let is_new = |op| matches!(op, Op::New { .. } | Op::NewArray { .. });
        let differs = |a: Value, b: Value| match (self.graph[a].op, self.graph[b].op) {
            (_, Op::Const(Constant::Null)) => self.is_non_null(a),
            (Op::Const(a), Op::Const(b)) => a != b,
            (a, b) => is_new(a) && (is_new(b) || matches!(b, Op::Const(_) | Op::Parameter(_))),
        };
        a != b && (differs(a, b) || differs(b, a))
    }

    fn relation(&self, a: Value, b: Value) -> Orderings {
        let known = self.relations.get(&self.scopes, &(a.min(b), a.max(b))).unwrap_or(Orderings::ANY);
        if a <= b { known } else { known.swapped() }
    }

    /// From here on, the condition holds.
    pub fn assume(&mut self, condition: Condition, a: Value, b: Value) {
        let kind = self.graph.kind(a);
        if condition == Ne && self.graph.constant(b) == Some(Constant::Null) {
            return self.refine_non_null(a);
        }
        let mut known = self.relation(a, b).and(Orderings::of(condition, kind));
        if matches!(kind, Kind::Int | Kind::Long) {
            let (left, right) = (self.range(a), self.range(b));
            known = known.and(Orderings::of_ranges(left, right));
            self.narrow_range(a, left, known, right);
            self.narrow_range(b, right, known.swapped(), left);
            self.learn_class(condition, a, b);
        }
        self.relations.insert(
            &self.scopes,
            (a.min(b), a.max(b)),
            if a <= b { known } else { known.swapped() },
        );
    }

    fn narrow_range(&mut self, value: Value, mut range: Range, known: Orderings, other: Range) {
        let is = |condition| known.implies(Orderings::integers(condition));
        let strictness = i64::from(is(Ne));
        if known.implies(Orderings::SAME_SIGN) && other.low >= 0 {
            range.low = range.low.max(0);
        }
        if is(Le) {
            range.high = range.high.min(other.high.saturating_sub(strictness));
        }
        if is(Ge) {
            let floor = if known.implies(Orderings::SAME_SIGN) && range.low >= 0 { 0 } else { i64::MIN };
            range.low = range.low.max(other.low.max(floor).saturating_add(strictness));
        }
        if other.single() == Some(range.low) {
            range.low = range.low.saturating_add(strictness);
        } else if other.single() == Some(range.high) {
            range.high = range.high.saturating_sub(strictness);
        }
        self.refine_range(value, range);
    }
}
