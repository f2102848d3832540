//! Exercises an image. `fuzz/` uses this too.

use std::hint::black_box;

use scorch_classfile::bytecode::{Instruction, instructions};
use scorch_classfile::flow::{Depths, FrameKinds, Graph, Kinds, Liveness};
use scorch_classfile::{Attributes, ClassImage, Code, Constant, Method};

/// Calls every accessor, none of which may panic, and checks what the parser promises of their results.
pub fn read_everything(class: &ClassImage) {
    let common =
        |it: Attributes<'_>| _ = black_box((it.signature(), it.annotations(), it.type_annotations()));
    let is_class = |index| assert!(class.class_name(index).is_some());
    for index in 0..=class.constant_count() {
        match class.constant(index) {
            Constant::Dynamic(dynamic) | Constant::InvokeDynamic(dynamic) => {
                let bootstrap = class.bootstrap_method(dynamic.bootstrap);
                assert!(matches!(class.constant(bootstrap.handle), Constant::MethodHandle { .. }));
                assert!(bootstrap.arguments().all(|argument| class.constant(argument).kind().is_some()));
            }
            Constant::MethodHandle { reference, .. } => assert!(class.member_ref(reference).is_some()),
            _ => {}
        }
    }
    common(class.attributes());
    black_box(class.source_file());
    class
        .interfaces()
        .chain(class.super_class())
        .chain(class.nest_host())
        .chain(class.nest_members())
        .for_each(is_class);
    class.permitted_subclasses().into_iter().flatten().for_each(is_class);
    class.inner_classes().flat_map(|entry| entry.outer.into_iter().chain([entry.inner])).for_each(is_class);
    class.enclosing_method().inspect(|enclosing| is_class(enclosing.class));
    class.record_components().into_iter().flatten().for_each(|component| common(component.attributes));
    for field in class.fields() {
        common(field.attributes());
        field
            .constant_value()
            .inspect(|&index| assert_eq!(class.constant(index).kind(), Some(field.basic_type().kind())));
    }
    for method in class.methods() {
        common(method.attributes());
        method.exceptions().for_each(is_class);
        black_box((
            method.parameters().map(Iterator::last),
            method.parameter_annotations(),
            method.annotation_default(),
        ));
        let Some(code) = method.code() else { continue };
        code.handlers().filter_map(|entry| entry.catch_type).for_each(is_class);
        black_box((code.line_at(1), code.local_name(0, 0), instructions(code.bytes()).last()));
    }
}

/// Checks that the analyses agree on each method of a valid class.
pub fn check_class(class: &ClassImage) {
    class.methods().filter_map(Method::code).for_each(check_method);
}

pub fn check_method(code: Code<'_>) {
    let (depths, graph, kinds) = (Depths::of(code), Graph::of(code), Kinds::of(code));
    let liveness = Liveness::of(code, &graph);
    let (mut frame, mut goes_back) = (None::<FrameKinds>, false);
    for (pc, instruction) in instructions(code.bytes()) {
        instruction.for_each_target(|target| goes_back |= target <= pc);
        let block = graph.block(graph.block_at(pc));
        if pc == block.start {
            frame = kinds.before(code, pc);
        }
        assert_eq!(depths.at(pc).is_some(), block.is_reachable, "{code:?} {pc}");
        assert_eq!(depths.at(pc), frame.as_ref().map(|frame| frame.stack.len() as u16), "{code:?} {pc}");
        let Some(frame) = &mut frame else { continue };
        assert!(frame.stack.len() <= code.max_stack().into(), "{code:?} {pc}");
        if pc == block.start || pc == block.last {
            let has_kind = |local: u16| frame.locals[usize::from(local)].is_some();
            assert!(liveness.before(&graph, pc).iter().all(has_kind), "{code:?} {pc}");
        }
        match instruction {
            Instruction::Load(kind, local) => {
                assert_eq!(frame.locals[usize::from(local)], Some(kind), "{code:?} {pc}");
                assert!(liveness.before(&graph, pc).contains(local), "{code:?} {pc}");
            }
            Instruction::Store(kind, _)
            | Instruction::Return(Some(kind))
            | Instruction::Convert { from: kind, .. } => {
                assert_eq!(frame.stack[frame.stack.len() - kind.slots()], Some(kind), "{code:?} {pc}");
            }
            _ => {}
        }
        frame.step(code, &instruction);
    }
    assert_eq!(code.has_loops(), goes_back, "{code:?}");
}
