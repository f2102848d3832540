//! Makes each executable stand in for `libjvm.so`, which the JDK's native libraries depend on.

fn main() {
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo names the package's directory");
    println!("cargo::rerun-if-changed=exports.list");
    // The cache tells builds apart by this.
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id=sha1");
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-link-arg-bins=-Wl,--dynamic-list={package}/exports.list");
}
