//! Lays the copies out as code.

use super::copies::Replica;
use super::{MAX_CODE_LENGTH, Refusal};
use crate::Code;
use crate::bytecode::opcode::*;
use crate::bytecode::{Assembler, Instruction, Label, decode};
use crate::image::layout::{HandlerRow, OriginRow};

pub(super) struct Body {
    pub code: Vec<u8>,
    pub handlers: Vec<HandlerRow>,
    pub origins: Vec<OriginRow>,
}

pub(super) fn emit(code: Code<'_>, copies: &[Replica]) -> Result<Body, Refusal> {
    let mut order: Vec<usize> = (0..copies.len()).collect();
    order[1..].sort_by_key(|&index| &copies[index].path);
    let body = [GOTO, GOTO_W].into_iter().find_map(|goto| lay_out(code, copies, &order, goto));
    let fits =
        |body: &Body| body.code.len() <= MAX_CODE_LENGTH as usize && body.handlers.len() <= u16::MAX.into();
    body.filter(fits).ok_or(Refusal::TooLarge)
}

/// `None` if a branch is out of the reach of `goto`.
fn lay_out(code: Code<'_>, copies: &[Replica], order: &[usize], goto: u8) -> Option<Body> {
    let mut assembler = Assembler::default();
    let labels: Vec<Label> = copies.iter().map(|_| assembler.label()).collect();
    let mut origins = Vec::new();
    // For each entry of the exception table, its new ranges: start, end and handler.
    let mut ranges: Vec<Vec<(u32, u32, Label)>> = vec![Vec::new(); code.handlers().len()];
    for (position, &index) in order.iter().enumerate() {
        let (copy, start) = (&copies[index], assembler.pc());
        assembler.bind(labels[index]);
        origins.push(OriginRow { pc: start, original: copy.pc as u16 });
        emit_instruction(&mut assembler, code.bytes(), copy, &labels, goto);
        // The joining jump stays outside the ranges: a handler need not accept the locals after a store.
        for &(entry, handler) in &copy.handlers {
            match ranges[entry].last_mut() {
                Some((_, end, label)) if (*end, *label) == (start, labels[handler]) => *end = assembler.pc(),
                _ => ranges[entry].push((start, assembler.pc(), labels[handler])),
            }
        }
        if let Some(next) = copy.next.filter(|next| order.get(position + 1) != Some(next)) {
            assembler.branch(goto, labels[next]);
        }
    }
    let mut handlers = Vec::new();
    for (entry, ranges) in code.handlers().zip(ranges) {
        let catch_type = entry.catch_type.unwrap_or(0);
        let row =
            |(start, end, label)| HandlerRow { start, end, handler: assembler.pc_of(label), catch_type };
        handlers.extend(ranges.into_iter().map(row));
    }
    Some(Body { code: assembler.finish()?, handlers, origins })
}

fn emit_instruction(assembler: &mut Assembler, code: &[u8], copy: &Replica, labels: &[Label], goto: u8) {
    let (instruction, end) = decode(code, copy.pc);
    let bytes = &code[copy.pc as usize..end as usize];
    let mut targets = copy.targets.iter().map(|&target| labels[target]);
    match (instruction, targets.next()) {
        (Instruction::Jsr(_), _) => assembler.bytes(&[ACONST_NULL]),
        (Instruction::Ret(_), _) => assembler.bytes(&[NOP]),
        (Instruction::Switch(switch), Some(default)) => {
            let cases: Vec<_> = switch.cases().map(|(key, _)| key).zip(targets).collect();
            assembler.switch(default, &cases);
        }
        (Instruction::Goto(_), Some(target)) => assembler.branch(goto, target),
        (_, Some(target)) if goto == GOTO => assembler.branch(bytes[0], target),
        (_, Some(target)) => {
            let not_taken = assembler.label();
            assembler.branch(opposite(bytes[0]), not_taken);
            assembler.branch(goto, target);
            assembler.bind(not_taken);
        }
        (_, None) => assembler.bytes(bytes),
    }
}

/// Conditional branches are numbered in opposite pairs.
fn opposite(branch: u8) -> u8 {
    let first = if branch >= IFNULL { IFNULL } else { IFEQ };
    first + ((branch - first) ^ 1)
}
