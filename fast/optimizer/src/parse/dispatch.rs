//! Virtual and interface calls: what is known of the receiver goes to the policy, whose targets and guards
//! become code.

use abi::body::Speculation;
use abi::link::Dispatch;
use abi::profile::Observed;
use abi::question::CallFacts;
use abi::runtime::RuntimeCall;
use abi::{ClassId, Kind, MethodId, Symbol};
use classfile::AccessFlags;
use ir::{Access, Alias, Condition, Op, Storage, Value};
use policy::Level;
use policy::inlining::{
    Guard, Implementation, Miss, Receiver, ReceiverProfile, Site, SiteClass, SiteKind, Targets,
};

use super::frame::Arms;
use super::merges::RARELY;
use super::{Parser, Step};
use crate::Fate;

impl Parser<'_, '_, '_> {
    /// Makes a linked call, whose receiver is not null. `is_profiled` says that the current instruction's
    /// profile is about this receiver.
    pub(super) fn dispatch(
        &mut self,
        call: &CallFacts,
        arguments: &[Value],
        is_profiled: bool,
    ) -> Step<Arms> {
        if call.dispatch != Dispatch::Interface {
            self.check_bound(call, arguments)?;
        }
        if call.dispatch == Dispatch::Direct || self.oracle().class(call.named_class).layout.is_array() {
            let target = self.only_target(SiteKind::Direct, Some(call.method));
            return self.call_method(target.expect("a direct site has a target"), arguments);
        }
        let receiver = arguments[0];
        let site = self.describe_site(call, receiver, is_profiled);
        let chosen = self.choose_targets(&site);
        self.note_call(call.method, || Fate::Dispatched(Box::new(site), chosen.clone()));
        let Targets { targets, miss, .. } = chosen;
        let mut arms = Arms::new();
        let mut remaining = 1.0;
        for (index, target) in targets.iter().enumerate() {
            let test = match target.guard {
                Guard::ClassTest(class) => {
                    Some((self.class_word_of(receiver), self.folder.class_word(class)))
                }
                Guard::MethodTest => {
                    let Ok(entry) = self.table_entry(call, arguments) else { return Ok(arms) };
                    Some((entry, self.folder.symbol(Symbol::Method(target.method))))
                }
                Guard::None
                | Guard::Hierarchy
                | Guard::MutableCallSite
                | Guard::Redefinition
                | Guard::Breakpoint
                | Guard::DirectMethod => None,
            };
            let (hit, rest) = match test {
                None => (Some(self.folder.block()), None),
                Some((actual, expected)) if miss == Miss::Deoptimize && index + 1 == targets.len() => {
                    let passes =
                        self.guard(Condition::Eq, actual, expected, Speculation::ReceiverClass).is_ok();
                    (passes.then(|| self.folder.block()), None)
                }
                Some((actual, expected)) => {
                    let least_miss = if target.high_probability { RARELY } else { 10.0 * RARELY };
                    let probability = (target.probability / remaining).clamp(RARELY, 1.0 - least_miss);
                    let fork = self.fork(Condition::Eq, actual, expected, probability);
                    (fork.holds, fork.fails)
                }
            };
            if self.resume(hit).is_ok() {
                let holder = self.oracle().method(target.method).class;
                self.bound_by(receiver, holder);
                arms.extend(self.call_method(target.method, arguments).unwrap_or_default());
            }
            if self.resume(rest).is_err() {
                return Ok(arms);
            }
            remaining = (remaining - target.probability).max(RARELY);
        }
        if !targets.is_empty() {
            let site = self.sinking_site();
            self.checkpoint(site, remaining);
        }
        self.build_arm(&mut arms, Some(self.folder.block()), |parser| {
            parser.call_through_table(call, arguments)
        });
        Ok(arms)
    }

    fn choose_targets(&self, site: &Site<ClassId, MethodId>) -> Targets<ClassId, MethodId> {
        self.context.policy.decide(self.position(), site)
    }

    fn new_site(&self, kind: SiteKind, callee: Option<MethodId>) -> Site<ClassId, MethodId> {
        let request = self.context.request;
        Site {
            may_assume: request.may_assume,
            relocatable: request.relocatable,
            in_callee: self.frames.len() > 1,
            ..Site::new(kind, request.level, callee)
        }
    }

    /// The target of a site whose guard, if it has one, takes no code.
    pub(super) fn only_target(&self, kind: SiteKind, callee: Option<MethodId>) -> Option<MethodId> {
        Some(self.choose_targets(&self.new_site(kind, callee)).targets.first()?.method)
    }

    fn describe_site(
        &mut self,
        call: &CallFacts,
        receiver: Value,
        is_profiled: bool,
    ) -> Site<ClassId, MethodId> {
        let kind = if call.dispatch == Dispatch::Interface { SiteKind::Interface } else { SiteKind::Virtual };
        let mut site = self.new_site(kind, Some(call.method));
        site.method_tests = true;
        site.catches = self.frames[0].unit.catches();
        site.starting_up = self.oracle().is_starting_up();
        site.may_deoptimize = self.may_bet(Speculation::ReceiverClass);

        // A method of `Object` that is called through an interface is an ordinary virtual one.
        let mut class = call.named_class;
        if kind == SiteKind::Virtual && self.is_interface(class) {
            class = self.oracle().method(call.method).class;
        }
        match self.folder.class_of(receiver) {
            Some(bound) if bound.is_exact => {
                site.exact = Some(self.describe_receiver(call, class, bound.class, 0));
                return site;
            }
            Some(bound)
                if !self.is_interface(bound.class) && self.oracle().is_subtype(bound.class, class) =>
            {
                class = bound.class;
            }
            _ => {}
        }
        let flags = AccessFlags::from_bits_retain(self.oracle().class(class).access_flags);
        let unit = self.unit();
        if let Some(Observed::Types { classes, others, .. }) =
            unit.observed(self.frame().pc).filter(|_| is_profiled)
        {
            let row = |&(seen, count)| self.describe_receiver(call, class, seen, count);
            site.profile = Some(ReceiverProfile {
                rows: classes.iter().map(row).collect(),
                total: classes.iter().fold(*others, |total, row| total.saturating_add(row.1)),
                from_optimized: unit.profile.as_ref().is_some_and(|profile| profile.from_optimized),
            });
        }
        let (is_interface, is_abstract) = (flags.is_interface(), flags.is_abstract());
        let class = SiteClass { class, is_interface, is_abstract, is_leaf: false, is_storable: true };
        self.describe_hierarchy(call, class, &mut site);
        site
    }

    /// Asks only what can matter: it takes a search, and an answer may bind the code to the classes loaded so far.
    fn describe_hierarchy(
        &mut self,
        call: &CallFacts,
        mut top: SiteClass<ClassId>,
        site: &mut Site<ClassId, MethodId>,
    ) {
        let prefers_profile = site.prefers_profile(&self.context.policy.settings.inlining);
        if site.may_assume && !(top.is_interface && prefers_profile) {
            site.single = self.oracle().unique_target(top.class, call.method).map(|method| {
                let mut single = self.describe_implementation(call, method);
                single.holder_is_leaf =
                    top.is_interface && self.oracle().unique_concrete(top.class) == Some(single.holder);
                single
            });
        }
        if site.kind == SiteKind::Virtual {
            // I12 rests on the assumption just made, which covers every receiver that can come here.
            site.never_overridden = site.single.is_some_and(|single| {
                single.method == call.method
                    && (single.holder == top.class || !self.oracle().is_overridden(call.method))
            });
            if site.level >= Level::Hot && !site.never_overridden && !prefers_profile {
                let class = self.oracle().only_compiled(top.class, call.method);
                site.only_compiled =
                    class.and_then(|class| self.describe_receiver(call, top.class, class, 0).implementation);
                top.is_leaf = class == Some(top.class) && !self.oracle().has_subtypes(top.class);
            }
        }
        site.class = Some(top);
    }

    fn describe_implementation(
        &mut self,
        call: &CallFacts,
        method: MethodId,
    ) -> Implementation<ClassId, MethodId> {
        let holder = self.oracle().method(method).class;
        let holder_implements =
            !self.is_interface(holder) && self.oracle().is_subtype(holder, call.named_class);
        Implementation { method, holder, holder_is_leaf: false, holder_implements }
    }

    fn describe_receiver(
        &mut self,
        call: &CallFacts,
        site_class: ClassId,
        class: ClassId,
        count: u32,
    ) -> Receiver<ClassId, MethodId> {
        let oracle = self.oracle();
        let is_subtype = oracle.is_subtype(class, site_class)
            && call.receiver_bound.is_none_or(|bound| oracle.is_subtype(class, bound));
        let is_thread_local = oracle.class(class).name.starts_with(b"java/lang/ThreadLocal");
        let selected = if is_subtype { oracle.select(class, call.method) } else { None };
        let implementation = selected.map(|method| self.describe_implementation(call, method));
        Receiver {
            class,
            count,
            is_subtype,
            obsolete: false,
            is_thread_local,
            is_storable: true,
            implementation,
        }
    }

    /// The method that the receiver selects. I28: an interface's table is looked up, so none is too short.
    fn table_entry(&mut self, call: &CallFacts, arguments: &[Value]) -> Step<Value> {
        let receiver = arguments[0];
        let table = if call.dispatch == Dispatch::Interface {
            let interface = self.oracle().method(call.method).class;
            if call.receiver_bound != Some(interface) {
                self.check_bound(call, arguments)?;
            }
            let interface = self.folder.class_word(interface);
            self.interface_methods(receiver, interface)?
        } else {
            self.class_word_of(receiver)
        };
        Ok(self
            .load(Access::at(Storage::I32, call.table_offset as i32, Alias::Method(call.method)), &[table]))
    }

    fn call_through_table(&mut self, call: &CallFacts, arguments: &[Value]) -> Step<Value> {
        let address = self.table_entry(call, arguments)?;
        Ok(self.call_address(address, call.method, arguments))
    }

    fn check_bound(&mut self, call: &CallFacts, arguments: &[Value]) -> Step {
        let Some(bound) = call.receiver_bound else { return Ok(()) };
        let bound = self.folder.class_word(bound);
        self.check_receiver(arguments[0], bound)
    }

    pub(super) fn check_receiver(&mut self, receiver: Value, bound: Value) -> Step {
        let test = self.is_instance(receiver, bound);
        self.check(test, Speculation::Subtype, RuntimeCall::ThrowIncompatibleReceiver, &[receiver, bound])
    }

    pub(super) fn interface_methods(&mut self, receiver: Value, interface: Value) -> Step<Value> {
        let class = self.class_word_of(receiver);
        let table = self.folder.add(Op::InterfaceMethods, Kind::Int, &[class, interface]);
        let test = self.is_set(table);
        self.check(
            test,
            Speculation::Subtype,
            RuntimeCall::ThrowIncompatibleReceiver,
            &[receiver, interface],
        )?;
        Ok(table)
    }
}
