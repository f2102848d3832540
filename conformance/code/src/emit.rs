//! A program's class files. They are of version 49, which needs no stack map frames.

use classfile::builder::{ClassBuilder, CodeBuilder, Label};
use classfile::bytecode::opcode::*;
use classfile::bytecode::{BinaryOp, Unordered};
use classfile::{AccessFlags, BasicType, Kind};

use crate::program::*;

/// The static method of `Case` that calls the last method on a new `Sub` or `Cell`, by the int's sign.
pub const ENTRY: (&str, &str) = ("run", "(IJ)J");
const UNSAFE: &str = "jdk/internal/misc/Unsafe";
const UNSAFE_TYPE: &str = "Ljdk/internal/misc/Unsafe;";
const ATOMIC_FIELDS: [BasicType; 3] = [BasicType::Int, BasicType::Long, BasicType::Reference];

fn descriptor(ty: BasicType) -> String {
    if ty == BasicType::Reference { "LCell;".into() } else { char::from(ty.letter()).into() }
}

fn class_name(is_sub: bool) -> &'static str {
    if is_sub { "Sub" } else { "Cell" }
}

/// The name and descriptor of a method.
fn signature(program: &Program, index: usize) -> (String, String) {
    let result = ["I", "J", "F", "D", "LCell;"][program.0[index].result.0 as usize];
    if index < VIRTUAL_METHODS {
        ("m".into(), "(IJD)I".into())
    } else {
        (format!("m{index}"), format!("(LCell;IJD){result}"))
    }
}

fn create(code: &mut CodeBuilder<'_>, class: &str) {
    code.class_op(NEW, class).op(DUP).invoke(INVOKESPECIAL, class, "<init>", "()V");
}

/// `Cell`, `Sub` and `Case`.
pub fn classes(program: &Program) -> Vec<Vec<u8>> {
    const STATIC: AccessFlags = AccessFlags::PUBLIC.union(AccessFlags::STATIC);
    let mut classes = ["Cell", "Sub", "Case"].map(ClassBuilder::new);
    for (class, parent) in classes.iter_mut().zip(["java/lang/Object", "Cell", "java/lang/Object"]) {
        class.version(49, 0).flags(AccessFlags::PUBLIC | AccessFlags::SUPER).extends(parent);
        class.method(AccessFlags::PUBLIC, "<init>", "()V", |code| {
            code.op(ALOAD_0).invoke(INVOKESPECIAL, parent, "<init>", "()V").op(RETURN);
        });
    }
    for (index, method) in program.0.iter().enumerate() {
        let mut flags = if index < VIRTUAL_METHODS { AccessFlags::PUBLIC } else { STATIC };
        flags.set(AccessFlags::SYNCHRONIZED, method.is_synchronized);
        let (name, descriptor) = signature(program, index);
        classes[index.min(VIRTUAL_METHODS)].method(flags, &name, &descriptor, |code| {
            let mut emitter = Emitter { code, program, method, exits: Vec::new() };
            let slots = emitter.slot(method.locals.len());
            emitter.code.limits(64, slots);
            emitter.block(&method.body);
            emitter.give(&method.result.1);
        });
    }
    let [cell, _, case] = &mut classes;
    for ty in STORED {
        cell.field(AccessFlags::PUBLIC, &format!("{ty:?}"), &descriptor(ty));
        case.field(STATIC, &format!("{ty:?}"), &descriptor(ty));
    }
    case.field(STATIC | AccessFlags::FINAL, "unsafe", UNSAFE_TYPE);
    for ty in ATOMIC_FIELDS {
        case.field(STATIC | AccessFlags::FINAL, &format!("offsetOf{ty:?}"), "J");
    }
    case.method(STATIC, "<clinit>", "()V", |code| {
        code.invoke(INVOKESTATIC, UNSAFE, "getUnsafe", &format!("(){UNSAFE_TYPE}"));
        for ty in ATOMIC_FIELDS {
            code.op(DUP).class_op(LDC_W, "Cell").string(&format!("{ty:?}"));
            code.invoke(INVOKEVIRTUAL, UNSAFE, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J");
            code.field(PUTSTATIC, "Case", &format!("offsetOf{ty:?}"), "J");
        }
        code.field(PUTSTATIC, "Case", "unsafe", UNSAFE_TYPE).op(RETURN);
    });
    case.method(STATIC, ENTRY.0, ENTRY.1, |code| {
        let (negative, created) = (code.label(), code.label());
        code.op(ILOAD_0).branch(IFLT, negative);
        create(code, "Cell");
        create(code.branch(GOTO, created).bind(negative), "Sub");
        let (name, descriptor) = signature(program, program.0.len() - 1);
        code.bind(created)
            .ops(&[ILOAD_0, LLOAD_1, LLOAD_1, L2D])
            .invoke(INVOKESTATIC, "Case", &name, &descriptor)
            .op(LRETURN);
    });
    classes.iter().map(ClassBuilder::build).collect()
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
                let (middle, counter) = (self.code.label(), self.slot(*counter));
                side_entry.iter().for_each(|test| self.jump_if(test, true, middle));
                let top = self.code.here();
                self.jump_if(test, false, end);
                self.exits.push(end);
                self.block(first);
                self.code.bind(middle);
                self.block(second);
                self.exits.pop();
                self.code.increment(counter, *step).branch(GOTO, top);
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
            Expression::New { is_sub } => {
                create(self.code, class_name(*is_sub));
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
            Expression::Bits(operand) => self.after(from_ref(operand)).code.invoke(
                INVOKESTATIC,
                "java/lang/Double",
                "doubleToLongBits",
                "(D)J",
            ),
            Expression::NewArray { element, is_sub, length } => {
                match b"ZCFDBSIJ".iter().position(|&letter| letter == element.letter()) {
                    Some(position) => self.after(from_ref(length)).code.ops(&[NEWARRAY, 4 + position as u8]),
                    None => self.after(from_ref(length)).code.class_op(ANEWARRAY, class_name(*is_sub)),
                }
            }
            Expression::Length(array) => self.after(from_ref(array)).code.op(ARRAYLENGTH),
            Expression::CastToSub(cell) => self.after(from_ref(cell)).code.class_op(CHECKCAST, "Sub"),
            Expression::IsSub(cell) => self.after(from_ref(cell)).code.class_op(INSTANCEOF, "Sub"),
            Expression::Call(callee, arguments) => {
                let (name, descriptor) = signature(self.program, *callee);
                let (opcode, class) =
                    if *callee == 0 { (INVOKEVIRTUAL, "Cell") } else { (INVOKESTATIC, "Case") };
                self.after(&arguments[..]).code.invoke(opcode, class, &name, &descriptor)
            }
            Expression::Atomic { field, exchanges, operands } => {
                self.code.field(GETSTATIC, "Case", "unsafe", UNSAFE_TYPE);
                self.after(&operands[..1]).code.op(DUP).field(GETFIELD, "Cell", "Int", "I").op(POP);
                self.code.field(GETSTATIC, "Case", &format!("offsetOf{field:?}"), "J");
                let ty = descriptor(*field).replace("Cell", "java/lang/Object");
                let (verb, result) = if *exchanges { ("Exchange", ty.as_str()) } else { ("Set", "Z") };
                let (name, descriptor) =
                    (format!("compareAnd{verb}{field:?}"), format!("(Ljava/lang/Object;J{ty}{ty}){result}"));
                let code = self.after(&operands[1..]).code.invoke(INVOKEVIRTUAL, UNSAFE, &name, &descriptor);
                if *exchanges && *field == BasicType::Reference {
                    code.class_op(CHECKCAST, "Cell")
                } else {
                    code
                }
            }
        };
    }
}
