//! Classes with stack map frames: valid steps, among which the fuzzer may put any bytecode and any frame.
//! Unlike the `code` suite's programs, they need not be anything that a compiler of Java would write.

use arbitrary::Arbitrary;
use scorch_classfile::builder::{ClassBuilder, CodeBuilder, FrameType, Label};
use scorch_classfile::bytecode::opcode::*;
use scorch_classfile::{AccessFlags, Kind};

use crate::hierarchy::{OBJECT, THROWABLE};

const CLASSES: [&str; 6] = [OBJECT, THROWABLE, "java/lang/String", "java/lang/Cloneable", "[I", "Case"];

/// Each has one local.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Type {
    Int,
    Long,
    Float,
    Double,
    Object,
    Array,
}

impl Type {
    const ALL: [Self; 6] = [Self::Int, Self::Long, Self::Float, Self::Double, Self::Object, Self::Array];

    fn facts(self) -> (Kind, u16, FrameType<'static>) {
        match self {
            Self::Int => (Kind::Int, 0, FrameType::Int),
            Self::Long => (Kind::Long, 1, FrameType::Long),
            Self::Float => (Kind::Float, 3, FrameType::Float),
            Self::Double => (Kind::Double, 4, FrameType::Double),
            Self::Object => (Kind::Reference, 6, FrameType::Object(OBJECT)),
            Self::Array => (Kind::Reference, 7, FrameType::Object("[I")),
        }
    }

    fn load(self, code: &mut CodeBuilder<'_>) {
        code.load(self.facts().0, self.facts().1);
    }

    fn store(self, code: &mut CodeBuilder<'_>) {
        code.store(self.facts().0, self.facts().1);
    }
}

#[derive(Arbitrary, Debug)]
enum Step {
    /// One of `add`, `sub`, `mul`, `div` and `rem`, for one of the four numeric types.
    Arithmetic(u8),
    Constant(i32),
    /// One of `i2l` to `d2f`.
    Convert(u8),
    StoreElement,
    Create,
    Cast(u8),
    /// The verifier judges the rest.
    Load(Type),
    Store(Type),
    Op(u8),
    OpWith(u8, u8),
    ClassOp(u8, u8),
    Construct,
}

impl Step {
    fn emit(&self, code: &mut CodeBuilder<'_>) {
        let class = |index: u8| CLASSES[usize::from(index) % CLASSES.len()];
        match *self {
            Self::Arithmetic(choice) => {
                let ty = Type::ALL[usize::from(choice % 4)];
                ty.load(code);
                code.op(ILOAD_0)
                    .ops(&[I2L, I2F, I2D][(choice % 4).saturating_sub(1).into()..(choice % 4).into()]);
                ty.store(code.op(IADD + choice % 20));
            }
            Self::Constant(value) => Type::Int.store(code.int(value)),
            Self::Convert(choice) => {
                let (from, other) = (usize::from(choice % 12 / 3), usize::from(choice % 3));
                Type::ALL[from].load(code);
                Type::ALL[other + usize::from(other >= from)].store(code.op(I2L + choice % 12));
            }
            Self::StoreElement => {
                Type::Array.load(code);
                code.ops(&[ILOAD_0, LLOAD_1, L2I, IASTORE]);
            }
            Self::Create => Type::Object.store(create(code)),
            Self::Cast(choice) => {
                Type::Object.load(code);
                code.class_op(CHECKCAST, class(choice)).op(POP);
            }
            Self::Load(ty) => ty.load(code),
            Self::Store(ty) => ty.store(code),
            Self::Op(opcode) => _ = code.op(opcode),
            Self::OpWith(opcode, operand) => _ = code.ops(&[opcode, operand]),
            Self::ClassOp(choice, name) => {
                code.class_op([NEW, ANEWARRAY, CHECKCAST, INSTANCEOF][usize::from(choice % 4)], class(name));
            }
            Self::Construct => _ = code.invoke(INVOKESPECIAL, OBJECT, "<init>", "()V"),
        }
    }
}

fn create<'c, 'a>(code: &'c mut CodeBuilder<'a>) -> &'c mut CodeBuilder<'a> {
    code.class_op(NEW, OBJECT).op(DUP).invoke(INVOKESPECIAL, OBJECT, "<init>", "()V")
}

#[derive(Arbitrary, Debug)]
struct Block {
    /// What the frame at its start says is on the operand stack.
    stack: Option<Type>,
    steps: Vec<Step>,
    /// A test of the int, and how many blocks it skips.
    branch: Option<(u8, u8)>,
    is_guarded: bool,
}

impl Block {
    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().take(40)
    }
}

/// `public static long Case.run(int, long)`
#[derive(Arbitrary, Debug)]
pub struct Program(Vec<Block>);

impl Program {
    pub fn class_file(&self) -> Vec<u8> {
        let mut class = ClassBuilder::new("Case");
        class.version(61, 0).flags(AccessFlags::PUBLIC | AccessFlags::SUPER);
        class.method(AccessFlags::PUBLIC | AccessFlags::STATIC, "run", "(IJ)J", |code| self.emit(code));
        class.build()
    }

    /// How many `new` instructions are known to make an `Object`.
    pub fn plain_objects(&self) -> usize {
        1 + self.blocks().iter().flat_map(Block::steps).filter(|step| matches!(step, Step::Create)).count()
    }

    fn blocks(&self) -> &[Block] {
        &self.0[..self.0.len().min(40)]
    }

    fn emit(&self, code: &mut CodeBuilder<'_>) {
        const INT_ARRAY: u8 = 10;
        let locals = Type::ALL.map(|ty| ty.facts().2);
        let blocks = self.blocks();
        let starts: Vec<Label> = (0..=blocks.len()).map(|_| code.label()).collect();
        let (end, handler) = (starts[blocks.len()], code.label());
        code.limits(12, 8).ops(&[FCONST_1, FSTORE_3, DCONST_1]);
        Type::Double.store(code);
        Type::Object.store(create(code));
        Type::Array.store(code.int(10).ops(&[NEWARRAY, INT_ARRAY]));
        for (index, block) in blocks.iter().enumerate() {
            code.bind(starts[index]).frame(&locals, block.stack.map(|ty| ty.facts().2).as_slice()).op(NOP);
            block.steps().for_each(|step| step.emit(code));
            if let Some((test, skipped)) = block.branch {
                let target = starts.get(index + 1 + usize::from(skipped % 8)).unwrap_or(&end);
                code.op(ILOAD_0).branch(IFEQ + test % 6, *target);
            }
            if block.is_guarded {
                code.handler(starts[index], starts[index + 1], handler, None);
            }
        }
        code.bind(end).frame(&locals, &[]);
        Type::Double.load(code);
        code.ops(&[D2L, FLOAD_3, F2L, LXOR, ILOAD_0, I2L, LADD, LLOAD_1, LXOR, LRETURN]);
        code.bind(handler).frame(&locals, &[FrameType::Object(THROWABLE)]).ops(&[LLOAD_1, LNEG, LRETURN]);
    }
}
