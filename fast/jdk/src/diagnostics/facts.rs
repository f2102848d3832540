//! Short accounts of the VM, for `jcmd` and crash reports.

use std::fmt::Write as _;
use std::io::Write as _;

use vm::code::Body;
use vm::log::one_line;
use vm::{Scope, vm};

use super::{Answer, flags};
use crate::boot::launch;
use crate::management::uptime;
use crate::options::{VM_NAME, VM_VERSION};

pub fn version() -> String {
    format!("{VM_NAME} version {VM_VERSION}\nJDK {}\n", launch().jdk.runtime_version())
}

pub fn age() -> String {
    format!("{:.3} s\n", uptime().as_secs_f64())
}

/// A property that the VM was started with.
pub fn property(name: &str) -> String {
    String::from_utf8_lossy(launch().options.properties.get(name).unwrap_or_default()).into()
}

pub fn arguments() -> String {
    String::from_utf8_lossy(&launch().options.arguments.join(&b' ')).into()
}

pub fn command_line() -> String {
    let [command, path, launcher] =
        ["sun.java.command", "java.class.path", "sun.java.launcher"].map(property);
    format!(
        "VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {path}\nLauncher Type: {launcher}\n",
        arguments()
    )
}

pub fn heap() -> String {
    let (usage, heap::Statistics { young, full }) = (vm().heap.usage(), vm().heap.statistics());
    format!(
        " heap   total {}K, used {}K, maximum {}K\n  {} young collections in {:.3} s, {} full ones in {:.3} s\n \
         classes and code   used {}K\n",
        usage.committed >> 10,
        usage.used >> 10,
        usage.maximum >> 10,
        young.count,
        young.time.as_secs_f64(),
        full.count,
        full.time.as_secs_f64(),
        os::low::used() >> 10
    )
}

pub fn code_memory() -> String {
    let (size, used) = (vm().options.code_limit() >> 10, os::code::usage().used >> 10);
    let time = vm().jit.compile_time().as_secs_f64();
    format!(
        "CodeCache: size={size}Kb used={used}Kb free={}Kb\n compiling took {time:.3} s\n",
        size.saturating_sub(used)
    )
}

pub fn memory_map() -> String {
    std::fs::read("/proc/self/maps")
        .map_or_else(|error| format!("{error}\n"), |map| String::from_utf8_lossy(&map).into())
}

pub fn summary() -> String {
    let (processors, memory) = (os::limits::processors(), os::limits::memory() >> 20);
    format!(
        "{}Home: {}\nUptime: {}Limits: {processors} processors, {memory}M of memory\n\n{}\nFlags: {}\nHeap:\n{}\n{}",
        version(),
        launch().jdk.home().display(),
        age(),
        command_line(),
        flags().line(),
        heap(),
        code_memory()
    )
}

fn each_body(cx: &Scope, line: impl Fn(&Body) -> String) -> String {
    let mut text = String::new();
    cx.stop_the_world(|world| vm().jit.for_each_body(world, |body| text += &line(body)));
    text
}

pub fn code_list(cx: &Scope) -> String {
    each_body(cx, |body| {
        format!(
            "{} [{:#018x} - {:#018x}]\n",
            one_line(&body.title()),
            body.start(),
            body.start() + body.size()
        )
    })
}

pub fn write_perf_map(cx: &Scope) -> Answer {
    let path = vm::jit::perf_map_path();
    if vm().options.jit.diagnostics.perf_map {
        return Ok(format!("-Xjit:perfMap keeps {path} up to date\n"));
    }
    let symbols = each_body(cx, |body| body.perf_symbol(&body.title()));
    let written = cx.safely(|| vm::jit::create_perf_map()?.write_all(symbols.as_bytes()));
    written.map(|()| format!("Wrote {path}\n")).map_err(|error| format!("Unable to write {path}: {error}"))
}

pub fn loaders(cx: &Scope) -> String {
    let mut text = format!("{:<18}  {:>7}  {:>10}  Name\n", "ClassLoader", "Classes", "ClassBytes");
    let (loaders, mut total) = (vm().loaders.all(), 0);
    for loader in &loaders {
        let (address, classes) = (vm::handle::address_of(loader.object(cx)), loader.defined_classes());
        let bytes: usize =
            classes.iter().filter_map(|class| class.image()).map(|image| image.as_bytes().len()).sum();
        _ = writeln!(
            text,
            "{address:#018x}  {:7}  {bytes:10}  {}",
            classes.len(),
            one_line(&loader.to_string())
        );
        total += classes.len();
    }
    text + &format!("Total = {:<10}  {total:7}\n", loaders.len())
}
