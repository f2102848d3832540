//! The analyses, on small examples and against each other.

use scorch_classfile::Kind::{self, *};
use scorch_classfile::builder::{ClassBuilder, CodeBuilder};
use scorch_classfile::bytecode::opcode::*;
use scorch_classfile::flow::{BlockId, Depths, FrameKinds, Graph, Kinds, Liveness};
use scorch_classfile::{AccessFlags, ClassImage, Code};

use crate::everything::check_method;

fn class_of(descriptor: &str, write: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassImage {
    let mut class = ClassBuilder::new("T");
    class.method(AccessFlags::STATIC, "m", descriptor, write);
    class.image()
}

fn locals(code: Code<'_>, pc: u32) -> Vec<Option<Kind>> {
    Kinds::of(code).before(code, pc).unwrap().locals
}

fn live(code: Code<'_>, pc: u32) -> Vec<u16> {
    let graph = Graph::of(code);
    Liveness::of(code, &graph).before(&graph, pc).iter().collect()
}

#[test]
fn a_loop_merges_what_its_body_stores() {
    let class = class_of("(IJLT;)V", |code| {
        let (head, exit) = (code.limits(1, 4).here(), code.label());
        code.op(ILOAD_0).branch(IFEQ, exit).ops(&[ICONST_0, ISTORE_2]).branch(GOTO, head);
        code.op(NOP).bind(exit).ops(&[ALOAD_3, ATHROW]);
    });
    let code = class.method(0).code().unwrap();
    assert_eq!(FrameKinds::on_entry(code).locals, [Some(Int), Some(Long), None, Some(Reference)]);
    assert_eq!(locals(code, 0), [Some(Int), None, None, Some(Reference)]);
    assert_eq!(locals(code, 6), [Some(Int), None, Some(Int), Some(Reference)]);
    assert_eq!([live(code, 6), live(code, 10), live(code, 11)], [vec![0, 3], vec![3], vec![]]);
    let (graph, depths) = (Graph::of(code), Depths::of(code));
    assert_eq!(graph.reverse_postorder(), [0, 1, 3].map(BlockId));
    assert_eq!(graph.successors(BlockId::ENTRY), [1, 3].map(BlockId));
    assert!(graph.blocks().iter().map(|block| block.is_loop_header).eq([true, false, false, false]));
    assert_eq!([0, 1, 9, 10].map(|pc| depths.at(pc)), [Some(0), Some(1), None, Some(0)]);
    assert_eq!(
        [0, 4, 10].map(|pc| (depths.is_target(pc), depths.is_loop_header(pc))),
        [(true, true), (false, false), (true, false)]
    );
}

#[test]
fn a_handler_sees_the_locals_before_each_covered_instruction() {
    let class = class_of("(LT;LT;)V", |code| {
        let start = code.limits(1, 2).here();
        let end = code.ops(&[ICONST_0, ISTORE_0, ACONST_NULL, ASTORE_0, ICONST_0, ISTORE_1]).here();
        let handler = code.op(RETURN).here();
        code.ops(&[POP, ALOAD_1, ATHROW]).handler(start, end, handler, None);
    });
    let code = class.method(0).code().unwrap();
    assert_eq!(locals(code, 7), [None, Some(Reference)]);
    assert_eq!(Kinds::of(code).before(code, 7).unwrap().stack, [Some(Reference)]);
    assert_eq!([live(code, 0), live(code, 5), live(code, 6)], [vec![1], vec![1], vec![]]);
    check_method(code);
}

#[test]
fn the_largest_frames_and_methods_are_analysed() {
    let blocks = 7000;
    let class = class_of("()V", |code| {
        code.limits(1, u16::MAX);
        for block in 0..blocks {
            code.int(0).store(Int, u16::MAX - 1 - 9 * block).ops(&[GOTO, 0, 3]);
        }
        code.load(Int, u16::MAX - 1).op(RETURN);
    });
    let code = class.method(0).code().unwrap();
    let last_block = 8 * u32::from(blocks);
    assert_eq!(locals(code, last_block).iter().flatten().count(), usize::from(blocks));
    assert_eq!([live(code, 0), live(code, 8)], [vec![], vec![u16::MAX - 1]]);
}
