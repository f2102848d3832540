//! The only way in which compilers see the VM.
//!
//! Questions and answers are plain data. Answering never loads or initializes a class and never runs
//! Java: what would need that is answered with `None`. A [`Session`] memoizes, so a compilation is a
//! pure function of its [`Session::transcript`].

use std::sync::Arc;

use classfile::{BasicType, ClassImage};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::call::Shape;
use crate::class::Layout;
use crate::ids::{IdMap, Ids};
use crate::link::Dispatch;
use crate::method::HandlePrimitive;
use crate::profile::{Failure, MethodProfile};
use crate::{ClassId, MethodId, ObjectId};

/// What an answer means for code that was compiled from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reliance {
    /// Stays true in this process, unless it is `None` or `false`, which only ever cost speed.
    Fact,
    /// If it is `Some`, installation rechecks it and the VM invalidates the code when it breaks.
    Assumption,
    /// Never checked.
    Hint,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassFacts {
    /// In internal form, such as `java/lang/String` or `[I`.
    pub name: Box<[u8]>,
    pub layout: Layout,
    pub access_flags: u16,
    pub superclass: Option<ClassId>,
    /// Arrays: the element type, and the component's class.
    pub component: Option<(BasicType, ClassId)>,
    pub instance_size: u32,
    pub display_offset: u8,
    /// No other class can be a subtype: a final class, or an array of such or of a primitive.
    pub is_exact: bool,
    pub is_primitive: bool,
    pub has_finalizer: bool,
    /// Defined by the boot loader, so that its name identifies it.
    pub is_boot: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodFacts {
    pub class: ClassId,
    /// Verified or trusted, and free of `jsr`.
    pub image: ClassImage,
    /// Among the image's methods.
    pub index: u16,
    pub shape: Shape,
    /// Annotations such as `@ForceInline` count only if this is set.
    pub is_privileged: bool,
    /// The VM runs faster code in place of the bytecode, which is therefore not to be inlined.
    pub is_substituted: bool,
    pub primitive: Option<HandlePrimitive>,
    /// How a virtual or interface call of this method finds its target, with `MethodHeader::table_offset`.
    pub dispatch: Dispatch,
    pub table_offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldFacts {
    /// The declaring class. A static field is in its mirror, and needs it initialized.
    pub holder: ClassId,
    pub offset: i32,
    pub ty: BasicType,
    pub is_static: bool,
    pub is_volatile: bool,
    pub is_final: bool,
    /// Never changes after initialization: static finals, and trusted instance finals.
    pub is_constant: bool,
    /// `@Stable`: never changes once it is not zero, nor do the elements of its declared dimensions.
    pub is_stable: bool,
}

/// A [`CallLink`](crate::link::CallLink). A static callee's class may still need initialization.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallFacts {
    pub method: MethodId,
    /// The class that the instruction names.
    pub named_class: ClassId,
    /// `Interface` goes through the table of the method's own class.
    pub dispatch: Dispatch,
    pub table_offset: u32,
    pub receiver_bound: Option<ClassId>,
    pub appendix: Option<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    Int(i32),
    Long(i64),
    /// Bits, so that every NaN equals itself.
    Float(u32),
    Double(u64),
    Null,
    Object(ObjectId),
}

macro_rules! questions {
    ($($(#[$doc:meta])* $reliance:ident $variant:ident $name:ident($($arg:ident: $ty:ty),*) -> $answer:ty;)*) => {
        /// Answers a compiler's questions: a VM, a recording or a test's own world.
        pub trait Oracle {
            $($(#[$doc])* fn $name(&mut self, $($arg: $ty),*) -> $answer;)*
        }

        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Question { $($variant { $($arg: $ty),* },)* }

        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Answer { $($variant($answer),)* }

        impl Question {
            pub fn reliance(&self) -> Reliance {
                match self { $(Self::$variant { .. } => Reliance::$reliance,)* }
            }

            pub fn ask(&self, oracle: &mut dyn Oracle) -> Answer {
                match self.clone() { $(Self::$variant { $($arg),* } => Answer::$variant(oracle.$name($($arg),*)),)* }
            }
        }

        impl Oracle for Session<'_> {
            $(fn $name(&mut self, $($arg: $ty),*) -> $answer {
                match self.answer(Question::$variant { $($arg),* }) {
                    Answer::$variant(answer) => answer.clone(),
                    _ => unreachable!("an answer has its question's variant"),
                }
            })*
        }

        impl<F: FnMut(Question) -> Answer> Oracle for Relay<F> {
            $(fn $name(&mut self, $($arg: $ty),*) -> $answer {
                match self.0(Question::$variant { $($arg),* }) {
                    Answer::$variant(answer) => answer,
                    _ => unreachable!("an answer has its question's variant"),
                }
            })*
        }

        impl Answer {
            /// Whether it is the kind of answer that the question has.
            pub fn suits(&self, question: &Question) -> bool {
                matches!((question, self), $((Question::$variant { .. }, Self::$variant(_)))|*)
            }
        }

        impl Ids for Question {
            fn map_ids(&mut self, map: &mut IdMap<'_>) {
                match self { $(Self::$variant { $($arg),* } => { $($arg.map_ids(map);)* })* }
            }
        }

        impl Ids for Answer {
            fn map_ids(&mut self, map: &mut IdMap<'_>) {
                match self { $(Self::$variant(answer) => answer.map_ids(map),)* }
            }
        }
    };
}

questions! {
    Fact Method method(method: MethodId) -> Arc<MethodFacts>;
    Fact Class class(class: ClassId) -> Arc<ClassFacts>;
    /// A class of the boot loader by its internal name, arrays included.
    Fact BootClass boot_class(name: Box<[u8]>) -> Option<ClassId>;
    Fact ArrayClass array_class(component: ClassId) -> Option<ClassId>;
    Fact IsSubtype is_subtype(sub: ClassId, sup: ClassId) -> bool;
    Fact IsInitialized is_initialized(class: ClassId) -> bool;

    /// The class at a constant-pool index of `from`, if it is loaded and accessible.
    Fact ResolveClass resolve_class(from: ClassId, index: u16) -> Option<ClassId>;
    /// The class of a parameter (from 0, without the receiver), or with `None` of the result.
    Fact SignatureClass signature_class(method: MethodId, parameter: Option<u8>) -> Option<ClassId>;
    /// The field of the instruction, if it links without error.
    Fact ResolveField resolve_field(method: MethodId, bytecode_index: u32) -> Option<FieldFacts>;
    /// The target of any invoke instruction, if it links without error.
    Fact ResolveCall resolve_call(method: MethodId, bytecode_index: u32) -> Option<CallFacts>;
    /// What `ldc` of this index gives.
    Fact ResolveConstant resolve_constant(from: ClassId, index: u16) -> Option<Constant>;
    /// What a dispatched call of `method` runs on an instance of exactly `receiver`, unless that throws.
    Fact Select select(receiver: ClassId, method: MethodId) -> Option<MethodId>;
    /// A field that `class` declares, by name.
    Fact FieldNamed field_named(class: ClassId, name: Box<[u8]>) -> Option<FieldFacts>;
    /// The declared or inherited instance field at an offset, or the class's own static one.
    Fact FieldAt field_at(class: ClassId, offset: i32, is_static: bool) -> Option<FieldFacts>;
    /// The declared class of a reference field, if that is loaded. An interface here promises nothing.
    Fact FieldClass field_class(field: FieldFacts) -> Option<ClassId>;

    Fact Mirror mirror(class: ClassId) -> ObjectId;
    /// The class that a `java.lang.Class` stands for.
    Fact Mirrored mirrored(object: ObjectId) -> Option<ClassId>;
    Fact ObjectClass object_class(object: ObjectId) -> ClassId;
    Fact ArrayLength array_length(array: ObjectId) -> Option<i32>;
    /// The value of a constant field, or of a stable one that is set. A static's object is the mirror.
    Fact FieldValue field_value(object: ObjectId, field: FieldFacts) -> Option<Constant>;
    /// An element, if it is not zero, of an array that the asker knows to be stable.
    Fact StableElement stable_element(array: ObjectId, index: i32) -> Option<Constant>;
    /// The method that `invokeBasic` on this method handle runs.
    Fact HandleTarget handle_target(handle: ObjectId) -> Option<MethodId>;
    /// The method of a resolved `MemberName`.
    Fact MemberTarget member_target(member: ObjectId) -> Option<MethodId>;

    /// The one method that a dispatched call of `method` selects in all concrete subtypes of `receiver`.
    Assumption UniqueTarget unique_target(receiver: ClassId, method: MethodId) -> Option<MethodId>;
    /// The one concrete class among `class` and its subtypes.
    Assumption UniqueConcrete unique_concrete(class: ClassId) -> Option<ClassId>;
    /// The present target of a `CallSite`.
    Assumption CallSiteTarget call_site_target(site: ObjectId) -> Option<ObjectId>;

    /// `None` if the method has never run with profiling.
    Hint Profile profile(method: MethodId) -> Option<Arc<MethodProfile>>;
    Hint Failures failures(method: MethodId) -> Arc<[Failure]>;
    /// The bytes of the method's own optimized code, if it has some.
    Hint OptimizedSize optimized_size(method: MethodId) -> Option<u32>;
    /// How often a guarded method handle's test has failed and held, from the array in which it counts that.
    Hint TestCounts test_counts(counters: ObjectId) -> Option<[u32; 2]>;
    /// Whether some concrete subtype of the method's class may select another.
    Hint IsOverridden is_overridden(method: MethodId) -> bool;
    /// If just one of the methods that subtypes of `receiver` select has been compiled: a class that selects it.
    Hint OnlyCompiled only_compiled(receiver: ClassId, method: MethodId) -> Option<ClassId>;
    Hint HasSubtypes has_subtypes(class: ClassId) -> bool;
    Hint IsStartingUp is_starting_up() -> bool;
}

/// An oracle made of one function, whose answers must [suit](Answer::suits) their questions.
pub struct Relay<F>(pub F);

/// One compilation's view of an oracle: each question is put once, and recorded.
pub struct Session<'a> {
    oracle: &'a mut dyn Oracle,
    asked: FxHashMap<Question, usize>,
    transcript: Vec<(Question, Answer)>,
}

impl<'a> Session<'a> {
    pub fn new(oracle: &'a mut dyn Oracle) -> Self {
        Self { oracle, asked: FxHashMap::default(), transcript: Vec::new() }
    }

    fn answer(&mut self, question: Question) -> &Answer {
        let index = *self.asked.entry(question).or_insert_with_key(|question| {
            self.transcript.push((question.clone(), question.ask(self.oracle)));
            self.transcript.len() - 1
        });
        &self.transcript[index].1
    }

    /// The questions and their answers, in the order in which they were first asked.
    pub fn transcript(self) -> Vec<(Question, Answer)> {
        self.transcript
    }
}
