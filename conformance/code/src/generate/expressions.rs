//! Values, places and tests.

use super::*;

impl Generator<'_> {
    /// An int from 0 to [`MAX_COUNT`].
    pub(super) fn count(&mut self) -> Expression {
        let variable = local(self.variable(|ty| ty == Type::Value(Kind::Int)));
        binary(Kind::Int, BinaryOp::And, variable, int(self.pick(&[7, 15, MAX_COUNT])))
    }

    pub(super) fn new_array(&mut self, ty: BasicType, length: Expression) -> Expression {
        let class = if ty == BasicType::Reference && self.one_in(3) { self.class() } else { Class::Cell };
        Expression::NewArray(ty, class, length.into())
    }

    /// A variable that holds an array, or a row of a matrix.
    pub(super) fn array(&mut self, is_wanted: impl Fn(BasicType) -> bool) -> Option<(Place, BasicType)> {
        let arrays = self.locals[..self.variables].iter().enumerate().filter_map(|(index, &ty)| match ty {
            Type::Array(element) | Type::Matrix(element) if is_wanted(element) => Some((index, element)),
            _ => None,
        });
        let arrays: Vec<_> = arrays.collect();
        let (index, ty) = (!arrays.is_empty()).then(|| self.pick(&arrays))?;
        if self.locals[index] == Type::Array(ty) {
            return Some((Place::Local(index), ty));
        }
        let row = binary(Kind::Int, BinaryOp::And, self.value(Kind::Int, 0), int(1));
        Some((element(BasicType::Reference, local(index), row), ty))
    }

    pub(super) fn index(&mut self) -> Expression {
        match (self.counters.last().cloned(), self.below(16)) {
            (Some(counter), 0..=7) => counter,
            (Some(counter), 8 | 9) => binary(Kind::Int, BinaryOp::Add, counter, int(self.pick(&[1, -1, 2]))),
            (Some(counter), 10) => match self.below(4) {
                0 => binary(Kind::Int, BinaryOp::Sub, self.count(), counter),
                1 => binary(Kind::Int, BinaryOp::Add, counter, self.value(Kind::Int, 0)),
                2 => binary(Kind::Int, BinaryOp::Mul, counter, int(self.pick(&[2, 3, -1]))),
                _ => self.counters[0].clone(),
            },
            (_, 15) if !self.is_in_index => {
                self.is_in_index = true;
                let index = self.value(Kind::Int, 1);
                self.is_in_index = false;
                index
            }
            (_, 13..) => self.count(),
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

    pub(super) fn place(&mut self, kind: Kind, depth: u32) -> Place {
        let types: Vec<_> = STORED.into_iter().filter(|ty| ty.kind() == kind).collect();
        match self.below(8) {
            3 => Place::Static(self.pick(&types)),
            4 | 5 => Place::Field(self.pick(&types), self.cell(depth).into()),
            6 | 7 if let Some((array, ty)) = self.array(|ty| ty.kind() == kind) => {
                element(ty, Read(array), self.index())
            }
            _ => Place::Local(self.variable(|ty| ty == Type::Value(kind))),
        }
    }

    pub(super) fn test(&mut self, depth: u32) -> Test {
        use Condition::*;
        let (kind, condition) = (self.pick(&KINDS), self.pick(&[Lt, Eq, Ne, Ge, Gt, Le]));
        let equality = if matches!(condition, Lt | Eq | Le) { Eq } else { Ne };
        match self.below(12) {
            9 | 10 => return compare(Kind::Int, equality, self.is_instance(depth), int(0)),
            11 => {
                let class = Expression::ClassOf(self.cell(depth).into());
                let other = match self.one_in(3) {
                    true => Expression::ClassOf(self.cell(depth).into()),
                    false => Expression::Mirror(self.class()),
                };
                return compare(Kind::Reference, equality, class, other);
            }
            _ => {}
        }
        let (a, b) = (self.value(kind, depth), self.value(kind, depth.saturating_sub(1)));
        match kind {
            Kind::Int => compare(kind, condition, a, b),
            Kind::Reference => compare(kind, equality, a, b),
            _ => compare(Kind::Int, condition, self.comparison(kind, a, b), int(0)),
        }
    }

    pub(super) fn comparison(&mut self, kind: Kind, a: Expression, b: Expression) -> Expression {
        Expression::Compare(kind, self.pick(&[Unordered::Less, Unordered::Greater]), [a, b].into())
    }

    fn is_instance(&mut self, depth: u32) -> Expression {
        Expression::IsInstance {
            class: self.pick(&Class::ALL),
            reflects: self.one_in(4),
            cell: self.cell(depth).into(),
        }
    }

    /// It holds in few calls: perhaps only in the last, extreme ones.
    pub(super) fn rare_test(&mut self) -> Test {
        let number = match self.one_in(3) {
            true => {
                let varying = binary(Kind::Long, BinaryOp::Shr, local(2), int(5));
                binary(Kind::Int, BinaryOp::And, convert(Kind::Long, Kind::Int, varying), int(31))
            }
            false => self.count(),
        };
        compare(Kind::Int, Condition::Eq, number, int(self.below(8) as i64))
    }

    pub(super) fn constant(&mut self, kind: Kind) -> Expression {
        let integer = |this: &mut Self| match this.below(4) {
            // A run of ones, as masks and the immediates of instructions have.
            3 => ((u64::MAX >> this.below(64)).rotate_left(this.below(64) as u32)) as i64,
            2 => this.below(256) as i64 - 128,
            _ => this.pick(&INTEGERS),
        };
        match kind {
            Kind::Int => int((integer(self) as i32).into()),
            Kind::Long => Constant(kind, integer(self)),
            Kind::Float => Constant(kind, (self.pick(&REALS) as f32).to_bits().into()),
            Kind::Double => Constant(kind, self.pick(&REALS).to_bits() as i64),
            Kind::Reference if self.one_in(4) => Constant(kind, 0),
            Kind::Reference => Expression::New(self.class()),
        }
    }

    pub(super) fn value(&mut self, kind: Kind, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1) else {
            return match (self.below(4), self.counters.last()) {
                (2, Some(counter)) if kind == Kind::Int => counter.clone(),
                (3, _) => self.constant(kind),
                _ => local(self.variable(|ty| ty == Type::Value(kind))),
            };
        };
        match (self.below(19), kind) {
            (1, _) => self.constant(kind),
            (2..=4, _) => Read(self.place(kind, depth)),
            (5, _) => Expression::Choose(
                self.test(depth),
                [self.value(kind, depth), self.value(kind, depth)].into(),
            ),
            (6 | 7, _) if let Some(call) = self.call(kind, depth) => call,
            (8, Kind::Int | Kind::Long | Kind::Reference) => self.atomic(kind, depth),
            (9, Kind::Reference) => Expression::Cast {
                class: self.pick(&Class::ALL),
                reflects: self.one_in(4),
                cell: self.value(kind, depth).into(),
            },
            (0, _) | (_, Kind::Reference) => self.value(kind, 0),
            (9, Kind::Int) => match self.below(6) {
                0 => self.is_instance(depth),
                1 => {
                    let kind = self.pick(&[Kind::Long, Kind::Float, Kind::Double]);
                    let (a, b) = (self.value(kind, depth), self.value(kind, depth));
                    self.comparison(kind, a, b)
                }
                2 if let Some((array, _)) = self.array(|_| true) => Expression::Length(Read(array).into()),
                3 => Expression::Negate(kind, self.value(kind, depth).into()),
                _ => {
                    let narrow = self.pick(&[BasicType::Byte, BasicType::Char, BasicType::Short]);
                    Expression::Convert(kind, narrow, self.value(kind, depth).into())
                }
            },
            (9, _) => Expression::Negate(kind, self.value(kind, depth).into()),
            (10, _) => {
                let from = self.pick(&[Kind::Int, Kind::Long, Kind::Double, Kind::Float]);
                convert(from, kind, self.value(from, depth))
            }
            (11 | 12, _) => self.library(kind, depth),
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

    fn library(&mut self, result: Kind, depth: u32) -> Expression {
        use Function::*;
        let (function, kind) = match (self.below(4), result) {
            (0, _) => (self.pick(&[Min, Max, Abs]), result),
            (1, Kind::Int) => (FloatToIntBits, Kind::Float),
            (1, Kind::Long) => (DoubleToLongBits, Kind::Double),
            (1, Kind::Double) => (LongBitsToDouble, Kind::Long),
            (2, Kind::Int) => {
                (self.pick(&[NumberOfLeadingZeros, NumberOfTrailingZeros, BitCount]), self.pick(&KINDS[..2]))
            }
            (2, Kind::Long) => (MultiplyHigh, result),
            (_, Kind::Double) => (self.pick(&[Sqrt, Floor, Ceil, Rint]), result),
            (_, Kind::Float) => (IntBitsToFloat, Kind::Int),
            _ => (self.pick(&[ReverseBytes, RotateLeft, RotateRight]), result),
        };
        let operands = function.signature(kind).0.into_iter().map(|kind| self.value(kind, depth));
        Expression::Library(function, kind, operands.collect())
    }

    fn atomic(&mut self, kind: Kind, depth: u32) -> Expression {
        use Update::*;
        let updates = [CompareAndExchange, GetAndSet, GetAndAdd, CompareAndSet];
        let update = self.pick(match kind {
            Kind::Int => &updates,
            Kind::Long => &updates[..3],
            _ => &updates[..2],
        });
        let kind = if update == CompareAndSet { self.pick(&KINDS[..3]) } else { kind };
        let mut operands = vec![self.cell(depth)];
        if matches!(update, CompareAndSet | CompareAndExchange) {
            let present = Read(Place::Field(stored(kind), local(0).into()));
            operands.push(if self.one_in(2) { self.value(kind, depth) } else { present });
        }
        operands.push(self.value(kind, depth));
        Expression::Atomic(update, stored(kind), operands)
    }

    fn call(&mut self, kind: Kind, depth: u32) -> Option<Expression> {
        use Route::*;
        let cost = |index: usize| {
            let bodies = if index == 0 { &self.costs[..VIRTUAL_METHODS] } else { &self.costs[index..=index] };
            self.runs * (1 + bodies.iter().max().expect("it has a body"))
        };
        let suits = |&index: &usize| {
            !(1..VIRTUAL_METHODS).contains(&index)
                && self.callees[index].result.0 == kind
                && self.cost + cost(index) < MAX_COST
        };
        let callees: Vec<_> =
            (0..self.callees.len()).filter(suits).map(|index| (index, cost(index))).collect();
        let (callee, cost) = (!callees.is_empty()).then(|| self.pick(&callees))?;
        self.cost += cost;
        let route = match self.below(16) {
            8..=11 if callee == 0 => Interface,
            12 | 13 if callee == 0 => Default,
            14 => ConstantCallSite,
            15 => MutableCallSite,
            _ => Plain,
        };
        let arguments = PARAMETERS
            .map(|kind| if kind == Kind::Reference { self.cell(depth) } else { self.value(kind, depth) });
        Some(Expression::Call(callee, route, arguments.into()))
    }
}
