//! Turns any bytes into a valid program that ends. Fewer and smaller bytes make a simpler one.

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
/// The longest array, and the most rounds of a loop.
const MAX_COUNT: i64 = 23;
/// About how many statements one call of a method may run.
const MAX_COST: i64 = 1500;
const MAX_STATEMENTS: usize = 40;

pub fn program(choices: &[u8]) -> Program {
    let mut choices = choices.iter();
    let count = VIRTUAL_METHODS + 1 + usize::from(choices.next().unwrap_or(&0) % 4);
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
    Program(methods)
}

#[derive(Default)]
struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    callees: &'a [Method],
    costs: &'a [i64],
    locals: Vec<Type>,
    /// The locals from this one on are counters and locks, which nothing else assigns.
    variables: usize,
    /// The counters of the enclosing loops.
    counters: Vec<usize>,
    /// How often the code being made may run per call, and the cost so far.
    runs: i64,
    cost: i64,
    statements: usize,
    may_break: bool,
    is_locked: bool,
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

fn convert(from: Kind, to: Kind, value: Expression) -> Expression {
    let ty = STORED.into_iter().find(|ty| ty.kind() == to).expect("each kind is stored");
    if from == to { value } else { Expression::Convert(from, ty, value.into()) }
}

fn is_null(value: Expression) -> Test {
    Test(Kind::Reference, Condition::Eq, [value, Constant(Kind::Reference, 0)].into())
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
        initial.push((Type::Value(Kind::Reference), Expression::New { is_sub: self.one_in(2) }));
        // Small callees are the ones that get inlined.
        for _ in 0..if is_last { 3 } else { self.below(2) } {
            let (element, length) = (self.pick(&STORED), int(MAX_COUNT - self.below(16) as i64).into());
            let is_sub = element == BasicType::Reference && self.one_in(2);
            initial.push((Type::Array(element), Expression::NewArray { element, is_sub, length }));
        }
        let mut body: Block = initial
            .into_iter()
            .map(|(ty, value)| Statement::Write(Place::Local(self.add_local(ty)), value))
            .collect();
        self.variables = self.locals.len();
        let (is_synchronized, mut result) = (self.one_in(8), self.value(kind, 2));
        while self.choices.len() > 0 && self.statements < MAX_STATEMENTS && (is_last || !self.one_in(3)) {
            body.extend(self.statement(3));
        }
        if is_last {
            body.extend(self.digest());
            result = binary(kind, BinaryOp::Add, local(2), result);
        }
        Method { locals: std::mem::take(&mut self.locals), is_synchronized, body, result: (kind, result) }
    }

    /// Mixes the variables and the static fields into the long parameter.
    fn digest(&mut self) -> Block {
        fn mix(kind: Kind, value: Expression) -> Statement {
            let bits = match kind {
                Kind::Reference => {
                    let field = |ty: BasicType| mix(ty.kind(), Read(Place::Field(ty, value.clone().into())));
                    let fields = STORED.into_iter().filter(|&ty| ty != BasicType::Reference).map(field);
                    return Statement::If(is_null(value.clone()), vec![], fields.collect());
                }
                Kind::Int | Kind::Long => convert(kind, Kind::Long, value),
                Kind::Float | Kind::Double => Expression::Bits(convert(kind, Kind::Double, value).into()),
            };
            let scaled = binary(Kind::Long, BinaryOp::Mul, local(2), Constant(Kind::Long, 1_000_003));
            Statement::Write(Place::Local(2), binary(Kind::Long, BinaryOp::Add, scaled, bits))
        }
        let mut block: Block = STORED.iter().map(|&ty| mix(ty.kind(), Read(Place::Static(ty)))).collect();
        for index in 1..self.variables {
            match self.locals[index] {
                Type::Value(kind) => block.push(mix(kind, local(index))),
                Type::Array(ty) => {
                    let counter = self.add_local(Type::Value(Kind::Int));
                    let first =
                        vec![mix(ty.kind(), Read(Place::Element(ty, [local(index), local(counter)].into())))];
                    let test = Test(
                        Kind::Int,
                        Condition::Lt,
                        [local(counter), Expression::Length(local(index).into())].into(),
                    );
                    block.push(Statement::Write(Place::Local(counter), int(0)));
                    block.push(Statement::Loop {
                        test,
                        side_entry: None,
                        first,
                        second: vec![],
                        counter,
                        step: 1,
                    });
                }
            }
        }
        block
    }

    fn block(&mut self, depth: u32) -> Block {
        (0..self.below(4)).flat_map(|_| self.statement(depth - 1)).collect()
    }

    fn statement(&mut self, depth: u32) -> Block {
        self.cost += self.runs;
        self.statements += 1;
        let statement = match self.below(if depth == 0 || self.statements > MAX_STATEMENTS { 10 } else { 19 })
        {
            5 | 6 if let Some((array, element)) = self.array(|_| true) => {
                let place = Place::Element(element, [local(array), self.index()].into());
                Statement::Write(place, self.value(element.kind(), 2))
            }
            7 if self.may_break => Statement::Break(self.test(1)),
            8 if self.one_in(2) => Statement::ThrowIf(self.rare_test()),
            8 if !self.is_locked => {
                Statement::ReturnIf(self.rare_test(), self.value(self.result.expect("it is set"), 1))
            }
            9 if let Some((array, element)) = self.array(|_| true) => {
                let count = self.count();
                let length =
                    if self.one_in(4) { binary(Kind::Int, BinaryOp::Sub, count, int(1)) } else { count };
                let is_sub = element == BasicType::Reference && self.one_in(2);
                Statement::Write(
                    Place::Local(array),
                    Expression::NewArray { element, is_sub, length: length.into() },
                )
            }
            10 | 11 => Statement::If(self.test(2), self.block(depth), self.block(depth)),
            12..=14 if self.runs * MAX_COUNT < MAX_COST => return self.counted_loop(depth),
            15 | 16 => {
                let caught = (!self.one_in(2)).then(|| self.pick(&Exception::ALL));
                Statement::Try(self.block(depth), caught, self.block(depth))
            }
            17 => {
                let (key, spacing) = (self.count(), self.pick(&[1, 1, 3]));
                let cases = (0..self.below(6) as i32)
                    .map(|case| (case * spacing - 1, self.block(depth), !self.one_in(4)));
                Statement::Switch(key, cases.collect(), self.block(depth))
            }
            18 => {
                let cell = self.value(Kind::Reference, 1);
                let lock = self.add_local(Type::Value(Kind::Reference));
                let outer = (self.may_break, self.is_locked);
                (self.may_break, self.is_locked) = (false, true);
                let body = self.block(depth);
                (self.may_break, self.is_locked) = outer;
                return vec![Statement::Write(Place::Local(lock), cell), Statement::Synchronized(lock, body)];
            }
            _ => {
                let kind = self.pick(&KINDS);
                Statement::Write(self.place(kind, 1), self.value(kind, 3))
            }
        };
        vec![statement]
    }

    fn counted_loop(&mut self, depth: u32) -> Block {
        let bound = match self.array(|_| true) {
            Some((array, _)) if !self.one_in(3) => Expression::Length(local(array).into()),
            _ if self.one_in(2) => int(self.below(MAX_COUNT as usize) as i64),
            _ => self.count(),
        };
        let (counter, step) = (self.add_local(Type::Value(Kind::Int)), self.pick(&[1, 1, -1, 2, -3]));
        let (start, condition, end) = match step {
            1.. => (
                int(self.pick(&[0, 0, 1])),
                self.pick(&[Condition::Lt, Condition::Lt, Condition::Lt, Condition::Le]),
                bound,
            ),
            _ => (
                binary(Kind::Int, BinaryOp::Sub, bound, int(1)),
                self.pick(&[Condition::Ge, Condition::Gt]),
                int(0),
            ),
        };
        let side_entry = self.one_in(16).then(|| self.test(1));
        let outer = (self.may_break, self.runs);
        (self.may_break, self.runs) = (true, self.runs * MAX_COUNT);
        self.counters.push(counter);
        let (first, second) = (self.block(depth), self.block(depth));
        self.counters.pop();
        (self.may_break, self.runs) = outer;
        let test = Test(Kind::Int, condition, [local(counter), end].into());
        vec![
            Statement::Write(Place::Local(counter), start),
            Statement::Loop { test, side_entry, first, second, counter, step },
        ]
    }

    /// An int from 0 to [`MAX_COUNT`].
    fn count(&mut self) -> Expression {
        let variable = local(self.variable(|ty| ty == Type::Value(Kind::Int)));
        binary(Kind::Int, BinaryOp::And, variable, int(self.pick(&[7, 15, MAX_COUNT])))
    }

    fn array(&mut self, is_wanted: impl Fn(BasicType) -> bool) -> Option<(usize, BasicType)> {
        let arrays = self.locals.iter().enumerate().filter_map(|(index, &ty)| match ty {
            Type::Array(element) if is_wanted(element) => Some((index, element)),
            _ => None,
        });
        let arrays: Vec<_> = arrays.collect();
        (!arrays.is_empty()).then(|| self.pick(&arrays))
    }

    fn index(&mut self) -> Expression {
        match (self.counters.last().copied(), self.below(16)) {
            (Some(counter), 0..=8) => local(counter),
            (Some(counter), 9 | 10) => {
                binary(Kind::Int, BinaryOp::Add, local(counter), int(self.pick(&[1, -1, 2])))
            }
            (_, 15) => self.value(Kind::Int, 1),
            (_, 11..) => self.count(),
            _ => int(self.below(8) as i64),
        }
    }

    /// A cell that is seldom null.
    fn cell(&mut self, depth: u32) -> Expression {
        match self.below(8) {
            7 => self.value(Kind::Reference, depth),
            4..=6 => local(0),
            _ => local(self.variable(|ty| ty == Type::Value(Kind::Reference))),
        }
    }

    fn place(&mut self, kind: Kind, depth: u32) -> Place {
        let types: Vec<_> = STORED.into_iter().filter(|ty| ty.kind() == kind).collect();
        match self.below(8) {
            3 => Place::Static(self.pick(&types)),
            4 | 5 => Place::Field(self.pick(&types), self.cell(depth).into()),
            6 | 7 if let Some((array, element)) = self.array(|ty| ty.kind() == kind) => {
                Place::Element(element, [local(array), self.index()].into())
            }
            _ => Place::Local(self.variable(|ty| ty == Type::Value(kind))),
        }
    }

    fn test(&mut self, depth: u32) -> Test {
        use Condition::*;
        let (kind, condition) = (self.pick(&KINDS), self.pick(&[Lt, Eq, Ne, Ge, Gt, Le]));
        let operands = [self.value(kind, depth), self.value(kind, depth.saturating_sub(1))].into();
        match kind {
            Kind::Int => Test(kind, condition, operands),
            Kind::Reference => Test(kind, self.pick(&[Eq, Ne]), operands),
            _ => {
                let unordered = self.pick(&[Unordered::Less, Unordered::Greater]);
                Test(Kind::Int, condition, [Expression::Compare(kind, unordered, operands), int(0)].into())
            }
        }
    }

    fn rare_test(&mut self) -> Test {
        Test(Kind::Int, Condition::Eq, [self.count(), int(self.below(8) as i64)].into())
    }

    fn constant(&mut self, kind: Kind) -> Expression {
        match kind {
            Kind::Int => int((self.pick(&INTEGERS) as i32).into()),
            Kind::Long => Constant(kind, self.pick(&INTEGERS)),
            Kind::Float => Constant(kind, (self.pick(&REALS) as f32).to_bits().into()),
            Kind::Double => Constant(kind, self.pick(&REALS).to_bits() as i64),
            Kind::Reference if self.one_in(4) => Constant(kind, 0),
            Kind::Reference => Expression::New { is_sub: self.one_in(2) },
        }
    }

    fn value(&mut self, kind: Kind, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1) else {
            return match (self.below(4), self.counters.last()) {
                (2, Some(&counter)) if kind == Kind::Int => local(counter),
                (3, _) => self.constant(kind),
                _ => local(self.variable(|ty| ty == Type::Value(kind))),
            };
        };
        match (self.below(16), kind) {
            (1, _) => self.constant(kind),
            (2..=4, _) => Read(self.place(kind, depth)),
            (5, _) => Expression::Choose(
                self.test(depth),
                [self.value(kind, depth), self.value(kind, depth)].into(),
            ),
            (6 | 7, _) if let Some(call) = self.call(kind, depth) => call,
            (8, Kind::Int | Kind::Long | Kind::Reference) => self.atomic(kind, depth),
            (9, Kind::Reference) => Expression::CastToSub(self.value(kind, depth).into()),
            (0, _) | (_, Kind::Reference) => self.value(kind, 0),
            (9, Kind::Int) => match self.below(4) {
                0 => Expression::IsSub(self.value(Kind::Reference, depth).into()),
                1 => {
                    let (kind, unordered) = (
                        self.pick(&[Kind::Long, Kind::Float, Kind::Double]),
                        self.pick(&[Unordered::Less, Unordered::Greater]),
                    );
                    Expression::Compare(
                        kind,
                        unordered,
                        [self.value(kind, depth), self.value(kind, depth)].into(),
                    )
                }
                _ => Expression::Convert(
                    kind,
                    self.pick(&[BasicType::Byte, BasicType::Char, BasicType::Short]),
                    self.value(kind, depth).into(),
                ),
            },
            (9, _) => Expression::Negate(kind, self.value(kind, depth).into()),
            (10, _) => {
                let from = self.pick(&[Kind::Int, Kind::Long, Kind::Double, Kind::Float]);
                convert(from, kind, self.value(from, depth))
            }
            _ => {
                use BinaryOp::*;
                let ops = [Add, Sub, Mul, Div, Rem, Add, And, Or, Xor, Shl, Shr, Ushr];
                let op = self.pick(if kind.is_floating() { &ops[..5] } else { &ops });
                let (a, right) = (self.value(kind, depth), op.right_kind(kind));
                let b = if self.one_in(3) { self.constant(right) } else { self.value(right, depth) };
                binary(kind, op, a, b)
            }
        }
    }

    fn atomic(&mut self, kind: Kind, depth: u32) -> Expression {
        let exchanges = kind != Kind::Int || self.one_in(2);
        let fields = [BasicType::Int, BasicType::Long, BasicType::Reference];
        let field = if exchanges {
            fields.into_iter().find(|ty| ty.kind() == kind).expect("it has one")
        } else {
            self.pick(&fields)
        };
        let cell = self.cell(depth);
        let expected = if self.one_in(2) {
            self.value(field.kind(), depth)
        } else {
            Read(Place::Field(field, local(0).into()))
        };
        Expression::Atomic {
            field,
            exchanges,
            operands: [cell, expected, self.value(field.kind(), depth)].into(),
        }
    }

    fn call(&mut self, kind: Kind, depth: u32) -> Option<Expression> {
        let cost = |index: usize| {
            self.runs * (1 + if index == 0 { self.costs[0].max(self.costs[1]) } else { self.costs[index] })
        };
        let suits = |&index: &usize| {
            index != 1 && self.callees[index].result.0 == kind && self.cost + cost(index) < MAX_COST
        };
        let callees: Vec<_> =
            (0..self.callees.len()).filter(suits).map(|index| (index, cost(index))).collect();
        let (callee, cost) = (!callees.is_empty()).then(|| self.pick(&callees))?;
        self.cost += cost;
        let arguments = PARAMETERS
            .map(|kind| if kind == Kind::Reference { self.cell(depth) } else { self.value(kind, depth) });
        Some(Expression::Call(callee, arguments.into()))
    }
}
