//! Reading the text form.

use std::fmt;
use std::str::FromStr;

use abi::call::Shape;
use abi::{ClassId, Kind, MethodId, ObjectId, Symbol};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use crate::{
    Access, Alias, BlockId, Constant, Entry, Graph, Op, Order, Site, SiteId, State, Step, Stream, SwitchCase,
    Value, VectorLoop, VirtualObject,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub text: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {} is not valid IR: {}", self.line, self.text)
    }
}

impl std::error::Error for ParseError {}

/// Reads a graph, without verifying it. The first block named is the entry.
pub fn parse(text: &str) -> Result<Graph, ParseError> {
    let mut parser = Parser {
        graph: Graph::new(Entry::Loop),
        values: FxHashMap::default(),
        blocks: FxHashMap::default(),
        block: None,
        merges: Vec::new(),
        words: Vec::new(),
    };
    for (index, line) in text.lines().enumerate() {
        let mut spaced =
            line.split(';').next().unwrap_or_default().trim_end().trim_end_matches(':').to_owned();
        for bracket in ["(", ")", "[", "]", "{", "}"] {
            spaced = spaced.replace(bracket, &format!(" {bracket} "));
        }
        parser.words = spaced.split_whitespace().rev().map(str::to_owned).collect();
        if !parser.words.is_empty() && (parser.line().is_none() || !parser.words.is_empty()) {
            return Err(ParseError { line: index + 1, text: line.trim().to_owned() });
        }
    }
    for (block, predecessors) in parser.merges {
        parser.graph.blocks[block].predecessors = predecessors.into();
    }
    Ok(parser.graph)
}

/// A variant without fields, by its name.
fn variant<T: DeserializeOwned>(word: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(word)).ok()
}

fn numbered(word: &str, prefix: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}

fn pair<A: FromStr, B: FromStr>(word: &str) -> Option<(A, B)> {
    let (first, second) = word.split_once(':')?;
    Some((first.parse().ok()?, second.parse().ok()?))
}

fn unplaced(word: &str) -> Option<(Op, Kind)> {
    let constant = |constant, kind| (Op::Const(constant), kind);
    let symbol = |symbol| (Op::Symbol(symbol), Kind::Int);
    let float = || Some(Constant::Float(word.strip_suffix('f')?.parse::<f32>().ok()?.to_bits()));
    let double = || Some(Constant::Double(word.strip_suffix('d')?.parse::<f64>().ok()?.to_bits()));
    let site =
        || pair(word.strip_prefix("site:")?).map(|(method, index)| Symbol::CallSite(MethodId(method), index));
    (word.parse().ok().map(|int| constant(Constant::Int(int), Kind::Int)))
        .or_else(|| Some(constant(Constant::Long(word.strip_suffix('L')?.parse().ok()?), Kind::Long)))
        .or_else(|| Some(constant(float()?, Kind::Float)))
        .or_else(|| Some(constant(double()?, Kind::Double)))
        .or_else(|| (word == "null").then_some(constant(Constant::Null, Kind::Reference)))
        .or_else(|| Some(constant(Constant::Object(ObjectId(numbered(word, "o")?)), Kind::Reference)))
        .or_else(|| Some(symbol(Symbol::Class(ClassId(numbered(word, "c")?)))))
        .or_else(|| Some(symbol(Symbol::Method(MethodId(numbered(word, "m")?)))))
        .or_else(|| Some(symbol(Symbol::Links(ClassId(numbered(word, "links:")?)))))
        .or_else(|| Some(symbol(Symbol::PrimitiveArray(variant(word.strip_prefix("array:")?)?))))
        .or_else(|| site().or_else(|| variant(word)).map(symbol))
        .or_else(|| (word == "thread").then_some((Op::Thread, Kind::Long)))
        .or_else(|| numbered(word, "x").map(|_| (Op::Virtual, Kind::Reference)))
}

struct Parser {
    graph: Graph,
    values: FxHashMap<String, Value>,
    blocks: FxHashMap<u32, BlockId>,
    block: Option<BlockId>,
    merges: Vec<(BlockId, Vec<BlockId>)>,
    /// The rest of the line, reversed.
    words: Vec<String>,
}

impl Parser {
    /// Consumes the next word if `read` accepts it.
    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let item = read(self.words.last()?)?;
        self.words.pop();
        Some(item)
    }

    fn word(&mut self, expected: &str) -> Option<()> {
        self.take(|word| (word == expected).then_some(()))
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.take(|word| word.parse().ok())
    }

    fn variant<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.take(variant)
    }

    fn class(&mut self) -> Option<ClassId> {
        self.take(|word| numbered(word, "c")).map(ClassId)
    }

    fn repeated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Vec<T> {
        std::iter::from_fn(|| item(self)).collect()
    }

    fn block_name(&mut self) -> Option<BlockId> {
        let number = self.take(|word| numbered(word, "b"))?;
        let is_first = self.blocks.is_empty();
        let add = || if is_first { BlockId::ENTRY } else { self.graph.add_block(1.0) };
        Some(*self.blocks.entry(number).or_insert_with(add))
    }

    /// A value that is defined further on is a phi of nothing until then.
    fn value(&mut self) -> Option<Value> {
        if self.word("_").is_some() {
            return Some(Value::NONE);
        }
        let (name, (op, kind)) = self.take(|word| {
            let placed = numbered(word, "v").map(|_| (Op::Phi, Kind::Int));
            Some((word.to_owned(), placed.or_else(|| unplaced(word))?))
        })?;
        Some(*self.values.entry(name).or_insert_with(|| self.graph.add_node(op, Some(kind), &[], None)))
    }

    fn values_until(&mut self, close: &str) -> Option<Vec<Value>> {
        let values = self.repeated(Self::value);
        self.word(close).map(|()| values)
    }

    fn line(&mut self) -> Option<()> {
        if self.word("call").is_some() {
            self.word("(")?;
            let parameters = self.repeated(Self::variant).into();
            self.word(")")?;
            self.graph.entry = Entry::Call(Shape { parameters, result: self.variant() });
        } else if let Some(block) = self.block_name() {
            self.block = Some(block);
            self.graph.blocks[block].frequency = self.number().unwrap_or(1.0);
            if self.word("from").is_some() {
                let predecessors = self.repeated(Self::block_name);
                self.merges.push((block, predecessors));
            }
        } else if self.word("loop").is_none() {
            self.node()?;
        }
        Some(())
    }

    fn node(&mut self) -> Option<()> {
        let block = self.block?;
        let (value, kind) = if numbered(self.words.last()?, "v").is_some() {
            let defined = (self.value()?, Some(self.variant()?));
            self.word("=").map(|()| defined)?
        } else {
            (self.graph.add_node(Op::Jump, None, &[], None), None)
        };
        let op = self.op()?;
        let inputs = if self.word("(").is_some() { self.values_until(")")? } else { Vec::new() };
        let site = if self.word("@").is_some() { Some(self.site()?) } else { None };
        self.graph.nodes[value] = crate::Node { op, kind, inputs: self.graph.add_list(&inputs), site };
        let lists = &mut self.graph.blocks[block];
        if op == Op::Phi { &mut lists.phis } else { &mut lists.nodes }.push(value);
        if self.word("->").is_some() {
            self.repeated(Self::block_name).into_iter().for_each(|to| self.graph.add_edge(block, to));
        }
        Some(())
    }

    fn op(&mut self) -> Option<Op> {
        let name = self.words.pop()?;
        Some(match name.as_str() {
            "Parameter" => Op::Parameter(self.number()?),
            "Phi" => Op::Phi,
            "Exception" => Op::Exception,
            "FusedMultiplyAdd" => Op::FusedMultiplyAdd,
            "Compare" => Op::Compare(self.variant()?),
            "Select" => Op::Select(self.variant()?),
            "IsSubtype" => Op::IsSubtype(self.number()),
            "InterfaceMethods" => Op::InterfaceMethods,
            "Load" => Op::Load(self.access()?),
            "Store" => Op::Store { access: self.access()?, barrier: self.word("barrier").is_some() },
            "Fence" => Op::Fence(self.variant()?),
            "Address" => Op::Address(self.access()?),
            "New" => Op::New { size: self.number() },
            "NewArray" => Op::NewArray { element_shift: self.number() },
            "NewMultiArray" => Op::NewMultiArray,
            "Lock" => Op::Lock,
            "Unlock" => Op::Unlock,
            "Poll" => Op::Poll(self.variant()?),
            "Call" => Op::Call(self.number().unwrap_or(0)),
            "Runtime" => Op::Runtime(self.variant()?),
            "Leaf" => Op::Leaf(self.variant()?),
            "Guard" => Op::Guard(self.variant()?, self.variant()?),
            "Count" => Op::Count(self.number()?),
            "CountType" => Op::CountType(self.number()?),
            "Boxed" => Op::Boxed,
            "Checkpoint" => Op::Checkpoint,
            "KeepAlive" => Op::KeepAlive,
            "SpinWait" => Op::SpinWait,
            "Jump" => Op::Jump,
            "Branch" => Op::Branch(self.variant()?),
            "Switch" => {
                let cases = self.repeated(|parser| {
                    parser.take(pair).map(|(key, successor)| SwitchCase { key, successor })
                });
                Op::Switch(self.graph.switches.push(cases))
            }
            "VectorLoop" => {
                let body = VectorLoop {
                    bytes: self.number()?,
                    lane_shift: self.number()?,
                    steps: self.repeated(Self::step),
                };
                Op::VectorLoop(self.graph.vector_loops.push(body))
            }
            "Catch" => Op::Catch,
            "Return" => Op::Return,
            "Deoptimize" => Op::Deoptimize(self.variant()?),
            "Unreachable" => Op::Unreachable,
            name => match variant(name).map(Op::Binary).or_else(|| variant(name).map(Op::Unary)) {
                Some(op) => op,
                None => Op::Atomic(variant(name)?, self.access()?),
            },
        })
    }

    fn step(&mut self) -> Option<Step> {
        self.word("{")?;
        let step = match self.words.pop()?.as_str() {
            "Splat" => Step::Splat(self.number()?),
            "Constant" => Step::Constant(self.number()?),
            "Load" => Step::Load(self.stream()?),
            "Store" => self.number().and_then(|value| Some(Step::Store(self.stream()?, value)))?,
            "Reduce" => Step::Reduce(self.variant()?, self.number()?, self.number()?),
            name if let Some(op) = variant(name) => Step::Map(op, self.number()?),
            name => Step::Combine(variant(name)?, self.number()?, self.number()?),
        };
        self.word("}").map(|()| step)
    }

    fn stream(&mut self) -> Option<Stream> {
        Some(Stream {
            storage: self.variant()?,
            offset: self.number()?,
            array: self.number()?,
            skew: self.number(),
        })
    }

    fn access(&mut self) -> Option<Access> {
        let storage = self.variant()?;
        let alias = match self.words.pop()?.as_str() {
            "Field" => Alias::Field(self.class()?),
            "Static" => Alias::Static(self.class()?),
            "Element" => Alias::Element(self.variant()?),
            "Method" => Alias::Method(MethodId(self.take(|word| numbered(word, "m"))?)),
            "ClassWord" => Alias::ClassWord,
            "Length" => Alias::Length,
            "Fixed" => Alias::Fixed,
            "Thread" => Alias::Thread,
            "Vm" => Alias::Vm,
            "Native" => Alias::Native,
            "Unknown" => Alias::Unknown,
            _ => return None,
        };
        let offset = self.number()?;
        let scale = self.word("scale").and_then(|()| self.number());
        Some(Access { storage, scale, offset, order: self.variant().unwrap_or(Order::Plain), alias })
    }

    fn frame(&mut self) -> Option<State> {
        let (method, bytecode_index) = self.take(|word| pair(word.strip_prefix('m')?))?;
        self.word("[")?;
        let slots = self.values_until("]")?;
        let locked = self.word("locked").and_then(|()| self.value()).unwrap_or(Value::NONE);
        self.word("<");
        let slots = self.graph.add_list(&slots);
        Some(State { method: MethodId(method), bytecode_index, caller: None, slots, locked })
    }

    fn site(&mut self) -> Option<SiteId> {
        let (resume, unwind) = (self.variant()?, self.variant()?);
        let frames = self.repeated(Self::frame).into_iter().rev();
        let state =
            frames.fold(None, |caller, frame| Some(self.graph.states.push(State { caller, ..frame })));
        let mut site = Site::new(state?, resume, unwind);
        if self.word("elided").is_some() {
            self.word("(")?;
            let locks = self.values_until(")")?;
            site.elided_locks = self.graph.add_list(&locks);
        }
        while self.word("object").is_some() {
            let (identity, class, array_length) = (self.value()?, self.class()?, self.number());
            let is_box = self.word("box").is_some();
            self.word("{")?;
            let fields = self.repeated(|parser| Some((parser.number()?, parser.variant()?, parser.value()?)));
            self.word("}")?;
            site.objects.push(VirtualObject { identity, class, array_length, is_box, fields });
        }
        Some(self.graph.sites.push(site))
    }
}
