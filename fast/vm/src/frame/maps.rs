//! Which slots of a baseline frame hold live values, from an analysis of the bytecode.

use abi::Kind;
use classfile::Code;
use classfile::flow::{Graph, Kinds, Liveness, StackEffect};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// What a baseline frame is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    /// The frame is as it was before the instruction.
    InRuntime,
    /// The instruction's operands belong to the callee.
    Calling,
    /// The operand stack is dead.
    Throwing,
}

struct Map {
    /// By ascending slot index.
    values: Box<[(u32, Kind)]>,
    /// The first slot of the instruction's operands.
    operands: u32,
}

/// One method's maps, made when a collection first needs them.
#[derive(Default)]
pub(crate) struct ReferenceMaps(Mutex<Option<Box<Analysis>>>);

struct Analysis {
    graph: Graph,
    kinds: Kinds,
    liveness: Liveness,
    maps: FxHashMap<u32, Map>,
}

impl ReferenceMaps {
    pub(super) fn visit(
        &self,
        code: Code<'_>,
        bytecode_index: u32,
        activity: Activity,
        mut visit: impl FnMut(u32, Kind),
    ) {
        let mut analysis = self.0.lock();
        let Analysis { graph, kinds, liveness, maps } = &mut **analysis.get_or_insert_with(|| {
            let graph = Graph::of(code);
            let liveness = Liveness::of(code, &graph);
            Box::new(Analysis { graph, kinds: Kinds::of(code), liveness, maps: FxHashMap::default() })
        });
        let map = maps.entry(bytecode_index).or_insert_with(|| {
            let frame = kinds.before(code, bytecode_index).expect("a running instruction is reachable");
            let live = liveness.before(graph, bytecode_index);
            let slots = (0u32..).zip(frame.locals.iter().chain(&frame.stack));
            let is_live = |slot: u32| slot >= code.max_locals().into() || live.contains(slot as u16);
            let values = slots.filter_map(|(slot, &kind)| Some((slot, kind.filter(|_| is_live(slot))?)));
            let instruction = classfile::bytecode::decode(code.bytes(), bytecode_index).0;
            let popped = match StackEffect::of(&instruction, code.image()) {
                StackEffect::Compute { popped, .. } => popped,
                StackEffect::Shuffle(_) => 0,
            };
            let operands = (frame.locals.len() + frame.stack.len() - popped) as u32;
            Map { values: values.collect(), operands }
        });
        let end = match activity {
            Activity::InRuntime => u32::MAX,
            Activity::Calling => map.operands,
            Activity::Throwing => code.max_locals().into(),
        };
        map.values.iter().take_while(|value| value.0 < end).for_each(|&(slot, kind)| visit(slot, kind));
        analysis.take_if(|_| !crate::vm().jit.caches_stack_maps());
    }
}
