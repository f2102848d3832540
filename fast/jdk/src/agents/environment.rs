//! A `jvmtiEnv`. Each agent has one, and a second if it can retransform.

use std::ffi::c_char;

use parking_lot::{Mutex, RwLock};

use super::functions::{FUNCTIONS, Functions};
use crate::jni::{Env, Object};

/// In the order of their creation.
static ALL: RwLock<Vec<&'static Environment>> = RwLock::new(Vec::new());

bitflags::bitflags! {
    /// The first half of `jvmtiCapabilities`, and those that there are.
    #[derive(Clone, Copy, Default)]
    pub struct Capabilities: u64 {
        const REDEFINE_CLASSES = 1 << 9;
        const MAINTAIN_ORIGINAL_METHOD_ORDER = 1 << 15;
        const SET_NATIVE_METHOD_PREFIX = 1 << 36;
        const RETRANSFORM_CLASSES = 1 << 37;
    }
}

/// A `jvmtiError` other than none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    InvalidClass = 21,
    InvalidClassFormat = 60,
    FailsVerification = 62,
    MethodAdded = 63,
    SchemaChanged = 64,
    HierarchyChanged = 66,
    MethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    ClassModifiersChanged = 70,
    MethodModifiersChanged = 71,
    ClassAttributeChanged = 72,
    UnmodifiableClass = 79,
    NotAvailable = 98,
    NullPointer = 100,
    IllegalArgument = 103,
    ClassLoaderUnsupported = 106,
    OutOfMemory = 110,
    Internal = 113,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    VmInit = 50,
    ClassFileLoad = 54,
}

type VmInit = unsafe extern "C" fn(*const Environment, *const Env, thread: Object);
type ClassFileLoad = unsafe extern "C" fn(
    *const Environment,
    *const Env,
    redefined: Object,
    loader: Object,
    name: *const c_char,
    protection_domain: Object,
    length: i32,
    bytes: *const u8,
    new_length: *mut i32,
    new_bytes: *mut *mut u8,
);

/// The start of `jvmtiEventCallbacks`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Callbacks {
    pub vm_init: Option<VmInit>,
    others: [usize; 3],
    pub class_file_load: Option<ClassFileLoad>,
}

#[derive(Default)]
pub struct State {
    pub capabilities: Capabilities,
    pub callbacks: Callbacks,
    pub enabled: Vec<Event>,
    pub storage: usize,
    pub prefixes: Vec<Vec<u8>>,
}

#[repr(C)]
pub struct Environment {
    functions: &'static Functions,
    pub state: Mutex<State>,
}

impl Environment {
    /// It is never freed, since another thread may be about to give it an event.
    pub fn create() -> &'static Self {
        let environment = &*Box::leak(Box::new(Self { functions: &FUNCTIONS, state: Mutex::default() }));
        ALL.write().push(environment);
        environment
    }

    pub fn dispose(&self) {
        ALL.write().retain(|&known| !std::ptr::eq(known, self));
    }

    pub fn all() -> Vec<&'static Self> {
        ALL.read().clone()
    }

    /// `None` unless the event is enabled.
    pub fn callbacks(&self, event: Event) -> Option<Callbacks> {
        let state = self.state.lock();
        state.enabled.contains(&event).then_some(state.callbacks)
    }

    pub fn can_retransform(&self) -> bool {
        self.state.lock().capabilities.contains(Capabilities::RETRANSFORM_CLASSES)
    }
}
