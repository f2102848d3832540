//! The VM that runs the cases. It is inside the fuzzer, so that the compilers' coverage guides the search.

use std::cell::RefCell;

use code::vm::{ChildVm, Driver, Vm};
use jdk::embed;
use vm::{KnownMethod, Thread};

use crate::{discover, require};

static ANSWER: KnownMethod = KnownMethod::new("scorch/Driver", "answer", "([B)Ljava/lang/String;");

struct EmbeddedVm(&'static Thread);

impl EmbeddedVm {
    fn start() -> Result<Self, String> {
        let driver = Driver::compile()?;
        let options = driver.options();
        let options: Vec<_> = options.iter().map(String::as_str).collect();
        let mut machine = Self(embed::start(discover::jdk(&mut Vec::new())?, &options)?);
        // This loads all of the driver while its folder is there, which no exit of the fuzzer would remove.
        code::check(&mut machine, &[code::tiers::INTERPRETER], 0, &[])?;
        Ok(machine)
    }
}

impl Vm for EmbeddedVm {
    fn answer(&mut self, request: &[u8]) -> Result<String, String> {
        self.0.run(|cx| {
            let answer = cx.array_from(request).and_then(|request| ANSWER.call(cx, &[request.into()]));
            let answer = answer.map_err(|thrown| embed::describe(cx, thrown))?;
            Ok(cx.text_of(answer.reference().expect("there is an answer")))
        })
    }
}

fn start() -> Result<Box<dyn Vm>, String> {
    Ok(match std::env::var("FUZZ_VM") {
        Ok(command) => Box::new(ChildVm::new(&command)?),
        Err(_) => Box::new(EmbeddedVm::start()?),
    })
}

/// The VM starts with the first case, and so takes memory faults before the fuzzer's own handler does.
/// `$FUZZ_VM` names a command to use instead, such as `ci/power --no-build`.
pub fn with_vm<T>(body: impl FnOnce(&mut dyn Vm) -> Result<T, String>) -> T {
    thread_local!(static VM: RefCell<Box<dyn Vm>> = RefCell::new(require(start())));
    require(VM.with_borrow_mut(|vm| body(&mut **vm)))
}

// `build.rs` sends libFuzzer's hooks here. A Rust function would itself be instrumented.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(".globl ignore_comparison", "ignore_comparison: ret");
#[cfg(target_arch = "powerpc64")]
std::arch::global_asm!(".globl ignore_comparison", "ignore_comparison: blr");
