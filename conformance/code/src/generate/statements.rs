//! Statements other than loops.

use super::*;

impl Generator<'_> {
    pub(super) fn block(&mut self, depth: u32) -> Block {
        (0..self.below(4)).flat_map(|_| self.statement(depth - 1)).collect()
    }

    pub(super) fn statement(&mut self, depth: u32) -> Block {
        self.cost += self.runs;
        self.statements += 1;
        let may_loop = self.runs * MAX_COUNT < MAX_COST;
        let statement = match self.below(if depth == 0 || self.statements > MAX_STATEMENTS { 13 } else { 26 })
        {
            5 | 6 if let Some((array, ty)) = self.array(|_| true) => {
                Statement::Write(element(ty, Read(array), self.index()), self.value(ty.kind(), 2))
            }
            7 if self.may_break => Statement::Break(self.test(1)),
            8 if self.one_in(2) => Statement::ThrowIf(self.rare_test()),
            8 if !self.is_locked => {
                Statement::ReturnIf(self.rare_test(), self.value(self.result.expect("it is set"), 1))
            }
            9 if let Some((array, ty)) = self.array(|_| true) => self.replace_array(array, ty),
            10 if let Some((source, ty)) = self.array(|_| true) => {
                let (destination, _) = self.array(|other| other == ty).expect("there is the source");
                let count = if self.one_in(4) { self.length() } else { int(self.below(5) as i64) };
                Statement::Copy([Read(source), self.index(), Read(destination), self.index(), count].into())
            }
            11 => {
                let cell = self.variable(|ty| ty == Type::Value(Kind::Reference));
                self.escape(cell)
            }
            13 | 14 => Statement::If(self.test(2), self.block(depth), self.block(depth)),
            15..=17 if may_loop => return self.counted_loop(depth),
            18 if may_loop => return self.shifted_loop(depth),
            19 if self.runs * loops::KERNEL_COST + self.cost < MAX_COST / 2 => return self.kernel(),
            20..=22 => {
                let caught = self.one_in(2).then(|| self.pick(&Exception::ALL));
                Statement::Try(self.block(depth), caught, self.block(depth))
            }
            23 => self.switch(depth),
            24 => {
                let cell = self.value(Kind::Reference, 1);
                let lock = self.add_local(Type::Value(Kind::Reference));
                let outer = (self.may_break, self.is_locked);
                (self.may_break, self.is_locked) = (false, true);
                let body = self.block(depth);
                (self.may_break, self.is_locked) = outer;
                return vec![assign(lock, cell), Statement::Synchronized(lock, body)];
            }
            25 => return self.temporary(depth),
            _ => {
                let kind = self.pick(&KINDS);
                Statement::Write(self.place(kind, 1), self.value(kind, 3))
            }
        };
        vec![statement]
    }

    /// A count that is sometimes negative.
    fn length(&mut self) -> Expression {
        match self.below(4) {
            0 => int(8),
            3 => binary(Kind::Int, BinaryOp::Sub, self.count(), int(1)),
            _ => self.count(),
        }
    }

    fn replace_array(&mut self, array: Place, ty: BasicType) -> Statement {
        let (other, _) = self.array(|other| other == ty).expect("there is this one");
        let matrix = self.locals.iter().position(|&local| local == Type::Matrix(ty));
        let value = match (self.below(5), matrix) {
            (1 | 2, _) => Read(other),
            (3, _) => Expression::Clone(ty, Read(other).into()),
            (4, Some(matrix)) => {
                let rows = binary(Kind::Int, BinaryOp::Rem, self.length(), int(4));
                return assign(matrix, Expression::NewMatrix(ty, [rows, self.length()].into()));
            }
            _ => {
                let length = self.length();
                self.new_array(ty, length)
            }
        };
        Statement::Write(array, value)
    }

    fn switch(&mut self, depth: u32) -> Statement {
        let first = self.pick(&[-1, 0, 100, i32::MIN, i32::MAX - 4]);
        let spacing = self.pick(&[1, 1, 1, 3, 1000, 1 << 27]);
        let key = match self.below(4) {
            3 => self.value(Kind::Int, 1),
            _ => {
                let scaled = binary(Kind::Int, BinaryOp::Mul, self.count(), int(spacing.into()));
                binary(Kind::Int, BinaryOp::Add, scaled, int(first.into()))
            }
        };
        let keys = (0..self.below(12) as i32).map_while(|case| first.checked_add(case * spacing));
        let cases =
            keys.map(|key| (key, self.block(depth.min(1 + u32::from(key == first))), !self.one_in(4)));
        Statement::Switch(key, cases.collect(), self.block(depth))
    }

    /// Publishes a cell, but only seldom.
    fn escape(&mut self, cell: usize) -> Statement {
        let place = self.place(Kind::Reference, 0);
        let place = if let Place::Local(_) = place { Place::Static(BasicType::Reference) } else { place };
        Statement::If(self.rare_test(), vec![Statement::Write(place, local(cell))], vec![])
    }

    /// A new cell that is filled, seldom escapes, and is read.
    fn temporary(&mut self, depth: u32) -> Block {
        let (cell, ty) = (self.variable(|ty| ty == Type::Value(Kind::Reference)), self.pick(&STORED));
        let field = Place::Field(ty, local(cell).into());
        let mut block = vec![
            assign(cell, Expression::New(self.class())),
            Statement::Write(field.clone(), self.value(ty.kind(), 1)),
        ];
        block.extend(self.block(depth));
        block.push(self.escape(cell));
        block.extend(self.block(depth));
        block.push(Statement::Write(self.place(ty.kind(), 0), Read(field)));
        block
    }
}
