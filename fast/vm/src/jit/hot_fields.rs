//! Gathers the optimizer's reports on reference fields, and tells the collector which to follow first.

use optimizer::FieldAccesses;
use parking_lot::Mutex;
use policy::Level;
use policy::hot_fields::{Accumulation, Collection, FieldUse, Heat, Ranking, Report};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::Names;
use super::report::Name;
use crate::{ClassRef, MethodRef, World, vm};

#[derive(Default)]
pub(super) struct HotFields(Mutex<Classes>);

#[derive(Default)]
struct Classes {
    fields: FxHashMap<ClassRef, Vec<Heat>>,
    /// Those with reports since they were last ranked.
    dirty: FxHashSet<ClassRef>,
}

impl HotFields {
    /// Takes in a compilation of `method`.
    pub fn report(&self, method: MethodRef, level: Level, uses: &[FieldAccesses], names: &Names) {
        let policy = &vm().jit.policy;
        let patterns = &policy.settings.diagnostics.trace;
        let is_traced = patterns.iter().any(|pattern| pattern.matches(&Name(method).to_string()));
        for &FieldAccesses { class, offset, ref frequencies } in uses {
            let class = names.class(class);
            let (in_hidden_class, is_strong) =
                (class.is_hidden(), class.reference_offsets().contains(&offset));
            let field_use = FieldUse { frequencies, offset, level, in_hidden_class, is_strong };
            let Some(report) = policy.decide(class, &field_use).report else { continue };
            if is_traced {
                trace(class, offset, report);
            }
            let classes = &mut *self.0.lock();
            let fields = classes.fields.entry(class).or_default();
            *fields = policy.decide(class, &Accumulation { fields, report });
            classes.dirty.insert(class);
        }
    }

    pub fn forget_dead_classes(&self) {
        let classes = &mut *self.0.lock();
        classes.fields.retain(|class, _| !class.is_dead());
        classes.dirty.retain(|class| !class.is_dead());
    }
}

fn trace(class: ClassRef, offset: u32, report: Report) {
    if let Some(field) = class.field_at(offset, false) {
        let [name, signature] = [field.name(), field.descriptor()].map(classfile::mutf8::to_string);
        eprintln!("O^O HOT FIELD MARKING: {class} {name} {signature} {}", report.score);
    }
}

/// Before every collection, with the world stopped.
pub(crate) fn collecting(_: &World<'_>) {
    let jit = &vm().jit;
    let Classes { fields, dirty } = &mut *jit.hot_fields.0.lock();
    if !dirty.is_empty() && jit.policy.decide("collection", &Collection { number: jit.bodies.collection() }) {
        for class in dirty.drain() {
            class.header().select_hot_slots(&jit.policy.decide(class, &Ranking { fields: &fields[&class] }));
        }
    }
}
