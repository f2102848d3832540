//! Inlining of subroutines. HotSpot runs each example before and after.

use scorch_classfile::builder::{ClassBuilder, CodeBuilder, Label};
use scorch_classfile::bytecode::opcode::*;
use scorch_classfile::bytecode::{Instruction, instructions};
use scorch_classfile::{AccessFlags, ClassImage, Code, inline_subroutines};

use crate::{everything, jdk};

/// A class with `static int run(int)`.
fn class_of(write: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassBuilder {
    let mut class = ClassBuilder::new("T");
    class.version(49, 0).method(AccessFlags::PUBLIC | AccessFlags::STATIC, "run", "(I)I", write);
    class
}

/// Leaves a mark in local 1, so that the result tells the path that was taken.
fn mark<'a, 'b>(code: &'a mut CodeBuilder<'b>, digit: i32) -> &'a mut CodeBuilder<'b> {
    code.op(ILOAD_1).int(7).op(IMUL).int(digit).ops(&[IADD, ISTORE_1])
}

/// Branches if a bit of the argument is set.
fn on_bit<'a, 'b>(code: &'a mut CodeBuilder<'b>, bit: i32, target: Label) -> &'a mut CodeBuilder<'b> {
    code.op(ILOAD_0).int(1 << bit).op(IAND).branch(IFNE, target)
}

const START: &[u8] = &[ICONST_1, ISTORE_1];
const FINISH: &[u8] = &[ILOAD_1, IRETURN];

/// `try`/`finally`, where the body and the `finally` may throw, all inside a `catch`.
fn finally(code: &mut CodeBuilder<'_>) {
    let [body, body_end, any, subroutine, outer] = [(); 5].map(|()| code.label());
    code.ops(START).line(1).bind(body).ops(&[ICONST_1, ILOAD_0, ICONST_1, IAND, IDIV, POP]).bind(body_end);
    mark(code.branch(JSR, subroutine), 1).ops(FINISH);
    code.bind(any).op(ASTORE_2).branch(JSR, subroutine).ops(&[ALOAD_2, ATHROW]);
    mark(code.line(2).bind(subroutine).op(ASTORE_3), 2)
        .ops(&[ICONST_1, ILOAD_0, ICONST_2, IAND, IREM, POP, RET, 3]);
    mark(code.line(3).bind(outer).op(POP), 3).ops(FINISH);
    code.handler(body, body_end, any, None).handler(
        body,
        outer,
        outer,
        Some("java/lang/ArithmeticException"),
    );
}

/// An inner subroutine that may return from the outer one, and that has a switch.
fn nested(code: &mut CodeBuilder<'_>) {
    let [outer, inner, once, twice] = [(); 4].map(|()| code.label());
    mark(code.ops(START).branch(JSR, outer), 1).branch(JSR_W, outer).ops(FINISH);
    mark(code.bind(outer).op(ASTORE_2).branch(JSR, inner), 2).branch(JSR, inner).branch(GOTO, twice);
    mark(code.bind(inner).op(ASTORE_3), 3).op(ILOAD_0).switch(once, &[(1, twice), (2, once), (3, twice)]);
    code.bind(once).ops(&[WIDE, RET, 0, 3]).bind(twice).ops(&[RET, 2]);
}

/// A subroutine that leaves by a jump to the loop that calls it.
fn continued(code: &mut CodeBuilder<'_>) {
    let [head, exit, subroutine] = [(); 3].map(|()| code.label());
    code.ops(START).bind(head).increment(0, -1).op(ILOAD_0).branch(IFLT, exit);
    mark(code.branch(JSR, subroutine), 1).branch(GOTO, head).bind(exit).ops(FINISH);
    mark(on_bit(code.bind(subroutine).op(ASTORE_2), 0, head), 2).ops(&[RET, 2]);
}

/// A subroutine that never returns, whose address is shuffled, and one that catches for itself.
fn unusual(code: &mut CodeBuilder<'_>) {
    let [last, catching, start, handler, exit] = [(); 5].map(|()| code.label());
    code.ops(START).branch(JSR, catching).branch(JSR, catching).branch(JSR, last);
    code.bind(catching).ops(&[ICONST_0, SWAP, DUP_X1, POP, POP, ASTORE_2]);
    mark(code.bind(start).ops(&[ICONST_1, ILOAD_0, IDIV, POP]), 1).branch(GOTO, exit);
    mark(code.bind(handler).op(POP), 2).bind(exit).ops(&[RET, 2]).bind(last).op(POP).ops(FINISH);
    code.handler(start, handler, handler, None);
}

/// Branches over so many copies of a subroutine of 10,000 bytes.
fn long(calls: usize) -> ClassBuilder {
    class_of(|code| {
        let [skip, subroutine] = [(); 2].map(|()| code.label());
        on_bit(code.ops(START), 0, skip).op(ACONST_NULL).branch(IFNONNULL, skip);
        (0..calls).for_each(|_| _ = code.branch(JSR, subroutine));
        mark(code.bind(skip).ops(FINISH).bind(subroutine).op(ASTORE_2), 1).ops(&[NOP; 10_000]).ops(&[RET, 2]);
    })
}

pub fn examples() -> Vec<ClassBuilder> {
    [finally, nested, continued, unusual].map(class_of).into_iter().chain([long(4)]).collect()
}

fn code_of(class: &ClassImage) -> Code<'_> {
    class.method(0).code().unwrap()
}

/// A class file with the code of `inlined`, which refers to no constants but its handlers' classes.
fn reassemble(inlined: &ClassImage) -> Vec<u8> {
    let source = code_of(inlined);
    let class = class_of(|code| {
        let mut labels: Vec<_> = source.bytes().iter().map(|&byte| (code.here(), code.op(byte)).0).collect();
        labels.push(code.here());
        for entry in source.handlers() {
            let [start, end, handler] = [entry.start, entry.end, entry.handler].map(|pc| labels[pc as usize]);
            let name =
                entry.catch_type.map(|index| str::from_utf8(inlined.class_name(index).unwrap()).unwrap());
            code.handler(start, end, handler, name);
        }
    });
    class.build()
}

#[test]
fn inlined_code_verifies_and_gives_the_same_results() {
    let mut classes = Vec::new();
    for example in examples() {
        let inlined = inline_subroutines(&example.image()).unwrap();
        assert!(example.image().has_subroutines() && !inlined.has_subroutines());
        assert_eq!(code_of(&inlined).has_loops(), code_of(&example.image()).has_loops());
        everything::check_class(&inlined);
        classes.extend([example.build(), reassemble(&inlined)]);
    }
    for pair in jdk::hotspot("subroutines", &classes, &["run"]).chunks(2) {
        assert!(pair[0].starts_with('['), "{}", pair[0]);
        assert_eq!(pair[0], pair[1]);
    }
}

#[test]
fn lines_follow_the_copies_and_shared_code_is_not_copied() {
    let inlined = inline_subroutines(&class_of(finally).image()).unwrap();
    let code = code_of(&inlined);
    let lines = |opcode| -> Vec<_> {
        let pcs =
            instructions(code.bytes()).map(|(pc, _)| pc).filter(|&pc| code.bytes()[pc as usize] == opcode);
        pcs.map(|pc| code.line_at(pc).unwrap()).collect()
    };
    assert_eq!([lines(IDIV), lines(IREM), lines(IRETURN)], [vec![1], vec![2, 2], vec![1, 3]]);
}

#[test]
fn code_may_outgrow_a_class_file_but_not_without_limit() {
    let inlined = inline_subroutines(&long(8).image()).unwrap();
    let (last, instruction) = instructions(code_of(&inlined).bytes()).last().unwrap();
    assert!(last > 80_000 && matches!(instruction, Instruction::Return(_)));
    everything::check_class(&inlined);

    let doubling = class_of(|code| {
        let levels: Vec<_> = (0..40).map(|_| code.label()).collect();
        code.limits(1, 40).branch(JSR, levels[0]).ops(&[ICONST_0, IRETURN]);
        for (local, pair) in (0..).zip(levels.windows(2)) {
            code.bind(pair[0])
                .ops(&[ASTORE, local])
                .branch(JSR, pair[1])
                .branch(JSR, pair[1])
                .ops(&[RET, local]);
        }
        code.bind(levels[39]).ops(&[ASTORE, 39, RET, 39]);
    });
    let error = inline_subroutines(&doubling.image()).unwrap_err();
    assert_eq!(error.to_string(), "Subroutines are too large or too deeply nested to inline in T.run:(I)I");
}
