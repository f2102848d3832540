//! All named modules as plain data, which goes with an [archive](crate::object::archive) of their objects.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Descriptor, Grants, LOADER, Module};
use crate::{Loader, Local, Scope, vm};

#[derive(Serialize, Deserialize)]
struct Record {
    descriptor: Descriptor,
    reads: Grants,
    packages: Vec<Box<[u8]>>,
    /// By package.
    exports: Vec<Grants>,
}

/// Its grants name modules by their positions in it.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot(Vec<Record>);

impl Snapshot {
    /// Also gives the modules' objects. `None` if a grant names an unnamed module.
    pub fn take(cx: &Scope) -> Option<(Self, Vec<Local<'_>>)> {
        let loaders = vm().loaders.all();
        let named: Vec<_> = loaders.iter().map(|loader| loader.modules.named.lock()).collect();
        let others = named.iter().flat_map(|named| named.iter().map(AsRef::as_ref));
        let modules: Vec<&Module> = [vm().modules.java_base()].into_iter().chain(others).collect();
        let positions: FxHashMap<u64, u64> = modules.iter().map(|module| module.id).zip(0..).collect();
        let position = |id| positions.get(&id).copied();

        let record = |module: &&Module| {
            let (descriptor, reads) =
                (module.descriptor()?.clone(), module.reads.read().renumbered(position)?);
            Some(Record { descriptor, reads, packages: Vec::new(), exports: Vec::new() })
        };
        let mut records: Vec<_> = modules.iter().map(record).collect::<Option<_>>()?;
        for loader in &loaders {
            for (name, package) in loader.modules.packages.read().iter() {
                let record = &mut records[position(package.module.id)? as usize];
                record.packages.push(name.clone());
                record.exports.push(package.exports.renumbered(position)?);
            }
        }
        Some((Self(records), modules.iter().map(|module| module.object(cx)).collect::<Option<_>>()?))
    }

    /// Defines the modules for the objects that stand for those that [`take`](Self::take) gave. `None` if one
    /// clashes with a module that is there.
    pub fn define(self, cx: &Scope, objects: &[Local<'_>]) -> Option<()> {
        let define = |(record, &object): (&Record, _)| {
            let loader = Loader::of(cx, LOADER.get(cx, object));
            loader.define_module(cx, object, record.descriptor.clone(), record.packages.clone()).ok()
        };
        let modules: Vec<_> = self.0.iter().zip(objects).map(define).collect::<Option<_>>()?;
        let id = |position| Some(modules.get(position as usize)?.id);
        for (module, record) in modules.iter().zip(&self.0) {
            *module.reads.write() = record.reads.renumbered(id)?;
            let mut packages = module.loader.modules.packages.write();
            for (name, exports) in record.packages.iter().zip(&record.exports) {
                packages.get_mut(name)?.exports = exports.renumbered(id)?;
            }
        }
        Some(())
    }
}
