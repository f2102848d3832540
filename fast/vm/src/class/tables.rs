//! Virtual and interface tables: overriding (JVMS 5.4.5) and selection (5.4.6).

use std::cell::LazyCell;
use std::sync::atomic::{AtomicU32, Ordering};

use abi::class::VIRTUAL_TABLE;
use abi::link::Dispatch;
use classfile::{ClassImage, Signature};
use smallvec::SmallVec;

use super::{Class, ClassRef, package_of};
use crate::method::Synthetic;
use crate::{LoaderRef, Method, MethodRef};

/// What a class's methods add to its superclass's virtual table.
#[derive(Default)]
pub(super) struct Plan {
    /// By method: how it is called, and its table offset.
    pub dispatch: Vec<(Dispatch, u32)>,
    /// (position in the virtual table, method)
    pub entries: Vec<(usize, u16)>,
    pub virtual_length: usize,
    pub interface_methods: u32,
}

impl Plan {
    pub(super) fn new(image: Option<&ClassImage>, loader: LoaderRef, superclass: Option<ClassRef>) -> Self {
        let virtual_length = superclass.map_or(0, |class| class.virtual_table.len());
        let Some(image) = image else { return Self { virtual_length, ..Self::default() } };
        let dispatch = vec![(Dispatch::Direct, 0); image.method_count().into()];
        let mut plan = Self { dispatch, virtual_length, ..Self::default() };

        if image.flags().is_interface() {
            for method in image.methods().filter(|method| method.is_dispatched()) {
                plan.dispatch[usize::from(method.index())] =
                    (Dispatch::Interface, 4 * plan.interface_methods);
                plan.interface_methods += 1;
            }
            return plan;
        }
        let mut inherited = vec![None; plan.dispatch.len()];
        superclass.inspect(|superclass| plan.add_overrides(image, loader, superclass, &mut inherited));
        let may_be_overridden =
            |method: classfile::Method<'_>| !method.flags().is_final() && !image.flags().is_final();
        for method in image.methods().filter(|&method| method.is_dispatched() && may_be_overridden(method)) {
            // Other packages override a package-private method's inherited entry, but not the method.
            let is_open = method.flags().is_public() || method.flags().is_protected();
            let position = inherited[usize::from(method.index())].filter(|_| is_open).unwrap_or_else(|| {
                plan.entries.push((plan.virtual_length, method.index()));
                plan.virtual_length += 1;
                plan.virtual_length - 1
            });
            plan.dispatch[usize::from(method.index())] =
                (Dispatch::Virtual, VIRTUAL_TABLE as u32 + 4 * position as u32);
        }
        plan
    }

    fn add_overrides(
        &mut self,
        image: &ClassImage,
        loader: LoaderRef,
        superclass: ClassRef,
        inherited: &mut [Option<usize>],
    ) {
        let package = package_of(image.name());
        for position in 0..superclass.virtual_table.len() {
            let Some(above) = superclass.virtual_entry(position) else { continue };
            let overrides = |own: &classfile::Method<'_>| {
                own.is_dispatched() && own.signature() == above.info().signature()
            };
            let own = image.methods_with_key(above.key).find(overrides);
            // Overriding is transitive, so any method that has held this entry will do.
            let holders = || superclass.superclasses().map_while(|class| class.virtual_entry(position));
            if let Some(own) =
                own.filter(|_| holders().any(|method| method.is_overridable_from(loader, package)))
            {
                self.entries.push((position, own.index()));
                inherited[usize::from(own.index())] = Some(position);
            }
        }
    }
}

impl Method {
    pub(crate) fn is_overridable_from(&self, loader: LoaderRef, package: &[u8]) -> bool {
        let (flags, class) = (self.flags(), self.class());
        flags.is_public()
            || flags.is_protected()
            || !flags.is_private() && class.loader == loader && class.package() == package
    }
}

/// The present version of the method in a table's entry, which has been filled.
#[inline]
fn method_in(entry: &AtomicU32) -> MethodRef {
    // SAFETY: a table holds methods of its class and that one's supertypes.
    unsafe { Method::from_address(entry.load(Ordering::Relaxed)) }.current()
}

/// Those of one signature's interface methods that no other overrides.
fn most_specific(candidates: SmallVec<[MethodRef; 4]>) -> SmallVec<[MethodRef; 4]> {
    let is_hidden = |method: MethodRef| {
        candidates.iter().any(|&other| other != method && other.class().is_subtype_of(method.class()))
    };
    candidates.iter().copied().filter(|&method| !is_hidden(method)).collect()
}

/// The one maximally specific method that has code, or else an abstract one.
fn only_default(candidates: &[MethodRef]) -> Result<Option<MethodRef>, Synthetic> {
    let mut defaults = candidates.iter().filter(|method| !method.flags().is_abstract());
    match (defaults.next(), defaults.next()) {
        (Some(_), Some(_)) => Err(Synthetic::ConflictingDefaults),
        (default, _) => Ok(default.or(candidates.first()).copied()),
    }
}

impl Class {
    fn virtual_entry(&self, position: usize) -> Option<MethodRef> {
        self.virtual_table.get(position).map(method_in)
    }

    /// Replaces the obsolete methods in the tables, which spares calls a detour.
    pub(super) fn refresh_tables(&self) {
        let of_interfaces = self.interface_methods().filter_map(|method| self.interface_entry(method));
        // The interface tables are empty until the class links.
        for entry in
            self.virtual_table.iter().chain(of_interfaces).filter(|entry| entry.load(Ordering::Relaxed) != 0)
        {
            entry.store(method_in(entry).address(), Ordering::Relaxed);
        }
    }

    /// The methods that the interface tables have entries for.
    fn interface_methods(&self) -> impl Iterator<Item = MethodRef> {
        let methods = self.all_interfaces().filter(|_| self.is_concrete()).flat_map(Self::methods);
        methods.filter(|method| method.dispatch() == Dispatch::Interface)
    }

    /// Each (inherited method, method of this class that replaces it).
    pub(super) fn overrides(&self) -> impl Iterator<Item = (MethodRef, MethodRef)> {
        let pair =
            |position| Some((self.superclass?.virtual_entry(position)?, self.virtual_entry(position)?));
        (0..).map_while(pair).filter(|(above, own)| above != own)
    }

    /// What a dispatched call of `method` runs on an instance of this class, which must be linked.
    /// `None` if this is no subtype of the method's class. The result may be one that only throws.
    pub fn select(&'static self, method: MethodRef) -> Option<MethodRef> {
        if !self.is_subtype_of(method.class()) {
            return None;
        }
        let offset = method.header().table_offset;
        match method.dispatch() {
            Dispatch::Direct => Some(method.current()),
            Dispatch::Virtual => self.virtual_entry((offset - VIRTUAL_TABLE as u32) as usize / 4),
            Dispatch::Interface => match self.interface_entry(method) {
                Some(entry) => Some(method_in(entry)),
                None => {
                    let default = || self.default_method(method.info().signature());
                    Some(self.select_by_signature(method, default).unwrap_or(method))
                }
            },
        }
    }

    /// Only concrete classes have interface tables.
    fn interface_entry(&self, method: &Method) -> Option<&AtomicU32> {
        let table =
            self.supertype_entry(method.class()).map(|entry| entry.methods).filter(|&table| table != 0)?;
        // SAFETY: the table has an entry for each dispatched method of the interface.
        Some(unsafe { AtomicU32::from_ptr((table + method.header().table_offset) as usize as *mut u32) })
    }

    fn select_by_signature(
        &'static self,
        method: MethodRef,
        default: impl FnOnce() -> Result<Option<MethodRef>, Synthetic>,
    ) -> Result<MethodRef, Synthetic> {
        let signature = method.info().signature();
        let mut declared = self.superclasses().filter_map(|class| class.method_with(signature));
        match declared.find(|found| !found.flags().is_static() && !found.flags().is_private()) {
            Some(found) if found.flags().is_public() => Ok(found),
            Some(_) => Err(Synthetic::NotPublic),
            None => Ok(default()?.unwrap_or(method)),
        }
    }

    /// The maximally specific superinterface methods with this signature.
    pub(crate) fn maximally_specific(&self, signature: Signature<'_>) -> SmallVec<[MethodRef; 4]> {
        let candidates = self.all_interfaces().filter_map(|interface| interface.method_with(signature));
        most_specific(candidates.filter(|method| method.dispatch() == Dispatch::Interface).collect())
    }

    pub(crate) fn default_method(&self, signature: Signature<'_>) -> Result<Option<MethodRef>, Synthetic> {
        only_default(&self.maximally_specific(signature))
    }

    /// Fills the interface tables, and gives each (interface method, selected method) to `check`.
    /// `None` means that low memory is exhausted. Racing threads store equivalent entries.
    pub(super) fn fill_interface_tables(
        &'static self,
        mut check: impl FnMut(MethodRef, MethodRef),
    ) -> Option<()> {
        // Asking every interface about every method would be quadratic.
        let by_key = LazyCell::new(|| {
            let mut methods: Vec<_> = self.interface_methods().collect();
            methods.sort_by_key(|method| method.key);
            methods
        });
        for method in self.interface_methods() {
            let default = || {
                let alike = by_key[by_key.partition_point(|other| other.key < method.key)..].iter().copied();
                let alike = alike.take_while(|other| other.key == method.key);
                only_default(&most_specific(
                    alike.filter(|other| other.info().signature() == method.info().signature()).collect(),
                ))
            };
            let selected = match self.select_by_signature(method, default) {
                Ok(selected) => selected,
                Err(reason) => self.synthesize(method, reason, method.shape().clone())?,
            };
            check(method, selected);
            self.interface_entry(method)?.store(selected.address(), Ordering::Relaxed);
        }
        Some(())
    }

    /// A method that lasts as long as this class.
    pub(crate) fn synthesize(
        &self,
        model: &Method,
        reason: Synthetic,
        shape: abi::call::Shape,
    ) -> Option<MethodRef> {
        let method = self.arena.put(Method::synthesized(model, reason, shape))?;
        self.first_edition().linkage.lock().own(method);
        Some(method)
    }
}
