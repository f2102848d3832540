//! The body of a loop that works on several array elements at once.

use crate::Storage;

pub const VECTOR_BYTES: u32 = 32;
/// A loop has at most this many steps that yield a value at one time, splats included.
pub const MOST_VECTORS: usize = 13;

/// An operation on each pair of lanes. Integer lanes wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Lanewise {
    Add,
    Sub,
    And,
    Or,
    Xor,
    /// For lanes of 2 or 4 bytes.
    Mul,
    /// This and the next two are for lanes of 4 bytes.
    Min,
    Max,
    /// The counts of the shifts are below the width of a lane.
    Shr,
    /// This and the rest are for lanes of 4 or 8 bytes.
    Shl,
    Ushr,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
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
    /// The node's input at this position, in every lane.
    Splat(u8),
    /// Elements that are narrower than a lane are extended.
    Load(Stream),
    Store(Stream, u8),
    Combine(Lanewise, u8, u8),
    /// Combines all lanes of all iterations, starting from the splat of the second operand. That is the
    /// operation's identity, or `Min` or `Max` makes it harmless. A loop has at most one of these.
    Reduce(Lanewise, u8, u8),
}

impl Step {
    pub fn operands(self) -> impl Iterator<Item = u8> {
        let operands = match self {
            Self::Splat(_) | Self::Load(_) => [None, None],
            Self::Store(_, value) => [Some(value), None],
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
    /// The base-two logarithm of a lane's bytes.
    pub lane_shift: u8,
    pub steps: Vec<Step>,
}

impl VectorLoop {
    pub fn lanes(&self) -> u32 {
        VECTOR_BYTES >> self.lane_shift
    }

    /// A number for each step that yields a value. Steps that are not live together may share one.
    pub fn assign_vectors(&self) -> Vec<Option<usize>> {
        let is_kept = |step: &Step| matches!(step, Step::Splat(_) | Step::Reduce(..));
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
            if matches!(step, Step::Load(_) | Step::Combine(..)) {
                vectors[position] = Some(free.pop().unwrap_or_else(&mut fresh));
            }
        }
        vectors
    }
}
