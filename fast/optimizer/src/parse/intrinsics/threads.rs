//! The state of threads that is in the `ThreadHeader`.

use abi::thread;
use ir::{Access, Alias, Binary, Condition, Op, Storage, Value};

use super::{Call, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn thread_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        Some(Ok(match (call.class_name, call.name, call.arguments) {
            ("Thread", "currentThread", []) => self.thread_object(thread::OBJECT),
            ("Thread", "currentCarrierThread", []) => self.thread_object(thread::CARRIER),
            ("Thread", "setCurrentThread", &[_, new]) => {
                self.set_in_thread(Storage::Root, thread::OBJECT, new)
            }
            ("Thread", "scopedValueCache", []) => self.in_thread(Storage::Root, thread::SCOPED_VALUES),
            ("Thread", "setScopedValueCache", &[cache]) => {
                self.set_in_thread(Storage::Root, thread::SCOPED_VALUES, cache)
            }
            ("Thread", "onSpinWait", []) => self.effect(Op::SpinWait, &[]),
            ("VirtualThread", name, _) if name.starts_with("notifyJvmti") => Value::NONE,
            ("Continuation", "pin", []) => self.add_pins(1),
            ("Continuation", "unpin", []) => {
                return Some(self.with_fallback(call, true, |parser, bailouts| {
                    let pins = parser.in_thread(Storage::I32, thread::PINS);
                    parser.require_int(bailouts, Condition::Ne, pins, 0).map(|()| parser.add_pins(-1))
                }));
            }
            _ => return None,
        }))
    }

    fn in_thread(&mut self, storage: Storage, offset: i32) -> Value {
        let thread = self.folder.thread();
        self.load(Access::at(storage, offset, Alias::Thread), &[thread])
    }

    fn set_in_thread(&mut self, storage: Storage, offset: i32, value: Value) -> Value {
        let thread = self.folder.thread();
        self.store(Access::at(storage, offset, Alias::Thread), &[thread, value]);
        Value::NONE
    }

    pub(super) fn thread_object(&mut self, offset: i32) -> Value {
        let object = self.in_thread(Storage::Root, offset);
        self.declare_instance(object, "java/lang/Thread");
        object
    }

    fn add_pins(&mut self, amount: i64) -> Value {
        let pins = self.in_thread(Storage::I32, thread::PINS);
        let changed = self.folder.binary_with(Binary::Add, pins, amount);
        self.set_in_thread(Storage::I32, thread::PINS, changed)
    }
}
