//! A VM of one class, whose methods call only each other and never through a table.

use std::sync::{Arc, mpsc};

use abi::body::Speculation;
use abi::call::Shape;
use abi::class::Layout;
use abi::link::Dispatch;
use abi::profile::{Failure, MethodProfile, Observed};
use abi::question::{CallFacts, ClassFacts, Constant, FieldFacts, MethodFacts, Oracle};
use abi::{BasicType, ClassId, Kind, MethodId, ObjectId, Target};
use classfile::builder::ClassBuilder;
use classfile::bytecode::{Instruction, decode};
use classfile::{ClassImage, descriptor};
use ir::{Cfg, Graph, Op};
use policy::{Level, LogSink, Policy};
use scorch_optimizer::{Compiled, Request};

const CLASS: ClassId = ClassId(0);

struct Log(mpsc::Sender<String>);

impl LogSink for Log {
    fn write_line(&self, line: &str) {
        self.0.send(line.to_owned()).unwrap();
    }
}

pub struct World {
    image: ClassImage,
    /// These two are about the first method, which is the one compiled.
    pub observed: Vec<(u32, Observed)>,
    pub failures: Vec<Failure>,
    pub policy: Policy,
    pub request: Request,
}

impl World {
    pub fn new(class: &ClassBuilder) -> Self {
        let request = Request { level: Level::Warm, check: true, may_speculate: true, ..Request::default() };
        Self { image: class.image(), observed: vec![], failures: vec![], policy: Policy::default(), request }
    }

    pub fn lose(&mut self, bytecode_index: u32, speculation: Speculation) {
        self.failures.push(Failure { bytecode_index, speculation, count: 1 });
    }

    /// The verified graph. The back ends must accept it too.
    pub fn compile(&mut self) -> Compiled<Graph> {
        let (policy, request) = (std::mem::take(&mut self.policy), self.request);
        for target in [Target::X64(abi::X64Level::V2), Target::Ppc64le { generation: 8 }] {
            scorch_optimizer::compile(target, self, &policy, &request).unwrap();
        }
        let compiled = scorch_optimizer::build_graph(Target::host(), self, &policy, &request).unwrap();
        self.policy = policy;
        compiled
    }

    /// The compiled code, and the decisions that led to it.
    pub fn compile_and_log(&mut self) -> (Compiled, Vec<String>) {
        let (sender, lines) = mpsc::channel();
        let (policy, request) =
            (Policy::logging(self.policy.settings.clone(), Box::new(Log(sender))), self.request);
        (
            scorch_optimizer::compile(Target::host(), self, &policy, &request).unwrap(),
            lines.try_iter().collect(),
        )
    }

    /// How many of the compiled graph's operations are of a sort.
    pub fn count(&mut self, is_wanted: impl Fn(Op) -> bool) -> usize {
        let graph = self.compile().body;
        let blocks = Cfg::of(&graph).order;
        blocks
            .iter()
            .flat_map(|&block| &graph[block].nodes)
            .filter(|&&node| is_wanted(graph[node].op))
            .count()
    }
}

macro_rules! unknown {
    ($($name:ident($($parameter:ty),*) -> $answer:ty;)*) => {
        $(fn $name(&mut self, $(_: $parameter),*) -> Option<$answer> { None })*
    };
}

impl Oracle for World {
    fn method(&mut self, id: MethodId) -> Arc<MethodFacts> {
        let method = self.image.method(id.0 as u16);
        let receiver = (!method.flags().is_static()).then_some(Kind::Reference);
        let parameters =
            descriptor::parameters(method.descriptor()).map(|parameter| parameter.basic_type.kind());
        let parameters = receiver.into_iter().chain(parameters).collect();
        Arc::new(MethodFacts {
            class: CLASS,
            image: self.image.clone(),
            index: id.0 as u16,
            shape: Shape { parameters, result: method.result().map(BasicType::kind) },
            is_privileged: true,
            is_substituted: false,
            primitive: None,
            dispatch: Dispatch::Direct,
            table_offset: 0,
        })
    }

    fn class(&mut self, _: ClassId) -> Arc<ClassFacts> {
        Arc::new(ClassFacts {
            name: self.image.name().into(),
            layout: Layout::Instance,
            access_flags: 0,
            superclass: None,
            component: None,
            instance_size: 8,
            display_offset: 0,
            is_exact: true,
            is_primitive: false,
            has_finalizer: false,
            is_boot: true,
        })
    }

    fn resolve_call(&mut self, method: MethodId, bytecode_index: u32) -> Option<CallFacts> {
        let code = self.image.method(method.0 as u16).code()?;
        let Instruction::Invoke(_, index) = decode(code.bytes(), bytecode_index).0 else { return None };
        let member = self.image.member_ref(index)?;
        let method = MethodId(self.image.find_method(member.name, member.descriptor)?.index().into());
        let dispatch = Dispatch::Direct;
        Some(CallFacts {
            method,
            named_class: CLASS,
            dispatch,
            table_offset: 0,
            receiver_bound: None,
            appendix: None,
        })
    }

    fn profile(&mut self, method: MethodId) -> Option<Arc<MethodProfile>> {
        (method == MethodId::ROOT).then(|| {
            Arc::new(MethodProfile { entries: 1000, from_optimized: false, sites: self.observed.clone() })
        })
    }

    fn failures(&mut self, method: MethodId) -> Arc<[Failure]> {
        if method == MethodId::ROOT { self.failures[..].into() } else { [].into() }
    }

    fn is_subtype(&mut self, _: ClassId, _: ClassId) -> bool {
        true
    }

    fn is_initialized(&mut self, _: ClassId) -> bool {
        true
    }

    fn is_overridden(&mut self, _: MethodId) -> bool {
        false
    }

    fn has_subtypes(&mut self, _: ClassId) -> bool {
        false
    }

    fn is_starting_up(&mut self) -> bool {
        false
    }

    fn mirror(&mut self, _: ClassId) -> ObjectId {
        ObjectId(0)
    }

    fn object_class(&mut self, _: ObjectId) -> ClassId {
        CLASS
    }

    unknown! {
        boot_class(Box<[u8]>) -> ClassId;
        array_class(ClassId) -> ClassId;
        resolve_class(ClassId, u16) -> ClassId;
        field_class(FieldFacts) -> ClassId;
        signature_class(MethodId, Option<u8>) -> ClassId;
        resolve_field(MethodId, u32) -> FieldFacts;
        resolve_constant(ClassId, u16) -> Constant;
        select(ClassId, MethodId) -> MethodId;
        field_named(ClassId, Box<[u8]>) -> FieldFacts;
        field_at(ClassId, i32, bool) -> FieldFacts;
        mirrored(ObjectId) -> ClassId;
        array_length(ObjectId) -> i32;
        field_value(ObjectId, FieldFacts) -> Constant;
        stable_element(ObjectId, i32) -> Constant;
        handle_target(ObjectId) -> MethodId;
        member_target(ObjectId) -> MethodId;
        unique_target(ClassId, MethodId) -> MethodId;
        unique_concrete(ClassId) -> ClassId;
        call_site_target(ObjectId) -> ObjectId;
        optimized_size(MethodId) -> u32;
        test_counts(ObjectId) -> [u32; 2];
        only_compiled(ClassId, MethodId) -> ClassId;
    }
}
