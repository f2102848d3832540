//! The passes: on small graphs with known results, and on random ones against an interpreter.

mod boxes;
mod generate;
mod interpret;
mod kernels;
mod strides;
mod vectors;
mod world;

use std::fs;
use std::path::Path;

use abi::{Isa, Target, X64Level};
use generate::Random;
use ir::{Graph, VectorUnit};
use policy::strategy::{self, Entry, Gate, Pass as _};
use policy::{Level, Policy};
use scorch_optimizer::fold::Folder;
use scorch_optimizer::passes::{self, Checked, Options, Pass};
use world::World;

fn optimize(graph: Graph, options: Options) -> Graph {
    optimize_by(&Policy::default(), graph, options)
}

fn optimize_by(policy: &Policy, graph: Graph, options: Options) -> Graph {
    let options = Options { may_speculate: true, check: true, ..options };
    passes::optimize(Folder::new(graph, &mut World), policy, "", options, &mut Gate::new(&policy.settings))
        .unwrap_or_else(|broken| panic!("{broken}"))
}

fn named(name: &str) -> Pass {
    *passes::PASSES.iter().find(|pass| pass.info().name == name).expect(name)
}

/// Runs a custom strategy on the text of a graph.
fn run_passes(text: &'static str, list: impl IntoIterator<Item = Pass>) -> Result<String, String> {
    let strategy = Vec::from_iter([passes::PARSING].into_iter().chain(list).map(Entry::pass));
    let strategy = Checked::new(&strategy).map_err(|violation| format!("{violation:?}"))?;
    let options = Options {
        may_speculate: true,
        check: true,
        vectors: VectorUnit::of(Target::X64(X64Level::V3)),
        prefers_pointers: true,
        ..Options::default()
    };
    let (policy, graph) = (Policy::default(), ir::parse(text).unwrap());
    let graph =
        strategy.run(Folder::new(graph, &mut World), &policy, "", options, &mut Gate::new(&policy.settings));
    graph.map(|graph| graph.to_string()).map_err(|broken| broken.to_string())
}

#[test]
fn a_custom_strategy_and_what_its_passes_declare_are_checked() {
    let with_loop = "call () Int
        b0:
          Jump -> b1
        b1 10 from b0 b2:
          v0 Int = Phi (0 v1)
          Poll LoopPoll @ Reexecute Propagate m0:1 [v0]
          Branch Lt (v0 10) -> b2 b3
        b2 9:
          v1 Int = Add (v0 1)
          Jump -> b1
        b3:
          Return (v0)";
    let (removal, motion) = (named("pollRemoval"), named("loopMotion"));
    assert!(run_passes(with_loop, [motion, removal]).is_ok());
    let refusal = run_passes(with_loop, [removal, motion]).unwrap_err();
    assert!(refusal.contains(r#"invalidator: "pollRemoval", consumer: "loopMotion""#), "{refusal}");
    let failure = run_passes(with_loop, [removal.declaring(0, 0, !0), motion]).unwrap_err();
    assert!(failure.contains("after pollRemoval: it does not preserve analysis 0"), "{failure}");
}

#[test]
fn every_strategy_is_in_a_sound_order() {
    for level in [Level::Warm, Level::Hot] {
        assert_eq!(strategy::check(passes::strategy(level), passes::CODE_GENERATION), []);
    }
}

/// A case is a graph, a line of `=>` and the passes to run, and the graph that they must give.
#[test]
fn each_case_gives_its_expected_graph() {
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/cases")).unwrap() {
        let path = file.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().leak();
        let (before, rest) = text.split_once("=> ").unwrap();
        let (names, expected) = rest.split_once('\n').unwrap();
        let after = run_passes(before, names.split(' ').map(named)).unwrap_or_else(|error| panic!("{error}"));
        assert!(after == expected, "{} gives:\n{after}", path.display());
    }
}

#[test]
fn a_branch_that_is_invariant_once_another_is_gone_leaves_the_loop_too() {
    let text = "call (Int Int Int Int) Int
        b0:
          v0 Int = Parameter 0
          v1 Int = Parameter 1
          v2 Int = Parameter 2
          v3 Int = Parameter 3
          Jump -> b1
        b1 100 from b0 b8:
          v4 Int = Phi (0 v14)
          v5 Int = Phi (5 v13)
          Poll LoopPoll @ Reexecute Propagate m0:2 [v4 v5]
          Branch Ge (v4 v0) -> b9 b2
        b2 99:
          Branch Eq (v1 0) -> b3 b4
        b3 50:
          v6 Int = Div (v2 3)
          Jump -> b5
        b4 49:
          v7 Int = Div (v3 3)
          Jump -> b5
        b5 99 from b3 b4:
          v8 Int = Phi (v6 v7)
          Branch Eq (v8 7) -> b6 b7
        b6 50:
          v9 Int = Div (v5 5)
          Jump -> b8
        b7 49:
          v10 Int = Div (v5 7)
          Jump -> b8
        b8 99 from b6 b7:
          v11 Int = Phi (v9 v10)
          v12 Int = Mul (v4 v4)
          v13 Int = Xor (v11 v12)
          v14 Int = Add (v4 1)
          Jump -> b1
        b9:
          Return (v5)";
    let graph = optimize(ir::parse(text).unwrap(), Options { level: Level::Hot, ..Options::default() });
    let cfg = ir::Cfg::of(&graph);
    for &block in &cfg.order {
        if let (Some(id), &[yes, no]) = (cfg.innermost_loop(block), &graph[block].successors[..]) {
            assert!(!cfg.loop_contains(id, yes) || !cfg.loop_contains(id, no), "{graph}");
        }
    }
}

#[test]
fn division_by_a_constant_is_exact_without_dividing() {
    for (kind, suffix, least) in [("Int", "", i64::from(i32::MIN)), ("Long", "L", i64::MIN)] {
        let powers = (2..least.trailing_zeros()).flat_map(|bit| [-1, 0, 1].map(|step| (1 << bit) + step));
        for divisor in (2..130).chain(powers).chain([!least]).flat_map(|divisor| [divisor, -divisor]) {
            let last = !least / divisor * divisor;
            let dividends = [0, divisor, last, -last, least]
                .into_iter()
                .flat_map(|near| [near, !near, near.max(least + 1) - 1]);
            for (operation, exact) in
                [("Div", i64::wrapping_div as fn(_, _) -> _), ("Rem", i64::wrapping_rem)]
            {
                let text = format!(
                    "loop\nb0:\n v0 {kind} = Parameter 0\n v1 {kind} = {operation} (v0 {divisor}{suffix})\n Return (v1)"
                );
                let graph =
                    optimize(ir::parse(&text).unwrap(), Options { level: Level::Warm, ..Options::default() });
                assert!(!graph.to_string().contains(operation), "{graph}");
                for dividend in dividends.clone() {
                    assert_eq!(
                        interpret::run(&graph, &[dividend]).observed,
                        [[exact(dividend, divisor)]],
                        "{dividend}: {text}"
                    );
                }
            }
        }
    }
}

/// Every level with every processor.
fn options(seed: u64) -> Options {
    let targets = [Isa::X64, Isa::Ppc64le].map(Target::all).concat();
    let target = targets[seed as usize % targets.len()];
    Options {
        level: if seed.is_multiple_of(3) { Level::Warm } else { Level::Hot },
        vectors: VectorUnit::of(target),
        prefers_pointers: target.isa() == Isa::Ppc64le,
        ..Options::default()
    }
}

/// Otherwise the next test would say nothing about it.
#[test]
fn random_programs_give_every_pass_work() {
    for name in passes::PASSES.iter().map(|pass| pass.info().name) {
        let mut without = Policy::default();
        without.settings.passes.disabled_passes.push(name.into());
        let matters = |&seed: &u64| {
            let text = |policy| optimize_by(policy, generate::program(seed), options(seed)).to_string();
            text(&without) != text(&Policy::default())
        };
        assert_eq!((0..1000).filter(matters).take(5).count(), 5, "programs that {name} changes");
    }
}

/// Runs both graphs on random arguments. Gives how many runs finished, and how many lost a loop's bet.
fn compare(
    seed: u64,
    original: &Graph,
    optimized: &Graph,
    arguments: fn(&mut Random) -> Vec<i64>,
) -> (u64, u64) {
    let (mut finished, mut lost_bets) = (0, 0);
    let mut random = Random(!seed);
    for _ in 0..8 {
        let arguments = arguments(&mut random);
        let expected = interpret::run(original, &arguments);
        let context = || format!("seed {seed}, arguments {arguments:?}\n{original}\n{optimized}");
        if expected.ran_too_long {
            continue;
        }
        let run = std::panic::catch_unwind(|| interpret::run(optimized, &arguments));
        let mut found = run.unwrap_or_else(|_| panic!("{}", context()));
        if found.lost_loop_bet {
            // The interpreter must go on from a state that the original was in.
            let state = found.observed.pop().unwrap();
            let is_reached = expected.polls.contains(&(found.observed.len(), state));
            assert!(is_reached && expected.observed.starts_with(&found.observed), "{}", context());
            lost_bets += 1;
        } else if !found.ran_too_long {
            assert!(found.observed == expected.observed, "{}", context());
            finished += 1;
        }
    }
    (finished, lost_bets)
}

#[test]
fn loops_over_byte_offsets_behave_the_same_when_optimized() {
    const COUNT: u64 = 400;
    let (mut finished, mut lost_bets, mut vector_loops, mut unchecked) = (0, 0, 0, 0);
    for seed in 0..COUNT {
        let original = strides::program(seed);
        let optimized = optimize(original.clone(), options(seed));
        vector_loops += optimized.vector_loops.len() as u64;
        unchecked += u64::from(!optimized.to_string().contains("SegmentAccess"));
        let runs = compare(seed, &original, &optimized, strides::arguments);
        (finished, lost_bets) = (finished + runs.0, lost_bets + runs.1);
    }
    assert!(finished > COUNT && lost_bets > COUNT, "{finished} runs finished, and {lost_bets} lost a bet");
    assert!(
        vector_loops > COUNT / 8 && unchecked > COUNT / 2,
        "{vector_loops} vector loops, {unchecked} without checks"
    );
}

/// `SCORCH_PROGRAMS` sets how many programs to try.
#[test]
fn random_programs_behave_the_same_when_optimized() {
    let count = std::env::var("SCORCH_PROGRAMS").map_or(1000, |count| count.parse().unwrap());
    let (mut finished, mut lost_bets, mut vector_loops, mut boxes) = (0, 0, 0, 0);
    for seed in 0..count {
        let original = generate::program(seed);
        assert_eq!(ir::verify(&original), Ok(()));
        let optimized = optimize(original.clone(), options(seed));
        vector_loops += optimized.vector_loops.len() as u64;
        boxes += u64::from(optimized.to_string().contains(" box "));
        let runs = compare(seed, &original, &optimized, generate::arguments);
        (finished, lost_bets) = (finished + runs.0, lost_bets + runs.1);
    }
    assert!(finished > 4 * count && lost_bets > 0, "{finished} runs finished, and {lost_bets} lost a bet");
    assert!(
        vector_loops.min(boxes) > count / 20,
        "{vector_loops} vector loops, and {boxes} programs with virtual boxes"
    );
}
