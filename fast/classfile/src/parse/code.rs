//! The `Code` attribute (JVMS 4.7.3). The instructions themselves are the verifier's to check.

use rustc_hash::FxHashSet;

use super::attributes::{Owner, table};
use super::{Parsed, Parser, text};
use crate::attribute::Attribute;
use crate::bytecode::{self, opcode::*};
use crate::descriptor;
use crate::image::layout::{MethodRow, Span, traits};
use crate::reader::Reader;

/// What identifies an entry of a local-variable table: start, length, name and slot.
type Variable = [u16; 4];

impl Parser<'_> {
    pub(super) fn code(&mut self, body: &mut Reader<'_>, row: &mut MethodRow) -> Parsed {
        let (max_stack, max_locals, length) = (body.u16()?, body.u16()?, body.u32()?);
        require!(self, (1..=0xffff).contains(&length), "Invalid method Code length {length}");
        require!(self, u16::from(row.argument_slots) <= max_locals, "Arguments can't fit into locals");
        (row.max_stack, row.max_locals) = (max_stack, max_locals);
        row.code = Span { offset: body.position(), count: length };
        row.traits = traits_of(body.take(length as usize)?);

        let length = length as u16;
        let offset = body.position() + 2;
        let handlers = table(body)?;
        row.handlers = Span { offset, count: handlers.len() as u32 };
        for [start, end, handler, catch_type] in handlers {
            require!(self, start < end && end <= length, "Illegal exception table range");
            require!(self, handler < length, "Illegal exception table handler");
            let is_valid = catch_type == 0 || self.is_class(catch_type);
            require!(self, is_valid, "Catch type in exception table has bad constant type");
        }

        row.code_attributes = body.position();
        let (mut variables, mut generic_variables) = (Vec::new(), Vec::new());
        self.attributes(body, Owner::Code, |parser, attribute, body| match attribute {
            Attribute::LineNumberTable => {
                let mut lines = table(body)?;
                let is_valid = !parser.strict || lines.all(|[start, _]| start < length);
                require!(parser, is_valid, "Invalid pc in LineNumberTable");
                Ok(())
            }
            Attribute::LocalVariableTable => parser.variables(attribute, body, row, &mut variables),
            _ => parser.variables(attribute, body, row, &mut generic_variables),
        })?;
        self.check_variables_agree(&variables, &generic_variables)
    }

    /// Reads a `LocalVariableTable` or `LocalVariableTypeTable`.
    fn variables(
        &mut self,
        attribute: Attribute,
        body: &mut Reader<'_>,
        method: &MethodRow,
        variables: &mut Vec<Variable>,
    ) -> Parsed {
        let entries = table(body)?;
        if !self.strict {
            return Ok(());
        }
        variables.reserve(entries.len());
        for [start, length, name, descriptor, slot] in entries {
            require!(self, u32::from(start) < method.code.count, "Invalid pc {start} in {attribute:?}");
            let end = u32::from(start) + u32::from(length);
            require!(self, end <= method.code.count, "Invalid length {length} in {attribute:?}");
            require!(self, self.is_utf8(name), "Name index {name} in {attribute:?} has bad constant type");
            let is_valid = self.is_utf8(descriptor);
            require!(self, is_valid, "Signature index {descriptor} in {attribute:?} has bad constant type");
            let slots = if attribute == Attribute::LocalVariableTable {
                self.check_field(name, descriptor)?;
                descriptor::field_type(self.text_at(descriptor)).kind().slots()
            } else {
                self.check_field_name(name)?;
                1
            };
            let fits = usize::from(slot) + slots <= method.max_locals.into();
            require!(self, fits, "Invalid index {slot} in {attribute:?}");
            variables.push([start, length, name, slot]);
        }
        Ok(())
    }

    fn check_variables_agree(&self, variables: &[Variable], generic_variables: &[Variable]) -> Parsed {
        if self.major < 49 || variables.is_empty() {
            return Ok(());
        }
        let name = |variable: &Variable| text(self.text_at(variable[2]));
        for (entries, table) in
            [(variables, "LocalVariableTable"), (generic_variables, "LocalVariableTypeTable")]
        {
            if let Some(variable) = self.duplicate(entries.iter()) {
                return Err(
                    self.malformed(format_args!("Duplicated {table} attribute entry '{}'", name(variable)))
                );
            }
        }
        if !generic_variables.is_empty() {
            let variables: FxHashSet<_> = variables.iter().collect();
            for generic in generic_variables {
                let is_valid = variables.contains(generic);
                require!(self, is_valid, "LVTT entry for '{}' does not match any LVT entry", name(generic));
            }
        }
        Ok(())
    }
}

/// The [`traits`] of `code`, up to its first malformed instruction.
pub(crate) fn traits_of(code: &[u8]) -> u8 {
    /// The opcodes that can add a trait. One look-up is cheaper than a `match` on every instruction.
    const TELLING: [bool; 256] = {
        let mut telling = [false; 256];
        let mut opcode = 0;
        while opcode < 256 {
            telling[opcode] =
                matches!(opcode as u8, IFEQ..=LOOKUPSWITCH | MONITORENTER..=WIDE | IFNULL..=JSR_W);
            opcode += 1;
        }
        telling
    };
    let (mut found, mut pc) = (0, 0);
    while let Some(length) = bytecode::length(code, pc) {
        if TELLING[usize::from(code[pc as usize])] {
            found |= match code[pc as usize..][..length as usize] {
                [MONITORENTER | MONITOREXIT] => traits::MONITORS,
                [JSR | JSR_W | RET, ..] | [WIDE, RET, ..] => traits::SUBROUTINES,
                [WIDE, ..] => 0,
                [_, high, low] => traits::LOOPS * u8::from(i16::from_be_bytes([high, low]) <= 0),
                _ => {
                    let mut goes_back = false;
                    bytecode::decode(code, pc).0.for_each_target(|target| goes_back |= target <= pc);
                    traits::LOOPS * u8::from(goes_back)
                }
            };
        }
        pc += length;
    }
    found
}
