//! A compiled method as text, with names in place of ids.

pub mod bytecode;
mod objdump;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use abi::body::{ColdBody, MachineCode, OnException, OptimizedBody, OptimizedTables, Site};
use abi::question::{Answer, Question};
use abi::{ClassId, MethodId, ObjectId, Relocation, RelocationKind, Symbol, Target};
use journal::{JavaMethod, Legend, plain};
use policy::Level;

use crate::{Result, processor};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Show {
    /// The optimized IR, then the machine code
    #[default]
    All,
    /// The optimized IR
    Ir,
    /// The machine code, disassembled by binutils' objdump
    Code,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Cold(&'a ColdBody),
    Optimized { ir: &'a str, inlined: &'a [MethodId], body: &'a OptimizedBody },
}

impl<'a> Body<'a> {
    pub fn compiled(ir: &'a str, compiled: &'a optimizer::Compiled) -> Self {
        Self::Optimized { ir, inlined: &compiled.inlined, body: &compiled.body }
    }
}

pub struct Listing<'a> {
    pub target: Target,
    pub body: Body<'a>,
    pub legend: &'a Legend,
}

/// A line, and the frames that it belongs to if those are known, from the innermost.
pub struct Row {
    pub text: String,
    pub frames: Vec<(MethodId, u32)>,
}

/// Remarks, by an offset within the instruction that they are about.
type Notes = BTreeMap<u32, Vec<String>>;

/// The kind and the number of a word of the IR such as `c12`.
fn id_of(word: &str) -> Option<(&str, u32)> {
    let (kind, number) = word.split_at_checked(1)?;
    Some((kind, number.parse().ok()?))
}

impl Listing<'_> {
    fn class(&self, id: ClassId) -> String {
        self.legend.class(id)
    }

    fn method(&self, id: MethodId) -> &JavaMethod {
        self.legend.method(id)
    }

    fn machine_code(&self) -> &MachineCode {
        match self.body {
            Body::Cold(body) => &body.code,
            Body::Optimized { body, .. } => &body.code,
        }
    }

    pub fn heading(
        &self,
        level: Level,
        loop_entry: Option<u32>,
        transcript: &[(Question, Answer)],
    ) -> String {
        let root = self.method(MethodId::ROOT);
        let mut text = format!(
            "{root}\n{level}{}, for {}: {} bytes of bytecode, {} of machine code\n",
            loop_entry.map_or(String::new(), |index| format!(", entered at the loop @{index}")),
            processor::cpu_name(self.target),
            root.code().map_or(0, |code| code.bytes().len()),
            self.machine_code().bytes.len(),
        );
        if let Body::Optimized { inlined, .. } = self.body {
            for &method in BTreeSet::from_iter(inlined) {
                _ = writeln!(text, "inlines {}", self.method(method));
            }
        }
        for asked in transcript {
            _ = match *asked {
                (Question::UniqueTarget { receiver, .. }, Answer::UniqueTarget(Some(target))) => {
                    writeln!(text, "assumes that every {} runs {}", self.class(receiver), self.method(target))
                }
                (Question::UniqueConcrete { class }, Answer::UniqueConcrete(Some(only))) => {
                    writeln!(
                        text,
                        "assumes that every {} is exactly a {}",
                        self.class(class),
                        self.class(only)
                    )
                }
                _ => Ok(()),
            };
        }
        text
    }

    pub fn text(&self, show: Show) -> Result<String> {
        let mut text = if show == Show::Code { String::new() } else { self.ir() };
        if show != Show::Ir {
            text += "\nMachine code\n";
            text.extend(self.code()?.iter().flat_map(|row| [&row.text, "\n"]));
        }
        Ok(text)
    }

    /// The graph with names in place of ids, and source positions in place of frame states.
    pub fn brief_ir(&self) -> Vec<Row> {
        let Body::Optimized { ir, .. } = self.body else { return Vec::new() };
        let is_apart = |letter: char| !letter.is_ascii_alphanumeric();
        let name = |piece: &str| {
            let word = piece.trim_end_matches(is_apart);
            let name = match id_of(word) {
                Some(("c", id)) => self.legend.short_class(ClassId(id)),
                Some(("m", id)) => self.method(MethodId(id)).short_name(),
                Some(("o", id)) => format!("<{}>", self.legend.object(ObjectId(id))),
                _ => return piece.to_owned(),
            };
            name + &piece[word.len()..]
        };
        let frame = |word: &str| {
            let (method, index) = word.strip_prefix('m')?.split_once(':')?;
            Some((MethodId(method.parse().ok()?), index.parse().ok()?))
        };
        let row = |line: &str| {
            let (node, state) = line.split_once(" @ ").unwrap_or((line, ""));
            let frames: Vec<_> = state.split(' ').filter_map(frame).collect();
            let mut text: String = node.split_inclusive(is_apart).map(name).collect();
            text += state.rfind(" -> ").map_or("", |start| &state[start..]);
            if let Some(&(method, index)) = frames.first() {
                _ = write!(text, " ; {}", self.position(method, index));
            }
            Row { text, frames }
        };
        ir.lines().map(row).collect()
    }

    /// The graph, then what the ids in it stand for.
    fn ir(&self) -> String {
        let Body::Optimized { ir, .. } = self.body else { return String::new() };
        let words = ir.split(|letter: char| !letter.is_ascii_alphanumeric());
        let ids: BTreeSet<_> = words.filter_map(id_of).collect();
        let mut text = format!("\nIR\n{}\n\n", ir.trim_end());
        for (kind, id) in ids {
            let name = match kind {
                "c" => self.class(ClassId(id)),
                "m" => self.method(MethodId(id)).to_string(),
                "o" => self.legend.object(ObjectId(id)),
                _ => continue,
            };
            _ = writeln!(text, "  {kind}{id} = {name}");
        }
        text
    }

    pub fn code(&self) -> Result<Vec<Row>> {
        let MachineCode { mut bytes, relocations } = self.machine_code().clone();
        let (mut notes, mut headings) = (Notes::new(), Notes::new());
        for relocation in &relocations {
            if relocation.symbol == Symbol::Code {
                relocation.apply(&mut bytes, 0, 0);
            }
            notes.entry(relocation.offset).or_default().push(self.symbol(relocation));
        }
        match self.body {
            Body::Cold(body) => self.annotate_cold(body, &mut headings),
            Body::Optimized { body, .. } => self.annotate(&body.tables, &mut notes, &mut headings),
        }
        let instructions = objdump::disassemble(self.target.isa(), &bytes)?;
        let ends = instructions.iter().skip(1).map(|next| next.offset).chain([bytes.len() as u32]);
        let mut rows = Vec::new();
        for (objdump::Instruction { offset, text: instruction }, end) in instructions.iter().zip(ends) {
            for heading in headings.range(*offset..end).flat_map(|(_, headings)| headings) {
                rows.push(Row { text: heading.clone(), frames: Vec::new() });
            }
            // Until it is relocated, a relative branch seems to lead to the next instruction.
            let is_relative = |relocation: &Relocation| {
                relocation.kind == RelocationKind::Relative32 && relocation.offset + 4 == end
            };
            let instruction = match instruction.strip_suffix(&format!("{end:#x}")) {
                Some(start) if relocations.iter().any(is_relative) => format!("{start}..."),
                _ => instruction.clone(),
            };
            let remarks: Vec<_> = notes.range(*offset..end).flat_map(|(_, notes)| notes.clone()).collect();
            let text = match remarks.is_empty() {
                true => format!("{offset:6x}:  {instruction}"),
                false => format!("{offset:6x}:  {instruction:44} ; {}", remarks.join("; ")),
            };
            rows.push(Row { text, frames: self.frames_of_call(end) });
        }
        Ok(rows)
    }

    fn frames_of_call(&self, return_offset: u32) -> Vec<(MethodId, u32)> {
        let Body::Optimized { body: OptimizedBody { tables, .. }, .. } = self.body else { return Vec::new() };
        let frames = tables.site(return_offset).into_iter().flat_map(|site| tables.frames_at(site));
        frames.map(|frame| (frame.method, frame.bytecode_index)).collect()
    }

    fn symbol(&self, &Relocation { symbol, addend, .. }: &Relocation) -> String {
        let name = match symbol {
            Symbol::Class(class) => format!("class {}", self.class(class)),
            Symbol::PrimitiveArray(ty) => format!("class {}[]", format!("{ty:?}").to_lowercase()),
            Symbol::Method(method) => format!("method {}", plain(&self.method(method).spelling())),
            Symbol::Object(object) => format!("root of {}", self.legend.object(object)),
            Symbol::Links(class) => format!("links of {}", self.class(class)),
            Symbol::CallSite(method, index) => format!("call site {}", self.position(method, index)),
            Symbol::Code => return format!("offset {addend:#x}"),
            Symbol::Runtime(call) => format!("runtime {call:?}"),
            Symbol::Leaf(call) => format!("leaf {call:?}"),
            other => {
                baseline::Routine::of(other).map_or(format!("{other:?}"), |stub| format!("stub {stub:?}"))
            }
        };
        if addend == 0 { name } else { format!("{name} {addend:+}") }
    }

    fn position(&self, method: MethodId, bytecode_index: u32) -> String {
        self.method(method).position(bytecode_index)
    }

    fn annotate_cold(&self, ColdBody { tables, .. }: &ColdBody, headings: &mut Notes) {
        let mut add = |offset, heading| headings.entry(offset).or_default().push(heading);
        for &(index, offset) in &tables.handlers {
            add(offset, format!("handler @{index}:"));
        }
        for &(index, offset) in &tables.loop_entries {
            add(offset, format!("entry from the interpreter @{index}:"));
        }
        let code = self.method(MethodId::ROOT).code().expect("a compiled method has code");
        for &(offset, index) in &tables.positions {
            let (instruction, _) = classfile::bytecode::decode(code.bytes(), index);
            let instruction = format!("{instruction:?}");
            // A switch would print its whole table.
            let shown = if instruction.starts_with("Switch") { "Switch" } else { &instruction };
            add(offset, format!("{}: {shown}", self.position(MethodId::ROOT, index)));
        }
    }

    fn annotate(&self, tables: &OptimizedTables, notes: &mut Notes, headings: &mut Notes) {
        for &(offset, on_null) in &tables.null_checks {
            notes.entry(offset).or_default().push(format!("a fault goes on at {on_null:#x}"));
        }
        for site in &tables.sites {
            notes.entry(site.return_offset - 1).or_default().push(self.site(tables, site));
            if let OnException::Land(offset) = site.on_exception {
                headings
                    .entry(offset)
                    .or_default()
                    .push(format!("exception from {:#x}:", site.return_offset));
            }
        }
    }

    fn site(&self, tables: &OptimizedTables, site: &Site) -> String {
        let frames = tables.frames_at(site).map(|frame| self.position(frame.method, frame.bytecode_index));
        let bet = site.reason.map(|reason| format!("lost bet {reason:?} "));
        format!("{}at {}", bet.unwrap_or_default(), frames.collect::<Vec<_>>().join(" < "))
    }
}
