//! Runs the GNU assembler and disassembler.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Encoded;

/// Room for one instruction, and for the disassembler to find its feet again after a wrong one.
const SLOT: usize = 32;
/// Of each case, so that the assembler need not move a prefixed POWER instruction.
const ALIGNMENT: usize = 16;
const NOP: u8 = 0x90;

pub struct Tools {
    /// Of the programs' names.
    pub prefix: &'static str,
    /// The first lines of a source file.
    pub prelude: &'static str,
    /// `objdump`'s options, if an instruction has several encodings that are equally good.
    pub synonyms: Option<&'static [&'static str]>,
}

impl Tools {
    fn run(&self, folder: &TempDir, tool: &str, arguments: &[&str]) -> Result<String> {
        let program = format!("{}{tool}", self.prefix);
        let output = Command::new(&program).args(arguments).current_dir(folder).output();
        let output = output.with_context(|| format!("cannot run {program}; ci/setup installs it"))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{program} failed: {}",
            errors.lines().take(5).collect::<Vec<_>>().join("\n")
        );
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    fn assemble(&self, folder: &TempDir, cases: &[Encoded]) -> Result<Vec<Vec<u8>>> {
        let mut source = format!("{}\n", self.prelude);
        for Encoded { text, .. } in cases {
            writeln!(source, ".balign {ALIGNMENT}; .long 9f - 8f; 8: {text}; 9:")?;
        }
        fs::write(folder.path().join("code.s"), source)?;
        self.run(folder, "as", &["code.s", "-o", "code.o"])?;
        self.run(folder, "objcopy", &["-Obinary", "-j.text", "code.o", "code.bin"])?;
        let all = fs::read(folder.path().join("code.bin"))?;
        let mut rest = all.as_slice();
        let next = |_| {
            let start = (all.len() - rest.len()).next_multiple_of(ALIGNMENT);
            let (length, after) = all.get(start..)?.split_first_chunk()?;
            let bytes;
            (bytes, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(bytes.to_vec())
        };
        cases.iter().map(next).collect::<Option<_>>().context("the assembler's output is cut short")
    }

    /// The text of each piece of code.
    fn disassemble(&self, folder: &TempDir, options: &[&str], pieces: &[&[u8]]) -> Result<Vec<String>> {
        let padded = pieces.iter().flat_map(|piece| piece.iter().copied().chain([NOP; SLOT]).take(SLOT));
        fs::write(folder.path().join("slots.bin"), padded.collect::<Vec<_>>())?;
        let listing = self.run(
            folder,
            "objdump",
            &[&["-Dz", "-bbinary", "--no-show-raw-insn", "slots.bin"], options].concat(),
        )?;
        let mut texts = vec![String::new(); pieces.len()];
        for (address, text) in listing.lines().filter_map(|line| line.split_once(":\t")) {
            if text != "nop" {
                // A shift by one has an encoding without the count.
                let text =
                    text.strip_suffix(",1").map_or_else(|| text.to_owned(), |shift| format!("{shift},0x1"));
                write!(texts[usize::from_str_radix(address.trim(), 16)? / SLOT], "{text}; ")?;
            }
        }
        Ok(texts)
    }

    /// The index of the first case whose bytes do not mean its text, and a report.
    pub fn first_difference(&self, cases: &[Encoded]) -> Result<Option<(usize, String)>> {
        if cases.is_empty() {
            return Ok(None);
        }
        let folder = TempDir::new()?;
        let expected = self.assemble(&folder, cases)?;
        let mut differing: Vec<_> =
            (0..cases.len()).filter(|&index| cases[index].bytes != expected[index]).collect();
        if let Some(options) = self.synonyms.filter(|_| !differing.is_empty()) {
            let pieces: Vec<&[u8]> =
                differing.iter().flat_map(|&index| [&*cases[index].bytes, &*expected[index]]).collect();
            let texts = self.disassemble(&folder, options, &pieces)?;
            let mut pairs = pieces.chunks(2).zip(texts.chunks(2));
            differing.retain(|_| {
                let fit = |pieces: &[&[u8]]| pieces.iter().all(|piece| piece.len() <= SLOT / 2);
                pairs.next().is_none_or(|(pieces, texts)| !fit(pieces) || texts[0] != texts[1])
            });
        }
        Ok(differing.first().map(|&index| {
            let (Encoded { text, bytes }, expected) = (&cases[index], &expected[index]);
            let shown =
                |bytes: &[u8]| format!("{:02x?} ({} bytes)", &bytes[..bytes.len().min(SLOT)], bytes.len());
            (index, format!("`{text}` is encoded as {}, but binutils has {}", shown(bytes), shown(expected)))
        }))
    }
}
