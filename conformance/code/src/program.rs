//! A generated program, as a tree. Operands are evaluated from left to right, as in Java.
//!
//! It has three classes. `Cell` has a field of each type, and `Sub` extends it. `Case` has a static field of
//! each type and the static methods. Every method takes a cell, an int, a long and a double; in the two
//! virtual ones the cell is the receiver.

use classfile::bytecode::{BinaryOp, Condition, Unordered};
use classfile::{BasicType, Kind};

/// The types of fields and elements. `Reference` is `Cell`.
pub const STORED: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Reference, Byte, Double, Char, Float, Short]
};

pub const PARAMETERS: [Kind; 4] = [Kind::Reference, Kind::Int, Kind::Long, Kind::Double];

/// The methods at indexes 0 and 1 are `Cell`'s virtual one and `Sub`'s override.
pub const VIRTUAL_METHODS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A reference is a `Cell`.
    Value(Kind),
    Array(BasicType),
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
}

impl Exception {
    pub const ALL: [Self; 7] = {
        use Exception::*;
        [
            NullPointer,
            ArrayIndexOutOfBounds,
            Arithmetic,
            ClassCast,
            ArrayStore,
            NegativeArraySize,
            IllegalState,
        ]
    };

    pub fn class(self) -> String {
        format!("java/lang/{self:?}Exception")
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

#[derive(Clone, Debug)]
pub enum Expression {
    /// The bits of a number; 0 for null.
    Constant(Kind, i64),
    Read(Place),
    Binary(Kind, BinaryOp, Box<[Expression; 2]>),
    Negate(Kind, Box<Expression>),
    Convert(Kind, BasicType, Box<Expression>),
    Compare(Kind, Unordered, Box<[Expression; 2]>),
    /// `Double.doubleToLongBits`.
    Bits(Box<Expression>),
    Choose(Test, Box<[Expression; 2]>),
    New {
        is_sub: bool,
    },
    /// Only an array of references can be of `Sub`.
    NewArray {
        element: BasicType,
        is_sub: bool,
        length: Box<Expression>,
    },
    Length(Box<Expression>),
    CastToSub(Box<Expression>),
    IsSub(Box<Expression>),
    /// Method 0 is dispatched on its first argument.
    Call(usize, Box<[Expression; 4]>),
    /// On a field, with the cell, the expected value and the new one. The cell is checked for null first.
    Atomic {
        field: BasicType,
        exchanges: bool,
        operands: Box<[Expression; 3]>,
    },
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
}

#[derive(Clone, Debug)]
pub struct Method {
    /// The parameters come first.
    pub locals: Vec<Type>,
    pub is_synchronized: bool,
    pub body: Block,
    pub result: (Kind, Expression),
}

/// A method calls only earlier ones. The last gives a long, and is the one that is run.
#[derive(Clone, Debug)]
pub struct Program(pub Vec<Method>);
