//! The boot layer from the cache. Resolving and defining the JDK's modules is a third of booting, so the class
//! library leaves the outcome in static fields for its VM to archive, and looks for it there in the next run.

use cache::{Key, Kind};
use vm::class::State;
use vm::module::Snapshot;
use vm::object::archive::{Archive, Bounds};
use vm::{ClassRef, KnownField, KnownMethod, Reference, Result, Scope, Value, error, vm};

use super::launch;
use crate::options::Options;
use crate::release::{Release, release};

const LAYER: &str = "jdk/internal/module/ArchivedBootLayer";
const LOADERS: &str = "jdk/internal/loader/ArchivedClassLoaders";
const GRAPH: &str = "jdk/internal/module/ArchivedModuleGraph";
const BUILTIN_LOADER: &str = "jdk/internal/loader/BuiltinClassLoader";

/// The library gives an archived loader these anew.
static CLASS_PATH: KnownField<Reference> = KnownField::new(BUILTIN_LOADER, "ucp");
static LOADER_VALUES: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "classLoaderValueMap");

/// The properties behind the options that only adjust modules once they are defined.
const ADJUSTMENTS: [&str; 5] = [
    "jdk.module.addopens.",
    "jdk.module.addexports.",
    "jdk.module.addreads.",
    "jdk.module.enable.native.access.",
    "jdk.module.illegal.native.access",
];

/// How much of the module system is as in any other run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extent {
    /// Which modules there are, and what they read.
    Graph,
    /// The defined modules and the built-in loaders too.
    Layer,
}

impl Extent {
    fn of(options: &Options) -> Option<Self> {
        let is_relevant = |name: &&[u8]| {
            ["jdk.module.", "jdk.system.module.", "jdk.boot."]
                .iter()
                .any(|start| name.starts_with(start.as_bytes()))
        };
        let is_adjustment = |name: &[u8]| ADJUSTMENTS.iter().any(|start| name.starts_with(start.as_bytes()));
        let mut names = options.properties.iter().map(|(name, _)| name).filter(is_relevant).peekable();
        match names.peek() {
            None if options.boot_class_path.is_empty() => Some(Self::Layer),
            _ => names.all(is_adjustment).then_some(Self::Graph),
        }
    }

    /// The static fields that the library leaves it in. It asks for the first one first.
    fn roots(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Graph => &[(GRAPH, "archivedModuleGraph")],
            Self::Layer => &[(LAYER, "archivedBootLayer"), (LOADERS, "archivedClassLoaders")],
        }
    }

    /// See [`Bounds::heirs`].
    fn heirs(self) -> &'static [&'static str] {
        match self {
            Self::Graph => &[],
            Self::Layer => &[
                BUILTIN_LOADER,
                "jdk/internal/loader/ClassLoaders",
                "jdk/internal/module/ModuleLoaderMap$Mapper",
            ],
        }
    }

    fn key(self) -> Key {
        Key::new(Kind::Boot, &[self.roots()[0].0.as_bytes()])
    }
}

/// `JVM_InitializeFromArchive`: sets the archived fields of a class that is being initialized, if there are any.
pub fn restore(cx: &Scope, class: ClassRef) -> Result<()> {
    let extent =
        Extent::of(&launch().options).filter(|extent| extent.roots()[0].0.as_bytes() == class.name());
    let Some((extent, cache)) = extent.zip(vm().cache.as_ref()) else { return Ok(()) };
    let entry = cache.get(extent.key()).filter(|_| !vm().modules.is_base_defined());
    let Some((archive, modules)) = entry.and_then(cache::decode::<(Archive, Snapshot)>) else {
        return Ok(());
    };
    // SAFETY: the cache belongs to this build and JDK, no module is patched, and the entry is intact.
    let Some(restored) = (unsafe { archive.restore(cx) })? else { return Ok(()) };

    let find = |&(class, name): &(&str, &str)| {
        Ok(vm().loaders.boot().resolve(cx, class.as_bytes())?.field_named(name.as_bytes()))
    };
    let Some(fields) = extent.roots().iter().map(find).collect::<Result<Option<Vec<_>>>>()? else {
        return Ok(());
    };
    // It is too late if the library has looked at one of the others.
    if fields[1..].iter().any(|field| field.holder.state() > State::Linked) {
        return Ok(());
    }
    let (roots, objects) = restored.roots.split_at(fields.len());
    fields.iter().zip(roots).for_each(|(field, &root)| field.set(field.holder.mirror(cx), root.into()));
    modules.define(cx, objects).ok_or_else(|| cx.throw(error::INTERNAL, "the archived modules clash"))?;
    restored.classes.iter().try_for_each(|class| class.initialize(cx))
}

/// Call it right after the boot layer is made, when nothing of the program has touched it.
pub fn archive(cx: &Scope) {
    let Some((extent, cache)) = Extent::of(&launch().options).zip(vm().cache.as_ref()) else { return };
    // Only a run that has made the graph itself has needed this class.
    let is_fresh = vm().loaders.boot().find(b"jdk/internal/module/SystemModulesMap").is_some();
    if is_fresh && cache.is_writable() {
        if release() >= Release::Jdk25 {
            crate::exception::ignore(cx, leave_in_fields(cx, extent));
        }
        cx.nested(|cx| record(cx, extent)).inspect(|entry| cache.put(extent.key(), entry));
    }
}

/// JDK 25 leaves the outcome only to a VM that has come to dump it, after checks that cost more than the rest of
/// booting. [`Extent::of`] has made those, so this calls what they lead to.
fn leave_in_fields(cx: &Scope, extent: Extent) -> Result<()> {
    const FINDERS: &str = "jdk/internal/module/SystemModuleFinders";
    const MODULES: &str = "jdk/internal/module/SystemModules";
    static BOOT_LAYER: KnownMethod =
        KnownMethod::new("java/lang/ModuleLayer", "boot", "()Ljava/lang/ModuleLayer;");
    static CONFIGURATION: KnownMethod =
        KnownMethod::new("java/lang/ModuleLayer", "configuration", "()Ljava/lang/module/Configuration;");
    static SYSTEM_MODULES: KnownMethod =
        KnownMethod::new(FINDERS, "systemModules", "(Ljava/lang/String;)Ljdk/internal/module/SystemModules;");
    static HAS_SPLIT_PACKAGES: KnownMethod = KnownMethod::new(MODULES, "hasSplitPackages", "()Z");
    static HAS_INCUBATORS: KnownMethod = KnownMethod::new(MODULES, "hasIncubatorModules", "()Z");
    static FINDER: KnownMethod = KnownMethod::new(
        FINDERS,
        "of",
        "(Ljdk/internal/module/SystemModules;)Ljava/lang/module/ModuleFinder;",
    );
    static MAPPING: KnownMethod = KnownMethod::new(
        "jdk/internal/module/ModuleLoaderMap",
        "mappingFunction",
        "(Ljava/lang/module/Configuration;)Ljava/util/function/Function;",
    );
    static NO_MODULES: KnownMethod = KnownMethod::new("java/util/Set", "of", "()Ljava/util/Set;");
    static LEAVE_LAYER: KnownMethod = KnownMethod::new(LAYER, "archive", "(Ljava/lang/ModuleLayer;)V");
    static LEAVE_GRAPH: KnownMethod = KnownMethod::new(
        GRAPH,
        "archive",
        "(ZZLjava/lang/module/ModuleFinder;Ljava/lang/module/Configuration;Ljava/util/function/Function;\
         Ljava/lang/String;Ljava/util/Set;)V",
    );

    let (layer, modules) = (BOOT_LAYER.call(cx, &[])?, SYSTEM_MODULES.call(cx, &[Value::NULL])?);
    let (splits, incubates) =
        (HAS_SPLIT_PACKAGES.call(cx, &[modules])?, HAS_INCUBATORS.call(cx, &[modules])?);
    match extent {
        Extent::Layer if [splits, incubates].contains(&true.into()) => Ok(()),
        Extent::Layer => LEAVE_LAYER.call(cx, &[layer]).map(drop),
        Extent::Graph => {
            let (finder, graph) = (FINDER.call(cx, &[modules])?, CONFIGURATION.call(cx, &[layer])?);
            let (mapping, added) = (MAPPING.call(cx, &[graph])?, NO_MODULES.call(cx, &[])?);
            LEAVE_GRAPH.call(cx, &[splits, incubates, finder, graph, mapping, Value::NULL, added]).map(drop)
        }
    }
}

fn record(cx: &Scope, extent: Extent) -> Option<Vec<u8>> {
    let root = |&(class, name): &(&str, &str)| {
        let field = vm().loaders.boot().find(class.as_bytes())?.field_named(name.as_bytes())?;
        field.get(cx, field.holder.mirror(cx)).reference()
    };
    let roots: Vec<_> = extent.roots().iter().map(root).collect::<Option<_>>()?;
    let (modules, objects) = if extent == Extent::Layer { Snapshot::take(cx)? } else { Default::default() };
    let bounds = Bounds { heirs: extent.heirs(), omitted: &[CLASS_PATH.field(), LOADER_VALUES.field()] };
    Some(cache::encode(&(Archive::record(cx, &[roots, objects].concat(), bounds)?, modules)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_limit_what_is_taken_from_the_archive() {
        let extent = |options: &[&str]| {
            let options = options.iter().map(|option| option.as_bytes().to_vec()).collect();
            Extent::of(&Options::parse(options, false).unwrap())
        };
        assert_eq!(extent(&["-Dother=1", "-Xmx9m", "-esa"]), Some(Extent::Layer));
        for option in ["--add-opens=a/b=c", "--add-reads=a=b", "-Xbootclasspath/a:x"] {
            assert_eq!(extent(&[option]), Some(Extent::Graph), "{option}");
        }
        for option in ["--add-modules=a", "--patch-module=a=b", "--limit-modules=a", "-Djdk.module.main=a"] {
            assert_eq!(extent(&["--add-opens=a/b=c", option]), None, "{option}");
        }
    }
}
