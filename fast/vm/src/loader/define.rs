//! Deriving a class from a class file (JVMS 5.3.5).

use classfile::{ClassImage, FormatError, descriptor};

use super::{ClassFile, Loader, LoaderKind, Subject, text};
use crate::class::{Blueprint, Form, MirrorParts, digest_of, package_of};
use crate::log::Topic;
use crate::resolve::Viewpoint;
use crate::{ClassRef, Mismatch, Result, Scope, error, vm};

#[derive(Clone, Copy, Debug, Default)]
pub struct Definition<'a> {
    /// In internal form. The class file must have this name; a hidden class takes it instead of its own.
    pub name: Option<&'a [u8]>,
    /// Where the class came from.
    pub source: &'a str,
    pub parts: MirrorParts<'a>,
    pub hidden: Option<Hidden>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    /// The host of the nest that the class joins.
    pub nest_host: Option<ClassRef>,
    /// Whether the class lives as long as its loader.
    pub is_strong: bool,
    /// Whether the JDK's internal annotations count, whatever the loader.
    pub is_privileged: bool,
}

impl Loader {
    /// Defines a class, and leaves a handle to its mirror in `cx`.
    pub fn define(&'static self, cx: &Scope, bytes: &[u8], definition: Definition<'_>) -> Result<ClassRef> {
        vm().loaders.unload_if_crowded(cx);
        let define = || {
            let parse = || ClassFile::parse(bytes, definition.name, definition.source);
            self.define_or_find(cx, self.transformed(cx, bytes, definition).unwrap_or_else(parse), definition)
        };
        match self.locked(cx, define)? {
            (class, true) => Ok(class),
            (class, false) => {
                let kind = if class.is_interface() { "interface" } else { "class" };
                let place = class.whereabouts();
                let message = format!(
                    "loader {self} attempted duplicate {kind} definition for {class}. ({class} is in {place})"
                );
                Err(cx.throw(error::LINKAGE, message))
            }
        }
    }

    /// What agents make of a class file, if they change it. They see no hidden class.
    pub(super) fn transformed(
        &'static self,
        cx: &Scope,
        bytes: &[u8],
        Definition { name, parts, hidden, .. }: Definition<'_>,
    ) -> Option<Result<ClassFile, FormatError>> {
        let subject =
            Subject { loader: self, name, protection_domain: parts.protection_domain, redefined: None };
        Some(hidden.is_none().then(|| vm().host.transform(cx, subject, bytes))??.parse(name, None))
    }

    /// Also tells whether the class is the one just defined, rather than an earlier one of that name.
    pub(super) fn define_or_find(
        &'static self,
        cx: &Scope,
        file: Result<ClassFile, FormatError>,
        definition: Definition<'_>,
    ) -> Result<(ClassRef, bool)> {
        cx.check_stack()?;
        let Definition { name, hidden, .. } = definition;
        let file = file.map_err(|cause| cx.throw(cause.kind.class_name(), cause.message))?;
        let image = file.image.clone();
        self.check_identifiers(cx, &image)?;
        let name = name.unwrap_or(image.name());
        if hidden.is_none() && name != image.name() {
            let message = vm().host.describe(Mismatch::WrongName { asked: name, found: image.name() });
            return Err(cx.throw(error::NO_CLASS_DEF_FOUND, message));
        }
        if name.starts_with(b"java/") && !self.is_privileged() {
            let package = descriptor::external_name(package_of(name));
            return Err(cx.throw(error::SECURITY, format!("Prohibited package name: {package}")));
        }

        let (superclass, interfaces) = self.load_supertypes(cx, name, &image)?;
        let blueprint = Blueprint {
            name,
            digest: digest_of(&image, file.digest, hidden.is_some()),
            form: Form::Declared(file),
            loader: self,
            module: self.module_of_package(package_of(name)),
            superclass,
            interfaces,
            array_supertypes: Vec::new(),
            is_hidden: hidden.is_some(),
            is_strong: hidden.is_none_or(|hidden| hidden.is_strong),
            is_privileged: self.is_privileged() || hidden.is_some_and(|hidden| hidden.is_privileged),
        };
        check_supertypes(&blueprint, &image).map_err(|(class, message)| cx.throw(class, message))?;
        let class = self.adopt(cx, blueprint, definition.parts)?;
        match hidden {
            Some(hidden) => class.join_nest(hidden.nest_host.unwrap_or(class)),
            None => {
                let first = self.record(cx, class)?;
                if first != class {
                    return Ok((first, false));
                }
            }
        }
        self.publish(class);
        vm().log.write(Topic::ClassLoad, format_args!("{class} source: {}", definition.source));
        Ok((class, true))
    }

    fn load_supertypes(
        &'static self,
        cx: &Scope,
        name: &[u8],
        image: &ClassImage,
    ) -> Result<(Option<ClassRef>, Vec<ClassRef>)> {
        let load = |supertype: &[u8]| {
            if let Some(class) = self.find(supertype) {
                return Ok(class);
            }
            let entry = (self.token, Box::from(name));
            if cx.defining.borrow().contains(&entry) {
                return Err(cx.throw(error::CLASS_CIRCULARITY, text(name)));
            }
            cx.defining.borrow_mut().push(entry);
            let class = self.resolve(cx, supertype);
            cx.defining.borrow_mut().pop();
            class
        };
        let interfaces = image.interface_names().map(load).collect::<Result<_>>()?;
        Ok((image.super_name().map(load).transpose()?, interfaces))
    }
}

/// The error is an exception's class and message.
fn check_supertypes(blueprint: &Blueprint<'_>, image: &ClassImage) -> Result<(), (&'static str, String)> {
    let name = || descriptor::external_name(blueprint.name);
    let incompatible = |message: String| Err((error::INCOMPATIBLE_CLASS_CHANGE, message));
    let from =
        Viewpoint { loader: blueprint.loader, module: blueprint.module, package: package_of(blueprint.name) };

    let superclass = blueprint.superclass.map(|class| (class, "class"));
    for (supertype, role) in
        superclass.into_iter().chain(blueprint.interfaces.iter().map(|&class| (class, "interface")))
    {
        match (role, supertype.is_interface()) {
            ("class", true) => {
                return incompatible(format!("class {} has interface {supertype} as super class", name()));
            }
            ("interface", false) => {
                return incompatible(format!(
                    "class {} can not implement {supertype}, because it is not an interface",
                    name()
                ));
            }
            _ if supertype.flags().is_final() => {
                return incompatible(format!("class {} cannot inherit from final class {supertype}", name()));
            }
            _ if !permits(supertype, blueprint, image) => {
                let verb = if role == "class" {
                    "inherit from"
                } else if image.flags().is_interface() {
                    "extend"
                } else {
                    "implement"
                };
                return incompatible(format!("class {} cannot {verb} sealed {role} {supertype}", name()));
            }
            _ => {}
        }
        // Reflection's generated accessors extend classes that are private to the JDK.
        let is_accessor = blueprint.loader.kind == LoaderKind::Reflection
            && blueprint.superclass.is_some_and(|class| class.is_magic());
        let is_smuggled = supertype.is_magic() && !blueprint.loader.is_boot();
        if !is_accessor && (is_smuggled || from.check_class(supertype).is_err()) {
            return Err((
                error::ILLEGAL_ACCESS,
                format!("class {} cannot access its super{role} {supertype}", name()),
            ));
        }
    }

    for method in image.methods().filter(|method| !blueprint.loader.is_boot() && method.is_dispatched()) {
        let signature = method.signature();
        let above = blueprint.superclass.into_iter().flat_map(|class| class.superclasses());
        let mut above = above.filter_map(|class| class.method_with(signature));
        if let Some(above) = above.find(|above| {
            above.flags().is_final()
                && !above.flags().is_static()
                && above.is_overridable_from(from.loader, from.package)
        }) {
            let signature = format!("{}{}", text(method.name()), text(method.descriptor()));
            return incompatible(format!(
                "class {} overrides final method {}.{signature}",
                name(),
                above.class()
            ));
        }
    }
    Ok(())
}

/// Whether `supertype` is not sealed, or lets this class extend it.
fn permits(supertype: ClassRef, blueprint: &Blueprint<'_>, image: &ClassImage) -> bool {
    let Some(sealed) = supertype.image() else { return true };
    sealed.permitted_subclasses().is_none_or(|mut permitted| {
        std::ptr::eq(supertype.module(), blueprint.module)
            && (image.flags().is_public() || supertype.package() == package_of(blueprint.name))
            && !blueprint.is_hidden
            && permitted.any(|index| sealed.class_name(index) == Some(blueprint.name))
    })
}
