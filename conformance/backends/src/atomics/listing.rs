//! What emitted code does to memory, read from binutils' disassembly.

use std::process::Command;

use abi::Isa;
use abi::body::MachineCode;

/// The instructions of one body.
pub struct Listing {
    isa: Isa,
    /// On POWER, the address of the first.
    start: usize,
    lines: Vec<String>,
}

/// The byte store that marks a card.
pub const BARRIER: &str = "barrier";

fn disassemble_x64(code: &[u8]) -> Result<Vec<String>, String> {
    let options = ["-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn"];
    let output = tempfile::NamedTempFile::new().and_then(|file| {
        std::fs::write(&file, code)?;
        Command::new("x86_64-linux-gnu-objdump").args(options).arg(file.path()).output()
    });
    let text = output.map_err(|error| format!("cannot run objdump: {error}"))?.stdout;
    let text = String::from_utf8_lossy(&text);
    let lines = text.lines().filter_map(|line| line.split_once(":\t"));
    Ok(lines.map(|(_, line)| Vec::from_iter(line.split_whitespace()).join(" ")).collect())
}

/// A line for each word, so a prefixed instruction is followed by an empty one.
fn disassemble_power(code: &[u8]) -> Vec<String> {
    let mut lines = vec![String::new(); code.len() / 4];
    power::instructions(code).into_iter().for_each(|(offset, line)| lines[offset / 4] = line);
    lines
}

impl Listing {
    /// For bodies without data, each of which ends with a trap.
    pub fn of_each(isa: Isa, codes: &[MachineCode]) -> Result<Vec<Self>, String> {
        let bytes: Vec<u8> = codes.iter().flat_map(|code| &code.bytes).copied().collect();
        let lines = if isa == Isa::X64 { disassemble_x64(&bytes)? } else { disassemble_power(&bytes) };
        let mut start = 0;
        let listings = lines.split_inclusive(|line| line == "ud2" || line == "trap").map(|lines| {
            start += 4 * lines.len();
            Self { isa, start: start - 4 * lines.len(), lines: lines.to_vec() }
        });
        let listings: Vec<_> = listings.collect();
        if listings.len() == codes.len() {
            Ok(listings)
        } else {
            Err("objdump lost the ends of the bodies".into())
        }
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }

    /// The accesses, fences and conditional branches up to the return: `load`, `store`, [`BARRIER`], `branch`,
    /// and all others by their mnemonics. A comparison that `matches` takes no branch, and one that does not
    /// takes the first. No reservation is lost.
    pub fn path(&self, matches: bool) -> Vec<&str> {
        let (mut steps, mut at, mut must_leave) = (Vec::new(), 0, !matches);
        while let Some(line) = self.lines.get(at).filter(|line| !matches!(line.as_str(), "ret" | "blr")) {
            let step = if self.isa == Isa::X64 { x64_step(line) } else { power_step(line) };
            at += 1;
            if step == Some("branch") && std::mem::take(&mut must_leave) {
                at = self.target(line).filter(|&target| target >= at).unwrap_or(self.lines.len());
            }
            steps.extend(step);
        }
        steps
    }

    fn target(&self, branch: &str) -> Option<usize> {
        let address = usize::from_str_radix(branch.rsplit_once("0x")?.1, 16).ok()?;
        Some(address.checked_sub(self.start)? / 4)
    }

    /// Whether a lost reservation leads back to the reserving load.
    pub fn retries(&self) -> bool {
        let find = |ending| {
            self.lines.iter().position(|line| power_step(line).is_some_and(|it| it.ends_with(ending)))
        };
        find("cx.").is_some_and(|store| {
            self.lines[store + 1].starts_with("bne") && self.target(&self.lines[store + 1]) == find("arx")
        })
    }
}

fn x64_step(line: &str) -> Option<&str> {
    let (mnemonic, operands) = line.split_once(' ').unwrap_or((line, ""));
    let destination = operands.split(',').next().unwrap_or_default();
    match mnemonic {
        "lock" => Some(&line[..line.len() - operands.split_once(' ')?.1.len() - 1]),
        "mfence" | "lfence" | "sfence" | "call" => Some(mnemonic),
        _ if mnemonic.starts_with('j') => Some("branch"),
        _ if mnemonic == "lea" || !operands.contains("PTR") => None,
        "xchg" => Some("lock xchg"),
        _ if destination.starts_with("BYTE PTR") => Some(BARRIER),
        _ => Some(if destination.contains("PTR") { "store" } else { "load" }),
    }
}

fn power_step(line: &str) -> Option<&str> {
    let mnemonic = line.split(' ').next()?;
    match mnemonic {
        "hwsync" => Some("sync"),
        "sync" | "lwsync" | "isync" | "eieio" | "lwarx" | "ldarx" | "stwcx." | "stdcx." => Some(mnemonic),
        "stb" | "stbx" | "pstb" => Some(BARRIER),
        "li" | "lis" | "pli" | "pla" => None,
        _ if mnemonic.starts_with("st") || mnemonic.starts_with("pst") => Some("store"),
        _ if mnemonic.starts_with('l') || mnemonic.starts_with("pl") => Some("load"),
        _ => mnemonic.starts_with('b').then_some("branch"),
    }
}
