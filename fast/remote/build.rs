//! Fingerprints the source of the compiler and of the protocol. A server and a client are different
//! programs, perhaps for different processors, so the linker's build id cannot tell whether they agree.

use std::path::{Path, PathBuf};
use std::{env, fs};

const CRATES: [&str; 9] =
    ["abi", "backend", "cache", "classfile", "ir", "masm", "optimizer", "policy", "remote"];

fn main() {
    let mut text = env::var("CARGO_PKG_VERSION").expect("Cargo names the version").into_bytes();
    for name in CRATES {
        // A published crate has no neighbours, and its version says all.
        append(&Path::new("..").join(name).join("src"), &mut text);
    }
    // FNV-1a, which unlike the standard library's hash is the same in every toolchain.
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    println!("cargo::rustc-env=FINGERPRINT={:016x}", text.iter().fold(0xcbf2_9ce4_8422_2325, mix));
}

fn append(path: &Path, text: &mut Vec<u8>) {
    if let Ok(folder) = fs::read_dir(path) {
        let mut paths: Vec<PathBuf> =
            folder.map(|entry| entry.expect("sources can be listed").path()).collect();
        paths.sort();
        paths.iter().for_each(|path| append(path, text));
    } else if path.is_file() && !path.ends_with("tests.rs") {
        println!("cargo::rerun-if-changed={}", path.display());
        text.extend(fs::read(path).expect("sources can be read"));
    }
}
