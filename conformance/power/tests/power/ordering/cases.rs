//! The methods to run, and what each owes to other threads.

use abi::link::{self, field};
use abi::{BasicType, Kind, class};
use classfile::builder::{ClassBuilder, CodeBuilder};
use classfile::bytecode::opcode::*;
use classfile::{AccessFlags, ReferenceKind};

use super::judge::Duty::{self, *};
use super::machine::Tier::{self, *};
use super::machine::*;
use crate::world::{Knowledge, UNSAFE, World};

const OBJECT: &str = "Ljava/lang/Object;";
/// In the order of `BasicType::ALL`: the word in `Unsafe`'s names, and the descriptor.
const TYPES: [(&str, &str); 9] = [
    ("Boolean", "Z"),
    ("Byte", "B"),
    ("Char", "C"),
    ("Short", "S"),
    ("Int", "I"),
    ("Long", "J"),
    ("Float", "F"),
    ("Double", "D"),
    ("Reference", OBJECT),
];
const JAVA_TIERS: [Tier; 3] = [Interpreter, Cold, Optimizer];
/// Each way in which an instruction can find what it names.
const LINKAGES: [(Tier, Knowledge); 6] = [
    (Interpreter, Knowledge::Nothing),
    (Cold, Knowledge::Nothing),
    (Cold, Knowledge::All),
    (Optimizer, Knowledge::Nothing),
    (Optimizer, Knowledge::Uninitialized),
    (Optimizer, Knowledge::All),
];

fn types() -> impl Iterator<Item = (BasicType, &'static str, &'static str)> {
    BasicType::ALL.into_iter().zip(TYPES).map(|(ty, (name, descriptor))| (ty, name, descriptor))
}

fn mark<'a, 'b>(code: &'a mut CodeBuilder<'b>, number: i32) -> &'a mut CodeBuilder<'b> {
    code.op(ALOAD_1).int(number).ops(&[ICONST_0, IASTORE])
}

/// Zero, or the receiver.
fn push_value(code: &mut CodeBuilder<'_>, kind: Kind) {
    code.op([ICONST_0, LCONST_0, FCONST_0, DCONST_0, ALOAD_0][kind as usize]);
}

#[derive(Default)]
struct Cases(Vec<Case>);

impl Cases {
    fn add(
        &mut self,
        name: &str,
        (tier, knowledge): (Tier, Knowledge),
        class: &ClassBuilder,
        duties: Vec<Duty>,
    ) -> &mut Case {
        let (name, world) = (format!("{name} ({tier:?}, {knowledge:?})"), World::new(class, knowledge));
        self.0.push(Case { name, tier, world, link: Link::Class, field: 0, is_inflated: false, duties });
        self.0.last_mut().unwrap()
    }

    /// `body` runs between two marks. What it leaves on the stack is returned, so that it is not optimized away.
    fn between_marks(result: &str, body: impl FnOnce(&mut CodeBuilder<'_>)) -> ClassBuilder {
        let mut class = ClassBuilder::new(UNSAFE);
        class.method(AccessFlags::PUBLIC, "run", &format!("([I{OBJECT}J){result}"), |code| {
            body(mark(code, 1));
            let kind = classfile::descriptor::result(format!("(){result}").as_bytes()).map(BasicType::kind);
            mark(code, 2).op(kind.map_or(RETURN, |kind| IRETURN + kind as u8));
        });
        class
    }

    fn fields(&mut self) {
        let opcodes = [
            (GETFIELD, field::GET_FIELD),
            (PUTFIELD, field::PUT_FIELD),
            (GETSTATIC, field::GET_STATIC),
            (PUTSTATIC, field::PUT_STATIC),
        ];
        for ((ty, _, descriptor), (opcode, permission)) in
            types().flat_map(|ty| opcodes.map(|opcode| (ty, opcode)))
        {
            let (is_static, is_store) =
                (matches!(opcode, GETSTATIC | PUTSTATIC), matches!(opcode, PUTFIELD | PUTSTATIC));
            for (name, linkage) in
                ["plain", "volatile"].into_iter().flat_map(|name| LINKAGES.map(|it| (name, it)))
            {
                let class = Self::between_marks(if is_store { "V" } else { descriptor }, |code| {
                    code.ops(&[ALOAD_0][..usize::from(!is_static)]);
                    if is_store {
                        push_value(code, ty.kind());
                    }
                    code.field(opcode, UNSAFE, name, descriptor);
                });
                let is_volatile = name == "volatile";
                let initialization = match linkage.1 {
                    Knowledge::Nothing if is_static => Some(Acquires(LINKS)),
                    // A volatile access has a fence of its own, which makes the test's look spare.
                    Knowledge::Uninitialized if is_static && is_volatile => continue,
                    Knowledge::Uninitialized if is_static => Some(Acquires(word(CLASS, class::STATE))),
                    _ => None,
                };
                let barrier = (is_store && ty == BasicType::Reference).then_some(MarksCard(FIELD));
                let duties = [is_volatile.then_some(Volatile(FIELD)), initialization, barrier];
                let bits = permission
                    | (ty as u32) << field::TYPE_SHIFT
                    | if is_volatile { field::VOLATILE } else { 0 };
                let name = format!("opcode {opcode} on a {name} {ty:?}");
                self.add(&name, linkage, &class, duties.into_iter().flatten().collect()).link =
                    Link::Field(bits);
            }
        }
    }

    /// A method of `Unsafe`, as the optimizer inlines it, and as the other tiers call it if it is native. They
    /// run the class library's Java for the others, which ends in those.
    fn unsafe_method(
        &mut self,
        name: &str,
        operands: &[BasicType],
        result: Option<BasicType>,
        is_native: bool,
        duties: &[Duty],
    ) {
        let spell = |ty: BasicType| TYPES[ty as usize].1;
        let (result, has_address) = (result.map_or("V", spell), !name.ends_with("Fence"));
        let parameters = String::from_iter(operands.iter().map(|&ty| spell(ty)));
        let descriptor = if has_address { format!("({OBJECT}J{parameters}){result}") } else { "()V".into() };
        let mut caller = Self::between_marks(result, |code| {
            code.ops(&[ALOAD_0, ALOAD_2, LLOAD_3][..if has_address { 3 } else { 1 }]);
            match operands {
                [BasicType::Reference, _] => _ = code.ops(&[ACONST_NULL, ALOAD_0]),
                _ => operands.iter().for_each(|ty| push_value(code, ty.kind())),
            }
            code.invoke(INVOKEVIRTUAL, UNSAFE, name, &descriptor);
        });
        let mut native = ClassBuilder::new(UNSAFE);
        for class in [&mut caller, &mut native] {
            class.method_with(AccessFlags::PUBLIC | AccessFlags::NATIVE, name, &descriptor, &[]);
        }
        let stores_reference = operands.last() == Some(&BasicType::Reference);
        for (tier, class) in
            [(Optimizer, &caller), (Native, &native)].into_iter().take(1 + usize::from(is_native))
        {
            let all = duties.iter().cloned().chain(stores_reference.then_some(MarksCard(FIELD)));
            self.add(name, (tier, Knowledge::All), class, all.collect());
            if operands.len() == 2 {
                let reading = duties.iter().filter(|duty| !matches!(duty, Releases(_))).cloned();
                self.add(&format!("a failing {name}"), (tier, Knowledge::All), class, reading.collect())
                    .field = 1;
            }
        }
    }

    /// What the access modes of a `VarHandle` call. The bitwise ones are loops around the weak updates.
    fn access_modes(&mut self) {
        let [plain, acquire, release, volatile] =
            [&[][..], &[Acquires(FIELD)], &[Releases(FIELD)], &[Volatile(FIELD)]];
        for (ty, word, _) in types() {
            for (suffix, duties) in
                [("", plain), ("Opaque", plain), ("Acquire", acquire), ("Volatile", volatile)]
            {
                let has_shortcut = suffix == "Volatile" && ty != BasicType::Boolean;
                self.unsafe_method(&format!("get{word}{suffix}"), &[], Some(ty), has_shortcut, duties);
            }
            for (suffix, duties) in
                [("", plain), ("Opaque", plain), ("Release", release), ("Volatile", volatile)]
            {
                self.unsafe_method(&format!("put{word}{suffix}"), &[ty], None, suffix == "Volatile", duties);
            }
            if !matches!(ty, BasicType::Int | BasicType::Long | BasicType::Reference) {
                continue;
            }
            let boolean = Some(BasicType::Boolean);
            self.unsafe_method(&format!("compareAndSet{word}"), &[ty; 2], boolean, true, volatile);
            self.unsafe_method(&format!("weakCompareAndSet{word}Plain"), &[ty; 2], boolean, false, plain);
            for (suffix, duties) in [("", volatile), ("Acquire", acquire), ("Release", release)] {
                self.unsafe_method(
                    &format!("weakCompareAndSet{word}{suffix}"),
                    &[ty; 2],
                    boolean,
                    false,
                    duties,
                );
                self.unsafe_method(
                    &format!("compareAndExchange{word}{suffix}"),
                    &[ty; 2],
                    Some(ty),
                    false,
                    duties,
                );
                for verb in
                    ["getAndSet", "getAndAdd"].into_iter().take(1 + usize::from(ty != BasicType::Reference))
                {
                    self.unsafe_method(&format!("{verb}{word}{suffix}"), &[ty], Some(ty), false, duties);
                }
            }
        }
        for (name, duty) in
            [("loadFence", AcquireFence), ("storeFence", ReleaseFence), ("fullFence", FullFence)]
        {
            self.unsafe_method(name, &[], None, true, &[duty]);
        }
    }

    fn monitors(&mut self) {
        let block = Self::between_marks("V", |code| {
            mark(code.ops(&[ALOAD_0, MONITORENTER]), 3).ops(&[ALOAD_0, MONITOREXIT]);
        });
        let mut method = ClassBuilder::new(UNSAFE);
        method.method(AccessFlags::SYNCHRONIZED, "run", "([I)V", |code| _ = mark(code, 1).op(RETURN));
        for tier in JAVA_TIERS {
            self.add(
                "a synchronized block",
                (tier, Knowledge::All),
                &block,
                vec![Acquires(LOCK), Releases(LOCK)],
            );
            let duties = vec![Acquires(MONITOR_STATE), Releases(MONITOR_STATE)];
            self.add("an inflated monitor", (tier, Knowledge::All), &block, duties).is_inflated = true;
            self.add(
                "a synchronized method",
                (tier, Knowledge::All),
                &method,
                vec![Acquires(LOCK), Releases(LOCK)],
            );
        }
        // The interpreter has one way out for each kind of result.
        for (ty, _, descriptor) in types().skip(4) {
            let mut class = ClassBuilder::new(UNSAFE);
            class.method(AccessFlags::SYNCHRONIZED, "run", &format!("([I){descriptor}"), |code| {
                push_value(mark(code, 1), ty.kind());
                code.op(IRETURN + ty.kind() as u8);
            });
            self.add("a synchronized function", (Interpreter, Knowledge::All), &class, vec![Releases(LOCK)]);
        }
    }

    fn objects(&mut self) {
        let store_final = |code: &mut CodeBuilder<'_>| {
            code.ops(&[ALOAD_0, ICONST_1]).field(PUTFIELD, UNSAFE, "final", "I").op(RETURN);
        };
        let mut constructor = ClassBuilder::new(UNSAFE);
        constructor.method(AccessFlags::PUBLIC, "<init>", "()V", store_final);
        for tier in JAVA_TIERS {
            let bits = field::PUT_FINAL_FIELD | (BasicType::Int as u32) << field::TYPE_SHIFT;
            self.add("a constructor", (tier, Knowledge::All), &constructor, vec![Publishes(FIELD)]).link =
                Link::Field(bits);
        }
        let mut inlined = Self::between_marks(OBJECT, |code| {
            code.class_op(NEW, UNSAFE).op(DUP).invoke(INVOKESPECIAL, UNSAFE, "<init>", "()V");
        });
        inlined.method(AccessFlags::PUBLIC, "<init>", "()V", store_final);
        let duties = vec![Publishes(NEW_HEADER), Publishes(NEW_FIELD)];
        self.add("an inlined constructor", (Optimizer, Knowledge::All), &inlined, duties);

        let size = word(CLASS, class::ALLOCATION_SIZE);
        for linkage in LINKAGES {
            let is_linked = linkage.1 == Knowledge::Nothing;
            let mut add =
                |name, duties: &[Duty], if_linked: Option<Duty>, body: &dyn Fn(&mut CodeBuilder<'_>)| {
                    let duties = duties.iter().cloned().chain(if_linked.filter(|_| is_linked)).collect();
                    self.add(name, linkage, &Self::between_marks(OBJECT, body), duties);
                };
            let waits = (linkage.1 != Knowledge::All).then_some(Acquires(size.clone()));
            let duties = Vec::from_iter(waits.into_iter().chain([Publishes(NEW_HEADER)]));
            add("new", &duties, Some(Follows(LINKS, size.clone())), &|code| _ = code.class_op(NEW, UNSAFE));
            let array = [Publishes(NEW_HEADER), Publishes(NEW_LENGTH)];
            add("anewarray", &array, Some(Follows(LINKS, word(CLASS, class::ARRAY_CLASS))), &|code| {
                code.op(ICONST_2).class_op(ANEWARRAY, UNSAFE);
            });
            (4..12).for_each(|ty| {
                add("newarray", &array, None, &|code| _ = code.ops(&[ICONST_2, NEWARRAY, ty]))
            });
            add("multianewarray", &[Publishes(MADE_BY_RUNTIME)], None, &|code| {
                // The optimizer leaves so many rows to the runtime too.
                code.ops(&[BIPUSH, 100, ICONST_2]).class_op(MULTIANEWARRAY, "[[I").op(2);
            });
            add("ldc", &[], Some(Follows(LINKS, word(ROOT, 0))), &|code| _ = code.string("constant"));
            add("checkcast", &[], Some(Follows(LINKS, word(CLASS, class::DISPLAY_OFFSET))), &|code| {
                code.op(ALOAD_2).class_op(CHECKCAST, UNSAFE);
            });
        }
    }

    /// Link records and entry words take the place of inline caches.
    fn calls(&mut self) {
        for opcode in [INVOKEVIRTUAL, INVOKESPECIAL, INVOKESTATIC, INVOKEINTERFACE, INVOKEDYNAMIC] {
            let class = Self::between_marks("V", |code| match code.op(ALOAD_0) {
                code if opcode == INVOKEDYNAMIC => {
                    let site = code.constant(opcode, |pool| {
                        let method = pool.method_ref(UNSAFE, "bootstrap", "()V");
                        let handle = pool.method_handle(ReferenceKind::InvokeStatic, method);
                        let bootstrap = pool.bootstrap_method(handle, &[]);
                        pool.invoke_dynamic(bootstrap, "callee", &format!("({OBJECT})V"))
                    });
                    site.ops(&[0, 0]);
                }
                code if opcode == INVOKESTATIC => {
                    _ = code.invoke(opcode, UNSAFE, "callee", &format!("({OBJECT})V"))
                }
                code => _ = code.invoke(opcode, UNSAFE, "callee", "()V"),
            });
            // The interpreter asks the runtime about each `invokedynamic`.
            for tier in JAVA_TIERS.into_iter().skip(usize::from(opcode == INVOKEDYNAMIC)) {
                let may_be_static = !matches!(opcode, INVOKESPECIAL | INVOKEINTERFACE);
                let record = CALL_LINK..CALL_LINK + size_of::<link::CallLink>() as u32;
                let duties =
                    [Follows(LINKS, record)].into_iter().chain(may_be_static.then_some(Acquires(LINKS)));
                let case = self.add(
                    &format!("opcode {opcode}"),
                    (tier, Knowledge::Nothing),
                    &class,
                    duties.collect(),
                );
                case.link = Link::Call(opcode);
            }
        }
        let (empty, mut native) = (Self::between_marks("V", |_| {}), ClassBuilder::new(UNSAFE));
        native.method_with(AccessFlags::NATIVE, "run", "()V", &[]);
        self.add("an entry", (Interpreter, Knowledge::All), &empty, vec![Follows(ENTRY, CODE)]);
        self.add(
            "an entry",
            (Native, Knowledge::All),
            &native,
            vec![Follows(ENTRY, CODE), Publishes(MADE_BY_RUNTIME)],
        );
        self.add("a call by the runtime", (Entry, Knowledge::All), &empty, vec![Publishes(MADE_BY_RUNTIME)]);
    }
}

pub fn all() -> Vec<Case> {
    let mut cases = Cases::default();
    for group in [Cases::fields, Cases::access_modes, Cases::monitors, Cases::objects, Cases::calls] {
        group(&mut cases);
    }
    cases.0
}
