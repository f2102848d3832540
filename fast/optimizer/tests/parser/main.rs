//! The shapes that the parser gives code. Results are checked by running programs, in `conformance`.

mod world;

use abi::body::Speculation;
use abi::profile::Observed;
use abi::runtime::RuntimeCall;
use abi::{Kind, MethodId};
use classfile::builder::{ClassBuilder, CodeBuilder};
use classfile::bytecode::opcode::*;
use classfile::{AccessFlags, descriptor};
use ir::{Access, Cfg, Op, Order};
use world::World;

fn class_with(signature: &str, write: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassBuilder {
    let mut class = ClassBuilder::new("T");
    class.method(AccessFlags::STATIC, "root", signature, write);
    class
}

fn add_native(class: &mut ClassBuilder, name: &str, signature: &str) {
    class.method_with(AccessFlags::STATIC | AccessFlags::NATIVE, name, signature, &[]);
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call(_))
}

fn is_bet(op: Op) -> bool {
    matches!(op, Op::Guard(..) | Op::Deoptimize(_))
}

#[test]
fn an_unreached_branch_is_cut_off_until_that_bet_is_lost() {
    let mut class = class_with("(I)V", |code| {
        let end = code.label();
        code.op(ILOAD_0).branch(IFEQ, end).invoke(INVOKESTATIC, "T", "rare", "()V").bind(end).op(RETURN);
    });
    add_native(&mut class, "rare", "()V");
    let mut world = World::new(&class);
    world.observed.push((1, Observed::Branch { taken: 1000, not_taken: 0 }));
    assert_eq!((world.count(is_call), world.count(is_bet)), (0, 1));
    world.lose(1, Speculation::Unreached);
    assert_eq!((world.count(is_call), world.count(is_bet)), (1, 0));
}

#[test]
fn each_check_throws_for_itself_once_its_bet_is_lost() {
    let mut world = World::new(&class_with("([II)I", |code| {
        code.ops(&[ALOAD_0, ILOAD_1, IALOAD, ILOAD_1, IDIV, IRETURN]);
    }));
    let checks = [
        (2, Speculation::NotNull, RuntimeCall::ThrowNullPointer),
        (2, Speculation::InRange, RuntimeCall::ThrowArrayIndex),
        (4, Speculation::NonZeroDivisor, RuntimeCall::ThrowDivisionByZero),
    ];
    for (pc, bet, thrower) in checks {
        assert_eq!(world.count(|op| op == Op::Runtime(thrower)), 0);
        world.lose(pc, bet);
        assert_eq!(world.count(|op| op == Op::Runtime(thrower)), 1);
    }
    assert_eq!(world.count(is_bet), 0);
}

#[test]
fn an_unlinked_call_links_at_run_time_once_it_was_reached() {
    let mut world = World::new(&class_with("()V", |code| {
        code.invoke(INVOKESTATIC, "Elsewhere", "absent", "()V").op(RETURN);
    }));
    let links = |op| op == Op::Runtime(RuntimeCall::Link);
    assert_eq!((world.count(links), world.count(is_bet)), (0, 1));
    world.lose(0, Speculation::Unlinked);
    assert_eq!((world.count(links), world.count(is_call), world.count(is_bet)), (1, 1, 0));
}

#[test]
fn a_handler_is_compiled_only_after_an_exception_has_passed() {
    let mut class = class_with("()V", |code| {
        let start = code.here();
        code.invoke(INVOKESTATIC, "T", "risky", "()V").op(RETURN);
        let handler = code.here();
        code.invoke(INVOKESTATIC, "T", "risky", "()V").op(ATHROW).handler(start, handler, handler, None);
    });
    add_native(&mut class, "risky", "()V");
    let mut world = World::new(&class);
    assert_eq!(world.count(is_call), 1);
    world.lose(0, Speculation::NoException);
    assert_eq!((world.count(is_call), world.count(|op| op == Op::Catch)), (2, 1));
}

#[test]
fn a_loop_with_two_entries_polls() {
    let mut world = World::new(&class_with("(I)I", |code| {
        let second = code.label();
        code.op(ILOAD_0).branch(IFEQ, second);
        let first = code.here();
        code.increment(0, 3)
            .bind(second)
            .increment(0, -5)
            .op(ILOAD_0)
            .branch(IFGT, first)
            .ops(&[ILOAD_0, IRETURN]);
    }));
    assert_eq!(world.count(|op| op == Op::Poll(RuntimeCall::LoopPoll)), 1);
}

#[test]
fn entry_in_an_inner_loop_keeps_the_nest_natural() {
    let mut innermost = 0;
    let mut world = World::new(&class_with("(III)I", |code| {
        let [outer_latch, middle_latch] = [code.label(), code.label()];
        let outer = code.here();
        code.op(ILOAD_1).branch(IFEQ, outer_latch);
        let middle = code.here();
        code.op(ILOAD_2).branch(IFEQ, middle_latch);
        innermost = code.pc();
        let inner = code.here();
        code.increment(2, -3).op(ILOAD_2).branch(IFGT, inner).op(ILOAD_2).branch(IFEQ, outer_latch);
        code.bind(middle_latch)
            .op(ILOAD_1)
            .store(Kind::Int, 2)
            .increment(1, -1)
            .op(ILOAD_1)
            .branch(IFGT, middle);
        code.bind(outer_latch)
            .op(ILOAD_0)
            .store(Kind::Int, 1)
            .increment(0, -1)
            .op(ILOAD_0)
            .branch(IFGT, outer);
        code.ops(&[ILOAD_2, IRETURN]);
    }));
    world.request.loop_entry = Some(innermost);
    let cfg = Cfg::of(&world.compile().body);
    assert!(!cfg.is_irreducible);
    assert_eq!(cfg.loops.items().iter().map(|found| found.depth).max(), Some(3));
}

#[test]
fn room_goes_to_the_call_in_the_loop_although_it_comes_last() {
    let mut class = class_with("(I)I", |code| {
        code.op(ILOAD_0).invoke(INVOKESTATIC, "T", "once", "(I)I").op(ISTORE_0);
        let again = code.here();
        code.op(ILOAD_0).invoke(INVOKESTATIC, "T", "often", "(I)I").ops(&[DUP, ISTORE_0]).branch(IFNE, again);
        code.ops(&[ILOAD_0, IRETURN]);
    });
    for name in ["once", "often"] {
        class.method(AccessFlags::STATIC, name, "(I)I", |code| {
            code.op(ILOAD_0).ops(&[DUP, IMUL].repeat(14)).op(IRETURN);
        });
    }
    let mut world = World::new(&class);
    assert_eq!(world.compile().inlined, [MethodId(1), MethodId(2)]);
    world.policy.settings.inlining.warm_growth = 40;
    assert_eq!(world.compile().inlined, [MethodId(2)]);
}

#[test]
fn a_pending_push_shares_the_place_of_the_variable_that_it_maps_to() {
    // Under the call lie local 0, the old value of local 1, and two copies of a product.
    let mut class = class_with("(II)I", |code| {
        code.limits(8, 2).ops(&[ILOAD_0, ILOAD_1]).increment(1, 7).ops(&[ILOAD_0, ILOAD_1, IMUL, DUP]);
        code.invoke(INVOKESTATIC, "T", "outer", "()I");
        code.ops(&[ILOAD_0, ILOAD_1]).ops(&[IXOR; 6]).op(IRETURN);
    });
    class.method(AccessFlags::STATIC, "outer", "()I", |code| {
        code.op(ICONST_1).invoke(INVOKESTATIC, "T", "inner", "()V").op(IRETURN);
    });
    class.method(AccessFlags::STATIC, "inner", "()V", |code| {
        code.invoke(INVOKESTATIC, "T", "opaque", "()V").op(RETURN);
    });
    add_native(&mut class, "opaque", "()V");
    let mut world = World::new(&class);
    let has = |log: &[String], outcome| log.iter().any(|line| line.contains(outcome));

    let (compiled, log) = world.compile_and_log();
    assert!(has(&log, r#"{"total":4,"table":[[2,0],[5,4]]}"#) && has(&log, r#"{"total":5,"table":[]}"#));
    let tables = &compiled.body.tables;
    let root = tables.sites.iter().find_map(|site| tables.frames_at(site).nth(2)).unwrap();
    let places = tables.span(root.slots);
    assert!(places[2] == places[0] && places[5] == places[4] && places[3] != places[1], "{places:?}");

    world.policy.settings.passes.last_opt_transformation_index = 0;
    assert!(has(&world.compile_and_log().1, r#"{"total":4,"table":[]}"#));
}

/// A method of `Unsafe` that passes its arguments on to a native one.
fn calling_unsafe(name: &str, signature: &str) -> World {
    const UNSAFE: &str = "jdk/internal/misc/Unsafe";
    let mut class = ClassBuilder::new(UNSAFE);
    class.method(AccessFlags::FINAL, "root", signature, |code| {
        let kinds = descriptor::parameters(signature.as_bytes()).map(|parameter| parameter.basic_type.kind());
        let mut local = 0;
        for kind in [Kind::Reference].into_iter().chain(kinds) {
            code.load(kind, local);
            local += kind.slots() as u16;
        }
        code.invoke(INVOKEVIRTUAL, UNSAFE, name, signature);
        code.op(IRETURN + descriptor::result(signature.as_bytes()).unwrap().kind() as u8);
    });
    class.method_with(AccessFlags::FINAL | AccessFlags::NATIVE, name, signature, &[]);
    World::new(&class)
}

#[test]
fn each_atomic_is_inline_with_its_order_unless_its_own_switch_is_off() {
    let forms = [
        ("compareAndSet", "", Order::Volatile),
        ("weakCompareAndSet", "Plain", Order::Plain),
        ("weakCompareAndSet", "Release", Order::Release),
        ("compareAndExchange", "", Order::Volatile),
        ("compareAndExchange", "Acquire", Order::Acquire),
    ];
    for (width, ty) in [("Int", "I"), ("Long", "J"), ("Reference", "Ljava/lang/Object;")] {
        for (verb, suffix, expected) in forms {
            let exchanges = verb == "compareAndExchange";
            let signature = format!("(Ljava/lang/Object;J{ty}{ty}){}", if exchanges { ty } else { "Z" });
            let mut world = calling_unsafe(&format!("{verb}{width}{suffix}"), &signature);
            for (set_is_off, exchange_is_off) in [(false, false), (true, false), (false, true), (true, true)]
            {
                let switches = &mut world.policy.settings.atomics;
                (switches.disable_cas_inlining, switches.disable_cae_inlining) =
                    (set_is_off, exchange_is_off);
                let calls = usize::from(if exchanges { exchange_is_off } else { set_is_off });
                let atomics =
                    world.count(|op| matches!(op, Op::Atomic(_, Access { order, .. }) if order == expected));
                assert_eq!((atomics, world.count(is_call)), (1 - calls, calls), "{verb}{width}{suffix}");
            }
        }
    }
}
