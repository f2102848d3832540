//! Printing. Blocks and values are numbered as they appear, so equal graphs print alike.

use std::fmt::{self, Display, Formatter};

use abi::Symbol;
use rustc_hash::FxHashMap;

use crate::{Access, Alias, BlockId, Cfg, Constant, Entry, Graph, Op, Order, SiteId, Step, Stream, Value};

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let cfg = Cfg::of(self);
        let placed = cfg.order.iter().flat_map(|&block| self[block].phis.iter().chain(&self[block].nodes));
        let mut numbers: FxHashMap<_, _> =
            placed.copied().filter(|&value| self[value].kind.is_some()).zip(0..).collect();
        numbers.extend(self.nodes.ids().filter(|&value| self[value].op == Op::Virtual).zip(0..));
        let mut printer = Printer { graph: self, cfg: &cfg, numbers, out };
        printer.entry()?;
        cfg.order.iter().try_for_each(|&block| printer.block(block))
    }
}

struct Printer<'a, 'f> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    numbers: FxHashMap<Value, u32>,
    out: &'a mut Formatter<'f>,
}

impl Printer<'_, '_> {
    fn entry(&mut self) -> fmt::Result {
        let Entry::Call(shape) = &self.graph.entry else { return writeln!(self.out, "loop") };
        let kinds: Vec<_> = shape.parameters.iter().map(|kind| format!("{kind:?}")).collect();
        let result = shape.result.map(|kind| format!(" {kind:?}"));
        writeln!(self.out, "call ({}){}", kinds.join(" "), result.unwrap_or_default())
    }

    fn blocks(&mut self, word: &str, blocks: &[BlockId]) -> fmt::Result {
        write!(self.out, " {word}")?;
        blocks.iter().try_for_each(|&block| write!(self.out, " b{}", self.cfg.position(block)))
    }

    fn block(&mut self, id: BlockId) -> fmt::Result {
        let block = &self.graph[id];
        write!(self.out, "b{} {}", self.cfg.position(id), (f64::from(block.frequency) * 1e4).round() / 1e4)?;
        if block.predecessors.len() > 1 {
            self.blocks("from", &block.predecessors)?;
        }
        write!(self.out, ":")?;
        block.phis.iter().chain(&block.nodes).try_for_each(|&value| self.node(value))?;
        if !block.successors.is_empty() {
            self.blocks("->", &block.successors)?;
        }
        writeln!(self.out)
    }

    fn node(&mut self, value: Value) -> fmt::Result {
        let node = self.graph[value];
        write!(self.out, "\n  ")?;
        if let Some(kind) = node.kind {
            write!(self.out, "{} {kind:?} = ", self.name(value))?;
        }
        self.op(node.op)?;
        if !node.inputs.is_empty() {
            write!(self.out, " ({})", self.names(&self.graph[node.inputs]))?;
        }
        node.site.map_or(Ok(()), |site| self.site(site))
    }

    fn op(&mut self, op: Op) -> fmt::Result {
        let out = &mut *self.out;
        match op {
            Op::Unary(unary) => write!(out, "{unary:?}"),
            Op::Binary(binary) => write!(out, "{binary:?}"),
            Op::Load(access) => write!(out, "Load {access}"),
            Op::Store { access, barrier } => {
                write!(out, "Store {access}{}", if barrier { " barrier" } else { "" })
            }
            Op::Atomic(atomic, access) => write!(out, "{atomic:?} {access}"),
            Op::Address(access) => write!(out, "Address {access}"),
            Op::IsSubtype(offset) => write!(out, "IsSubtype{}", optional(offset)),
            Op::New { size } => write!(out, "New{}", optional(size)),
            Op::NewArray { element_shift } => write!(out, "NewArray{}", optional(element_shift)),
            Op::VectorLoop(id) => {
                let body = &self.graph.vector_loops[id];
                write!(out, "VectorLoop {} {}", body.bytes, body.lane_shift)?;
                let stream = |it: Stream| {
                    format!("{:?} {:+} {}{}", it.storage, it.offset, it.array, optional(it.skew))
                };
                body.steps.iter().try_for_each(|&step| match step {
                    Step::Splat(input) => write!(out, " {{Splat {input}}}"),
                    Step::Constant(bits) => write!(out, " {{Constant {bits}}}"),
                    Step::Load(from) => write!(out, " {{Load {}}}", stream(from)),
                    Step::Store(to, value) => write!(out, " {{Store {value} {}}}", stream(to)),
                    Step::Map(op, a) => write!(out, " {{{op:?} {a}}}"),
                    Step::Combine(op, a, b) => write!(out, " {{{op:?} {a} {b}}}"),
                    Step::Reduce(op, a, b) => write!(out, " {{Reduce {op:?} {a} {b}}}"),
                })
            }
            Op::Switch(id) => {
                write!(out, "Switch")?;
                self.graph.switches[id]
                    .iter()
                    .try_for_each(|case| write!(out, " {}:{}", case.key, case.successor))
            }
            _ => write!(out, "{}", format!("{op:?}").replace('(', " ").replace([',', ')'], "")),
        }
    }

    fn site(&mut self, id: SiteId) -> fmt::Result {
        let graph = self.graph;
        let site = &graph.sites[id];
        write!(self.out, " @ {:?} {:?}", site.resume, site.unwind)?;
        for state in graph.frames(site.state) {
            write!(
                self.out,
                " m{}:{} [{}]",
                state.method.0,
                state.bytecode_index,
                self.names(&graph[state.slots])
            )?;
            if let Some(locked) = state.locked.get() {
                write!(self.out, " locked {}", self.name(locked))?;
            }
            if state.caller.is_some() {
                write!(self.out, " <")?;
            }
        }
        if !site.elided_locks.is_empty() {
            write!(self.out, " elided ({})", self.names(&graph[site.elided_locks]))?;
        }
        for object in &site.objects {
            let fields =
                object.fields.iter().map(|&(at, ty, value)| format!("{at} {ty:?} {}", self.name(value)));
            let fields = fields.collect::<Vec<_>>().join(" ");
            let (name, length) = (self.name(object.identity), optional(object.array_length));
            let kind = if object.is_box { " box" } else { "" };
            write!(self.out, " object {name} c{}{length}{kind} {{{fields}}}", object.class.0)?;
        }
        Ok(())
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(" ")
    }

    fn name(&self, value: Value) -> String {
        let Some(value) = value.get() else { return "_".into() };
        match (self.graph[value].op, self.numbers.get(&value)) {
            (Op::Const(Constant::Int(int)), _) => int.to_string(),
            (Op::Const(Constant::Long(long)), _) => format!("{long}L"),
            (Op::Const(Constant::Float(bits)), _) => format!("{:?}f", f32::from_bits(bits)),
            (Op::Const(Constant::Double(bits)), _) => format!("{:?}d", f64::from_bits(bits)),
            (Op::Const(Constant::Null), _) => "null".into(),
            (Op::Const(Constant::Object(object)), _) => format!("o{}", object.0),
            (Op::Symbol(Symbol::Class(class)), _) => format!("c{}", class.0),
            (Op::Symbol(Symbol::Method(method)), _) => format!("m{}", method.0),
            (Op::Symbol(Symbol::Links(class)), _) => format!("links:{}", class.0),
            (Op::Symbol(Symbol::CallSite(method, index)), _) => format!("site:{}:{index}", method.0),
            (Op::Symbol(Symbol::PrimitiveArray(ty)), _) => format!("array:{ty:?}"),
            (Op::Symbol(symbol), _) => format!("{symbol:?}"),
            (Op::Thread, _) => "thread".into(),
            (Op::Virtual, Some(number)) => format!("x{number}"),
            (_, Some(number)) => format!("v{number}"),
            (_, None) => format!("undefined{}", value.0),
        }
    }
}

fn optional(number: Option<impl Display>) -> String {
    number.map(|number| format!(" {number}")).unwrap_or_default()
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} ", self.storage)?;
        match self.alias {
            Alias::Field(class) => write!(out, "Field c{}", class.0),
            Alias::Static(class) => write!(out, "Static c{}", class.0),
            Alias::Element(ty) => write!(out, "Element {ty:?}"),
            Alias::Method(method) => write!(out, "Method m{}", method.0),
            alias => write!(out, "{alias:?}"),
        }?;
        write!(out, " {:+}", self.offset)?;
        if let Some(scale) = self.scale {
            write!(out, " scale {scale}")?;
        }
        if self.order != Order::Plain {
            write!(out, " {:?}", self.order)?;
        }
        Ok(())
    }
}
