//! Native code and parents that have their own ideas about signals, processes and arithmetic.

use crate::{Folder, Vm, succeed};

#[test]
#[ignore = "needs a built VM"]
fn with_libjsig_a_later_handler_gets_its_own_faults_and_no_null_checks() {
    let folder = Folder::new();
    let library = folder.output("Mishap home").trim().to_owned() + "/lib/libjsig.so";
    let mut command =
        folder.command(Vm::Scorch, "-Xjit:count=0,optLevel=cold,limit={Mishap*} Mishap handler");
    assert_eq!(succeed(command.env("LD_PRELOAD", library)), "C recovered\nJava recovered\n".repeat(2));
}

#[test]
#[ignore = "needs a built VM"]
fn signals_that_the_parent_has_blocked_still_arrive() {
    let folder = Folder::new();
    let vm = folder.command(Vm::Scorch, "-Xjit:count=0,optLevel=cold,limit={Mishap*} Mishap terminated");
    let mut blocking = std::process::Command::new("env");
    blocking.arg("--block-signal").arg(vm.get_program()).args(vm.get_args());
    let output =
        blocking.envs(vm.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(128 + 15), &b"Java recovered\n"[..]));
}

#[test]
#[ignore = "needs a built VM"]
fn the_exit_of_a_forked_child_leaves_the_vm_within_reach_of_tools() {
    assert_eq!(Folder::new().output("-XX:+StartAttachListener Mishap fork"), "true true\n");
}

#[test]
#[ignore = "needs a built VM"]
fn loading_a_library_does_not_change_javas_arithmetic() {
    assert_eq!(Folder::new().output("Mishap arithmetic"), "0.1 4.9E-323\n");
}
