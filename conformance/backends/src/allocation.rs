//! Allocates registers for generated programs, and has the symbolic checker prove each allocation and its
//! stack maps. The checker is tested in turn: it must object when a reference is left out of a map.

use backend::groups::Groups;
use backend::regalloc::{
    self, Allocation, Block, Class, Constraint, Effect, Instruction, Machine, Move, Operand, Place, Program,
    Register, RegisterSet, Timing, Type, Value, allocate,
};
use decisions::{Round, Tally};
use proptest::prelude::*;

pub fn run(round: Round) -> Result<Tally, String> {
    round.each(proptest::collection::vec(any::<u8>(), 0..3000).prop_map(Choices), |choices| check(&choices.0))
}

struct Choices(Vec<u8>);

/// On one line, to be given to [`check`] again.
impl std::fmt::Debug for Choices {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}", self.0)
    }
}

/// Any bytes describe a program. Fewer and smaller ones describe a simpler one.
pub fn check(choices: &[u8]) -> Result<Tally, String> {
    let mut generator = Generator { choices: choices.iter(), program: Program::default() };
    let machine = machine([6, 6, 7, 14][generator.below(4)]);
    let program = generator.generate();
    let allocation = allocate(&program, &machine);
    regalloc::check(&program, &machine, &allocation)?;

    let mut tally = Tally::new();
    let mut count = |outcome: &str| *tally.entry(outcome.to_owned()).or_default() += 1;
    for at in 0..program.instructions.len() {
        allocation.moves[at].iter().for_each(|&copy| count(describe(copy, &machine)));
        for (place, _) in &allocation.references[at] {
            count(if matches!(place, Place::Slot(_)) { "root in a slot" } else { "root in a register" });
        }
    }
    program.blocks.iter().filter(|block| block.is_landing_pad).for_each(|_| count("landing pad"));
    if let Some(broken) = without_a_root(&program, &allocation) {
        if regalloc::check(&program, &machine, &broken).is_ok() {
            return Err("the checker accepts a stack map that lacks a frame state's reference".into());
        }
        count("broken stack map rejected");
    }
    Ok(tally)
}

fn describe(Move { from, to, .. }: Move, machine: &Machine) -> &'static str {
    match (from, to) {
        (_, Place::Register(to)) if machine.scratch.contains(&to) => "cycle broken",
        (Place::Constant(_), _) => "constant made",
        (Place::Slot(_), Place::Slot(_)) => "copy between slots",
        (Place::Slot(_), _) => "reload",
        (_, Place::Slot(_)) => "spill",
        _ => "copy between registers",
    }
}

/// Drops from one stack map a place that its own safepoint reads afterwards.
fn without_a_root(program: &Program, allocation: &Allocation) -> Option<Allocation> {
    let instructions = 0..program.instructions.len();
    let all =
        instructions.flat_map(|at| allocation.references[at].iter().map(move |&root| (at as u32, root)));
    let mut roots: Vec<_> = all.collect();
    let needed = roots.iter().rposition(|&(at, (place, _))| {
        let mut operands = program.operand_range(at as usize);
        operands.any(|position| {
            let operand = program.operands[position];
            operand.is_read() && operand.timing == Timing::Late && allocation.places[position] == place
        })
    })?;
    roots.remove(needed);
    Some(Allocation { references: Groups::new(program.instructions.len(), &roots), ..allocation.clone() })
}

const TYPES: [Type; 5] = [Type::Int, Type::Long, Type::Double, Type::Reference, Type::Compressed];

fn machine(registers: u8) -> Machine {
    let allocatable = (0..registers).flat_map(|n| [Register::general(n), Register::floating(n)]).collect();
    Machine { allocatable, scratch: [Register::general(31), Register::floating(31)] }
}

fn push(program: &mut Program, operands: &[Operand], effect: Effect, clobbers: RegisterSet) -> usize {
    let start = program.operands.len() as u32;
    program.operands.extend(operands);
    program.instructions.push(Instruction {
        operands: start..program.operands.len() as u32,
        clobbers,
        effect,
    });
    program.instructions.len() - 1
}

fn plain(program: &mut Program, operands: &[Operand]) -> usize {
    push(program, operands, Effect::None, RegisterSet::EMPTY)
}

fn end_block(program: &mut Program, parameters: &[Value], successors: &[u32], frequency: f32) {
    let start = program.blocks.last().map_or(0, |block| block.instructions.end);
    program.blocks.push(Block {
        instructions: start..program.instructions.len() as u32,
        parameters: parameters.into(),
        successors: successors.into(),
        frequency,
        is_landing_pad: false,
    });
}

fn jump(program: &mut Program, arguments: &[Value]) {
    let arguments: Vec<_> =
        arguments.iter().map(|&it| Operand::read(it).with(Constraint::Argument)).collect();
    plain(program, &arguments);
}

/// Makes chains of nodes that also jump anywhere, which gives irreducible loops. Each node is a block
/// that ends in a branch or a call, and two blocks that only jump.
struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    program: Program,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % bound)
    }

    fn pick(&mut self, among: &[Value]) -> Value {
        among[self.below(among.len())]
    }

    fn fresh(&mut self) -> Value {
        let ty = TYPES[self.below(TYPES.len())];
        self.program.new_value(ty)
    }

    fn register(&self, value: Value, number: usize) -> Register {
        match self.program.ty(value).class() {
            Class::General => Register::general(number as u8),
            Class::Floating => Register::floating(number as u8),
        }
    }

    /// It needs at most six registers of a class. Returns its result.
    fn instruction(&mut self, scope: &[Value], effect: Effect) -> Value {
        let is_call = effect == Effect::Call;
        let mut operands = Vec::new();
        let rotation = self.below(6);
        for index in 0..self.below(if is_call { 6 } else { 4 }) {
            let read = Operand::read(self.pick(scope));
            let fixed = read.fixed(self.register(read.value, (index + rotation) % 6));
            let choices = [fixed, read, read, read.late(), read.or_slot(), read.or_slot().late()];
            operands.push(if is_call { fixed } else { choices[self.below(choices.len())] });
        }
        let result = self.fresh();
        let write = Operand::write(result);
        let (anywhere, unused) = (self.below(6), (3 + rotation) % 6);
        let fixed = write.fixed(self.register(result, anywhere));
        let choices = [
            fixed,
            write,
            write,
            write.tied(),
            write.early(),
            write.fixed(self.register(result, unused)).early(),
        ];
        operands.push(if is_call { fixed } else { choices[self.below(choices.len())] });
        let mut clobbers = RegisterSet::EMPTY;
        match self.below(6) {
            0 if !is_call => operands.push(Operand::write(self.fresh()).early()),
            1 => clobbers |= Register::general(self.below(6) as u8),
            _ => {}
        }
        let timing = if effect != Effect::None || self.below(2) == 0 { Timing::Late } else { Timing::Early };
        for _ in 0..self.below(3) * self.below(4) {
            operands.push(Operand { timing, ..Operand::read(self.pick(scope)).with(Constraint::Anywhere) });
        }
        push(&mut self.program, &operands, effect, clobbers);
        result
    }

    fn generate(mut self) -> Program {
        let nodes = 2 + self.below(12);
        let targets: Vec<usize> = (0..nodes).map(|_| 1 + self.below(nodes - 1)).collect();
        let parameters: Vec<Vec<Value>> =
            (0..nodes).map(|node| (0..self.below(6).min(node * 6)).map(|_| self.fresh()).collect()).collect();
        let constants = TYPES.map(|ty| self.program.new_constant(ty));
        let mut scopes: Vec<Vec<Value>> = Vec::new();
        for node in 0..nodes {
            // A node dominates the later ones unless an earlier one jumps past it.
            let dominator = (0..node).rev().find(|&it| targets[..it].iter().all(|&target| target <= it));
            let mut scope = dominator.map_or(constants.into(), |it| scopes[it].clone());
            scope.extend(&parameters[node]);
            for _ in 0..self.below(8) {
                let effect =
                    [Effect::Call, Effect::Safepoint].get(self.below(12)).copied().unwrap_or_default();
                let result = self.instruction(&scope, effect);
                scope.push(result);
            }
            let effect = [Effect::Call, Effect::Safepoint].get(self.below(6)).copied().unwrap_or_default();
            let result = self.instruction(&scope, effect);
            let first = 3 * node as u32;
            let frequency = 1.0 + self.below(100) as f32;
            end_block(&mut self.program, &parameters[node], &[first + 1, first + 2], frequency);
            let next = if node + 1 < nodes { node + 1 } else { targets[0] };
            for (target, extra) in [(next, Some(result)), (targets[node], None)] {
                let mut arguments = Vec::new();
                for &parameter in &parameters[target] {
                    let fits = |it: &Value| self.program.ty(*it) == self.program.ty(parameter);
                    let candidates: Vec<_> = scope.iter().copied().chain(extra).filter(fits).collect();
                    arguments.push(self.pick(&candidates));
                }
                jump(&mut self.program, &arguments);
                let frequency = 1.0 + self.below(100) as f32;
                end_block(&mut self.program, &[], &[3 * target as u32], frequency);
            }
            self.program.blocks[first as usize + 2].is_landing_pad = effect != Effect::None;
            scopes.push(scope);
        }
        self.program
    }
}

#[cfg(test)]
mod tests {
    use regalloc::check;

    use super::*;

    /// Before a loop `outer` is defined, and after it used. The loop counts, and calls with some frequency.
    fn loop_with_call(call_frequency: f32) -> Program {
        let mut program = Program::default();
        let [step, start, counter, next] = [Type::Int; 4].map(|ty| program.new_value(ty));
        let outer = program.new_value(Type::Reference);
        let limit = program.new_constant(Type::Int);
        plain(&mut program, &[step, start, outer].map(Operand::write));
        jump(&mut program, &[start]);
        end_block(&mut program, &[], &[1], 1.0);
        plain(&mut program, &[Operand::read(counter), Operand::read(limit)]);
        end_block(&mut program, &[counter], &[2, 6], 101.0);
        plain(&mut program, &[Operand::write(next).tied(), Operand::read(counter), Operand::read(step)]);
        plain(&mut program, &[]);
        end_block(&mut program, &[], &[3, 4], 100.0);
        jump(&mut program, &[]);
        end_block(&mut program, &[], &[5], 100.0 - call_frequency);
        push(&mut program, &[], Effect::Call, RegisterSet::EMPTY);
        jump(&mut program, &[]);
        end_block(&mut program, &[], &[5], call_frequency);
        jump(&mut program, &[next]);
        end_block(&mut program, &[], &[1], 100.0);
        plain(&mut program, &[Operand::read(outer)]);
        end_block(&mut program, &[], &[], 1.0);
        program
    }

    fn moves_in(program: &Program, allocation: &Allocation, blocks: &[usize]) -> Vec<Move> {
        let instructions = blocks.iter().flat_map(|&block| program.blocks[block].instructions.clone());
        instructions.flat_map(|at| allocation.moves[at as usize].to_vec()).collect()
    }

    #[test]
    fn a_rare_call_costs_the_rest_of_its_loop_nothing() {
        let program = loop_with_call(0.01);
        assert_eq!(moves_in(&program, &allocate(&program, &machine(6)), &[1, 2, 3, 5]), []);
    }

    #[test]
    fn a_value_that_a_loop_does_not_use_stays_in_the_frame() {
        let program = loop_with_call(99.0);
        let moves = moves_in(&program, &allocate(&program, &machine(6)), &[1, 2, 3, 4, 5]);
        assert!(moves.iter().all(|copy| copy.ty != Type::Reference), "{moves:?}");
    }

    #[test]
    fn the_checker_rejects_a_missing_move_or_root() {
        let (program, machine) = (loop_with_call(99.0), machine(6));
        let good = allocate(&program, &machine);
        let count = program.instructions.len();
        let without_moves = Allocation { moves: Groups::new(count, &[]), ..good.clone() };
        let without_roots = Allocation { references: Groups::new(count, &[]), ..good.clone() };
        assert_eq!(check(&program, &machine, &good), Ok(()));
        assert!(check(&program, &machine, &without_moves).is_err());
        assert!(check(&program, &machine, &without_roots).is_err());
    }
}
