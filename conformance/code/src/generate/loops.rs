//! Loops, all of which end soon.

use BinaryOp::*;
use Condition::*;

use super::*;

/// About how many statements a kernel runs.
pub const KERNEL_COST: i64 = 250;

/// What the lanes of a kernel are made of.
struct Lanes {
    arrays: [(usize, BasicType); 2],
    index: Expression,
}

impl Generator<'_> {
    /// `for (int index = start; index < end; index++) body`
    pub(super) fn simple_loop(
        &mut self,
        start: Expression,
        end: Expression,
        body: impl FnOnce(&mut Self, Expression) -> Block,
    ) -> Block {
        let counter = self.add_local(Type::Value(Kind::Int));
        let (test, first) = (compare(Kind::Int, Lt, local(counter), end), body(self, local(counter)));
        vec![
            assign(counter, start),
            Statement::Loop { test, side_entry: None, first, second: vec![], counter, step: 1 },
        ]
    }

    fn loop_body(&mut self, index: Expression, depth: u32) -> (Block, Block) {
        let outer = (self.may_break, self.runs);
        (self.may_break, self.runs) = (true, self.runs * MAX_COUNT);
        self.counters.push(index);
        let halves = (self.block(depth), self.block(depth));
        self.counters.pop();
        (self.may_break, self.runs) = outer;
        halves
    }

    /// Between 0 and a small bound, which the body may change.
    pub(super) fn counted_loop(&mut self, depth: u32) -> Block {
        let bound = match self.array(|_| true) {
            Some((array, _)) if !self.one_in(3) => Expression::Length(Read(array).into()),
            _ if self.one_in(2) => int(self.below(MAX_COUNT as usize) as i64),
            _ => self.count(),
        };
        let (counter, step) = (self.add_local(Type::Value(Kind::Int)), self.pick(&[1, 1, -1, 2, -3]));
        let (start, condition, end) = match step {
            1.. => (int(self.pick(&[0, 0, 1])), self.pick(&[Lt, Lt, Lt, Le]), bound),
            _ => (binary(Kind::Int, Sub, bound, int(1)), self.pick(&[Ge, Gt]), int(0)),
        };
        let side_entry = match self.below(16) {
            15 => Some(self.test(1)),
            // This one is tested at its end.
            13 | 14 => Some(compare(Kind::Int, Eq, int(0), int(0))),
            _ => None,
        };
        let (first, second) = self.loop_body(local(counter), depth);
        let test = compare(Kind::Int, condition, local(counter), end);
        vec![assign(counter, start), Statement::Loop { test, side_entry, first, second, counter, step }]
    }

    /// A few rounds anywhere among the ints or longs, so that the counter or its limit may overflow.
    pub(super) fn shifted_loop(&mut self, depth: u32) -> Block {
        let (kind, step) = (self.pick(&[Kind::Int, Kind::Long]), self.pick(&[1, -1, 1, 2, -3]));
        let [start, end, counter] = [(); 3].map(|()| self.add_local(Type::Value(kind)));
        let (onward, back, strict, inclusive) =
            if step > 0 { (Add, Sub, Lt, Le) } else { (Sub, Add, Gt, Ge) };
        let (edge, margin) = (self.value(kind, 1), Constant(kind, self.below(8) as i64));
        let mut block = vec![
            assign(start, binary(kind, back, edge, margin)),
            assign(end, binary(kind, onward, local(start), convert(Kind::Int, kind, self.count()))),
            assign(counter, local(start)),
        ];
        let [larger, smaller] = if step > 0 { [counter, start] } else { [start, counter] }.map(local);
        let condition = self.pick(&[strict, strict, Ne, inclusive]);
        let (mut first, second) =
            self.loop_body(convert(kind, Kind::Int, binary(kind, Sub, larger, smaller)), depth);
        if condition == inclusive || i16::abs(step) != 1 {
            // It may miss its limit.
            let rounds = self.add_local(Type::Value(Kind::Int));
            block.push(assign(rounds, int(0)));
            first.insert(0, Statement::Break(compare(Kind::Int, Gt, local(rounds), int(MAX_COUNT))));
            first.insert(0, assign(rounds, binary(Kind::Int, Add, local(rounds), int(1))));
        }
        let test = compare(kind, condition, local(counter), local(end));
        block.push(Statement::Loop { test, side_entry: None, first, second, counter, step });
        block
    }

    /// A loop that maps or reduces two arrays of its own, which are long enough for vectors and may be one.
    pub(super) fn kernel(&mut self) -> Block {
        self.cost += self.runs * KERNEL_COST;
        let numbers: Vec<_> = STORED.into_iter().filter(|&ty| ty != BasicType::Reference).collect();
        let first = self.pick(&numbers);
        let types = [first, if self.one_in(4) { self.pick(&numbers) } else { first }];
        let (arrays, length) =
            (types.map(|ty| (self.add_local(Type::Array(ty)), ty)), self.add_local(Type::Value(Kind::Int)));
        let least = int(self.pick(&[18, 3, 36, 66, 36, 135]));
        let mut block =
            vec![assign(length, binary(Kind::Int, Add, binary(Kind::Int, And, local(1), int(7)), least))];
        for (array, ty) in arrays {
            let mut fresh = self.new_array(ty, local(length));
            if array != arrays[0].0 && ty == first && self.one_in(2) {
                fresh = Expression::Choose(self.rare_test(), [local(arrays[0].0), fresh].into());
            }
            let factor = Constant(Kind::Long, self.pick(&[0x1e37_79b9_7f4a_7c15, 1, -3, 0x0101_0101]));
            block.push(assign(array, fresh));
            block.extend(self.simple_loop(int(0), local(length), |_, index| {
                let seed = binary(Kind::Long, Xor, local(2), convert(Kind::Int, Kind::Long, index.clone()));
                let value = convert(Kind::Long, ty.kind(), binary(Kind::Long, Mul, seed, factor));
                vec![Statement::Write(element(ty, local(array), index), value)]
            }));
        }
        let end = binary(Kind::Int, Sub, local(length), int(self.pick(&[2, 2, 2, 0])));
        let work = self.simple_loop(int(1), end, |this, index| {
            let lanes = Lanes { arrays, index };
            (0..=this.below(2)).map(|_| this.lane_statement(&lanes)).collect()
        });
        block.extend(if self.one_in(4) { vec![Statement::Try(work, None, vec![])] } else { work });
        arrays.into_iter().for_each(|(array, ty)| block.extend(self.mix(Type::Array(ty), local(array))));
        let total = Place::Static(BasicType::Long);
        block.push(Statement::Write(total.clone(), binary(Kind::Long, Add, Read(total), local(2))));
        block
    }

    fn lane_statement(&mut self, lanes: &Lanes) -> Statement {
        let (place, kind) = self.lane(lanes);
        if !self.one_in(3) {
            return Statement::Write(place, self.lane_value(lanes, kind, 2));
        }
        let kind = if self.one_in(4) { Kind::Long } else { kind };
        let (sum, term) = (self.variable(|ty| ty == Type::Value(kind)), self.lane_value(lanes, kind, 1));
        if !self.one_in(3) {
            return assign(sum, self.lane_operation(kind, local(sum), term));
        }
        // Only what needs no load can become a select.
        let ((place, tested), term) = (self.lane(lanes), self.constant(kind));
        let (other, condition) = (self.lane_value(lanes, tested, 0), self.pick(&[Lt, Eq, Ne, Ge, Gt, Le]));
        let test = match tested {
            Kind::Int => compare(tested, condition, Read(place), other),
            _ => compare(Kind::Int, condition, self.comparison(tested, Read(place), other), int(0)),
        };
        Statement::If(test, vec![assign(sum, self.lane_operation(kind, local(sum), term))], vec![])
    }

    fn lane(&mut self, lanes: &Lanes) -> (Place, Kind) {
        let (array, ty) = self.pick(&lanes.arrays);
        let skew = match self.below(8) {
            7 => binary(Kind::Int, And, local(1), int(1)),
            choice => int([0, 0, 0, 0, 1, -1, 2][choice]),
        };
        (element(ty, local(array), binary(Kind::Int, Add, lanes.index.clone(), skew)), ty.kind())
    }

    fn lane_value(&mut self, lanes: &Lanes, kind: Kind, depth: u32) -> Expression {
        match self.below(if depth == 0 { 6 } else { 20 }) {
            0..=3 => {
                let (place, stored) = self.lane(lanes);
                convert(stored, kind, Read(place))
            }
            4 => self.constant(kind),
            5 => local(self.variable(|ty| ty == Type::Value(kind))),
            6 => Expression::Negate(kind, self.lane_value(lanes, kind, depth - 1).into()),
            7 if kind == Kind::Double => {
                let function = self.pick(&[
                    Function::Sqrt,
                    Function::Abs,
                    Function::Floor,
                    Function::Ceil,
                    Function::Rint,
                ]);
                Expression::Library(function, kind, vec![self.lane_value(lanes, kind, depth - 1)])
            }
            7 | 8 if !kind.is_floating() => {
                let distance = if self.one_in(4) { local(1) } else { self.constant(Kind::Int) };
                binary(kind, self.pick(&[Shl, Shr, Ushr]), self.lane_value(lanes, kind, depth - 1), distance)
            }
            9 if !kind.is_floating() => {
                let operands = vec![self.lane_value(lanes, kind, depth - 1), self.constant(Kind::Int)];
                Expression::Library(Function::RotateLeft, kind, operands)
            }
            10 if kind == Kind::Int => {
                let narrow = self.pick(&[BasicType::Byte, BasicType::Char, BasicType::Short]);
                Expression::Convert(kind, narrow, self.lane_value(lanes, kind, depth - 1).into())
            }
            10 | 11 => {
                let from = self.pick(&[Kind::Int, Kind::Long, Kind::Float, Kind::Double]);
                convert(from, kind, self.lane_value(lanes, from, depth - 1))
            }
            12 => Expression::Library(Function::Abs, kind, vec![self.lane_value(lanes, kind, depth - 1)]),
            _ => {
                let [a, b] = [(); 2].map(|()| self.lane_value(lanes, kind, depth - 1));
                self.lane_operation(kind, a, b)
            }
        }
    }

    fn lane_operation(&mut self, kind: Kind, a: Expression, b: Expression) -> Expression {
        match self.below(8) {
            6 => Expression::Library(Function::Min, kind, vec![a, b]),
            7 => Expression::Library(Function::Max, kind, vec![a, b]),
            choice if kind.is_floating() => binary(kind, [Add, Sub, Mul, Div][choice % 4], a, b),
            choice => binary(kind, [Add, Sub, Mul, And, Or, Xor][choice], a, b),
        }
    }
}
