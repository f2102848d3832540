//! The interpreter and the stubs, which all methods share.

use std::ops::Range;

use abi::body::MachineCode;
use abi::call::{EntryCall, Shape};
use abi::method::{HandlePrimitive, NativeFunction};
use abi::runtime::{LeafCall, RuntimeCall};
use abi::thread::ThreadHeader;
use abi::{Symbol, Target};
use baseline::{ShapeStub, SharedLayout, Shortcut};
use os::code::CodeBlock;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Body, Content};
use crate::{Class, Method, continuation, resolve, runtime, vm};

const JUMP_SIZE: usize = 32;

/// Jumps from low memory to the runtime's functions: the handlers of runtime calls, then the leaves.
struct Jumps(CodeBlock);

impl Jumps {
    fn new(target: Target) -> Option<Self> {
        let handlers =
            RuntimeCall::ALL.iter().map(|&call| (runtime::handler(call) as *const ()).expose_provenance());
        let mut bytes = Vec::new();
        for function in handlers.chain(LeafCall::ALL.iter().map(|&call| runtime::leaf_function(call))) {
            bytes.extend(baseline::jump_to(target, function).bytes);
            bytes.resize(bytes.len().next_multiple_of(JUMP_SIZE), 0);
        }
        let mut block = CodeBlock::new(bytes.len()).ok()?;
        block.write(&bytes);
        Some(Self(block))
    }

    fn address_of(&self, symbol: Symbol) -> Option<u32> {
        let index = match symbol {
            Symbol::RuntimeHandler(call) => call as usize,
            Symbol::Leaf(call) => RuntimeCall::ALL.len() + call as usize,
            _ => return None,
        };
        Some(self.0.address() + (index * JUMP_SIZE) as u32)
    }
}

type ShapeStubs = FxHashMap<Shape, SmallVec<[(ShapeStub, Box<Body>); 2]>>;

pub struct Stubs {
    pub target: Target,
    /// Offsets for [`Self::shared`].
    pub layout: SharedLayout,
    shared: Box<Body>,
    /// Its addresses, at hand for walking stacks.
    extent: Range<u32>,
    jumps: Jumps,
    card_table: u32,
    /// The words of the shared code that wait for the classes of primitive arrays.
    unfilled: Vec<(u32, Symbol)>,
    lazy_deoptimize: usize,
    thawing_barrier: usize,
    by_shape: RwLock<ShapeStubs>,
}

impl Stubs {
    pub(crate) fn new(target: Target, card_table: u32) -> Option<Self> {
        let jumps = Jumps::new(target)?;
        let baseline::SharedCode { mut code, layout } = baseline::shared_code(target);
        let mut unfilled = Vec::new();
        for relocation in &mut code.relocations {
            let offset = match relocation.symbol {
                Symbol::Runtime(call) => layout.runtime(call),
                Symbol::Stub(number) => layout.stub(number),
                Symbol::PrimitiveArray(_) => {
                    unfilled.push((relocation.offset, relocation.symbol));
                    0
                }
                _ => continue,
            };
            (relocation.symbol, relocation.addend) = (Symbol::Code, relocation.addend + offset as i32);
        }
        let address_of =
            |symbol| if symbol == Symbol::CardTable { Some(card_table) } else { jumps.address_of(symbol) };
        let shared = Body::install(&code, Content::Shared, address_of)?;
        let lazy_deoptimize = shared.address_at(layout.runtime(RuntimeCall::LazyDeoptimize));
        let thawing_barrier = shared.address_at(layout.thawing_barrier);
        Some(Self {
            target,
            layout,
            extent: shared.start()..shared.start() + shared.size(),
            shared,
            jumps,
            card_table,
            unfilled,
            lazy_deoptimize,
            thawing_barrier,
            by_shape: RwLock::default(),
        })
    }

    /// Call it once the classes of primitive arrays exist, before any Java code runs.
    pub(crate) fn finish(&self) {
        vm().jit.name_shared_code(&self.shared, "interpreter and stubs");
        for &(offset, symbol) in &self.unfilled {
            let word = self.address_of(symbol).expect("the array classes exist");
            self.shared.block.patch(super::PREFIX + offset as usize, word);
        }
    }

    /// The address of a symbol that means the same in every body.
    pub fn address_of(&self, symbol: Symbol) -> Option<u32> {
        match symbol {
            Symbol::CardTable => Some(self.card_table),
            Symbol::SharedExceptions => Some(runtime::shared_exceptions().slot()),
            Symbol::Runtime(call) => Some(self.runtime(call)),
            Symbol::Stub(number) => Some(self.shared(self.layout.stub(number)) as u32),
            Symbol::PrimitiveArray(ty) => Class::primitive(Some(ty)).existing_array_class().map(Class::word),
            _ => self.jumps.address_of(symbol),
        }
    }

    /// The address of an offset from [`Self::layout`].
    #[inline]
    pub fn shared(&self, offset: u32) -> usize {
        (self.extent.start + offset) as usize
    }

    pub fn runtime(&self, call: RuntimeCall) -> u32 {
        self.shared(self.layout.runtime(call)) as u32
    }

    /// The return address of a frame that is to be deoptimized.
    #[inline]
    pub fn lazy_deoptimize(&self) -> usize {
        self.lazy_deoptimize
    }

    /// The return address of a frame whose callers are frozen.
    #[inline]
    pub(crate) fn thawing_barrier(&self) -> usize {
        self.thawing_barrier
    }

    /// The offset that `pc` has in [`Self::layout`], if it is in the shared code.
    #[inline]
    pub(crate) fn shared_offset(&self, pc: usize) -> Option<u32> {
        self.extent.contains(&(pc as u32)).then(|| pc as u32 - self.extent.start)
    }

    /// The entry of a method that has never been called.
    pub fn first_entry(&self) -> u64 {
        self.shared(self.layout.first_entry) as u64
    }

    /// # Safety
    /// The thread must be the current one and running, and the call must suit its method.
    #[inline]
    pub(crate) unsafe fn enter_java(&self, thread: &ThreadHeader, call: &mut EntryCall) {
        type Entry = extern "C" fn(&ThreadHeader, &mut EntryCall);
        // SAFETY: the entry stub is such a function.
        unsafe { std::mem::transmute::<usize, Entry>(self.shared(self.layout.entry))(thread, call) }
    }

    /// This and the following give `None` if code memory is full.
    pub fn interpreter_entry(&self, shape: &Shape) -> Option<u32> {
        self.for_shape(shape, ShapeStub::InterpreterEntry)
    }

    pub(crate) fn native_entry(&self, method: &Method) -> Option<u32> {
        let class = method.class();
        if continuation::is_mounting(method) {
            return Some(self.shared(self.layout.mount) as u32);
        }
        let may_have_shortcut = !method.only_throws() && class.loader().is_boot();
        let shortcut =
            may_have_shortcut.then(|| Shortcut::find(class.name(), method.name(), method.descriptor()));
        self.for_shape(method.shape(), ShapeStub::NativeEntry(shortcut.flatten()))
    }

    pub(crate) fn substitute_entry(&self, shape: &Shape, function: NativeFunction) -> Option<u32> {
        self.for_shape(shape, ShapeStub::SubstituteEntry((function as *const ()).expose_provenance()))
    }

    pub(crate) fn call_stub(&self, callee: &Shape) -> Option<u32> {
        self.for_shape(callee, ShapeStub::InterpreterCall)
    }

    pub(crate) fn handle_entry(&self, primitive: HandlePrimitive, shape: &Shape) -> Option<u32> {
        let layout = resolve::handle_layout().expect("linking a primitive loads its classes");
        self.for_shape(shape, ShapeStub::Handle(primitive, layout))
    }

    pub(crate) fn forwarding_entry(&self) -> Option<u32> {
        self.for_shape(&crate::method::shape_of(b"()V", false), ShapeStub::Forward)
    }

    pub(crate) fn for_each_body(&self, visit: &mut impl FnMut(&Body)) {
        visit(&self.shared);
        self.by_shape.read().values().flatten().for_each(|stub| visit(&stub.1));
    }

    /// Installs a stub that names only shared code. `None` if code memory is full.
    pub(crate) fn install(&self, code: &MachineCode, name: &'static str) -> Option<Box<Body>> {
        let body = Body::install(code, Content::Shared, |symbol| self.address_of(symbol))?;
        vm().jit.name_shared_code(&body, name);
        Some(body)
    }

    fn for_shape(&self, shape: &Shape, kind: ShapeStub) -> Option<u32> {
        let find =
            |all: &ShapeStubs| all.get(shape)?.iter().find(|stub| stub.0 == kind).map(|stub| stub.1.start());
        if let Some(start) = find(&self.by_shape.read()) {
            return Some(start);
        }
        let mut all = self.by_shape.write();
        if find(&all).is_none() {
            let code: MachineCode = baseline::shape_stub(self.target, shape, kind);
            let body = self.install(&code, "argument stub")?;
            all.entry(shape.clone()).or_default().push((kind, body));
        }
        find(&all)
    }
}
