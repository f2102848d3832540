//! A compiled method as text, with names in place of ids.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use abi::body::{ColdBody, MachineCode, OnException, OptimizedTables, Site};
use abi::question::{Answer, Question};
use abi::{ClassId, MethodId, ObjectId, Relocation, RelocationKind, Symbol, Target};
use classfile::mutf8;
use policy::Level;
use vm::jit::preview::Preview;
use vm::known::STRING;
use vm::{Class, ClassRef, MethodRef, Scope};

use super::{objdump, processor};
use crate::Result;

pub enum Body {
    Cold(ColdBody),
    Optimized { ir: String, compiled: Box<optimizer::Compiled> },
}

pub struct Listing<'a> {
    pub cx: &'a Scope,
    pub target: Target,
    pub body: &'a Body,
    pub names: &'a Preview<'a, Result<Body>>,
}

/// Remarks, by an offset within the instruction that they are about.
type Notes = BTreeMap<u32, Vec<String>>;

impl Listing<'_> {
    fn class(&self, id: ClassId) -> ClassRef {
        self.names.classes[id.0 as usize]
    }

    fn method(&self, id: MethodId) -> MethodRef {
        self.names.methods[id.0 as usize]
    }

    fn object(&self, id: ObjectId) -> String {
        let object = self.names.objects[id.0 as usize];
        match Class::of_mirror(object) {
            Some(class) => format!("{class}.class"),
            None if STRING.is_supertype_of(object.class()) => format!("{:?}", self.cx.text_of(object)),
            None => format!("a constant {}", object.class()),
        }
    }

    fn machine_code(&self) -> &MachineCode {
        match self.body {
            Body::Cold(body) => &body.code,
            Body::Optimized { compiled, .. } => &compiled.body.code,
        }
    }

    pub fn heading(&self, level: Level, loop_entry: Option<u32>) -> String {
        let root = self.method(MethodId::ROOT);
        let mut text = format!(
            "{root}\n{level}{}, for {}: {} bytes of bytecode, {} of machine code\n",
            loop_entry.map_or(String::new(), |index| format!(", entered at the loop @{index}")),
            processor::cpu_name(self.target),
            root.code().map_or(0, |code| code.bytes().len()),
            self.machine_code().bytes.len(),
        );
        if let Body::Optimized { compiled, .. } = self.body {
            for &method in BTreeSet::from_iter(&compiled.inlined) {
                _ = writeln!(text, "inlines {}", self.method(method));
            }
        }
        for asked in &self.names.transcript {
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

    /// The graph, then what the ids in it stand for.
    pub fn ir(&self) -> String {
        let Body::Optimized { ir, .. } = self.body else { return String::new() };
        let words = ir.split(|letter: char| !letter.is_ascii_alphanumeric());
        let ids: BTreeSet<(&str, u32)> = words
            .filter_map(|word| word.split_at_checked(1))
            .filter_map(|(kind, number)| Some((kind, number.parse().ok()?)))
            .collect();
        let mut text = format!("\nIR\n{}\n\n", ir.trim_end());
        for (kind, id) in ids {
            let name = match kind {
                "c" => self.class(ClassId(id)).to_string(),
                "m" => self.method(MethodId(id)).to_string(),
                "o" => self.object(ObjectId(id)),
                _ => continue,
            };
            _ = writeln!(text, "  {kind}{id} = {name}");
        }
        text
    }

    pub fn code(&self) -> Result<String> {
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
            Body::Optimized { compiled, .. } => {
                self.annotate(&compiled.body.tables, &mut notes, &mut headings)
            }
        }
        let instructions = objdump::disassemble(self.target.isa(), &bytes)?;
        let ends = instructions.iter().skip(1).map(|next| next.offset).chain([bytes.len() as u32]);
        let mut text = "\nMachine code\n".to_owned();
        for (objdump::Instruction { offset, text: instruction }, end) in instructions.iter().zip(ends) {
            for heading in headings.range(*offset..end).flat_map(|(_, headings)| headings) {
                _ = writeln!(text, "{heading}");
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
            _ = match remarks.is_empty() {
                true => writeln!(text, "{offset:6x}:  {instruction}"),
                false => writeln!(text, "{offset:6x}:  {instruction:44} ; {}", remarks.join("; ")),
            };
        }
        Ok(text)
    }

    fn symbol(&self, &Relocation { symbol, addend, .. }: &Relocation) -> String {
        let name = match symbol {
            Symbol::Class(class) => format!("class {}", self.class(class)),
            Symbol::PrimitiveArray(ty) => format!("class {}[]", format!("{ty:?}").to_lowercase()),
            Symbol::Method(method) => format!("method {:?}", self.method(method)),
            Symbol::Object(object) => format!("root of {}", self.object(object)),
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

    /// As in `Queue.offer@12 (Queue.java:31)`.
    fn position(&self, method: MethodId, bytecode_index: u32) -> String {
        let method = self.method(method);
        let (class, name) = (method.class().to_string(), mutf8::to_string(method.name()));
        let file = method.class().declared_image().source_file().map(mutf8::to_string);
        let source = file.zip(method.line_at(bytecode_index)).map(|(file, line)| format!(" ({file}:{line})"));
        let class = class.rsplit_once('.').map_or(&*class, |(_, simple)| simple);
        format!("{class}.{name}@{bytecode_index}{}", source.unwrap_or_default())
    }

    fn annotate_cold(&self, ColdBody { tables, .. }: &ColdBody, headings: &mut Notes) {
        let mut add = |offset, heading| headings.entry(offset).or_default().push(heading);
        for &(index, offset) in &tables.handlers {
            add(offset, format!("handler @{index}:"));
        }
        for &(index, offset) in &tables.loop_entries {
            add(offset, format!("entry from the interpreter @{index}:"));
        }
        for &(offset, index) in &tables.positions {
            let (instruction, _) = self.method(MethodId::ROOT).instruction(index);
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
