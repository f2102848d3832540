//! The memory, pool and collector beans. The heap is one pool, since its generations share their regions.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use heap::{Tally, Usage};
use vm::log::Topic;
use vm::object::Array;
use vm::{Global, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, error, vm};

use crate::builtin::{Function, natives};
use crate::export::{Unused, non_null};

pub const POOL: &str = "sun/management/MemoryPoolImpl";
pub const COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
pub const USAGE: &str = "java/lang/management/MemoryUsage";
const MANAGER: &str = "sun/management/MemoryManagerImpl";
const YOUNG: &str = "Young Copying";
const FULL: &str = "Full Compacting";
/// For a limit or a threshold that there is not.
const NONE: i64 = -1;

static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static POOL_NAME: KnownField<Reference> = KnownField::new(POOL, "name");
static MANAGER_NAME: KnownField<Reference> = KnownField::new(MANAGER, "name");
static NEW_POOL: KnownMethod = KnownMethod::new(POOL, "<init>", "(Ljava/lang/String;ZJJ)V");
static NEW_MANAGER: KnownMethod = KnownMethod::new(MANAGER, "<init>", "(Ljava/lang/String;)V");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(COLLECTOR, "<init>", "(Ljava/lang/String;)V");
/// For a JDK without the module `jdk.management`.
static NEW_PLAIN_COLLECTOR: KnownMethod =
    KnownMethod::new("sun/management/GarbageCollectorImpl", "<init>", "(Ljava/lang/String;)V");
static NEW_USAGE: KnownMethod = KnownMethod::new(USAGE, "<init>", "(JJJJ)V");

/// A pool or a manager, whose one bean is made when first asked for.
struct Bean {
    name: &'static str,
    /// Whether it is about the heap, rather than classes and code.
    is_heap: bool,
    object: OnceLock<Global>,
    /// A pool's highest use that has been seen.
    peak: AtomicUsize,
}

static POOLS: [Bean; 2] = [Bean::new("Heap", true), Bean::new("Classes and Code", false)];
static MANAGERS: [Bean; 3] =
    [Bean::new(YOUNG, true), Bean::new(FULL, true), Bean::new("Class Unloading", false)];

impl Bean {
    const fn new(name: &'static str, is_heap: bool) -> Self {
        Self { name, is_heap, object: OnceLock::new(), peak: AtomicUsize::new(0) }
    }

    fn object<'s>(
        &self,
        cx: &'s Scope,
        make: impl FnOnce(Local<'s>) -> Result<Local<'s>>,
    ) -> Result<Option<Local<'s>>> {
        if self.object.get().is_none() {
            let object = make(cx.new_string(self.name)?)?;
            self.object.get_or_init(|| Global::strong(object));
        }
        Ok(self.object.get().and_then(|object| object.get(cx)))
    }

    fn named(cx: &Scope, all: &'static [Self], name: Option<Local<'_>>) -> Result<&'static Self> {
        let name = cx.text_of(non_null(cx, name)?);
        non_null(cx, all.iter().find(|bean| bean.name == name))
    }

    fn pool(cx: &Scope, object: Local<'_>) -> Result<&'static Self> {
        Self::named(cx, &POOLS, POOL_NAME.get(cx, object))
    }

    fn manager(cx: &Scope, object: Local<'_>) -> Result<&'static Self> {
        Self::named(cx, &MANAGERS, MANAGER_NAME.get(cx, object))
    }
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Function> {
    natives! { (class, name);
        (b"MemoryImpl", b"getMemoryPools0") => |cx| pools(cx, None),
        (b"MemoryImpl", b"getMemoryManagers0") => |cx| managers(cx, None),
        (b"MemoryImpl", b"getMemoryUsage0") => |cx, _: Unused, is_heap: bool| usage(cx, &POOLS[usize::from(!is_heap)], false),
        (b"MemoryManagerImpl", b"getMemoryPools0") => |cx, this: Local<'_>| pools(cx, Some(Bean::manager(cx, this)?)),
        (b"MemoryPoolImpl", b"getMemoryManagers0") => |cx, this: Local<'_>| managers(cx, Some(Bean::pool(cx, this)?)),
        (b"MemoryPoolImpl", b"getUsage0") => |cx, this: Local<'_>| usage(cx, Bean::pool(cx, this)?, false),
        (b"MemoryPoolImpl", b"getPeakUsage0") => |cx, this: Local<'_>| usage(cx, Bean::pool(cx, this)?, true),
        (b"MemoryPoolImpl", b"resetPeakUsage0") => |cx, this: Local<'_>| Bean::pool(cx, this).map(reset_peak),
        (b"MemoryPoolImpl", b"getCollectionUsage0") => |cx, this: Local<'_>| collected_usage(cx, Bean::pool(cx, this)?),
        (b"MemoryImpl", b"setVerboseGC") => |cx, _: Unused, is_on: bool| super::runtime::set_verbose(cx, &[Topic::Collection], is_on),
        (b"GarbageCollectorImpl", b"getCollectionCount") => |cx, this: Local<'_>| tally(cx, this).map(|tally| tally.count as i64),
        (b"GarbageCollectorImpl", b"getCollectionTime") => |cx, this: Local<'_>| tally(cx, this).map(|tally| tally.time.as_millis() as i64),
    }
}

fn related(all: &'static [Bean], to: Option<&Bean>) -> std::vec::IntoIter<&'static Bean> {
    all.iter().filter(|bean| to.is_none_or(|to| to.is_heap == bean.is_heap)).collect::<Vec<_>>().into_iter()
}

fn pools<'s>(cx: &'s Scope, manager: Option<&Bean>) -> Result<Array<'s>> {
    cx.array_with(POOL_BEAN.get(cx)?, related(&POOLS, manager), |cx, pool| {
        pool.object(cx, |name| {
            let threshold = if pool.is_heap { 0 } else { NONE };
            NEW_POOL.construct(cx, &[name.into(), pool.is_heap.into(), threshold.into(), threshold.into()])
        })
    })
}

fn managers<'s>(cx: &'s Scope, pool: Option<&Bean>) -> Result<Array<'s>> {
    cx.array_with(MANAGER_BEAN.get(cx)?, related(&MANAGERS, pool), manager)
}

fn manager<'s>(cx: &'s Scope, bean: &Bean) -> Result<Option<Local<'s>>> {
    bean.object(cx, |name| match bean.is_heap {
        true => NEW_COLLECTOR.construct(cx, &[name.into()]).or_else(|thrown| {
            cx.catch_only(thrown, &error::LINKAGE_ERROR)?;
            NEW_PLAIN_COLLECTOR.construct(cx, &[name.into()])
        }),
        false => NEW_MANAGER.construct(cx, &[name.into()]),
    })
}

/// Its bean and its name.
pub fn collector(cx: &Scope, is_full: bool) -> Result<(Local<'_>, &'static str)> {
    let bean = &MANAGERS[usize::from(is_full)];
    Ok((non_null(cx, manager(cx, bean)?)?, bean.name))
}

pub fn is_full_collector(cx: &Scope, collector: Local<'_>) -> Result<bool> {
    Bean::manager(cx, collector).map(|bean| bean.name == FULL)
}

pub fn existing_heap_pool(cx: &Scope) -> Option<Local<'_>> {
    POOLS[0].object.get()?.get(cx)
}

/// The bytes at the start, in use, committed and at most.
pub type Figures = [i64; 4];

pub fn heap_figures(usage: Usage) -> Figures {
    [vm().options.heap.initial.unwrap_or(0), usage.used, usage.committed, usage.maximum]
        .map(|bytes| bytes as i64)
}

pub fn low_figures(used: usize) -> Figures {
    [0, used as i64, used as i64, NONE]
}

pub fn new_usage(cx: &Scope, figures: Figures) -> Result<Local<'_>> {
    NEW_USAGE.construct(cx, &figures.map(Into::into))
}

fn usage<'s>(cx: &'s Scope, pool: &Bean, is_peak: bool) -> Result<Local<'s>> {
    let [initial, used, committed, maximum] =
        if pool.is_heap { heap_figures(vm().heap.usage()) } else { low_figures(os::low::used()) };
    let highest = if pool.is_heap { vm().collections.take_peak().max(used as usize) } else { used as usize };
    let peak = pool.peak.fetch_max(highest, Relaxed).max(highest);
    let used = if is_peak { peak as i64 } else { used };
    new_usage(cx, [initial, used, committed.max(used), maximum])
}

fn reset_peak(pool: &Bean) {
    pool.is_heap.then(|| vm().collections.take_peak());
    pool.peak.store(0, Relaxed);
}

/// Null says that it is not measured.
fn collected_usage<'s>(cx: &'s Scope, pool: &Bean) -> Result<Option<Local<'s>>> {
    let last = [false, true]
        .into_iter()
        .filter_map(|is_full| vm().collections.last(is_full))
        .max_by_key(|pause| pause.started);
    let usage =
        last.map_or(Usage { maximum: vm().heap.usage().maximum, ..Usage::default() }, |pause| pause.heap[1]);
    pool.is_heap.then(|| new_usage(cx, heap_figures(usage))).transpose()
}

fn tally(cx: &Scope, collector: Local<'_>) -> Result<Tally> {
    let statistics = vm().heap.statistics();
    is_full_collector(cx, collector).map(|is_full| if is_full { statistics.full } else { statistics.young })
}
