//! One method, from its bytecode through the optimizer to POWER code that several threads run at once.

use abi::body::OptimizedBody;
use abi::thread::ThreadHeader;
use abi::{Kind, Target};
use classfile::AccessFlags;
use classfile::builder::ClassBuilder;
use classfile::bytecode::opcode::*;
use masm::BinaryOp::Add;
use masm::Width::W64;
use masm::ppc64::{Assembler, SPARE};
use masm::{Cond, MacroAssembler, Mem, Order, Reg, Size};
use scorch_power::{Image, disassemble, system_call};

use crate::world::{Knowledge, UNSAFE, World};

const GET: (&str, &str) = ("getLongVolatile", "(Ljava/lang/Object;J)J");
const SET: (&str, &str) = ("compareAndSetLong", "(Ljava/lang/Object;JJJ)Z");

/// ```java
/// int addAll(Object base, long offset, int limit) {
///     int i = 0;
///     while (i < limit) {
///         long old = getLongVolatile(base, offset);
///         if (compareAndSetLong(base, offset, old, old + i)) i++;
///     }
///     return i;
/// }
/// ```
fn compile(target: Target) -> OptimizedBody {
    let mut class = ClassBuilder::new(UNSAFE);
    class.method(AccessFlags::PUBLIC, "addAll", "(Ljava/lang/Object;JI)I", |code| {
        let (limit, i, old) = (4, 5, 6);
        let (head, exit) = (code.int(0).store(Kind::Int, i).here(), code.label());
        code.load(Kind::Int, i).load(Kind::Int, limit).branch(IF_ICMPGE, exit);
        code.ops(&[ALOAD_0, ALOAD_1, LLOAD_2])
            .invoke(INVOKEVIRTUAL, UNSAFE, GET.0, GET.1)
            .store(Kind::Long, old);
        code.ops(&[ALOAD_0, ALOAD_1, LLOAD_2])
            .load(Kind::Long, old)
            .op(DUP2)
            .load(Kind::Int, i)
            .ops(&[I2L, LADD]);
        code.invoke(INVOKEVIRTUAL, UNSAFE, SET.0, SET.1)
            .branch(IFEQ, head)
            .increment(i, 1)
            .branch(GOTO, head);
        code.bind(exit).load(Kind::Int, i).op(IRETURN);
    });
    for (name, descriptor) in [GET, SET] {
        class.method_with(AccessFlags::PUBLIC | AccessFlags::NATIVE, name, descriptor, &[]);
    }
    World::new(&class, Knowledge::All).optimize(target)
}

#[test]
fn the_compare_and_set_is_an_inline_reservation_loop_between_fences() {
    let listing = disassemble(&compile(Target::Ppc64le { generation: 8 }).code.bytes);
    let mnemonics = Vec::from_iter(listing.iter().map(|line| line.split(' ').next().unwrap()));
    let expected = ["hwsync", "ldarx", "cmpd", "bne", "stdcx.", "bne", "isync"];
    assert!(mnemonics.windows(expected.len()).any(|window| window == expected), "{listing:#?}");
}

#[test]
fn threads_that_run_the_method_at_once_lose_no_update() {
    const THREADS: i64 = 4;
    const LIMIT: i64 = 300_000;
    const STACK_SIZE: usize = 1 << 14;
    const CLONE: i64 = 120;
    const EXIT: i64 = 1;
    /// Shares memory, files, signal handlers and the thread group.
    const AS_THREAD: i64 = 0x5_0f00;
    /// The offsets in the shared object of the sum, and of the total of the results.
    const SUM: i32 = 8;
    const RESULTS: i32 = 16;

    for generation in [8, 10] {
        let mut image = Image::new(generation);
        let (thread, object) = (image.data(&[0; size_of::<ThreadHeader>()]), image.data(&[0; 24]));
        // No call of the runtime is due, and a word of zeros is an illegal instruction.
        let runtime = image.data(&[0; 4]);
        let method = image.code(&compile(image.target()).code, |_| runtime);

        let mut masm = Assembler::new(image.target());
        let (child, results) = (masm.label(), Reg(14));
        for _ in 0..THREADS {
            let stack = image.data(&[0; STACK_SIZE]) as usize + STACK_SIZE;
            system_call(&mut masm, CLONE, &[AS_THREAD, stack as i64]);
            masm.branch(Cond::Eq, W64, Assembler::C_RESULT, 0, child);
        }
        masm.constant(results, object.into());
        let wait = masm.here();
        masm.branch(Cond::Below, W64, Mem::at(results, RESULTS), (THREADS * LIMIT) as i32, wait);
        masm.ret();

        masm.bind(child);
        masm.constant(Assembler::THREAD, thread.into());
        let arguments = [object.into(), object.into(), SUM.into(), LIMIT];
        Assembler::ARGUMENTS
            .iter()
            .zip(arguments)
            .for_each(|(&register, value)| masm.constant(register, value));
        masm.constant(Assembler::METHOD, method.into());
        masm.call(Assembler::METHOD);
        masm.extend(Size::I32, Assembler::RESULT, Assembler::RESULT);
        masm.constant(results, object.into());
        masm.update_atomically(W64, Mem::at(results, RESULTS), Reg(3), Order::Volatile, |masm, _| {
            masm.binary(Add, W64, SPARE, Reg(3), Assembler::RESULT);
            SPARE
        });
        system_call(&mut masm, EXIT, &[0]);

        let main = image.code(&masm.finish().code, |_| unreachable!());
        let expected = [THREADS * LIMIT * (LIMIT - 1) / 2, THREADS * LIMIT];
        assert_eq!(image.run(main, object + SUM as u32, 16), expected.map(i64::to_le_bytes).concat());
    }
}
