//! What the VM asks of the class library.

use classfile::descriptor::source_name;
use classfile::{ClassImage, mutf8};
use vm::loader::{Subject, Transformed};
use vm::thread::Status;
use vm::{Adapter, BootClass, ClassRef, EditionRef, Host, Local, MethodRef, Mismatch, Native, Result, Scope};

use crate::boot::launch;
use crate::release::{Release, release};
use crate::{agents, jvm, linking, native, security, stack, thread_fields, virtual_threads};

pub struct ClassLibrary;

impl Host for ClassLibrary {
    fn find_boot_class(&self, name: &[u8]) -> Option<BootClass> {
        launch().classes.find(name)
    }

    fn maps_boot_classes(&self, address: usize) -> bool {
        launch().classes.image.maps(address)
    }

    fn transform(&self, cx: &Scope, subject: Subject<'_>, bytes: &[u8]) -> Option<Transformed> {
        agents::transform(cx, subject, bytes)
    }

    fn link_native(&self, cx: &Scope, method: MethodRef) -> Result<Native> {
        native::link(cx, method)
    }

    fn end_foreign_call(&self, cx: &Scope) {
        crate::jni::Env::of(cx.thread()).end_call();
    }

    fn attach_caller(&self) -> Option<&'static vm::Thread> {
        native::linker::attach_caller()
    }

    fn print_exception(&self, cx: &Scope, exception: Local<'_>) {
        crate::exception::print(cx, exception);
    }

    fn find_substitute(&self, method: &vm::Method) -> Option<vm::Substitute> {
        crate::substitutes::find(method)
    }

    fn verify_old_class(&self, cx: &Scope, class: ClassRef, image: &ClassImage) -> Result<()> {
        jvm::old_verifier::verify(cx, class, image)
    }

    fn link_call_site<'s>(&self, cx: &'s Scope, caller: EditionRef, index: u16) -> Result<Adapter<'s>> {
        linking::call_site(cx, caller, index)
    }

    fn link_polymorphic<'s>(
        &self,
        cx: &'s Scope,
        caller: ClassRef,
        holder: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Adapter<'s>> {
        linking::polymorphic(cx, caller, holder, name, descriptor)
    }

    fn link_constant<'s>(&self, cx: &'s Scope, caller: EditionRef, index: u16) -> Result<Option<Local<'s>>> {
        linking::constant(cx, caller, index)
    }

    fn describe(&self, mismatch: Mismatch<'_>) -> String {
        let is_old = release() == Release::Jdk17;
        match mismatch {
            Mismatch::MissingField { name, .. } if is_old => mutf8::to_string(name).into(),
            Mismatch::MissingField { class, name, descriptor } => {
                let (ty, name) = (source_name(descriptor), mutf8::to_string(name));
                format!("Class {class} does not have member field '{ty} {name}'")
            }
            Mismatch::WrongName { asked, found } => {
                let [first, second] =
                    if is_old { [found, asked] } else { [asked, found] }.map(mutf8::to_string);
                format!("{first} (wrong name: {second})")
            }
        }
    }

    fn has_security_manager(&self, cx: &Scope) -> bool {
        security::has_manager(cx)
    }

    fn check_package_access(&self, cx: &Scope, from: ClassRef, class: ClassRef) -> Result<()> {
        security::check_package_access(cx, from, class)
    }

    fn fill_in_stack_trace(&self, cx: &Scope, throwable: Local<'_>) -> Result<()> {
        stack::fill_in(cx, throwable)
    }

    fn reserve_stack_trace(&self, cx: &Scope, throwable: Local<'_>) -> Result<()> {
        stack::reserve(cx, throwable)
    }

    fn memory_exhausted(&self, cx: &Scope, message: &str) {
        crate::diagnostics::memory_exhausted(cx, message);
    }

    fn set_thread_status(&self, cx: &Scope, thread: Local<'_>, status: Status) {
        thread_fields::STATUS.set(cx, thread, status as i32);
    }

    fn forget_scoped_values(&self, cx: &Scope) {
        virtual_threads::scoped_values::forget(cx);
    }

    fn scheduler(&self) -> Option<&dyn vm::Scheduler> {
        virtual_threads::scheduler()
    }
}
