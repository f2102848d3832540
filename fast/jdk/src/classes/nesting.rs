//! Inner classes, nests and sealed classes.

use classfile::InnerClass;
use vm::known::OBJECT;
use vm::object::Array;
use vm::resolve::Resolver;
use vm::{ClassRef, KnownClass, Local, Result, Scope, error};

use crate::export::entry_points;
use crate::reflection::class_array;

static VIRTUAL_MACHINE_ERROR: KnownClass = KnownClass::new("java/lang/VirtualMachineError");

/// Whether the class constant at `index` of `from` has the name that `class` has in its class file.
fn names(from: ClassRef, index: u16, class: ClassRef) -> bool {
    from.declared_image().class_name(index) == class.image().map(|image| image.name())
}

/// A class's own entry of `InnerClasses`.
fn own_entry(class: ClassRef) -> Option<InnerClass<'static>> {
    class.image()?.inner_classes().find(|entry| names(class, entry.inner, class))
}

/// `Class.getModifiers`
pub fn modifiers(class: ClassRef) -> i32 {
    class.header().modifiers.into()
}

/// Throws unless `outer` lists `inner` as its member or, if it is none, as a local class.
fn check_agreement(cx: &Scope, outer: ClassRef, inner: ClassRef, is_member: bool) -> Result<()> {
    let resolver = Resolver::loading(cx);
    for entry in outer.image().into_iter().flat_map(|image| image.inner_classes()) {
        let is_placed = entry.outer.map_or(!is_member, |index| is_member && names(outer, index, outer));
        if is_placed
            && names(outer, entry.inner, inner)
            && resolver.class_at(outer.first_edition(), entry.inner)? == inner
        {
            return Ok(());
        }
    }
    Err(cx.throw(
        error::INCOMPATIBLE_CLASS_CHANGE,
        format!("{outer} and {inner} disagree on InnerClasses attribute"),
    ))
}

/// The class that `class` is a member of.
fn declaring_class(cx: &Scope, class: ClassRef) -> Result<Option<ClassRef>> {
    let Some(entry) = own_entry(class) else { return Ok(None) };
    let enclosing = || class.declared_image().enclosing_method().map(|method| method.class);
    let Some(index) = entry.outer.or_else(enclosing) else { return Ok(None) };
    let outer = Resolver::loading(cx).class_at(class.first_edition(), index)?;
    check_agreement(cx, outer, class, entry.outer.is_some())?;
    Ok(entry.outer.map(|_| outer))
}

/// The classes at those of the indexes that resolve.
fn loadable(cx: &Scope, from: ClassRef, indexes: impl Iterator<Item = u16>) -> Result<Vec<ClassRef>> {
    let load = |index| match Resolver::loading(cx).class_at(from.first_edition(), index) {
        Ok(class) => class.image().map(|_| Ok(class)),
        Err(thrown) => {
            let cause = cx.catch(thrown);
            VIRTUAL_MACHINE_ERROR.is_supertype_of(cause.class()).then(|| Err(cx.throw_object(cause)))
        }
    };
    indexes.filter_map(load).collect()
}

fn array_of(cx: &Scope, classes: Vec<ClassRef>) -> Result<Array<'_>> {
    class_array(cx, classes, |_, class| Ok(class))
}

entry_points! {
    fn JVM_GetClassModifiers(_, class: ClassRef) -> i32 {
        Ok(modifiers(class))
    }

    fn JVM_GetDeclaringClass(cx, class: ClassRef) -> Option<ClassRef> {
        declaring_class(cx, class)
    }

    fn JVM_GetDeclaredClasses(cx, class: ClassRef) -> Array<'s> {
        let entries = class.image().into_iter().flat_map(|image| image.inner_classes());
        let members = entries.filter(|entry| entry.outer.is_some_and(|outer| names(class, outer, class)));
        class_array(cx, members, |cx, entry| Resolver::loading(cx).class_at(class.first_edition(), entry.inner))
    }

    fn JVM_GetSimpleBinaryName(cx, class: ClassRef) -> Option<Local<'s>> {
        own_entry(class).and_then(|entry| entry.simple_name).map(|name| cx.intern_mutf8(name)).transpose()
    }

    /// The class, and the method's name and descriptor.
    fn JVM_GetEnclosingMethodInfo(cx, class: ClassRef) -> Option<Array<'s>> {
        let Some(enclosing) = class.image().and_then(|image| image.enclosing_method()) else { return Ok(None) };
        let info = cx.new_array_of(OBJECT.get(cx)?, 3)?;
        info.set_reference(0, Some(Resolver::loading(cx).class_at(class.first_edition(), enclosing.class)?.mirror(cx)));
        if let Some((name, descriptor)) = enclosing.method {
            info.set_reference(1, Some(cx.string_from_mutf8(name)?));
            info.set_reference(2, Some(cx.string_from_mutf8(descriptor)?));
        }
        Ok(Some(info))
    }

    fn JVM_GetNestHost(cx, class: ClassRef) -> ClassRef {
        class.nest_host(cx)
    }

    fn JVM_AreNestMates(cx, first: ClassRef, second: ClassRef) -> bool {
        Ok(first.nest_host(cx)? == second.nest_host(cx)?)
    }

    fn JVM_GetNestMembers(cx, class: ClassRef) -> Array<'s> {
        let host = class.nest_host(cx)?;
        let listed = host.image().filter(|_| !host.is_hidden()).into_iter().flat_map(|image| image.nest_members());
        let mut members = vec![host];
        for member in loadable(cx, host, listed)? {
            if member.nest_host(cx)? == host {
                members.push(member);
            }
        }
        array_of(cx, members)
    }

    fn JVM_GetPermittedSubclasses(cx, class: ClassRef) -> Option<Array<'s>> {
        let permitted = class.image().and_then(|image| image.permitted_subclasses());
        permitted.map(|indexes| array_of(cx, loadable(cx, class, indexes)?)).transpose()
    }
}
