//! Questions about classes, and allocation by reflection.

use abi::body::Speculation;
use abi::class::{self, Layout};
use abi::{Kind, object};
use classfile::{AccessFlags, KnownAnnotations};
use ir::{Access, Alias, Binary, Condition, Op, Order, Storage, Value};

use super::{Call, Parser, Step, Test};
use crate::parse::unit::annotations;

impl Parser<'_, '_, '_> {
    pub(super) fn class_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        Some(match (call.name, call.arguments) {
            ("isArray", &[mirror]) => {
                let class = self.mirrored(mirror);
                let test = self.is_array(class);
                Ok(self.truth(test))
            }
            ("isPrimitive", &[mirror]) => Ok(self.class_field(mirror, Storage::U8, class::IS_PRIMITIVE)),
            ("isHidden", &[mirror]) => Ok(self.class_field(mirror, Storage::U8, class::IS_HIDDEN)),
            ("getModifiers", &[mirror]) => Ok(self.class_field(mirror, Storage::U16, class::MODIFIERS)),
            ("isInterface", &[mirror]) => {
                let flags = self.class_field(mirror, Storage::U16, class::ACCESS_FLAGS);
                let bit = self.folder.binary_with(Binary::And, flags, AccessFlags::INTERFACE.bits().into());
                let test = self.is_set(bit);
                Ok(self.truth(test))
            }
            ("getSuperclass", &[mirror]) => {
                let superclass = self.class_field(mirror, Storage::I32, class::SUPERCLASS);
                let test = self.is_set(superclass);
                self.either(
                    test,
                    0.9,
                    |parser| Ok(parser.mirror_of(superclass)),
                    |parser| Ok(parser.folder.null()),
                )
            }
            ("isInstance", &[mirror, object]) => {
                let (class, test) = (self.mirrored(mirror), self.is_set(object));
                let of_object = |parser: &mut Self| {
                    let test = parser.is_instance(object, class);
                    Ok(parser.truth(test))
                };
                self.either(test, 0.9, of_object, |parser| Ok(parser.folder.int(0)))
            }
            ("cast", &[mirror, object]) if self.may_bet(Speculation::Intrinsic) => self.cast(mirror, object),
            ("isAssignableFrom", &[sup, sub]) => self.with_fallback(call, true, |parser, bailouts| {
                parser.require_set(bailouts, sub)?;
                let classes = [sub, sup].map(|mirror| parser.mirrored(mirror));
                Ok(parser.folder.add(Op::IsSubtype(None), Kind::Int, &classes))
            }),
            ("getClassAccessFlags", &[mirror]) => self.with_fallback(call, true, |parser, bailouts| {
                parser.require_set(bailouts, mirror)?;
                Ok(parser.class_field(mirror, Storage::U16, class::ACCESS_FLAGS))
            }),
            ("getCallerClass", []) => Ok(self.caller_class()?),
            ("getLength", &[array]) => self.with_fallback(call, true, |parser, bailouts| {
                parser.require_set(bailouts, array)?;
                let class = parser.class_word_of(array);
                let test = parser.is_array(class);
                parser.require(bailouts, test)?;
                Ok(parser.length_of(array))
            }),
            ("newArray", &[component, length]) => self.new_array_of(call, component, length),
            _ => return None,
        })
    }

    /// The class word of what a `Class` stands for.
    fn mirrored(&mut self, mirror: Value) -> Value {
        self.load_fixed(Storage::I32, mirror, object::mirror::CLASS)
    }

    pub(super) fn mirror_of(&mut self, class: Value) -> Value {
        let root = self.load_fixed(Storage::I32, class, class::MIRROR);
        let mirror = self.load_fixed(Storage::Root, root, 0);
        self.declare_instance(mirror, "java/lang/Class");
        mirror
    }

    fn class_field(&mut self, mirror: Value, storage: Storage, offset: i32) -> Value {
        let class = self.mirrored(mirror);
        self.load_fixed(storage, class, offset)
    }

    pub(super) fn is_array(&mut self, class: Value) -> Test {
        let layout = self.load_fixed(Storage::U8, class, class::LAYOUT);
        (Condition::Ge, layout, self.folder.int(Layout::ReferenceArray as i32))
    }

    fn cast(&mut self, mirror: Value, object: Value) -> Step<Value> {
        let class = self.mirrored(mirror);
        if !self.always_passes(object, class) {
            let test = self.is_set(object);
            let check = |parser: &mut Self| {
                let (condition, a, b) = parser.is_instance(object, class);
                parser.guard(condition, a, b, Speculation::Intrinsic).map(|()| Value::NONE)
            };
            self.either(test, 0.9, check, |_| Ok(Value::NONE))?;
            self.folder.named_class(class).into_iter().for_each(|class| self.bound_by(object, class));
        }
        Ok(object)
    }

    /// The caller of the current method, if both are inlined here with no frame of reflection between them.
    fn caller_class(&mut self) -> Option<Value> {
        let [.., caller, sensitive] = &self.frames[..] else { return None };
        let facts = &caller.unit.facts;
        let is_plumbing = [&b"java/lang/invoke/"[..], b"java/lang/reflect/", b"jdk/internal/reflect/"]
            .iter()
            .any(|package| facts.image.name().starts_with(package));
        let is_sensitive = annotations(&sensitive.unit.facts).contains(KnownAnnotations::CALLER_SENSITIVE);
        let class = facts.class;
        (is_sensitive && !is_plumbing).then(|| self.mirror(class))
    }

    fn new_array_of(&mut self, call: Call<'_>, mirror: Value, length: Value) -> Step<Value> {
        self.with_fallback(call, false, |parser, bailouts| {
            parser.require_set(bailouts, mirror)?;
            parser.require_int(bailouts, Condition::Ge, length, 0)?;
            let component = parser.mirrored(mirror);
            let known =
                parser.folder.named_class(component).and_then(|class| parser.oracle().array_class(class));
            let (class, element) = match known {
                Some(class) => (parser.folder.class_word(class), parser.oracle().class(class).component),
                None => {
                    let access =
                        Access::at(Storage::I32, class::ARRAY_CLASS, Alias::Vm).ordered(Order::Acquire);
                    (parser.load(access, &[component]), None)
                }
            };
            parser.require_set(bailouts, class)?;
            Ok(parser.allocate_array(class, element.map(|(ty, _)| ty), length))
        })
    }

    pub(super) fn allocate_instance(&mut self, call: Call<'_>) -> Step<Value> {
        let mirror = call.arguments[1];
        self.with_fallback(call, false, |parser, bailouts| {
            parser.require_set(bailouts, mirror)?;
            let class = parser.mirrored(mirror);
            parser.require_inline_allocation(bailouts, class)?;
            Ok(parser.allocate(class))
        })
    }

    /// Turns away all but initialized, concrete classes of plain instances without finalizers.
    pub(super) fn require_inline_allocation(&mut self, bailouts: &mut super::Bailouts, class: Value) -> Step {
        if self.folder.named_class(class).and_then(|class| self.inline_size(class)).is_some() {
            return Ok(());
        }
        let layout = self.load_fixed(Storage::U8, class, class::LAYOUT);
        self.require_int(bailouts, Condition::Eq, layout, Layout::Instance as i32)?;
        let size = self.load(Access::at(Storage::I32, class::ALLOCATION_SIZE, Alias::Vm), &[class]);
        self.require_int(bailouts, Condition::Ne, size, class::SLOW_ALLOCATION as i32)
    }
}
