//! Boxes, as the parser leaves them after it has inlined `valueOf`. Only 0 has a shared one.

use abi::object::BOXED_VALUE;
use ir::Kind::{Int, Reference};
use ir::{Access, Alias, Condition, Constant, Op, Storage, Value};

use crate::generate::Generator;
use crate::world::{BOX, SHARED_BOX};

const VALUE: Access = Access::at(Storage::I32, BOXED_VALUE, Alias::Field(BOX));
/// The first of the two variables that hold boxes.
const FIRST: usize = 8;

impl Generator {
    pub fn any_box(&mut self) -> Value {
        self.variables[FIRST + self.random.below(2)]
    }

    pub fn unbox(&mut self) -> Value {
        let boxed = self.any_box();
        self.checked(boxed);
        self.value(Op::Load(VALUE), Int, &[boxed])
    }

    pub fn box_statement(&mut self) {
        let variable = FIRST + self.random.below(2);
        match self.random.below(8) {
            0 => self.variables[variable] = self.any_box(),
            1 => {
                let inputs = [self.constant(Int, 0), self.any_box()];
                self.effect(Op::Call(0), &inputs);
            }
            _ => self.box_into(variable),
        }
    }

    fn box_into(&mut self, variable: usize) {
        let (value, zero, class) = (self.expression(Int, 1), self.constant(Int, 0), self.class(BOX));
        let (arms, mut is_shared) = (self.fork(Op::Branch(Condition::Eq), &[value, zero]), true);
        self.either(arms, |this| {
            this.variables[variable] = if std::mem::take(&mut is_shared) {
                this.value(Op::Const(Constant::Object(SHARED_BOX)), Reference, &[])
            } else {
                let new = this.value(Op::New { size: Some(16) }, Reference, &[class]);
                this.effect(Op::Store { access: VALUE, barrier: false }, &[new, value]);
                new
            };
        });
        self.variables[variable] =
            self.value(Op::Boxed, Reference, &[class, value, self.variables[variable]]);
    }
}
