//! Links generated POWER code into a static executable and runs it under qemu. `ci/setup` installs the tools.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use abi::body::MachineCode;
use abi::{Symbol, Target};
use masm::ppc64::Assembler;
use masm::{MacroAssembler, Reg, Width};

/// Where the image is loaded. It is readable, writable and executable.
const BASE: u32 = 0x1000_0000;
const HEADERS: usize = 64 + 56;
const SYSTEM_CALL: u32 = 0x4400_0002;

/// The memory of a program.
pub struct Image {
    generation: u8,
    bytes: Vec<u8>,
}

impl Image {
    pub fn new(generation: u8) -> Self {
        Self { generation, bytes: vec![0; HEADERS] }
    }

    pub fn target(&self) -> Target {
        Target::Ppc64le { generation: self.generation }
    }

    /// Where the next piece goes. Each has pages of its own, since qemu is slow to write near code.
    pub fn next_address(&self) -> u32 {
        BASE + self.bytes.len().next_multiple_of(4096) as u32
    }

    /// Answers the address.
    pub fn data(&mut self, bytes: &[u8]) -> u32 {
        let address = self.next_address();
        self.bytes.resize((address - BASE) as usize, 0);
        self.bytes.extend(bytes);
        address
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        self.bytes[(address - BASE) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The instructions in these ranges of addresses, by address.
    pub fn listing(&self, ranges: &[Range<u32>]) -> BTreeMap<u32, String> {
        let addresses = Vec::from_iter(ranges.iter().cloned().flatten());
        let bytes = Vec::from_iter(addresses.iter().map(|address| self.bytes[(address - BASE) as usize]));
        instructions(&bytes).into_iter().map(|(offset, text)| (addresses[offset], text)).collect()
    }

    /// Relocates `code`, and answers its address.
    pub fn code(&mut self, code: &MachineCode, resolve: impl Fn(Symbol) -> u32) -> u32 {
        let base = self.data(&code.bytes);
        for relocation in &code.relocations {
            let address = if relocation.symbol == Symbol::Code { base } else { resolve(relocation.symbol) };
            relocation.apply(&mut self.bytes[(base - BASE) as usize..], base, address);
        }
        base
    }

    /// Calls `main`, and answers what the `size` bytes at `output` hold when that has returned.
    pub fn run(self, main: u32, output: u32, size: usize) -> Vec<u8> {
        self.execute(main, output, size, &[])
    }

    /// Calls `main`, and answers the address of each instruction that ran, with the general registers before it.
    pub fn trace(self, main: u32) -> Vec<(u32, [u64; 32])> {
        let log = Scratch::with(&[]);
        self.execute(main, 0, 0, &["-singlestep", "-d", "cpu,nochain", "-D", log.0.to_str().unwrap()]);
        let log = fs::read_to_string(&log.0).unwrap();
        let number = |digits: &str| u64::from_str_radix(digits, 16).unwrap();
        let state = |text: &str| {
            let rows = text.lines().filter(|line| line.starts_with("GPR"));
            let registers = Vec::from_iter(rows.flat_map(|row| row.split(' ').skip(1)).map(number));
            (number(&text[..16]) as u32, registers.try_into().unwrap())
        };
        log.split("NIP ").skip(1).map(state).collect()
    }

    fn execute(mut self, main: u32, output: u32, size: usize, options: &[&str]) -> Vec<u8> {
        const WRITE: i64 = 4;
        const EXIT_GROUP: i64 = 234;
        let mut masm = Assembler::new(self.target());
        masm.constant(Reg(3), main.into());
        masm.call(Reg(3));
        system_call(&mut masm, WRITE, &[1, output.into(), size as i64]);
        system_call(&mut masm, EXIT_GROUP, &[0]);
        let entry = self.code(&masm.finish().code, |_| unreachable!());
        let headers = elf_headers(entry, self.bytes.len());
        self.bytes[..HEADERS].copy_from_slice(&headers);

        let file = Scratch::with(&self.bytes);
        fs::set_permissions(&file.0, fs::Permissions::from_mode(0o700)).unwrap();
        let cpu = format!("power{}", self.generation);
        let printed = output_of(
            Command::new("timeout")
                .args(["60", "qemu-ppc64le-static", "-cpu", &cpu])
                .args(options)
                .arg(&file.0),
        );
        assert_eq!(printed.len(), size);
        printed
    }
}

/// The result is in r3.
pub fn system_call(masm: &mut Assembler, number: i64, arguments: &[i64]) {
    Assembler::ARGUMENTS.iter().zip(arguments).for_each(|(&register, &value)| masm.constant(register, value));
    masm.copy(Width::W64, Reg(0), number as i32);
    masm.buffer().word(SYSTEM_CALL);
}

/// A file header and one segment that holds the whole file.
fn elf_headers(entry: u32, size: usize) -> Vec<u8> {
    const PPC64: u64 = 21;
    const ELF_V2: u64 = 2;
    let (base, size) = (u64::from(BASE), size as u64);
    let file = [
        (2, 2),
        (PPC64, 2),
        (1, 4),
        (entry.into(), 8),
        (64, 8),
        (0, 8),
        (ELF_V2, 4),
        (64, 2),
        (56, 2),
        (1, 2),
        (0, 6),
    ];
    let segment = [(1, 4), (7, 4), (0, 8), (base, 8), (base, 8), (size, 8), (size, 8), (1 << 16, 8)];
    let fields = file
        .into_iter()
        .chain(segment)
        .flat_map(|(value, size)| u64::to_le_bytes(value).into_iter().take(size));
    b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".iter().copied().chain(fields).collect()
}

/// What binutils makes of `text`.
pub fn assemble(text: &str) -> Vec<u8> {
    let (source, object) = (Scratch::with(text.as_bytes()), Scratch::with(&[]));
    output_of(
        Command::new("powerpc64le-linux-gnu-as").args(["-mpower10", "-o"]).args([&object.0, &source.0]),
    );
    output_of(Command::new("powerpc64le-linux-gnu-objcopy").args(["-O", "binary"]).arg(&object.0));
    fs::read(&object.0).unwrap()
}

/// The instructions of `code`, each as its mnemonic, a space and its operands.
pub fn disassemble(code: &[u8]) -> Vec<String> {
    instructions(code).into_iter().map(|(_, text)| text).collect()
}

/// Each with its offset.
pub fn instructions(code: &[u8]) -> Vec<(usize, String)> {
    let file = Scratch::with(code);
    let options =
        ["-D", "-b", "binary", "-m", "powerpc:common64", "-EL", "-M", "power10", "--no-show-raw-insn"];
    let listing = output_of(Command::new("powerpc64le-linux-gnu-objdump").args(options).arg(&file.0));
    let listing = String::from_utf8(listing).unwrap();
    let instruction = |(offset, text): (&str, &str)| {
        (usize::from_str_radix(offset.trim(), 16).unwrap(), Vec::from_iter(text.split_whitespace()).join(" "))
    };
    listing.lines().filter_map(|line| line.split_once(":\t")).map(instruction).collect()
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run ci/setup"));
    assert!(
        output.status.success(),
        "{command:?}: {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// A file that is removed on drop.
struct Scratch(PathBuf);

impl Scratch {
    fn with(contents: &[u8]) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("scorch-power-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed));
        let path = std::env::temp_dir().join(name);
        fs::write(&path, contents).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}
