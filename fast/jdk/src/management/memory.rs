//! The memory, pool and collector beans. The heap is one pool, since its generations share their regions.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use heap::Tally;
use vm::object::Array;
use vm::{Global, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, vm};

use crate::builtin::{Function, natives};
use crate::export::{Unused, non_null};

const POOL: &str = "sun/management/MemoryPoolImpl";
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
static NEW_COLLECTOR: KnownMethod =
    KnownMethod::new("sun/management/GarbageCollectorImpl", "<init>", "(Ljava/lang/String;)V");
static NEW_USAGE: KnownMethod = KnownMethod::new("java/lang/management/MemoryUsage", "<init>", "(JJJJ)V");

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
        (b"MemoryPoolImpl", b"resetPeakUsage0") => |cx, this: Local<'_>| Bean::pool(cx, this).map(|pool| pool.peak.store(0, Relaxed)),
        // Null says that it is not measured.
        (b"MemoryPoolImpl", b"getCollectionUsage0") => |_| Ok(None::<Local<'_>>),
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
            NEW_POOL.construct(cx, &[name.into(), pool.is_heap.into(), NONE.into(), NONE.into()])
        })
    })
}

fn managers<'s>(cx: &'s Scope, pool: Option<&Bean>) -> Result<Array<'s>> {
    cx.array_with(MANAGER_BEAN.get(cx)?, related(&MANAGERS, pool), |cx, manager| {
        manager.object(cx, |name| {
            if manager.is_heap { &NEW_COLLECTOR } else { &NEW_MANAGER }.construct(cx, &[name.into()])
        })
    })
}

fn usage<'s>(cx: &'s Scope, pool: &Bean, is_peak: bool) -> Result<Local<'s>> {
    let heap = vm().heap.usage();
    let (used, committed, maximum) = if pool.is_heap {
        (heap.used, heap.committed, heap.maximum as i64)
    } else {
        (os::low::used(), os::low::used(), NONE)
    };
    let peak = pool.peak.fetch_max(used, Relaxed).max(used);
    let used = if is_peak { peak } else { used };
    NEW_USAGE.construct(cx, &[NONE, used as i64, committed.max(used) as i64, maximum].map(Into::into))
}

fn tally(cx: &Scope, collector: Local<'_>) -> Result<Tally> {
    let statistics = vm().heap.statistics();
    Bean::manager(cx, collector)
        .map(|bean| if bean.name == YOUNG { statistics.young } else { statistics.full })
}
