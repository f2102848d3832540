//! Links the library so that it can take the place of HotSpot's.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let link = |option: &str| println!("cargo::rustc-link-arg-cdylib={option}");
    println!("cargo::rerun-if-changed=version.map");
    // The cache tells builds apart by this.
    link("-Wl,--build-id=sha1");
    link("-Wl,-soname,libjvm.so");
    // The VM's threads and signal handlers outlive a `dlclose`.
    link("-Wl,-z,nodelete");
    // A program that was linked against HotSpot asks for its symbol version, and gets a warning at each start
    // from a library that has none. Only lld takes a second version script beside rustc's.
    if let Some(linkers) = folder_of_lld() {
        link(&format!("-B{}", linkers.display()));
        link("-fuse-ld=lld");
        link(&format!("-Wl,--version-script={}/version.map", env!("CARGO_MANIFEST_DIR")));
    }
}

/// Where the toolchain keeps its own linker for the target.
fn folder_of_lld() -> Option<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    let printed =
        rustc.args(["--print", "target-libdir", "--target"]).arg(env::var_os("TARGET")?).output().ok()?;
    let folder =
        PathBuf::from(String::from_utf8(printed.stdout).ok()?.trim_end()).with_file_name("bin/gcc-ld");
    folder.join("ld.lld").exists().then_some(folder)
}
