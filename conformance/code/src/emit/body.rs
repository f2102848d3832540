//! The bytecode of a method.

use classfile::builder::Label;
use classfile::bytecode::{BinaryOp, Unordered};

use super::*;

pub fn emit(code: &mut CodeBuilder<'_>, program: &Program, method: &Method) {
    let mut emitter = Emitter { code, program, method, exits: Vec::new() };
    let slots = emitter.slot(method.locals.len());
    emitter.code.limits(96, slots);
    emitter.block(&method.body);
    emitter.give(&method.result.1);
}

struct Emitter<'a, 'b> {
    code: &'a mut CodeBuilder<'b>,
    program: &'a Program,
    method: &'a Method,
    /// The ends of the enclosing loops.
    exits: Vec<Label>,
}

/// How far the form of an array instruction for this type lies from the one for ints.
fn element_form(ty: BasicType) -> u8 {
    match ty {
        BasicType::Boolean | BasicType::Byte => 5,
        BasicType::Char => 6,
        BasicType::Short => 7,
        _ => ty.kind() as u8,
    }
}

impl Emitter<'_, '_> {
    fn slot(&self, local: usize) -> u16 {
        self.method.locals[..local].iter().map(|ty| ty.kind().slots() as u16).sum()
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn give(&mut self, result: &Expression) {
        self.value(result);
        self.code.op(IRETURN + self.method.result.0 as u8);
    }

    /// Jumps to `target` if the test's outcome is `when`.
    fn jump_if(&mut self, Test(kind, condition, operands): &Test, when: bool, target: Label) {
        // Opposite conditions are neighbours, in the order of their opcodes.
        let form = *condition as u8 ^ u8::from(!when);
        let with_zero = matches!(operands[1], Expression::Constant(_, 0));
        self.values(&operands[..if with_zero { 1 } else { 2 }]);
        let first = match (kind, with_zero) {
            (Kind::Reference, true) => IFNULL,
            (Kind::Reference, false) => IF_ACMPEQ,
            (_, true) => IFEQ,
            (_, false) => IF_ICMPEQ,
        };
        self.code.branch(first + form, target);
    }

    fn conditional(&mut self, test: &Test, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let (other, end) = (self.code.label(), self.code.label());
        self.jump_if(test, false, other);
        then(self);
        self.code.branch(GOTO, end).bind(other);
        otherwise(self);
        self.code.bind(end);
    }

    fn statement(&mut self, statement: &Statement) {
        let end = self.code.label();
        match statement {
            Statement::Write(place, value) => self.access(place, Some(value)),
            Statement::If(test, then, otherwise) => {
                self.conditional(test, |e| e.block(then), |e| e.block(otherwise))
            }
            Statement::Switch(key, cases, default) => {
                let labels: Vec<_> = cases.iter().map(|case| (case.0, self.code.label())).collect();
                let otherwise = self.code.label();
                self.value(key);
                self.code.switch(otherwise, &labels);
                for ((_, block, ends), (_, label)) in cases.iter().zip(labels) {
                    self.code.bind(label);
                    self.block(block);
                    if *ends {
                        self.code.branch(GOTO, end);
                    }
                }
                self.code.bind(otherwise);
                self.block(default);
            }
            Statement::Loop { test, side_entry, first, second, counter, step } => {
                let (middle, kind, counter) =
                    (self.code.label(), self.method.locals[*counter].kind(), self.slot(*counter));
                side_entry.iter().for_each(|test| self.jump_if(test, true, middle));
                let top = self.code.here();
                self.jump_if(test, false, end);
                self.exits.push(end);
                self.block(first);
                self.code.bind(middle);
                self.block(second);
                self.exits.pop();
                match kind {
                    Kind::Int => self.code.increment(counter, *step),
                    _ => self.code.load(kind, counter).long((*step).into()).op(LADD).store(kind, counter),
                }
                .branch(GOTO, top);
            }
            Statement::Break(test) => self.jump_if(test, true, *self.exits.last().expect("it is in a loop")),
            Statement::Try(body, caught, handler) => {
                let start = self.code.here();
                self.block(body);
                let catch = self.code.branch(GOTO, end).here();
                self.code.handler(start, catch, catch, caught.map(Exception::class).as_deref()).op(POP);
                self.block(handler);
            }
            Statement::ThrowIf(test) => {
                self.jump_if(test, false, end);
                create(self.code, &Exception::IllegalState.class());
                self.code.op(ATHROW);
            }
            Statement::Synchronized(lock, body) => {
                let lock = self.slot(*lock);
                let start = self.code.load(Kind::Reference, lock).op(MONITORENTER).here();
                self.block(body);
                let unlocked = self.code.load(Kind::Reference, lock).op(MONITOREXIT).here();
                let catch = self.code.branch(GOTO, end).here();
                self.code
                    .handler(start, unlocked, catch, None)
                    .load(Kind::Reference, lock)
                    .ops(&[MONITOREXIT, ATHROW]);
            }
            Statement::ReturnIf(test, result) => {
                self.jump_if(test, false, end);
                self.give(result);
            }
            Statement::Copy(operands) => {
                let descriptor = "(Ljava/lang/Object;ILjava/lang/Object;II)V";
                self.after(&operands[..]).code.invoke(
                    INVOKESTATIC,
                    "java/lang/System",
                    "arraycopy",
                    descriptor,
                );
            }
        }
        self.code.bind(end);
    }

    /// Stores the value in a place, or without one loads from it.
    fn access(&mut self, place: &Place, stored: Option<&Expression>) {
        match place {
            Place::Field(_, cell) => self.value(cell),
            Place::Element(_, operands) => self.values(&operands[..]),
            Place::Local(_) | Place::Static(_) => {}
        }
        stored.into_iter().for_each(|value| self.value(value));
        let either = |load, store| if stored.is_some() { store } else { load };
        match *place {
            Place::Local(local) => {
                let (kind, slot) = (self.method.locals[local].kind(), self.slot(local));
                if stored.is_some() { self.code.store(kind, slot) } else { self.code.load(kind, slot) }
            }
            Place::Static(ty) => {
                self.code.field(either(GETSTATIC, PUTSTATIC), "Case", &format!("{ty:?}"), &descriptor(ty))
            }
            Place::Field(ty, _) => {
                self.code.field(either(GETFIELD, PUTFIELD), "Cell", &format!("{ty:?}"), &descriptor(ty))
            }
            Place::Element(ty, _) => self.code.op(either(IALOAD, IASTORE) + element_form(ty)),
        };
    }

    fn values(&mut self, values: &[Expression]) {
        values.iter().for_each(|value| self.value(value));
    }

    /// Pushes the operands of the instruction that follows.
    fn after(&mut self, operands: &[Expression]) -> &mut Self {
        self.values(operands);
        self
    }

    fn value(&mut self, value: &Expression) {
        use std::slice::from_ref;
        match value {
            Expression::Read(place) => {
                self.access(place, None);
                &mut *self.code
            }
            Expression::Choose(test, values) => {
                self.conditional(test, |e| e.value(&values[0]), |e| e.value(&values[1]));
                &mut *self.code
            }
            Expression::New(class) => {
                create(self.code, &class.name());
                &mut *self.code
            }
            &Expression::Constant(kind, bits) => match kind {
                Kind::Int => self.code.int(bits as i32),
                Kind::Long => self.code.long(bits),
                Kind::Float => self.code.float(f32::from_bits(bits as u32)),
                Kind::Double => self.code.double(f64::from_bits(bits as u64)),
                Kind::Reference => self.code.op(ACONST_NULL),
            },
            Expression::Binary(kind, op, operands) => {
                let for_ints = match op {
                    BinaryOp::Add => IADD,
                    BinaryOp::Sub => ISUB,
                    BinaryOp::Mul => IMUL,
                    BinaryOp::Div => IDIV,
                    BinaryOp::Rem => IREM,
                    BinaryOp::Shl => ISHL,
                    BinaryOp::Shr => ISHR,
                    BinaryOp::Ushr => IUSHR,
                    BinaryOp::And => IAND,
                    BinaryOp::Or => IOR,
                    BinaryOp::Xor => IXOR,
                };
                self.after(&operands[..]).code.op(for_ints + *kind as u8)
            }
            Expression::Negate(kind, operand) => self.after(from_ref(operand)).code.op(INEG + *kind as u8),
            Expression::Convert(from, to, operand) => {
                let (source, target) = (*from as u8, to.kind() as u8);
                self.after(from_ref(operand)).code.op(match to {
                    BasicType::Byte => I2B,
                    BasicType::Char => I2C,
                    BasicType::Short => I2S,
                    _ => I2L + 3 * source + target - u8::from(target > source),
                })
            }
            Expression::Compare(kind, unordered, operands) => {
                let greater = u8::from(*unordered == Unordered::Greater);
                self.after(&operands[..]).code.op(match kind {
                    Kind::Float => FCMPL + greater,
                    Kind::Double => DCMPL + greater,
                    _ => LCMP,
                })
            }
            Expression::Library(function, kind, operands) => {
                use Function::*;
                let class = match function {
                    Min | Max | Abs | MultiplyHigh | Sqrt | Floor | Ceil | Rint => "java/lang/Math",
                    DoubleToLongBits | LongBitsToDouble => "java/lang/Double",
                    FloatToIntBits | IntBitsToFloat => "java/lang/Float",
                    _ if *kind == Kind::Long => "java/lang/Long",
                    _ => "java/lang/Integer",
                };
                let (parameters, result) = function.signature(*kind);
                let descriptor = format!(
                    "({}){}",
                    String::from_iter(parameters.into_iter().map(letters)),
                    letters(result)
                );
                self.after(operands).code.invoke(INVOKESTATIC, class, &method_name(function), &descriptor)
            }
            Expression::NewArray(element, class, length) => {
                match b"ZCFDBSIJ".iter().position(|&letter| letter == element.letter()) {
                    Some(position) => self.after(from_ref(length)).code.ops(&[NEWARRAY, 4 + position as u8]),
                    None => self.after(from_ref(length)).code.class_op(ANEWARRAY, &class.name()),
                }
            }
            Expression::NewMatrix(element, lengths) => self
                .after(&lengths[..])
                .code
                .class_op(MULTIANEWARRAY, &format!("[[{}", descriptor(*element)))
                .op(2),
            Expression::Clone(element, array) => {
                let class = format!("[{}", descriptor(*element));
                let code = self.after(from_ref(array)).code.invoke(
                    INVOKEVIRTUAL,
                    &class,
                    "clone",
                    "()Ljava/lang/Object;",
                );
                code.class_op(CHECKCAST, &class)
            }
            Expression::Length(array) => self.after(from_ref(array)).code.op(ARRAYLENGTH),
            Expression::Cast { class, reflects: true, cell } => {
                self.reflect(*class, cell, "cast", "Ljava/lang/Object;").code.class_op(CHECKCAST, "Cell")
            }
            Expression::Cast { class, cell, .. } => {
                let code = self.after(from_ref(cell)).code.class_op(CHECKCAST, &class.name());
                if Class::CONCRETE.contains(class) { code } else { code.class_op(CHECKCAST, "Cell") }
            }
            Expression::IsInstance { class, reflects: true, cell } => {
                &mut *self.reflect(*class, cell, "isInstance", "Z").code
            }
            Expression::IsInstance { class, cell, .. } => {
                self.after(from_ref(cell)).code.class_op(INSTANCEOF, &class.name())
            }
            Expression::ClassOf(cell) => self.after(from_ref(cell)).code.invoke(
                INVOKEVIRTUAL,
                OBJECT,
                "getClass",
                "()Ljava/lang/Class;",
            ),
            Expression::Mirror(class) => self.code.class_op(LDC_W, &class.name()),
            Expression::Call(callee, route, arguments) => {
                let [holder, name, descriptor] = reference(self.program, *callee);
                self.values(&arguments[..]);
                match route {
                    Route::Plain if *callee == 0 => {
                        self.code.invoke(INVOKEVIRTUAL, &holder, &name, &descriptor)
                    }
                    Route::Plain => self.code.invoke(INVOKESTATIC, &holder, &name, &descriptor),
                    Route::Interface => self.code.invoke(INVOKEINTERFACE, "Face", &name, &descriptor),
                    Route::Default => self.code.invoke(INVOKEINTERFACE, "Mark", DEFAULT, &descriptor),
                    Route::ConstantCallSite | Route::MutableCallSite => {
                        let descriptor = static_descriptor(&self.program.methods[*callee]);
                        self.code.invoke(INVOKESTATIC, "Link", &format!("{name}{route:?}"), &descriptor)
                    }
                }
            }
            Expression::Atomic(update, field, operands) => {
                self.code.field(GETSTATIC, "Case", "unsafe", UNSAFE_TYPE);
                self.after(&operands[..1]).code.op(DUP).field(GETFIELD, "Cell", "Int", "I").op(POP);
                self.code.field(GETSTATIC, "Case", &format!("offsetOf{field:?}"), "J");
                let ty = descriptor(*field).replace("Cell", OBJECT);
                let result = if *update == Update::CompareAndSet { "Z" } else { &ty };
                let name = format!("{}{field:?}", method_name(update));
                let descriptor = format!("(Ljava/lang/Object;J{}){result}", ty.repeat(operands.len() - 1));
                let code = self.after(&operands[1..]).code.invoke(INVOKEVIRTUAL, UNSAFE, &name, &descriptor);
                if result.starts_with('L') { code.class_op(CHECKCAST, "Cell") } else { code }
            }
        };
    }

    /// Calls a method of `Class` on a cell.
    fn reflect(&mut self, class: Class, cell: &Expression, name: &str, result: &str) -> &mut Self {
        self.code.class_op(LDC_W, &class.name());
        self.value(cell);
        self.code.invoke(INVOKEVIRTUAL, "java/lang/Class", name, &format!("(Ljava/lang/Object;){result}"));
        self
    }
}
