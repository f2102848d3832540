//! A generated program, as a tree. Operands are evaluated from left to right, as in Java.
//!
//! Its objects are cells, with a field of each type: see [`Class`]. `Case` has a static field of each type and
//! the static methods. Every method takes a cell, an int, a long and a double; in the virtual ones the cell is
//! the receiver.

use classfile::bytecode::{BinaryOp, Condition, Unordered};
use classfile::{BasicType, Kind};

/// The types of fields and elements. `Reference` is `Cell`.
pub const STORED: [BasicType; 9] = {
    use BasicType::*;
    [Int, Long, Reference, Byte, Double, Char, Float, Short, Boolean]
};

pub const PARAMETERS: [Kind; 4] = [Kind::Reference, Kind::Int, Kind::Long, Kind::Double];

/// The first methods are the virtual one as `Cell`, `Sub` and `Twin` have it.
pub const VIRTUAL_METHODS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Cell,
    Sub,
    Twin,
    /// It is final, and inherits its method.
    Leaf,
    /// An interface with the virtual method.
    Face,
    /// An interface whose default method calls that one.
    Mark,
}

impl Class {
    pub const CONCRETE: [Self; 4] = [Self::Cell, Self::Sub, Self::Twin, Self::Leaf];
    /// Each comes after its supertypes.
    pub const ALL: [Self; 6] = [Self::Face, Self::Mark, Self::Cell, Self::Sub, Self::Twin, Self::Leaf];

    /// The superclass and the interface that it names.
    pub fn supertypes(self) -> [Option<Self>; 2] {
        match self {
            Self::Face => [None, None],
            Self::Cell | Self::Mark => [None, Some(Self::Face)],
            Self::Sub => [Some(Self::Cell), None],
            Self::Twin => [Some(Self::Cell), Some(Self::Mark)],
            Self::Leaf => [Some(Self::Sub), Some(Self::Mark)],
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A reference is a `Cell`.
    Value(Kind),
    /// Never null.
    Array(BasicType),
    /// An array of arrays. A row is a [`Place::Element`] of type `Reference`.
    Matrix(BasicType),
}

impl Type {
    pub fn kind(self) -> Kind {
        if let Type::Value(kind) = self { kind } else { Kind::Reference }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    NullPointer,
    ArrayIndexOutOfBounds,
    Arithmetic,
    ClassCast,
    ArrayStore,
    NegativeArraySize,
    IllegalState,
    IncompatibleClassChange,
}

impl Exception {
    pub const ALL: [Self; 8] = {
        use Exception::*;
        [
            NullPointer,
            ArrayIndexOutOfBounds,
            Arithmetic,
            ClassCast,
            ArrayStore,
            NegativeArraySize,
            IllegalState,
            IncompatibleClassChange,
        ]
    };

    pub fn class(self) -> String {
        format!(
            "java/lang/{self:?}{}",
            if self == Self::IncompatibleClassChange { "Error" } else { "Exception" }
        )
    }
}

#[derive(Clone, Debug)]
pub enum Place {
    Local(usize),
    Static(BasicType),
    Field(BasicType, Box<Expression>),
    Element(BasicType, Box<[Expression; 2]>),
}

/// Compares two ints, or two references for identity.
#[derive(Clone, Debug)]
pub struct Test(pub Kind, pub Condition, pub Box<[Expression; 2]>);

/// A static method of `Math` or of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Min,
    Max,
    Abs,
    MultiplyHigh,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    ReverseBytes,
    RotateLeft,
    RotateRight,
    NumberOfLeadingZeros,
    NumberOfTrailingZeros,
    BitCount,
    DoubleToLongBits,
    FloatToIntBits,
    LongBitsToDouble,
    IntBitsToFloat,
}

impl Function {
    /// The parameters and the result of the form whose first parameter is a `kind`.
    pub fn signature(self, kind: Kind) -> (Vec<Kind>, Kind) {
        use Function::*;
        match self {
            Min | Max | MultiplyHigh => (vec![kind, kind], kind),
            RotateLeft | RotateRight => (vec![kind, Kind::Int], kind),
            Abs | Sqrt | Floor | Ceil | Rint | ReverseBytes => (vec![kind], kind),
            NumberOfLeadingZeros | NumberOfTrailingZeros | BitCount | FloatToIntBits => {
                (vec![kind], Kind::Int)
            }
            DoubleToLongBits => (vec![kind], Kind::Long),
            LongBitsToDouble => (vec![kind], Kind::Double),
            IntBitsToFloat => (vec![kind], Kind::Float),
        }
    }
}

/// How a call gets to its method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Plain,
    /// Through `Face`.
    Interface,
    /// Through the default method of `Mark`, which the receiver may not implement.
    Default,
    /// Through an `invokedynamic` with such a call site.
    ConstantCallSite,
    MutableCallSite,
}

/// A method of `Unsafe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    CompareAndSet,
    CompareAndExchange,
    GetAndSet,
    GetAndAdd,
}

#[derive(Clone, Debug)]
pub enum Expression {
    /// The bits of a number; 0 for null.
    Constant(Kind, i64),
    Read(Place),
    Binary(Kind, BinaryOp, Box<[Expression; 2]>),
    Negate(Kind, Box<Expression>),
    Convert(Kind, BasicType, Box<Expression>),
    Compare(Kind, Unordered, Box<[Expression; 2]>),
    /// With the kind of the first operand.
    Library(Function, Kind, Vec<Expression>),
    Choose(Test, Box<[Expression; 2]>),
    New(Class),
    /// The class is that of the elements, if they are references.
    NewArray(BasicType, Class, Box<Expression>),
    NewMatrix(BasicType, Box<[Expression; 2]>),
    Clone(BasicType, Box<Expression>),
    Length(Box<Expression>),
    /// By the instruction, or by the method of `Class`.
    Cast {
        class: Class,
        reflects: bool,
        cell: Box<Expression>,
    },
    IsInstance {
        class: Class,
        reflects: bool,
        cell: Box<Expression>,
    },
    /// These two give a `Class`, which can only be compared.
    ClassOf(Box<Expression>),
    Mirror(Class),
    /// Method 0 is dispatched on its first argument.
    Call(usize, Route, Box<[Expression; 4]>),
    /// On a field, with the cell and then the values. The cell is checked for null first.
    Atomic(Update, BasicType, Vec<Expression>),
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    Write(Place, Expression),
    If(Test, Block, Block),
    /// The cases ascend, and each falls through into the next unless it says that it ends. The default is last.
    Switch(Expression, Vec<(i32, Block, bool)>, Block),
    /// `while (test) { first; second; counter += step }`, which starts at `second` if `side_entry` holds.
    Loop {
        test: Test,
        side_entry: Option<Test>,
        first: Block,
        second: Block,
        counter: usize,
        step: i16,
    },
    /// Leaves the innermost loop if the test holds.
    Break(Test),
    /// `None` catches everything.
    Try(Block, Option<Exception>, Block),
    ThrowIf(Test),
    /// On the cell in a local that the block leaves alone. Only an exception leaves the block early.
    Synchronized(usize, Block),
    ReturnIf(Test, Expression),
    /// `System.arraycopy`, between arrays of one type.
    Copy(Box<[Expression; 5]>),
}

#[derive(Clone, Debug)]
pub struct Method {
    /// The parameters come first.
    pub locals: Vec<Type>,
    pub is_synchronized: bool,
    pub body: Block,
    pub result: (Kind, Expression),
}

#[derive(Clone, Debug)]
pub struct Program {
    /// A method calls only earlier ones. The last gives a long, and is the one that is run.
    pub methods: Vec<Method>,
    /// Its cell is new, and of one of these: for an even int, for an odd one, and for any negative one.
    pub receivers: [Class; 3],
    /// The fields of this type are volatile.
    pub volatile: Option<BasicType>,
}
