use std::collections::BTreeSet;
use std::convert::Infallible;

use decisions::compare_order_checks;
use policy::ProfilingMode::{self, JProfiling, JitProfiling};
use policy::Settings;
use policy::strategy::Condition::{self, IfJitProfiling, IfNotJitProfiling, IfNotProfiling, IfProfiling};
use policy::strategy::{Compilation, Entry, Facts, Gate, Group, PassInfo, Problem, Requests, State, check};

use crate::{agreed_on, assert_reaches};

const SLOT_SHARING: u32 = 1;
const DTE: PassInfo = PassInfo::optional("DTE");
const CL: PassInfo = PassInfo { produces: SLOT_SHARING, ..PassInfo::optional("CL") };
const PG: PassInfo = PassInfo::optional("PG");
const CODE: PassInfo = PassInfo { consumes_optionally: SLOT_SHARING, ..PassInfo::required("code") };
static PROFILING: Group<PassInfo> =
    Group { name: "profiling", repeats: false, entries: &[Entry::pass(PG), Entry::pass(DTE)] };

struct Recorder(ProfilingMode, Vec<&'static str>);

impl Compilation<PassInfo> for Recorder {
    type Error = Infallible;

    fn state(&self) -> State {
        State { mode: self.0, ..State::default() }
    }

    fn run(&mut self, pass: PassInfo, _: u32, _: &mut Requests) -> Result<(), Infallible> {
        self.1.push(pass.name);
        Ok(())
    }
}

/// The passes run in each mode, and the starting modes in which the order is unsound.
fn outcome(compact: PassInfo, first: Condition, second: Condition) -> ([String; 3], Vec<ProfilingMode>) {
    let (first, second) = ([first], [second]);
    let strategy =
        [Entry::pass(DTE), Entry::pass(compact).when(&first), Entry::group(&PROFILING).when(&second)];
    let traces = ProfilingMode::ALL.map(|mode| {
        let mut recorder = Recorder(mode, Vec::new());
        let Ok(()) = agreed_on("", |policy| policy.walk("example", &strategy, &mut recorder));
        recorder.1.join(" ")
    });
    let violations = compare_order_checks(&strategy, CODE).unwrap();
    assert!(
        violations
            .iter()
            .all(|v| matches!(v.problem, Problem::Stale { producer: "CL", consumer: "code", .. }))
    );
    let modes: BTreeSet<_> = violations.iter().map(|violation| violation.configuration.mode).collect();
    (traces, modes.into_iter().collect())
}

#[test]
fn s11_the_old_conditions_are_rejected_under_jprofiling_only() {
    let (traces, unsound) = outcome(CL, IfNotJitProfiling, IfProfiling);
    assert_eq!(traces, ["DTE CL", "DTE PG DTE", "DTE CL PG DTE"]);
    assert_eq!(unsound, [JProfiling]);
}

#[test]
fn s13_s14_both_repairs_are_sound_but_one_loses_a_pass() {
    let (traces, unsound) = outcome(CL, IfNotJitProfiling, IfJitProfiling);
    assert_eq!((traces, unsound), (["DTE CL", "DTE PG DTE", "DTE CL"].map(String::from), vec![]));
    let (traces, unsound) = outcome(CL, IfNotProfiling, IfProfiling);
    assert_eq!((traces, unsound), (["DTE CL", "DTE PG DTE", "DTE PG DTE"].map(String::from), vec![]));
}

#[test]
fn s20_a_switch_to_profiling_after_slot_sharing_is_rejected() {
    let switching = PassInfo { switches_to: &[JitProfiling], ..CL };
    assert!(outcome(switching, IfNotJitProfiling, IfJitProfiling).1.contains(&ProfilingMode::None));
}

#[test]
fn s21_a_group_may_not_contain_itself_nor_a_pass_follow_its_last_run() {
    static CYCLE: Group<PassInfo> = Group { name: "cycle", repeats: false, entries: &[Entry::group(&CYCLE)] };
    assert_eq!(check(&[Entry::group(&CYCLE)], CODE)[0].problem, Problem::ContainsItself { group: "cycle" });
    let again = compare_order_checks(&[Entry::pass(DTE).last_run(), Entry::group(&PROFILING)], CODE).unwrap();
    assert_eq!(again[0].problem, Problem::RunsAfterLastRun { pass: "DTE" });
}

#[test]
fn s22_a_running_compilation_notices_a_stale_or_absent_analysis() {
    let changer = PassInfo::optional("changer");
    let (producer, keeper) = (PassInfo { produces: 1, ..changer }, PassInfo { preserves: 1, ..changer });
    let (needs, may_use) =
        (PassInfo { consumes: 1, ..changer }, PassInfo { consumes_optionally: 1, ..changer });
    let is_sound = |passes: &[PassInfo]| {
        let mut analyses = policy::strategy::Freshness::default();
        passes.iter().all(|&pass| analyses.run(pass))
    };
    assert!(is_sound(&[changer, may_use]) && !is_sound(&[needs]));
    assert!(is_sound(&[producer, keeper, needs]) && is_sound(&[producer, changer, producer, may_use]));
    assert!(!is_sound(&[producer, changer, needs]) && !is_sound(&[producer, changer, keeper, may_use]));
}

#[test]
fn generated_walks_agree() {
    assert_reaches("strategies", 1000, &["passes"]);
}

#[test]
fn generated_orders_agree() {
    assert_eq!(assert_reaches("pass-order", 500, &[]).len(), 4);
}

#[test]
fn s19_both_sides_try_the_same_configurations() {
    let always_wrong = PassInfo { consumes: 1, ..CODE };
    assert_eq!(compare_order_checks(&[], always_wrong).unwrap().len(), 72);
}

#[test]
fn the_gate_refuses_everything_after_its_index() {
    let mut gate = Gate::new(&Settings::parse("lastOptTransformationIndex=2").unwrap());
    assert_eq!([(); 4].map(|()| gate.allows()), [true, true, false, false]);
}

/// Records the passes run. `DTE` requests `PG`.
struct Requester(State, Vec<&'static str>);

impl Compilation<PassInfo> for Requester {
    type Error = Infallible;

    fn state(&self) -> State {
        self.0
    }

    fn run(&mut self, pass: PassInfo, _: u32, requests: &mut Requests) -> Result<(), Infallible> {
        self.1.push(pass.name);
        if pass.name == "DTE" {
            requests.request("PG");
        }
        Ok(())
    }
}

fn trace(options: &str, facts: Facts, strategy: &[Entry<'_, PassInfo>]) -> String {
    let mut compilation = Requester(State { facts, ..State::default() }, Vec::new());
    let Ok(()) = agreed_on(options, |policy| policy.walk("example", strategy, &mut compilation));
    compilation.1.join(" ")
}

#[test]
fn s4_a_request_is_met_once_by_a_later_entry() {
    let requested = Entry::pass(PG).when(&[Condition::IfEnabled]);
    assert_eq!(trace("", Facts::empty(), &[requested, Entry::pass(DTE), requested, requested]), "DTE PG");
}

#[test]
fn s9_only_what_must_be_done_runs_past_the_last_index() {
    let strategy = [Entry::pass(DTE), Entry::pass(CL), Entry::pass(PG).must_be_done(), Entry::pass(CODE)];
    assert_eq!(trace("lastOptIndex=0", Facts::empty(), &strategy), "DTE PG code");
    assert_eq!(trace("lastOptIndex=0,disablePG,disableOptIndex=3", Facts::empty(), &strategy), "DTE code");
}

#[test]
fn s22_an_analysis_may_be_made_again_while_it_is_valid() {
    let (producer, needs) = (PassInfo { produces: 1, preserves: 1, ..DTE }, PassInfo { consumes: 1, ..DTE });
    let mut analyses = policy::strategy::Freshness::default();
    assert!([producer, producer, needs].into_iter().all(|pass| analyses.run(pass)));
}
