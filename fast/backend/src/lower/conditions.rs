//! Comparisons, fused with whatever uses them.

use ir::{Binary, Condition, Kind, Op, Storage};
use masm::{Cond, Supertype, Width};

use super::{Address, Lowering, Source, Use};
use crate::emit::{Emitter, Test};
use crate::isa::{Isa, width};
use crate::regalloc::{Operand, Timing, Type, Value};

/// A [`Test`] whose operands have no places yet.
#[derive(Clone, Copy)]
enum Form {
    Integer(Width, Source, Source),
    Bits(Width, Use, Source),
    Float {
        if_unordered: bool,
        width: Width,
        lhs: Use,
        rhs: Use,
    },
    /// `Ne` if it is a subtype.
    Subtype(Use, Source),
    /// An earlier instruction has made it in this condition field.
    Field(u8),
}

#[derive(Clone, Copy)]
pub struct Comparison {
    cond: Cond,
    form: Form,
    /// The guard that its access to memory stands in for.
    null_check: Option<ir::Value>,
}

impl Comparison {
    /// The test must be emitted next.
    pub fn test<M: Isa>(self, e: &mut Emitter<M>) -> Test {
        let cond = self.cond;
        if let Some(fault) = e.fault_label(self.null_check) {
            e.masm.bind(fault);
        }
        match self.form {
            Form::Integer(width, lhs, rhs) => {
                Test::Integer { cond, width, lhs: e.source(lhs), rhs: e.source(rhs) }
            }
            Form::Bits(width, value, mask) => {
                Test::Bits { cond, width, value: e.reg(value).into(), mask: e.source(mask) }
            }
            Form::Float { if_unordered, width, lhs, rhs } => {
                Test::Float { cond, if_unordered, width, lhs: e.freg(lhs), rhs: e.freg(rhs) }
            }
            Form::Field(field) => Test::Field { cond, field },
            Form::Subtype(sub, sup) => {
                let sup = match sup {
                    Source::Symbol(class) => Supertype::Known { class, display_offset: 0 },
                    Source::Use(sup) => Supertype::In(e.reg(sup)),
                    _ => unreachable!("a class word is a symbol or in a register"),
                };
                Test::Subtype { holds: cond == Cond::Ne, sub: e.reg(sub), sup }
            }
        }
    }
}

const fn cond(condition: Condition, is_floating: bool) -> Cond {
    match (condition, is_floating) {
        (Condition::Eq, _) => Cond::Eq,
        (Condition::Ne, _) => Cond::Ne,
        (Condition::Lt, _) | (Condition::ULt, true) => Cond::Lt,
        (Condition::Le, _) | (Condition::ULe, true) => Cond::Le,
        (Condition::Gt, _) | (Condition::UGt, true) => Cond::Gt,
        (Condition::Ge, _) | (Condition::UGe, true) => Cond::Ge,
        (Condition::ULt, false) => Cond::Below,
        (Condition::ULe, false) => Cond::BelowEq,
        (Condition::UGt, false) => Cond::Above,
        (Condition::UGe, false) => Cond::AboveEq,
    }
}

impl<M: Isa> Lowering<'_, M> {
    /// Like [`comparison`](Self::comparison), but a condition field serves the later tests of the same operands.
    pub(super) fn shared_comparison(
        &mut self,
        condition: Condition,
        a: ir::Value,
        b: ir::Value,
    ) -> Comparison {
        if M::CONDITION_FIELDS.is_empty() || self.graph.kind(a).is_floating() {
            return self.comparison(condition, a, b);
        }
        if self.graph[a].op.is_unplaced() && !self.graph[b].op.is_unplaced() {
            return self.shared_comparison(condition.swapped(), b, a);
        }
        let in_field = |condition, field| Comparison {
            cond: cond(condition, false),
            form: Form::Field(field),
            null_check: None,
        };
        if let Some((condition, field)) = self.recall_comparison(condition, a, b) {
            return in_field(condition, field);
        }
        let may_recur = |node: ir::Value| self.usages[node].count > 1 || self.graph[node].op.is_unplaced();
        if !may_recur(a) || !may_recur(b) {
            return self.comparison(condition, a, b);
        }
        self.first(|this| {
            let (comparison, field) = (this.comparison(condition, a, b), this.take_field(condition, a, b));
            this.emit(move |e| {
                let test = comparison.test(e);
                e.masm.compare_in_field(field, test);
            });
            in_field(condition, field)
        })
    }

    /// Names the operands of a comparison. If it has a null check, that guard's exit state follows them.
    pub(super) fn comparison(&mut self, condition: Condition, a: ir::Value, b: ir::Value) -> Comparison {
        let graph = self.graph;
        let kind = graph.kind(a);
        let (cond, width) = (cond(condition, kind.is_floating()), Width::of(kind));
        let plain = |form| Comparison { cond, form, null_check: None };
        if kind.is_floating() {
            let (if_unordered, lhs, rhs) = (condition.accepts(None), self.read(a), self.read(b));
            return plain(Form::Float { if_unordered, width, lhs, rhs });
        }
        let rank = |node: ir::Value| (graph[node].op.is_unplaced(), self.is_in_memory(node));
        if rank(a) > rank(b) {
            return self.comparison(condition.swapped(), b, a);
        }
        let is_zero_test = matches!(cond, Cond::Eq | Cond::Ne) && self.immediate(b) == Some(0);
        let is_reference_load =
            matches!(graph[a].op, Op::Load(access) if access.storage == Storage::Reference);
        if is_zero_test && self.is_deferred(a) {
            match (graph[a].op, graph.inputs(a)) {
                (Op::Binary(Binary::And), &[value, mask]) => {
                    return plain(Form::Bits(width, self.read(value), self.register_or_constant(mask)));
                }
                (Op::IsSubtype(display_offset), inputs) => return self.subtype(cond, display_offset, inputs),
                (Op::Compare(inner), &[x, y]) => {
                    let inner = if cond == Cond::Ne { inner } else { inner.negated(graph.kind(x)) };
                    return self.comparison(inner, x, y);
                }
                _ if is_reference_load && M::FOLDS_MEMORY => {
                    let form =
                        Form::Integer(Width::W32, self.memory_source(a, Timing::Early), Source::Immediate(0));
                    return self.accessing(a, cond, form);
                }
                _ => {}
            }
        }
        if let Some(constant) = self.constant_source(b) {
            if !M::compares_with(constant) {
                return plain(Form::Integer(width, Source::Use(self.read(a)), Source::Use(self.read(b))));
            }
            if self.is_in_memory(a) {
                let form = Form::Integer(width, self.memory_source(a, Timing::Early), constant);
                return self.accessing(a, cond, form);
            }
            let value = self.held(a);
            let lhs = Source::Use(self.read_or_slot(value, Timing::Early));
            return plain(Form::Integer(self::width(self.ty(value)), lhs, constant));
        }
        if kind == Kind::Reference {
            let (lhs, rhs) = (self.held(a), self.held(b));
            if self.ty(lhs) == Type::Compressed && self.ty(rhs) == Type::Compressed {
                let (lhs, rhs) = (self.operand(Operand::read(lhs)), self.read_or_slot(rhs, Timing::Early));
                return plain(Form::Integer(Width::W32, Source::Use(lhs), Source::Use(rhs)));
            }
        }
        let form = Form::Integer(width, Source::Use(self.read(a)), self.source(b, Timing::Early));
        self.accessing(b, cond, form)
    }

    fn accessing(&mut self, load: ir::Value, cond: Cond, form: Form) -> Comparison {
        let null_check = self.take_null_check(load);
        null_check.into_iter().for_each(|guard| self.exit_state(guard));
        Comparison { cond, form, null_check }
    }

    /// `Ne` holds for a subtype, and `Eq` for any other class.
    fn subtype(&mut self, cond: Cond, display_offset: Option<u8>, inputs: &[ir::Value]) -> Comparison {
        let sub = self.read_widened(inputs[0]);
        let sup = match (self.graph[inputs[1]].op, display_offset) {
            (Op::Symbol(class), Some(offset)) if offset == 0 || M::compares_with(Source::Symbol(class)) => {
                Source::Symbol(class)
            }
            _ => Source::Use(self.read_widened(inputs[1])),
        };
        let (cond, form) = match display_offset {
            Some(offset @ 1..) => {
                let entry = Source::Memory(Address::at(sub, offset.into()));
                (cond.negated(), Form::Integer(Width::W32, entry, sup))
            }
            _ => (cond, Form::Subtype(sub, sup)),
        };
        Comparison { cond, form, null_check: None }
    }

    pub(super) fn read_widened(&mut self, node: ir::Value) -> Use {
        let value = self.widened(node);
        self.operand(Operand::read(value))
    }

    fn set_if(&mut self, comparison: Comparison) -> Value {
        let dst = self.write(Type::Int);
        self.emit(move |e| {
            let test = comparison.test(e);
            e.masm.set_if(test, e.reg(dst));
        });
        dst.value
    }

    pub(super) fn compare(&mut self, condition: Condition, inputs: &[ir::Value]) -> Value {
        let comparison = self.shared_comparison(condition, inputs[0], inputs[1]);
        self.set_if(comparison)
    }

    pub(super) fn is_subtype(&mut self, display_offset: Option<u8>, inputs: &[ir::Value]) -> Value {
        let comparison = self.subtype(Cond::Ne, display_offset, inputs);
        self.set_if(comparison)
    }

    pub(super) fn select(&mut self, condition: Condition, inputs: &[ir::Value]) -> Value {
        let ty = Type::from(self.graph.kind(inputs[2]));
        let (if_true, if_false) = (self.read(inputs[2]), self.read(inputs[3]));
        let (comparison, dst) =
            (self.shared_comparison(condition, inputs[0], inputs[1]), self.write_tied(ty));
        self.emit(move |e| {
            let test = comparison.test(e);
            e.masm.select(test, width(ty), e.reg(dst), e.reg(if_true), e.reg(if_false));
        });
        dst.value
    }
}
