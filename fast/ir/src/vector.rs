//! The body of a loop that works on several array elements at once.

use abi::{Target, X64Level};

use crate::Storage;

/// A loop has at most this many steps that yield a value at one time, splats included.
pub const MOST_VECTORS: usize = 13;

/// An operation on each pair of lanes. Integer lanes are signed, and wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Lanewise {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Mul,
    Min,
    Max,
    /// The counts of these four are below the width of a lane.
    Shr,
    Shl,
    Ushr,
    RotateLeft,
    /// A comparison sets all bits of a lane, or none.
    Equal,
    Less,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatEqual,
    FloatLess,
    FloatLessOrEqual,
}

/// An operation on each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Mapping {
    Sqrt,
    Floor,
    Ceil,
    Rint,
    ToFloating,
    /// What is too small gives the least integer. NaN and what is too large give any.
    ToInteger,
    /// For these two, the float is the low half of its lane.
    FloatToDouble,
    DoubleToFloat,
}

/// What a target can do with vectors. A lane's size is given by its base-two logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorUnit(Target);

impl VectorUnit {
    pub fn of(target: Target) -> Option<Self> {
        (target != Target::X64(X64Level::V2)).then_some(Self(target))
    }

    /// The bytes that a vector can have, the most first.
    pub fn sizes(self) -> &'static [u32] {
        if self.0 == Target::X64(X64Level::V4) { &[64, 32] } else { &[32] }
    }

    fn is_avx512(self) -> bool {
        matches!(self.0, Target::X64(level) if level.has_v4())
    }

    fn is_avx2(self) -> bool {
        self.0 == Target::X64(X64Level::V3)
    }

    /// Whether a loop may end with a part of a vector.
    pub fn has_masks(self) -> bool {
        self.is_avx512()
    }

    pub fn can_store(self, storage: Storage, lane_shift: u8) -> bool {
        storage.size_shift() == lane_shift || self.is_avx512()
    }

    pub fn can_combine(self, op: Lanewise, lane_shift: u8) -> bool {
        use Lanewise::*;
        match (op, lane_shift) {
            (Add | Sub | And | Or | Xor, _) | (Mul, 1) => true,
            (_, 0 | 1) => false,
            (Mul, 3) => self.is_avx512() || matches!(self.0, Target::Ppc64le { generation: 10.. }),
            (Min | Max | Shr, 3) | (RotateLeft, _) => !self.is_avx2(),
            _ => true,
        }
    }

    pub fn can_map(self, op: Mapping, lane_shift: u8) -> bool {
        use Mapping::*;
        match (op, lane_shift) {
            (Sqrt | ToFloating | ToInteger, 2) | (Sqrt | Floor | Ceil | Rint, 3) => true,
            (ToFloating | ToInteger, 3) => !self.is_avx2(),
            (FloatToDouble | DoubleToFloat, 3) => self.is_avx512(),
            _ => false,
        }
    }
}

/// The elements at `array + ((counter + skew) << size) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub storage: Storage,
    pub offset: i32,
    /// Positions among the node's inputs.
    pub array: u8,
    pub skew: Option<u8>,
}

impl Stream {
    /// Whether the two differ in their offsets at most, so that one pointer serves both.
    pub fn moves_with(self, other: Self) -> bool {
        let key = |stream: Self| (stream.array, stream.skew, stream.storage.size_shift());
        key(self) == key(other)
    }
}

/// Operands are the positions of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The node's input at this position, in every lane. An int is extended.
    Splat(u8),
    /// As many of these bits as fit, in every lane.
    Constant(i64),
    /// Elements that are narrower than a lane are extended.
    Load(Stream),
    /// Such elements get the lane's low bits.
    Store(Stream, u8),
    Map(Mapping, u8),
    Combine(Lanewise, u8, u8),
    /// Combines all lanes of all iterations, starting from the second operand, a constant that changes no result. A
    /// loop has at most one of these, and then its lanes have 4 or 8 bytes.
    Reduce(Lanewise, u8, u8),
}

impl Step {
    pub fn operands(self) -> impl Iterator<Item = u8> {
        let operands = match self {
            Self::Splat(_) | Self::Constant(_) | Self::Load(_) => [None, None],
            Self::Store(_, value) | Self::Map(_, value) => [Some(value), None],
            Self::Combine(_, a, b) | Self::Reduce(_, a, b) => [Some(a), Some(b)],
        };
        operands.into_iter().flatten()
    }

    pub fn stream(self) -> Option<Stream> {
        if let Self::Load(stream) | Self::Store(stream, _) = self { Some(stream) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VectorLoop {
    /// One of the target's [`VectorUnit::sizes`].
    pub bytes: u32,
    /// The base-two logarithm of a lane's bytes.
    pub lane_shift: u8,
    pub steps: Vec<Step>,
}

impl VectorLoop {
    pub fn lanes(&self) -> u32 {
        self.bytes >> self.lane_shift
    }

    /// A number for each step that yields a value. Steps that are not live together may share one.
    pub fn assign_vectors(&self) -> Vec<Option<usize>> {
        let is_kept = |step: &Step| matches!(step, Step::Splat(_) | Step::Constant(_) | Step::Reduce(..));
        let mut count = 0;
        let mut fresh = || {
            count += 1;
            count - 1
        };
        let mut vectors: Vec<_> = self.steps.iter().map(|step| is_kept(step).then(&mut fresh)).collect();
        let mut free = Vec::new();
        for (position, step) in self.steps.iter().enumerate() {
            for operand in step.operands().filter(|&operand| !is_kept(&self.steps[usize::from(operand)])) {
                let is_read_later =
                    self.steps[position + 1..].iter().any(|later| later.operands().any(|it| it == operand));
                let vector =
                    vectors[usize::from(operand)].filter(|vector| !is_read_later && !free.contains(vector));
                free.extend(vector);
            }
            if matches!(step, Step::Load(_) | Step::Map(..) | Step::Combine(..)) {
                vectors[position] = Some(free.pop().unwrap_or_else(&mut fresh));
            }
        }
        vectors
    }

    /// How many numbers [`Self::assign_vectors`] uses.
    pub fn vector_count(&self) -> usize {
        self.assign_vectors().into_iter().flatten().max().map_or(0, |last| last + 1)
    }
}
