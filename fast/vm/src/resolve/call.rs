//! Method resolution (JVMS 5.4.3.3, 5.4.3.4), and what each invoke instruction makes of it.

use abi::link::{CallLink, Dispatch};
use classfile::bytecode::{Instruction, InvokeKind};
use classfile::{AccessFlags, Constant, Signature};

use super::access::access_word;
use super::instruction::Site;
use super::{Entry, Resolver, Subject};
use crate::method::describe;
use crate::{Adapter, Class, ClassRef, Local, Method, MethodRef, Result, error, vm};

/// What a call is linked to.
#[derive(Clone, Copy, Debug)]
pub struct Target<'s> {
    pub method: MethodRef,
    /// The class that the reference names; for an `invokedynamic`, the adapter's.
    pub named: ClassRef,
    pub dispatch: Dispatch,
    /// A class that the receiver must be checked against, beyond what dispatch checks.
    pub receiver_bound: Option<ClassRef>,
    pub appendix: Option<Local<'s>>,
}

impl<'s> Target<'s> {
    pub(super) fn direct(method: MethodRef, named: ClassRef) -> Self {
        Self { method, named, dispatch: Dispatch::Direct, receiver_bound: None, appendix: None }
    }

    pub(super) fn adapted(adapter: Adapter<'s>) -> Self {
        Self { appendix: adapter.appendix, ..Self::direct(adapter.method, adapter.method.class()) }
    }
}

impl Class {
    /// Method lookup, without checks: in this class and its superclasses, then in its superinterfaces.
    pub fn lookup_method(&'static self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        let signature = Signature::new(name, descriptor);
        // An interface inherits only the public instance methods of `Object`, and nothing inherits a constructor.
        let is_inherited = |method: &MethodRef| {
            method.class() == self
                || !name.starts_with(b"<")
                    && (!self.is_interface() || method.flags().is_public() && !method.flags().is_static())
        };
        self.superclasses().find_map(|class| class.method_with(signature)).filter(is_inherited).or_else(
            || {
                let default = self.default_method(signature);
                default.unwrap_or_else(|_| self.maximally_specific(signature).first().copied())
            },
        )
    }
}

/// The target in the [`CallLink`] at `address`, unless that is 0 or the link is for another opcode.
fn linked_target<'s>(address: u32, named: ClassRef, opcode: Option<u8>) -> Option<Target<'s>> {
    // SAFETY: a link lives as long as its class, and keeps its method and bound alive.
    unsafe {
        let link =
            (address as usize as *const CallLink).as_ref().filter(|link| Some(link.opcode) == opcode)?;
        let receiver_bound = (link.receiver_bound != 0).then(|| Class::from_word(link.receiver_bound));
        let direct = Target::direct(Method::from_address(link.method), named);
        Some(Target { dispatch: link.dispatch, receiver_bound, ..direct })
    }
}

impl<'s> Resolver<'s> {
    /// Links a call of a method of `named`, as the instruction `kind` in `from` would. Without `from` there
    /// are no access checks or loader constraints. It links and initializes no class.
    pub fn method(
        self,
        from: Option<ClassRef>,
        kind: InvokeKind,
        named: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Target<'s>> {
        if let Some(target) = self.polymorphic(from, kind, named, name, descriptor)? {
            return Ok(target);
        }
        let missing =
            || self.fail(error::NO_SUCH_METHOD, || format!("'{}'", describe(named, name, descriptor)));
        let method = named.lookup_method(name, descriptor).ok_or_else(missing)?;
        if let Some(from) = from {
            self.check_method(from, named, method)?;
        }
        if method.flags().is_static() != (kind == InvokeKind::Static) {
            let expected =
                if kind == InvokeKind::Static { "Expected static" } else { "Expecting non-static" };
            return Err(
                self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || format!("{expected} method '{method}'"))
            );
        }
        let direct = Target::direct(method, named);
        Ok(match (kind, from) {
            (InvokeKind::Static, _) | (InvokeKind::Special, None) => direct,
            (InvokeKind::Special, Some(from)) => self.special(from, direct)?,
            (InvokeKind::Virtual, _)
                if named.flags().is_final() && method.dispatch() == Dispatch::Virtual =>
            {
                direct
            }
            (InvokeKind::Virtual, _) => Target { dispatch: method.dispatch(), ..direct },
            (InvokeKind::Interface, _) => {
                let is_checked_by_dispatch =
                    method.dispatch() == Dispatch::Interface && method.class() == named;
                Target {
                    dispatch: method.dispatch(),
                    receiver_bound: (!is_checked_by_dispatch).then_some(named),
                    ..direct
                }
            }
        })
    }

    fn check_method(self, from: ClassRef, named: ClassRef, method: MethodRef) -> Result<()> {
        let holder = method.class();
        let flags =
            if named.is_array() && method.name() == b"clone" { AccessFlags::PUBLIC } else { method.flags() };
        if !self.may_access(from, named, holder, flags)? {
            return Err(self.fail(error::ILLEGAL_ACCESS, || {
                let (access, places) = (access_word(flags), from.joint_whereabouts(holder));
                format!("class {from} tried to access {access}method '{method}' ({places})")
            }));
        }
        self.constrain(from, holder, method.descriptor(), || format!("method '{method}'"))
    }

    /// What `invokespecial` selects.
    fn special(self, from: ClassRef, resolved: Target<'s>) -> Result<Target<'s>> {
        let Target { method, named, .. } = resolved;
        let (name, descriptor) = (method.name(), method.descriptor());
        if name == b"<init>" {
            return Ok(resolved);
        }
        if named.is_interface() && named != from && !from.is_magic() && !from.interfaces().contains(&named) {
            return Err(self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || {
                format!("Interface method reference: '{method}', is in an indirect superinterface of {from}")
            }));
        }
        let is_super_call = !named.is_interface() && named != from && from.is_subtype_of(named);
        let start = from.superclass().filter(|_| is_super_call).unwrap_or(named);
        let method = start
            .lookup_method(name, descriptor)
            .filter(|found| !found.flags().is_static())
            .unwrap_or(method);
        let is_inherited_default = method.class().is_interface() && method.class() != start;
        if is_inherited_default && start.default_method(method.info().signature()).is_err() {
            return Err(self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || {
                format!("Conflicting default methods for '{method}'")
            }));
        }
        // The verifier takes any object for an interface.
        Ok(Target { method, receiver_bound: from.is_interface().then_some(from), ..resolved })
    }

    /// The target of an invoke instruction. It initializes nothing.
    ///
    /// # Panics
    /// If it is no invoke instruction.
    pub fn call_at(self, method: MethodRef, bytecode_index: u32) -> Result<Target<'s>> {
        let from = method.edition();
        let (kind, index) = match method.instruction(bytecode_index).0 {
            Instruction::Invoke(kind, index) => (kind, index),
            Instruction::InvokeDynamic(index) => {
                let link = self.call_site(method, bytecode_index, index)?;
                return Ok(self.linked_adapter(link as u32).expect("the call site is linked"));
            }
            other => panic!("{other:?} calls no method"),
        };
        let (member, names_interface) = match from.image().constant(index) {
            Constant::MethodRef(member) => (member, false),
            Constant::InterfaceMethodRef(member) => (member, true),
            other => panic!("{other:?} is no method reference"),
        };
        let named = self.class_at(from, member.class)?;
        if named.is_interface() != names_interface {
            let (found, expected) =
                if names_interface { ("class", "interface") } else { ("interface", "class") };
            return Err(self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || {
                format!("Found {found} {named}, but {expected} was expected")
            }));
        }
        let entry = from.links[usize::from(index)].load(std::sync::atomic::Ordering::Acquire);
        let linked = (if kind == InvokeKind::Special { entry >> 32 } else { entry }) as u32;
        let known = match super::polymorphic::is_polymorphic(named, member.name, member.descriptor) {
            // An adapter is made once, by running Java, and can afterwards be read back.
            true => self.linked_adapter(linked).filter(|_| kind == InvokeKind::Virtual),
            false => {
                linked_target(linked, named, method.code().map(|code| code.bytes()[bytecode_index as usize]))
            }
        };
        if let Some(target) = known {
            return Ok(target);
        }
        self.method(Some(method.class()), kind, named, member.name, member.descriptor)
    }

    /// The address of the [`CallLink`] of an `invokedynamic`.
    pub(super) fn call_site(self, method: MethodRef, bytecode_index: u32, index: u16) -> Result<u64> {
        let cell = method.call_site(bytecode_index).ok_or_else(|| self.exhausted())?;
        if let Some(link) = cell.get() {
            return Ok(link);
        }
        self.require_loading()?;
        let bootstrap = || {
            let adapter = vm().host.link_call_site(self.cx, method.edition(), index)?;
            Site::new(self, method, bytecode_index).call_link(Target::adapted(adapter))
        };
        let subject = Subject::CallSite(method.index(), bytecode_index);
        self.settle(method.edition(), subject, cell, bootstrap, |_, link| Some(link.into()))
    }

    /// The target in the direct [`CallLink`] at `address`, unless that is 0.
    fn linked_adapter(self, address: u32) -> Option<Target<'s>> {
        // SAFETY: a link lives as long as its class, and keeps its method and appendix alive.
        unsafe {
            let link = (address as usize as *const CallLink).as_ref()?;
            let appendix =
                Local::from_slot(link.appendix as usize as *mut usize).map(|appendix| self.cx.keep(appendix));
            Some(Target::adapted(Adapter { method: Method::from_address(link.method), appendix }))
        }
    }
}
