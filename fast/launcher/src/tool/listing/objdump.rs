//! Disassembling with binutils.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::process::Command;

use abi::Isa;

use crate::Result;

pub struct Instruction {
    pub offset: u32,
    pub text: String,
}

pub fn disassemble(isa: Isa, code: &[u8]) -> Result<Vec<Instruction>> {
    let (cross, package, machine): (_, _, &[_]) = match isa {
        Isa::X64 => ("x86_64-linux-gnu-objdump", "binutils-x86-64-linux-gnu", &["-mi386:x86-64", "-Mintel"]),
        Isa::Ppc64le => (
            "powerpc64le-linux-gnu-objdump",
            "binutils-powerpc64le-linux-gnu",
            &["-mpowerpc:common64", "-EL", "-Mpower10"],
        ),
    };
    // The plain one knows this machine's instructions, and on some systems all others too.
    for program in [cross, "objdump"] {
        let input = file_of(code).map_err(|error| format!("cannot hand the code to objdump: {error}"))?;
        let mut command = Command::new(program);
        command.args(["-D", "-z", "-bbinary", "--no-show-raw-insn"]).args(machine).arg("/dev/stdin");
        if let Some(output) = command.stdin(input).output().ok().filter(|output| output.status.success()) {
            return Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect());
        }
    }
    Err(format!(
        "no objdump on PATH knows this target: install {cross}, which Debian has in {package}, or pass --show ir"
    ))
}

/// It reads only regular files.
fn file_of(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file)
}

fn parse(line: &str) -> Option<Instruction> {
    let (offset, text) = line.split_once(":\t")?;
    Some(Instruction {
        offset: u32::from_str_radix(offset.trim(), 16).ok()?,
        text: text.trim().replace('\t', " "),
    })
}
