//! Makes the targets that hold a VM stand in for `libjvm.so`, as `scorch` does.

/// The hooks through which libFuzzer learns the operands of comparisons. In a compiler they take more than half
/// of the time, and teach nothing about an input that is a list of choices.
const COMPARISON_HOOKS: [&str; 9] =
    ["cmp1", "cmp2", "cmp4", "cmp8", "const_cmp1", "const_cmp2", "const_cmp4", "const_cmp8", "switch"];

fn main() {
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo names the package's directory");
    println!("cargo::rerun-if-changed=build.rs");
    for target in ["pipeline", "intrinsics", "verifier"] {
        let link = |option: &str| println!("cargo::rustc-link-arg-bin={target}=-Wl,{option}");
        link(&format!("-soname,libjvm.so,--dynamic-list={package}/../fast/launcher/exports.list"));
        for hook in COMPARISON_HOOKS.map(|hook| format!("__sanitizer_cov_trace_{hook}")) {
            link(&format!("--wrap={hook},--defsym=__wrap_{hook}=ignore_comparison"));
        }
    }
}
