//! The running VM's answers to a compiler's questions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use abi::profile::{Failure, MethodProfile};
use abi::question::{CallFacts, ClassFacts, Constant, FieldFacts, MethodFacts, Oracle};
use abi::{ClassId, MethodId, ObjectId};
use classfile::descriptor;

use super::names::{Names, in_vm};
use super::report::Name;
use super::{assumption, cached, constancy};
use crate::class::State;
use crate::method::Synthetic;
use crate::resolve::{Resolver, handle_layout};
use crate::{Class, ClassRef, Field, KnownClass, Local, Method, MethodRef, Scope, Value, vm};

static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");
static MEMBER_NAME: KnownClass = KnownClass::new("java/lang/invoke/MemberName");

/// A compiler thread is safe between questions, so no collection waits for a compilation.
pub(super) struct VmOracle {
    pub names: Names,
}

/// One question's access to the VM.
struct Answering<'a> {
    cx: &'a Scope,
    names: &'a mut Names,
}

impl VmOracle {
    pub fn new(root: MethodRef) -> Self {
        Self { names: in_vm(|cx| Names::new(cx, root)) }
    }

    fn answer<T>(&mut self, answer: impl FnOnce(&mut Answering<'_>) -> T) -> T {
        in_vm(|cx| answer(&mut Answering { cx, names: &mut self.names }))
    }
}

/// `-Xjit:plantPanic`. It strikes in the VM, where a panic has the most to undo.
fn panic_if_planted(method: MethodRef) {
    let mut patterns = vm().jit.policy.settings.diagnostics.plant_panic.iter();
    assert!(!patterns.any(|pattern| pattern.matches(&Name(method).to_string())), "-Xjit:plantPanic");
}

impl<'a> Answering<'a> {
    fn class(&mut self, class: ClassRef) -> ClassId {
        self.names.class_id(self.cx, class)
    }

    fn method(&mut self, method: MethodRef) -> MethodId {
        self.names.method_id(self.cx, method)
    }

    fn object(&self, id: ObjectId) -> Local<'a> {
        self.names.object(self.cx, id)
    }

    fn constant(&mut self, value: Value<'_>) -> Option<Constant> {
        Some(match value {
            Value::Int(value) => Constant::Int(value),
            Value::Long(value) => Constant::Long(value),
            Value::Float(value) => Constant::Float(value.to_bits()),
            Value::Double(value) => Constant::Double(value.to_bits()),
            Value::Reference(None) => Constant::Null,
            Value::Reference(Some(object)) => Constant::Object(self.names.object_id(object)),
            Value::Void => return None,
        })
    }

    fn field(&mut self, field: Field) -> FieldFacts {
        FieldFacts {
            holder: self.class(field.holder),
            offset: field.offset as i32,
            ty: field.ty,
            is_static: field.is_static(),
            is_volatile: field.flags.is_volatile(),
            is_final: field.flags.is_final(),
            is_constant: constancy::is_constant(field),
            is_stable: field.is_stable(),
        }
    }

    /// The method of a `MemberName`, which need not be resolved or name a method.
    fn member_target(&mut self, member: Local<'_>) -> Option<MethodId> {
        let layout = handle_layout().filter(|_| MEMBER_NAME.is_supertype_of(member.class()))?;
        // SAFETY: the layout describes `MemberName` and the `ResolvedMethodName` in it, which keeps its
        // method alive.
        let target = unsafe {
            let resolved = member.load_reference(self.cx, layout.member_method as usize, Acquire)?;
            Method::from_address(resolved.load(layout.method_target as usize, Acquire))
        };
        is_linked(target.class()).then(|| self.method(target))
    }
}

fn is_linked(class: ClassRef) -> bool {
    class.state() != State::Loaded
}

/// The class of a reference type's descriptor as `from` sees it, if that is loaded. It is never hidden.
fn loaded_class(from: ClassRef, field: &[u8]) -> Option<ClassRef> {
    from.find_name(descriptor::class_name(field)?).filter(|class| !class.is_hidden())
}

fn is_exact(class: ClassRef) -> bool {
    class.element().is_primitive() || class.element().flags().is_final()
}

impl Oracle for VmOracle {
    fn method(&mut self, method: MethodId) -> Arc<MethodFacts> {
        self.answer(|vm| {
            let method = vm.names.method(method);
            panic_if_planted(method);
            let class = method.class();
            Arc::new(MethodFacts {
                class: vm.class(class),
                image: method.edition().executable_image().clone(),
                index: method.index(),
                shape: method.shape().clone(),
                is_privileged: class.is_privileged() && !method.may_be_instrumented(),
                is_substituted: method.find_substitute().is_some(),
                primitive: match method.synthetic() {
                    Some(Synthetic::Primitive(primitive)) => Some(primitive),
                    _ => None,
                },
                dispatch: method.dispatch(),
                table_offset: method.header().table_offset,
            })
        })
    }

    fn class(&mut self, class: ClassId) -> Arc<ClassFacts> {
        self.answer(|vm| {
            let class = vm.names.class(class);
            let header = class.header();
            Arc::new(ClassFacts {
                name: class.name().into(),
                layout: header.layout,
                access_flags: header.access_flags,
                superclass: class.superclass().map(|superclass| vm.class(superclass)),
                component: class
                    .component()
                    .and_then(|component| Some((component.basic_type()?, vm.class(component)))),
                instance_size: header.instance_size,
                display_offset: header.display_offset,
                is_exact: is_exact(class),
                is_primitive: header.is_primitive,
                has_finalizer: header.has_finalizer,
                is_boot: class.loader().is_boot(),
            })
        })
    }

    fn boot_class(&mut self, name: Box<[u8]>) -> Option<ClassId> {
        self.answer(|answering| Some(answering.class(vm().loaders.boot().find(&name)?)))
    }

    fn array_class(&mut self, component: ClassId) -> Option<ClassId> {
        self.answer(|vm| Some(vm.class(vm.names.class(component).existing_array_class()?)))
    }

    fn is_subtype(&mut self, sub: ClassId, sup: ClassId) -> bool {
        self.names.class(sub).is_subtype_of(self.names.class(sup))
    }

    fn is_initialized(&mut self, class: ClassId) -> bool {
        self.names.class(class).is_initialized()
    }

    fn resolve_class(&mut self, from: ClassId, index: u16) -> Option<ClassId> {
        self.answer(|vm| {
            let class =
                Resolver::quietly(vm.cx, |resolver| resolver.class_at(vm.names.edition(from), index))?;
            Some(vm.class(class))
        })
    }

    fn signature_class(&mut self, method: MethodId, parameter: Option<u8>) -> Option<ClassId> {
        self.answer(|vm| {
            let method = Some(vm.names.method(method)).filter(|method| method.synthetic().is_none())?;
            let field = match parameter {
                Some(index) => descriptor::parameters(method.descriptor()).nth(index.into())?.descriptor,
                None => descriptor::result_descriptor(method.descriptor()),
            };
            Some(vm.class(loaded_class(method.class(), field)?))
        })
    }

    fn resolve_field(&mut self, method: MethodId, bytecode_index: u32) -> Option<FieldFacts> {
        self.answer(|vm| {
            let method = vm.names.method(method);
            let field = Resolver::quietly(vm.cx, |resolver| resolver.field_at(method, bytecode_index))?;
            Some(vm.field(field))
        })
    }

    fn resolve_call(&mut self, method: MethodId, bytecode_index: u32) -> Option<CallFacts> {
        self.answer(|vm| {
            let method = vm.names.method(method);
            let target = Resolver::quietly(vm.cx, |resolver| resolver.call_at(method, bytecode_index))?;
            // The code of a class that is not linked has not been verified, and must not be inlined.
            let is_sound = is_linked(target.method.class()) || target.method.code().is_none();
            is_sound.then(|| CallFacts {
                method: vm.method(target.method),
                named_class: vm.class(target.named),
                dispatch: target.dispatch,
                table_offset: target.method.header().table_offset,
                receiver_bound: target.receiver_bound.map(|bound| vm.class(bound)),
                appendix: target.appendix.map(|appendix| vm.names.object_id(appendix)),
            })
        })
    }

    fn resolve_constant(&mut self, from: ClassId, index: u16) -> Option<Constant> {
        self.answer(|vm| {
            let value =
                Resolver::quietly(vm.cx, |resolver| resolver.constant(vm.names.edition(from), index))?;
            let constant = vm.names.edition(from).image().constant(index);
            let is_computed = matches!(constant, classfile::Constant::Dynamic(_));
            (!is_computed || cached::may_fold_computed(value)).then(|| vm.constant(value))?
        })
    }

    fn select(&mut self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        self.answer(|vm| {
            let receiver = Some(vm.names.class(receiver)).filter(|&receiver| is_linked(receiver))?;
            Some(vm.method(assumption::selected(receiver, vm.names.method(method))?))
        })
    }

    fn field_named(&mut self, class: ClassId, name: Box<[u8]>) -> Option<FieldFacts> {
        self.answer(|vm| Some(vm.field(vm.names.class(class).field_named(&name)?)))
    }

    fn field_at(&mut self, class: ClassId, offset: i32, is_static: bool) -> Option<FieldFacts> {
        self.answer(|vm| Some(vm.field(vm.names.class(class).field_at(offset as u32, is_static)?)))
    }

    fn field_class(&mut self, facts: FieldFacts) -> Option<ClassId> {
        self.answer(|vm| {
            let field = vm.names.class(facts.holder).field_at(facts.offset as u32, facts.is_static)?;
            Some(vm.class(field.index.and_then(|_| loaded_class(field.holder, field.descriptor()))?))
        })
    }

    fn mirror(&mut self, class: ClassId) -> ObjectId {
        self.answer(|vm| vm.names.object_id(vm.names.class(class).mirror(vm.cx)))
    }

    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId> {
        self.answer(|vm| Some(vm.class(Class::of_mirror(vm.object(object))?)))
    }

    fn object_class(&mut self, object: ObjectId) -> ClassId {
        self.answer(|vm| vm.class(vm.object(object).class()))
    }

    fn array_length(&mut self, array: ObjectId) -> Option<i32> {
        self.answer(|vm| Some(vm.object(array).as_array()?.len() as i32))
    }

    fn field_value(&mut self, object: ObjectId, facts: FieldFacts) -> Option<Constant> {
        self.answer(|vm| {
            let object = vm.object(object);
            // Unreachable code can ask for a field that its constant does not have.
            let field = vm.names.class(facts.holder).field_at(facts.offset as u32, facts.is_static);
            let field = field.filter(|field| field.is_in(object))?;
            // The state is read first, so that a value is never older than the initialization.
            let is_settled = facts.is_constant && (!facts.is_static || field.holder.is_initialized());
            let value = field.get(vm.cx, object);
            let is_known = is_settled || facts.is_stable && value.bits() != 0;
            (is_known && cached::may_fold_field(field, value)).then(|| vm.constant(value))?
        })
    }

    fn stable_element(&mut self, array: ObjectId, index: i32) -> Option<Constant> {
        self.answer(|vm| {
            let array = vm.object(array).as_array()?;
            let value = array.value(vm.cx, usize::try_from(index).ok().filter(|&index| index < array.len())?);
            (value.bits() != 0 && cached::may_fold_element(value)).then(|| vm.constant(value))?
        })
    }

    fn handle_target(&mut self, handle: ObjectId) -> Option<MethodId> {
        self.answer(|vm| {
            let handle = vm.object(handle);
            let layout = handle_layout().filter(|_| METHOD_HANDLE.is_supertype_of(handle.class()))?;
            // SAFETY: the layout describes `MethodHandle` and the `LambdaForm` in it.
            let entry = unsafe {
                let form = handle.load_reference(vm.cx, layout.form as usize, Acquire)?;
                form.load_reference(vm.cx, layout.form_entry as usize, Acquire)?
            };
            vm.member_target(entry)
        })
    }

    fn member_target(&mut self, member: ObjectId) -> Option<MethodId> {
        self.answer(|vm| vm.member_target(vm.object(member)))
    }

    fn unique_target(&mut self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        self.answer(|vm| {
            Some(vm.method(assumption::unique_target(vm.names.class(receiver), vm.names.method(method))?))
        })
    }

    fn unique_concrete(&mut self, class: ClassId) -> Option<ClassId> {
        self.answer(|vm| Some(vm.class(assumption::unique_concrete(vm.names.class(class))?)))
    }

    fn call_site_target(&mut self, site: ObjectId) -> Option<ObjectId> {
        self.answer(|vm| Some(vm.names.object_id(assumption::call_site_target(vm.cx, vm.object(site))?)))
    }

    fn profile(&mut self, method: MethodId) -> Option<Arc<MethodProfile>> {
        self.answer(|vm| cached::profile(vm.names.method(method), |class| vm.class(class)).map(Arc::new))
    }

    fn failures(&mut self, method: MethodId) -> Arc<[Failure]> {
        cached::failures(self.names.method(method))
    }

    fn optimized_size(&mut self, method: MethodId) -> Option<u32> {
        self.names.method(method).existing_data()?.jit.optimized_size()
    }

    fn test_counts(&mut self, counters: ObjectId) -> Option<[u32; 2]> {
        self.answer(|vm| {
            let counters = vm.object(counters).as_array().filter(|counters| counters.len() == 2)?;
            let count = |index| {
                if let Value::Int(count) = counters.value(vm.cx, index) { Some(count as u32) } else { None }
            };
            Some([count(0)?, count(1)?])
        })
    }

    fn is_overridden(&mut self, method: MethodId) -> bool {
        self.answer(|vm| {
            let method = vm.names.method(method);
            assumption::unique_target(method.class(), method) != Some(method)
        })
    }

    fn only_compiled(&mut self, receiver: ClassId, method: MethodId) -> Option<ClassId> {
        self.answer(|vm| {
            Some(vm.class(assumption::only_compiled(vm.names.class(receiver), vm.names.method(method))?))
        })
    }

    fn has_subtypes(&mut self, class: ClassId) -> bool {
        self.answer(|vm| !vm.names.class(class).direct_subtypes().is_empty())
    }

    fn is_starting_up(&mut self) -> bool {
        vm().jit.is_starting_up()
    }
}
