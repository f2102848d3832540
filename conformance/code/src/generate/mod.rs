//! Turns any bytes into a valid program that ends. Fewer and smaller bytes make a simpler one.

mod expressions;
mod loops;
mod statements;

use classfile::bytecode::{BinaryOp, Condition, Unordered};
use classfile::{BasicType, Kind};

use crate::program::Expression::{self, Constant, Read};
use crate::program::*;

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Reference, Kind::Double, Kind::Float];
pub const INTEGERS: [i64; 24] = [
    0,
    1,
    -1,
    2,
    3,
    5,
    7,
    8,
    -8,
    16,
    31,
    32,
    33,
    63,
    64,
    127,
    255,
    0xffff,
    1 << 30,
    1 << 32,
    i32::MIN as i64,
    i32::MAX as i64,
    i64::MIN,
    i64::MAX,
];
const REALS: [f64; 12] = [0.0, 1.0, -1.0, -0.0, 0.1, 2.0, 2.5, 3e9, -1e19, 1e-40, f64::INFINITY, f64::NAN];
/// The longest array, and the most rounds of a loop, outside kernels.
const MAX_COUNT: i64 = 23;
/// About how many statements one call of a method may run.
const MAX_COST: i64 = 1500;
const MAX_STATEMENTS: usize = 40;
/// More could make a branch that does not reach its target.
const MAX_CHOICES: usize = 1500;

pub fn program(choices: &[u8]) -> Program {
    let mut whole =
        Generator { choices: choices[..choices.len().min(MAX_CHOICES)].iter(), ..Generator::default() };
    let count = VIRTUAL_METHODS + 1 + whole.below(4);
    let (receivers, volatile) =
        ([(); 3].map(|()| whole.class()), STORED.get(whole.below(32).wrapping_sub(1)).copied());
    let mut choices = whole.choices;
    let (mut methods, mut costs) = (Vec::new(), Vec::new());
    // The last method gets what the others leave, which is at least half.
    let share = choices.len() / (2 * count);
    for index in 0..count {
        let is_last = index + 1 == count;
        let rest = choices.as_slice();
        let (own, rest) = rest.split_at(if is_last { rest.len() } else { share });
        choices = rest.iter();
        let (callees, costs_so_far) =
            if index < VIRTUAL_METHODS { (&[][..], &[][..]) } else { (&methods[..], &costs[..]) };
        let mut generator =
            Generator { choices: own.iter(), callees, costs: costs_so_far, runs: 1, ..Generator::default() };
        let method = generator.method(index, is_last);
        let cost = generator.cost;
        methods.push(method);
        costs.push(cost);
    }
    Program { methods, receivers, volatile }
}

#[derive(Default)]
struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    callees: &'a [Method],
    costs: &'a [i64],
    locals: Vec<Type>,
    /// The locals from this one on are counters, locks and the like, which nothing else assigns.
    variables: usize,
    /// For each enclosing loop, a small int that follows its counter.
    counters: Vec<Expression>,
    /// How often the code being made may run per call, and the cost so far.
    runs: i64,
    cost: i64,
    statements: usize,
    may_break: bool,
    is_locked: bool,
    /// An index is being made, in which further ones are simple.
    is_in_index: bool,
    result: Option<Kind>,
}

fn int(value: i64) -> Expression {
    Constant(Kind::Int, value)
}

fn local(index: usize) -> Expression {
    Read(Place::Local(index))
}

fn binary(kind: Kind, op: BinaryOp, a: Expression, b: Expression) -> Expression {
    Expression::Binary(kind, op, [a, b].into())
}

fn stored(kind: Kind) -> BasicType {
    STORED.into_iter().find(|ty| ty.kind() == kind).expect("each kind is stored")
}

fn convert(from: Kind, to: Kind, value: Expression) -> Expression {
    if from == to { value } else { Expression::Convert(from, stored(to), value.into()) }
}

fn assign(index: usize, value: Expression) -> Statement {
    Statement::Write(Place::Local(index), value)
}

fn element(ty: BasicType, array: Expression, index: Expression) -> Place {
    Place::Element(ty, [array, index].into())
}

fn compare(kind: Kind, condition: Condition, a: Expression, b: Expression) -> Test {
    match kind {
        Kind::Int | Kind::Reference => Test(kind, condition, [a, b].into()),
        _ => compare(Kind::Int, condition, Expression::Compare(kind, Unordered::Less, [a, b].into()), int(0)),
    }
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        usize::from(*self.choices.next().unwrap_or(&0)) % bound
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn class(&mut self) -> Class {
        self.pick(&Class::CONCRETE)
    }

    fn add_local(&mut self, ty: Type) -> usize {
        self.locals.push(ty);
        self.locals.len() - 1
    }

    /// A variable that may be assigned. The receiver is not one.
    fn variable(&mut self, is_wanted: impl Fn(Type) -> bool) -> usize {
        let wanted: Vec<_> = (1..self.variables).filter(|&index| is_wanted(self.locals[index])).collect();
        self.pick(&wanted)
    }

    fn method(&mut self, index: usize, is_last: bool) -> Method {
        let kind = if is_last {
            Kind::Long
        } else if index < VIRTUAL_METHODS {
            Kind::Int
        } else {
            self.pick(&KINDS)
        };
        self.result = Some(kind);
        self.locals = PARAMETERS.map(Type::Value).into();
        let mut initial = vec![
            (Type::Value(Kind::Int), convert(Kind::Long, Kind::Int, local(2))),
            (Type::Value(Kind::Float), convert(Kind::Int, Kind::Float, local(1))),
        ];
        initial.push((Type::Value(Kind::Reference), Expression::New(self.class())));
        // Small callees are the ones that get inlined.
        let mut element = self.pick(&STORED);
        for _ in 0..if is_last { 3 } else { self.below(2) } {
            // Arrays of one type can be aliases.
            if self.one_in(2) {
                element = self.pick(&STORED);
            }
            let length = int(8 + self.below(16) as i64);
            initial.push(match self.one_in(6) {
                true => (Type::Matrix(element), Expression::NewMatrix(element, [int(2), length].into())),
                false => (Type::Array(element), self.new_array(element, length)),
            });
        }
        let mut body: Block =
            initial.into_iter().map(|(ty, value)| assign(self.add_local(ty), value)).collect();
        self.variables = self.locals.len();
        // Half of the methods go on after an exception, so that what they did before it shows in the result.
        let (style, mut result) = (self.below(16), self.value(kind, 2));
        let (is_synchronized, goes_on) = (style % 8 == 7, style >= 8);
        while self.choices.len() > 0 && self.statements < MAX_STATEMENTS && (is_last || !self.one_in(3)) {
            let block = self.statement(3);
            body.extend(if goes_on { vec![Statement::Try(block, None, vec![])] } else { block });
        }
        if is_last {
            body.extend(self.digest());
            result = binary(kind, BinaryOp::Add, local(2), result);
        }
        Method { locals: std::mem::take(&mut self.locals), is_synchronized, body, result: (kind, result) }
    }

    /// Mixes the static fields and the variables into the long parameter.
    fn digest(&mut self) -> Block {
        let statics = STORED.map(|ty| (Type::Value(ty.kind()), Read(Place::Static(ty))));
        let variables: Vec<_> = (1..self.variables).map(|index| (self.locals[index], local(index))).collect();
        statics.into_iter().chain(variables).flat_map(|(ty, value)| self.mix(ty, value)).collect()
    }

    /// Mixes a value, with its numeric fields or its elements, into the long parameter.
    fn mix(&mut self, ty: Type, value: Expression) -> Block {
        let (stored, inner) = match ty {
            Type::Array(stored) => (stored, Type::Value(stored.kind())),
            Type::Matrix(stored) => (BasicType::Reference, Type::Array(stored)),
            Type::Value(Kind::Reference) => {
                let fields = STORED.into_iter().filter(|&ty| ty != BasicType::Reference).flat_map(|ty| {
                    self.mix(Type::Value(ty.kind()), Read(Place::Field(ty, value.clone().into())))
                });
                let fields = fields.collect();
                let is_set = compare(Kind::Reference, Condition::Ne, value, Constant(Kind::Reference, 0));
                return vec![Statement::If(is_set, fields, vec![])];
            }
            Type::Value(kind) => {
                let bits = match kind.is_floating() {
                    true => Expression::Library(
                        Function::DoubleToLongBits,
                        Kind::Double,
                        vec![convert(kind, Kind::Double, value)],
                    ),
                    false => convert(kind, Kind::Long, value),
                };
                let scaled = binary(Kind::Long, BinaryOp::Mul, local(2), Constant(Kind::Long, 1_000_003));
                return vec![assign(2, binary(Kind::Long, BinaryOp::Add, scaled, bits))];
            }
        };
        let length = Expression::Length(value.clone().into());
        self.simple_loop(int(0), length, |this, index| this.mix(inner, Read(element(stored, value, index))))
    }
}
