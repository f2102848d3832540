//! One compilation by the optimizer: from the cache or afresh, with or without profiling, then installed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use abi::body::{MachineCode, OptimizedBody};
use abi::profile::ProfileLayout;
use abi::question::{Answer, Question, Session};
use cache::PackedTables;
use control::{Entry, Request};
use optimizer::FieldAccesses;
use policy::recompilation::{Cloning, Instrument, Instrumentation, Plan, Switch, SwitchReason};
use policy::strategy::Gate;
use policy::{Decision, Level, ProfilingMode};

use super::assumption::Assumption;
use super::body::OptimizedCode;
use super::bursts::Bursts;
use super::compile::{Compilation, NO_MEMORY, back_edges, catching};
use super::counters::Counters;
use super::names::{Names, in_vm};
use super::oracle::VmOracle;
use super::report::Name;
use super::state::Compiled;
use super::{cached, events, remote};
use crate::{Scope, Thread, vm};

/// Optimized code that is yet to be installed.
pub(super) struct Product {
    pub code: MachineCode,
    pub tables: PackedTables,
    pub profile: Option<ProfileLayout>,
    pub field_uses: Vec<FieldAccesses>,
    /// At least the assumptions.
    pub transcript: Vec<(Question, Answer)>,
    pub names: Names,
    /// Set if the cache has it.
    pub key: Option<cache::Key>,
}

impl Product {
    fn lacked_a_profile(&self) -> bool {
        self.transcript.iter().any(|(_, answer)| *answer == Answer::Profile(None))
    }
}

/// What the optimizer has made, here or on a server, with its transcript and the things behind its ids.
pub(super) type Fresh = (optimizer::Compiled, Vec<(Question, Answer)>, Names);

/// JitProfiling's second body, and how often it is to run.
type Twin = Option<(Product, Instrumentation)>;

impl Compilation {
    /// Gives the request that takes this one's place, if it fails.
    pub fn optimize(mut self) -> Option<Request> {
        let asked = self.plan;
        let outcome = catching(|| {
            let (product, twin) = match self.reuse() {
                Some((level, product)) => {
                    (self.plan, self.is_from_cache) = (Plan::at(level), true);
                    (product, None)
                }
                None => self.produce()?,
            };
            in_vm(|cx| self.install(cx, product, twin)).ok_or_else(|| NO_MEMORY.to_owned())
        });
        let error = outcome.err()?;
        if self.is_from_cache {
            // A retry below the cached body's level would only find that body again.
            self.plan = asked;
        }
        self.fail(&error)
    }

    fn reuse(&self) -> Option<(Level, Product)> {
        cached::instead_of_compiling(self.method, self.entry, self.plan.level)
            .or_else(|| remote::instead_of_compiling(self.method, self.entry, self.plan.level))
    }

    fn decide<D: Decision>(&self, input: D) -> D::Outcome {
        vm().jit.policy.decide(Name(self.method), &input)
    }

    /// A cache that restricts code gets only the first level's.
    fn is_for_the_cache(&self) -> bool {
        let tiers = &vm().jit.policy.settings.tiers;
        cached::is_keeping() && (!tiers.restrict_cached_code || self.plan.level <= tiers.first_level)
    }

    fn is_relocatable(&self) -> bool {
        remote::is_named() || self.is_for_the_cache()
    }

    /// Settles whether the plan profiles, and how.
    fn instrument(&mut self) -> Option<Instrumentation> {
        let input = || Instrument {
            plan: self.plan,
            back_edges: back_edges(self.method),
            relocatable: self.is_relocatable(),
        };
        let instrumentation = (self.entry == Entry::Call)
            .then(|| self.decide(input()))
            .filter(|found| found.mode != ProfilingMode::None);
        self.plan.profile = instrumentation.is_some();
        instrumentation
    }

    fn produce(&mut self) -> Result<(Product, Twin), String> {
        let mut instrumentation = self.instrument();
        let product =
            self.run_optimizer(instrumentation.is_some_and(|found| found.mode == ProfilingMode::JProfiling))?;
        match self.ask_to_profile(&product) {
            Some(SwitchReason::Restarts) => {
                vm().jit.report.count("restarts to profile", 1);
                drop(product);
                return self.produce();
            }
            Some(SwitchReason::Switches) => instrumentation = self.instrument(),
            _ => {}
        }
        let mut twin = None;
        if let Some(bursts) = instrumentation.filter(|found| found.mode == ProfilingMode::JitProfiling) {
            self.plan = self.decide(Cloning { plan: self.plan, code_size: product.code.bytes.len() as u32 });
            twin =
                self.plan.profile.then(|| self.run_optimizer(true)).transpose()?.map(|clone| (clone, bursts));
        }
        let is_kept = !self.plan.profile && self.is_for_the_cache();
        Ok((if is_kept { cached::keep_body(product, self.entry, self.plan.level) } else { product }, twin))
    }

    /// R14, R16. Only parsing shows what is lacking, and that is also where the counters go in.
    fn ask_to_profile(&mut self, product: &Product) -> Option<SwitchReason> {
        let settings = &vm().jit.policy.settings;
        let has_successor =
            !settings.tiers.no_recompile && settings.tiers.opt_level.is_none() && self.entry == Entry::Call;
        if self.plan.level != Level::Hot || !has_successor || !product.lacked_a_profile() {
            return None;
        }
        let switched = self.decide(Switch {
            plan: self.plan,
            relocatable: self.is_relocatable(),
            has_method_info: true,
            can_count: true,
            code_cache_nearly_full: vm().jit.code_cache.is_nearly_full(),
            gate_allows: Gate::new(settings).allows(),
            counters_skipped: true,
        });
        self.plan = switched.plan;
        Some(switched.reason)
    }

    fn run_optimizer(&self, profiling: bool) -> Result<Product, String> {
        let jit = &vm().jit;
        if jit.policy.settings.tiers.fail_recompile {
            return Err("failRecompile is set".to_owned());
        }
        let request = optimizer::Request {
            level: self.plan.level,
            loop_entry: self.entry.loop_header(),
            profiling,
            check: vm().options.check_jit,
            may_speculate: self.freedom.may_speculate,
            may_assume: self.freedom.may_assume,
            relocatable: self.is_relocatable(),
        };
        super::other_target::optimize(self.method, &request)?;
        let fresh = remote::compile(self.method, request)?.map_or_else(|| self.compile_here(&request), Ok)?;
        let (optimizer::Compiled { body, profile, inlined, field_uses }, transcript, names) = fresh;
        events::optimized(self, request, (&transcript, &names), Ok(&body));
        let sizes = inlined.iter().filter_map(|&id| names.method(id).code()).map(|code| code.bytes().len());
        jit.report.count(format_args!("calls inlined at {}", request.level), inlined.len());
        jit.report.count(format_args!("bytes inlined at {}", request.level), sizes.sum());
        let OptimizedBody { code, tables } = body;
        Ok(Product {
            code,
            tables: PackedTables::new(tables),
            profile,
            field_uses,
            transcript,
            names,
            key: None,
        })
    }

    fn compile_here(&self, request: &optimizer::Request) -> Result<Fresh, String> {
        let mut oracle = VmOracle::new(self.method);
        let mut session = Session::new(&mut oracle);
        let (target, policy) = (vm().stubs.target, vm().jit.bisection.policy());
        let announce = |task| Thread::current().map(|thread| *thread.jit.task.lock() = task);
        announce(Some(super::Task { method: self.method, request: *request }));
        let compiled = catching(|| {
            optimizer::compile(target, &mut session, policy, request).map_err(|error| error.to_string())
        });
        announce(None);
        let transcript = session.transcript();
        match compiled {
            Ok(compiled) => Ok((compiled, transcript, oracle.names)),
            Err(error) => {
                let asked = (&transcript[..], &oracle.names);
                events::optimized(self, *request, asked, Err(&error));
                let is_fatal = request.check && !error.contains(optimizer::TOO_LARGE);
                Err(if is_fatal { events::with_replay_file(error, *request, asked) } else { error })
            }
        }
    }

    /// Puts the code in memory, and registers its assumptions. It is invalid if one has broken meanwhile.
    fn link(
        &self,
        cx: &Scope,
        Product { code, tables, profile, transcript, ref names, .. }: Product,
    ) -> Option<(Arc<OptimizedCode>, bool)> {
        let jit = &vm().jit;
        jit.code_cache.claim(self.method, code.bytes.len())?;
        let profile = match profile {
            Some(layout) => {
                Some(Compiled::of(self.method).profiles.create(Counters::new(layout)?, &jit.profiles))
            }
            None => None,
        };
        profile.as_ref().inspect(|_| jit.start_profiler()).inspect(|profile| profile.set_active(true));
        let code = OptimizedCode::install(cx, names, (code, tables), (self.entry, self.plan.level), profile)?;
        let assumptions: Vec<_> =
            transcript.iter().filter_map(|asked| Assumption::of(cx, names, asked)).collect();
        if code.is_outdated(names.epoch)
            || !assumptions.iter().all(|assumption| assumption.register(cx, &code))
        {
            code.invalidate();
        }
        Some((code, !assumptions.is_empty()))
    }

    /// `None` if memory is exhausted. It reaches no safepoint, so whatever breaks an assumption after its
    /// check finds the body in use.
    pub fn install(&self, cx: &Scope, product: Product, twin: Twin) -> Option<()> {
        let (jit, state) = (&vm().jit, Compiled::of(self.method));
        jit.hot_fields.report(self.method, self.plan.level, &product.field_uses, &product.names);
        if self.is_from_cache {
            events::reused(self, &product);
        }
        let key = product.key;
        let (code, uses_assumptions) = self.link(cx, product)?;
        let clone = match twin {
            Some((product, Instrumentation { frequency, count, .. })) => {
                let (clone, _) = self.link(cx, product)?;
                // R18, R33: the body's counter starts at 1, and it asks once that is negative.
                let bursts =
                    Bursts::new(self.method, code.body(), clone.body(), frequency, count.saturating_mul(2))?;
                clone.bursts.get_or_init(|| bursts);
                Some(clone)
            }
            None => None,
        };
        if !clone.iter().chain([&code]).all(|body| body.is_valid()) {
            jit.report.count("compilations overtaken by a class or call site", 1);
            clone.iter().chain([&code]).for_each(|body| body.invalidate());
            state.tiers.lock().info.abandoned(self.entry);
            return Some(());
        }
        Compiled::decide(self.method, |tiers, asker| {
            tiers.info.installed(
                asker,
                self.entry,
                self.new_body(uses_assumptions),
                code.body().size(),
                jit.clock.now(),
            );
            tiers.withdraw(self.entry);
            tiers.shelf.installed(self.entry, self.plan.level, key);
            tiers.bodies.extend([code.clone()].into_iter().chain(clone.clone()));
            Compiled::update_entry(self.method, tiers);
        });
        state.looped.store(0, Relaxed);
        self.report(code.body());
        clone.inspect(|clone| jit.report.cloned(clone));
        Some(())
    }
}
