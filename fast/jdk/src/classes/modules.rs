//! Defining modules and what they read and export.

use std::collections::BTreeSet;

use classfile::descriptor::external_name;
use vm::known::STRING;
use vm::module::{Audience, Clash, Descriptor, Module};
use vm::object::Array;
use vm::{ClassRef, KnownField, Loader, Local, Reference, Result, Scope, error, vm};

use super::internal_name;
use crate::boot::launch;
use crate::export::{entry_points, non_null};

static NAME: KnownField<Reference> = KnownField::new("java/lang/Module", "name");
static LOADER: KnownField<Reference> = KnownField::new("java/lang/Module", "loader");

const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";

fn export(cx: &Scope, from: Local<'_>, package: Local<'_>, audience: Audience<'_>) -> Result<()> {
    let (module, package) = (Module::of(cx, from), internal_name(cx, package));
    if !module.is_named() || module.add_exports(&package, audience) {
        return Ok(());
    }
    Err(cx
        .throw(error::ILLEGAL_ARGUMENT, format!("Package {} not found in {module}", external_name(&package))))
}

/// The boot loader's classes that are in a named package.
fn packaged_boot_classes() -> impl Iterator<Item = ClassRef> {
    let classes = vm().loaders.boot().defined_classes().into_iter();
    classes.filter(|class| class.image().is_some() && !class.package().is_empty())
}

/// The module or the entry of the boot class path that a class is from. A proxy's package has none.
fn boot_location(class: ClassRef) -> Option<String> {
    match class.module().descriptor() {
        Some(descriptor) => descriptor.location.clone(),
        None => Some(launch().classes.find(class.name())?.source),
    }
}

entry_points! {
    fn JVM_DefineModule(
        cx,
        object: Local<'s>,
        is_open: bool,
        version: Option<Local<'s>>,
        location: Option<Local<'s>>,
        names: Option<Local<'s>>,
    ) {
        let text = |string: Option<Local<'_>>| string.map(|string| cx.text_of(string));
        let name = text(NAME.get(cx, object)).ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Module name cannot be null"))?;
        let loader = Loader::of(cx, LOADER.get(cx, object));
        let names = names.and_then(Local::as_array);
        let package = |index| cx.nested(|cx| {
            Ok(internal_name(cx, non_null(cx, names.and_then(|names| names.reference(cx, index)))?).into())
        });
        let packages: Vec<Box<[u8]>> = (0..names.map_or(0, Array::len)).map(package).collect::<Result<_>>()?;
        let is_reserved = |package: &&[u8]| *package == b"java" || package.starts_with(b"java/");
        if let Some(package) = packages.iter().map(AsRef::as_ref).find(is_reserved).filter(|_| !loader.is_privileged()) {
            let message = format!("Class loader {loader} tried to define prohibited package name: {}", external_name(package));
            return Err(cx.throw(error::ILLEGAL_ARGUMENT, message));
        }
        let descriptor = Descriptor { name: name.clone(), version: text(version), location: text(location), is_open };
        loader.define_module(cx, object, descriptor, packages).map(drop).map_err(|clash| match clash {
            Clash::Name => cx.throw(ILLEGAL_STATE, format!("Module {name} is already defined")),
            Clash::Package(package, other) => cx.throw(ILLEGAL_STATE, format!(
                "Package {} for module {name} is already in another module, {}, defined to the class loader",
                external_name(&package),
                other.name().unwrap_or_default(),
            )),
        })
    }

    fn JVM_SetBootLoaderUnnamedModule(cx, object: Local<'s>) {
        vm().loaders.boot().unnamed_module().set_object(cx, object);
        Ok(())
    }

    /// Null stands for all unnamed modules.
    fn JVM_AddReadsModule(cx, from: Local<'s>, to: Option<Local<'s>>) {
        Module::of(cx, from).add_reads(to.map_or(Audience::AllUnnamed, |to| Audience::Only(Module::of(cx, to))));
        Ok(())
    }

    fn JVM_AddModuleExports(cx, from: Local<'s>, package: Local<'s>, to: Local<'s>) {
        export(cx, from, package, Audience::Only(Module::of(cx, to)))
    }

    fn JVM_AddModuleExportsToAll(cx, from: Local<'s>, package: Local<'s>) {
        export(cx, from, package, Audience::Everyone)
    }

    fn JVM_AddModuleExportsToAllUnnamed(cx, from: Local<'s>, package: Local<'s>) {
        export(cx, from, package, Audience::AllUnnamed)
    }

    /// Where the boot loader got a package's classes from; null if it has defined none.
    fn JVM_GetSystemPackage(cx, package: Local<'s>) -> Option<Local<'s>> {
        let package = cx.mutf8_of(package);
        let location = packaged_boot_classes().filter(|class| class.package() == package).find_map(boot_location);
        location.map(|location| cx.new_string(&location)).transpose()
    }

    fn JVM_GetSystemPackages(cx) -> Array<'s> {
        let mut packages = BTreeSet::new();
        for class in packaged_boot_classes() {
            if !packages.contains(class.package()) && boot_location(class).is_some() {
                packages.insert(class.package().to_vec());
            }
        }
        cx.array_with(STRING.get(cx)?, packages.iter(), |cx, package| cx.string_from_mutf8(package).map(Some))
    }
}
