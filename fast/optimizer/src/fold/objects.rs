//! Folding what the VM knows about classes and constant objects.

use abi::question::FieldFacts;
use abi::{ClassId, ObjectId, Symbol, class, object};
use ir::{Access, Alias, Condition, Constant, Kind, Op, Storage, Value};

use super::{Bound, Folder, Range};

impl Folder<'_> {
    /// Lets loads of this field have its class, and fold if it is constant or stable.
    pub fn note_field(&mut self, field: FieldFacts) {
        let alias = if field.is_static { Alias::Static(field.holder) } else { Alias::Field(field.holder) };
        self.fields.insert((alias, field.offset), field);
    }

    /// Whether a field keeps the value that it was given.
    pub(crate) fn is_constant_field(&self, access: Access) -> bool {
        self.fields
            .get(&(access.alias, access.offset))
            .is_some_and(|field| field.is_constant && !field.is_static)
    }

    fn loaded_from(&self, value: Value, alias: Alias, offset: i32) -> Option<Value> {
        let is_match = |access: Access| (access.alias, access.offset, access.scale) == (alias, offset, None);
        matches!(self.graph[value].op, Op::Load(access) if is_match(access))
            .then(|| self.graph.inputs(value)[0])
    }

    /// The object whose class word this is.
    fn described_by(&self, word: Value) -> Option<Value> {
        self.loaded_from(word, Alias::ClassWord, object::CLASS)
    }

    /// The class word that a mirror was loaded from.
    pub(super) fn mirrored_word(&self, mirror: Value) -> Option<Value> {
        let slot = self.loaded_from(mirror, Alias::Fixed, 0)?;
        self.loaded_from(slot, Alias::Fixed, class::MIRROR).filter(|&word| self.graph.kind(word) == Kind::Int)
    }

    pub(super) fn class_words_of_mirrors(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        let word = self.mirrored_word(a)?;
        let other = self.mirrored_word(b).or_else(|| {
            let class = self.oracle.mirrored(self.constant_object(b)?)?;
            Some(self.class_word(class))
        });
        Some((word, other?))
    }

    fn constant_object(&self, value: Value) -> Option<ObjectId> {
        if let Constant::Object(object) = self.graph.constant(value)? { Some(object) } else { None }
    }

    pub(super) fn fold_load(&mut self, access: Access, address: &[Value]) -> Option<Value> {
        let base = address[0];
        match access.alias {
            Alias::ClassWord => {
                if matches!(self.graph[base].op, Op::New { .. } | Op::NewArray { .. }) {
                    return Some(self.graph.inputs(base)[0]);
                }
                let bound = self.class_of(base).filter(|bound| bound.is_exact)?;
                Some(self.class_word(bound.class))
            }
            Alias::Length => {
                if let (Op::NewArray { .. }, &[_, length]) = (self.graph[base].op, self.graph.inputs(base)) {
                    self.refine_range(length, Range::LENGTH);
                    return Some(length);
                }
                let length = self.oracle.array_length(self.constant_object(base)?)?;
                Some(self.int(length))
            }
            Alias::Method(method) => {
                let is_table = self.graph[base].op == Op::InterfaceMethods;
                let receiver = self.named_class(if is_table { self.graph.inputs(base)[0] } else { base })?;
                let target = self.oracle.select(receiver, method)?;
                Some(self.symbol(Symbol::Method(target)))
            }
            Alias::Fixed if access.scale.is_none() => self.fold_fixed(access, base),
            Alias::Field(_) if self.graph[base].op == Op::Boxed => {
                let &[class, value, _] = self.graph.inputs(base) else { return None };
                let is_own = Some(access.alias) == self.named_class(class).map(Alias::Field);
                let is_value =
                    (access.offset, access.storage.kind()) == (object::BOXED_VALUE, self.graph.kind(value));
                (is_own && is_value).then_some(value)
            }
            Alias::Field(_) | Alias::Static(_) => self.fold_field(access, self.constant_object(base)?),
            Alias::Element(_) => self.fold_element(access, self.constant_object(base)?, address.get(1)),
            _ => None,
        }
    }

    fn fold_fixed(&mut self, access: Access, base: Value) -> Option<Value> {
        if let Op::Symbol(Symbol::Object(object)) = self.graph[base].op {
            return Some(self.constant(Constant::Object(object)));
        }
        if self.graph.kind(base) == Kind::Reference {
            if access.offset != object::mirror::CLASS {
                return None;
            }
            return self.mirrored_word(base).or_else(|| {
                let class = self.oracle.mirrored(self.constant_object(base)?)?;
                Some(self.class_word(class))
            });
        }
        let class = self.named_class(base)?;
        let facts = self.oracle.class(class);
        Some(match access.offset {
            class::MIRROR => {
                let mirror = self.oracle.mirror(class);
                self.symbol(Symbol::Object(mirror))
            }
            class::COMPONENT => match facts.component {
                Some((_, component)) => self.class_word(component),
                None => self.int(0),
            },
            class::LAYOUT if access.storage.size_shift() == 0 => self.int(facts.layout as i32),
            class::ELEMENT_SHIFT => self.int(object::size_shift(facts.component?.0) as i32),
            class::DISPLAY_OFFSET => self.int(facts.display_offset.into()),
            class::INSTANCE_SIZE => self.int(facts.instance_size as i32),
            class::ACCESS_FLAGS => self.int(facts.access_flags.into()),
            class::IS_PRIMITIVE => self.int(facts.is_primitive.into()),
            class::HAS_FINALIZER => self.int(facts.has_finalizer.into()),
            _ => return None,
        })
    }

    fn fold_field(&mut self, access: Access, object: ObjectId) -> Option<Value> {
        let field = *self.fields.get(&(access.alias, access.offset))?;
        if !(field.is_constant || field.is_stable) || access.storage != Storage::of(field.ty) {
            return None;
        }
        // Code that never runs may apply a field to an object that lacks it.
        if !field.is_static {
            let class = self.oracle.object_class(object);
            self.oracle.is_subtype(class, field.holder).then_some(())?;
        }
        let value = self.oracle.field_value(object, field)?;
        if field.is_stable
            && field.ty == abi::BasicType::Reference
            && let Some(declared) = self.oracle.field_class(field)
        {
            self.note_stable(value, declared);
        }
        Some(self.constant(value))
    }

    /// Stability reaches as deep as the declared type has dimensions. An array in a stable `Object` may change.
    fn note_stable(&mut self, value: Constant, declared: ClassId) {
        if let Constant::Object(array) = value
            && let Some((_, component)) = self.oracle.class(declared).component
        {
            self.stable_arrays.insert(array, component);
        }
    }

    fn fold_element(&mut self, access: Access, array: ObjectId, index: Option<&Value>) -> Option<Value> {
        let declared = *self.stable_arrays.get(&array)?;
        let class = self.oracle.object_class(array);
        let (ty, _) = self.oracle.class(class).component?;
        let scaled = index.map_or(Some(0), |&index| self.graph.integer(index))? << access.scale.unwrap_or(0);
        let offset = scaled.checked_add((access.offset - object::ARRAY_ELEMENTS).into())?;
        let size = 1 << access.storage.size_shift();
        if access.storage != Storage::of(ty) || offset % size != 0 {
            return None;
        }
        let index = i32::try_from(offset / size).ok()?;
        (0..self.oracle.array_length(array)?).contains(&index).then_some(())?;
        let value = self.oracle.stable_element(array, index)?;
        self.note_stable(value, declared);
        Some(self.constant(value))
    }

    pub(super) fn fold_subtype_test(&mut self, offset: Option<u8>, sub: Value, sup: Value) -> Option<Value> {
        if sub == sup {
            return Some(self.int(1));
        }
        let wanted = self.named_class(sup)?;
        let facts = self.oracle.class(wanted);
        let is_object = facts.is_boot && *facts.name == *b"java/lang/Object";
        let known = match (self.named_class(sub), self.described_by(sub)) {
            (Some(class), _) => Some(self.oracle.is_subtype(class, wanted)),
            (_, Some(_)) if is_object => Some(true),
            (_, Some(object)) => self.is_instance(object, wanted),
            _ => None,
        };
        match known {
            Some(holds) => Some(self.int(holds.into())),
            None if facts.is_exact => Some(self.compare(Condition::Eq, sub, sup)),
            None if offset.is_none() => {
                Some(self.add(Op::IsSubtype(Some(facts.display_offset)), Kind::Int, &[sub, sup]))
            }
            None => None,
        }
    }

    /// Whether an object that is not null is an instance of `class`, if that is known.
    pub fn is_instance(&mut self, object: Value, class: ClassId) -> Option<bool> {
        let bound = self.class_of(object)?;
        if self.oracle.is_subtype(bound.class, class) {
            return Some(true);
        }
        let may_overlap = !bound.is_exact
            && (self.oracle.is_subtype(class, bound.class)
                || self.has_interface_element(class)
                || self.has_interface_element(bound.class));
        (!may_overlap).then_some(false)
    }

    /// Whether two class words or method addresses are the same, if that is known.
    pub(super) fn same_class(&mut self, a: Value, b: Value) -> Option<bool> {
        if let (Op::Symbol(Symbol::Method(a)), Op::Symbol(Symbol::Method(b))) =
            (self.graph[a].op, self.graph[b].op)
        {
            return Some(a == b);
        }
        let class = self.named_class(b)?;
        if let Some(other) = self.named_class(a) {
            return Some(other == class);
        }
        let bound = self.class_of(self.described_by(a)?)?;
        if bound.is_exact {
            return Some(bound.class == class);
        }
        (!self.oracle.is_subtype(class, bound.class)).then_some(false)
    }

    /// Learns an object's class from a test of its class word.
    pub(super) fn learn_class(&mut self, condition: Condition, a: Value, b: Value) {
        let (word, class, is_exact) = match (condition, self.graph[a].op, self.graph.inputs(a)) {
            (Condition::Ne, Op::IsSubtype(_), &[sub, sup]) if self.graph.integer(b) == Some(0) => {
                (sub, sup, false)
            }
            (Condition::Eq, ..) => (a, b, true),
            _ => return,
        };
        if let Some(object) = self.described_by(word)
            && let Some(class) = self.named_class(class)
        {
            self.refine_class(object, Bound { class, is_exact });
        }
    }
}
