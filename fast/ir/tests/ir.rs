//! The text form, the verifier and the control-flow analyses.

use ir::{BlockId, Cfg, parse, verify};
use scorch_ir as ir;

const SAMPLE: &str = "\
call (Reference Int) Int
b0 1:
  v0 Reference = Parameter 0
  v1 Int = Parameter 1
  Guard Ne NotNull (v0 null) @ Reexecute Propagate m1:4 [v0 _ x0] locked v0 < m0:9 [v1] elided (x0) object x0 c2 {8 Int v1 16 Double 0.5d}
  Jump -> b1
b1 10 from b0 b2:
  v2 Int = Phi (0 v4)
  Branch Lt (v2 v1) -> b2 b3
b2 9:
  v3 Int = CompareAndSet I64 Unknown +0 scale 0 Volatile (v0 8L 1L -2L)
  Store Reference Element Reference +16 scale 2 barrier (v0 v2 o1)
  v4 Int = Add (v2 v3)
  Jump -> b1
b3 1:
  v5 Int = Call 0 (m2 v0) @ AfterCall Land m0:12 []
  Catch -> b4 b5
b4 1:
  Return (v5)
b5 0.001:
  v6 Reference = Exception
  Return (v2)
";

#[test]
fn a_graph_prints_as_it_was_read() {
    let graph = parse(SAMPLE).unwrap();
    assert_eq!(verify(&graph), Ok(()));
    assert_eq!(graph.to_string(), SAMPLE);
}

#[test]
fn a_bad_line_is_named() {
    assert_eq!(parse("loop\nb0:\n  Jump sideways").unwrap_err().line, 3);
}

#[test]
fn the_verifier_finds_each_kind_of_damage() {
    for (sound, damaged, problem) in [
        ("Return (v2)", "Return (v5)", "does not dominate"),
        ("Return (v2)", "Return (v4)", "does not dominate"),
        ("Add (v2 v3)", "Add (v2 v0)", "kinds are wrong"),
        ("Phi (0 v4)", "Phi (0)", "input is missing"),
        ("AfterCall Land", "AfterCall Propagate", "catch follows no landing"),
        (" @ AfterCall Land m0:12 []\n  Catch", " @ AfterCall Land m0:12 [v6]\n  Catch", "not available"),
        ("object x0", "object x1", "not available"),
        ("v6 Reference = Exception", "SpinWait", "does not take the exception"),
        ("v4 Int = Add", "Jump\n  v4 Int = Add", "terminator is misplaced"),
    ] {
        let error = verify(&parse(&SAMPLE.replace(sound, damaged)).unwrap()).unwrap_err().to_string();
        assert!(error.contains(problem), "{damaged}: {error}");
    }
}

/// Whether `to` is reached from the entry without passing `avoided`.
fn reaches(successors: &[Vec<BlockId>], to: BlockId, avoided: BlockId) -> bool {
    let (mut seen, mut work) = (vec![avoided], vec![BlockId::ENTRY]);
    while let Some(block) = work.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            work.extend(&successors[block.0 as usize]);
        }
    }
    seen[1..].contains(&to)
}

#[test]
fn dominators_and_loops_match_their_definitions_on_random_graphs() {
    let mut seed = 1_u64;
    let mut random = |bound: u32| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as u32 % bound
    };
    for _ in 0..2000 {
        let count = 2 + random(10);
        let successors: Vec<Vec<_>> =
            (0..count).map(|_| (0..=random(2)).map(|_| BlockId(1 + random(count - 1))).collect()).collect();
        let leading_to = |to| {
            (0..count).filter(|&from| successors[from as usize].contains(&BlockId(to))).map(BlockId).collect()
        };
        let predecessors: Vec<Vec<_>> = (0..count).map(leading_to).collect();
        let cfg =
            Cfg::new(count as usize, |id| &successors[id.0 as usize], |id| &predecessors[id.0 as usize]);
        for &a in &cfg.order {
            for &b in &cfg.order {
                assert_eq!(cfg.dominates(a, b), !reaches(&successors, b, a), "{successors:?}");
                if successors[a.0 as usize].contains(&b)
                    && cfg.position(b) <= cfg.position(a)
                    && !cfg.is_irreducible
                {
                    assert!(cfg.loop_contains(cfg.loop_headed_by(b).unwrap(), a), "{successors:?}");
                }
            }
        }
        for id in cfg.loops.ids() {
            assert!(cfg.loop_blocks(id).iter().all(|&block| cfg.dominates(cfg.loops[id].header, block)));
        }
    }
}
