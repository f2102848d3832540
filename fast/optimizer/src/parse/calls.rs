//! Invocations, up to the point where their target is known; and those through constant method handles.

use abi::link::Dispatch;
use abi::method::HandlePrimitive;
use abi::question::{CallFacts, MethodFacts};
use abi::{BasicType, Kind, MethodId, Symbol};
use classfile::bytecode::InvokeKind;
use classfile::descriptor;
use ir::{Constant, Storage, Value};
use policy::inlining::SiteKind;
use smallvec::SmallVec;

use super::frame::Arms;
use super::unit::declaration;
use super::{Parser, Step};
use crate::Fate;
use crate::fold::Range;

impl Parser<'_, '_, '_> {
    /// `kind` is `None` for `invokedynamic`.
    pub(super) fn invoke(&mut self, kind: Option<InvokeKind>, index: u16) -> Step {
        let (unit, pc) = (self.unit(), self.frame().pc);
        let signature = unit.facts.image.descriptor_at(index).expect("a method reference");
        let has_receiver = kind.is_some_and(InvokeKind::has_receiver);
        let parameters = descriptor::parameters(signature).map(|parameter| parameter.basic_type.kind());
        let kinds: SmallVec<[Kind; 8]> =
            has_receiver.then_some(Kind::Reference).into_iter().chain(parameters).collect();
        if kind == Some(InvokeKind::Special) {
            self.allocate_late(kinds.iter().map(|kind| kind.slots()).sum());
        }
        let mut arguments = self.frame_mut().pop_all(&kinds);
        let result = descriptor::result(signature).map(BasicType::kind);

        let Some(call) = self.oracle().resolve_call(unit.id, pc) else {
            let value = self.call_unlinked(kind, index, arguments, result)?;
            return self.deliver(self.only_arm(value));
        };
        arguments.extend(call.appendix.map(|appendix| self.folder.constant(Constant::Object(appendix))));
        if has_receiver {
            if call.dispatch != Dispatch::Direct {
                self.count_type(arguments[0]);
            }
            self.check_not_null(arguments[0])?;
        } else if kind.is_some() {
            let class = self.oracle().method(call.method).class;
            self.initialize(class)?;
        }
        let mut arms = self.dispatch(&call, &arguments, true)?;
        // An adapter may return a value that the instruction does not ask for.
        if result.is_none() {
            arms.iter_mut().for_each(|arm| arm.value = Value::NONE);
        }
        self.deliver(arms)
    }

    /// Runs exactly `method`: as an intrinsic, inlined or by a call.
    pub(super) fn call_method(&mut self, method: MethodId, arguments: &[Value]) -> Step<Arms> {
        let facts = self.oracle().method(method);
        if let Some(HandlePrimitive::LinkToNative(offset)) = facts.primitive
            && let Some((&entry_point, arguments)) = arguments.split_last()
        {
            // The address is read as the code runs, so the code suits every process.
            self.check_not_null(entry_point)?;
            let address = self.load_fixed(Storage::I32, entry_point, offset);
            let value = self.call_address(address, method, arguments);
            return Ok(self.only_arm(value));
        } else if let Some(primitive) = facts.primitive {
            if let Some(arms) = self.call_through_handle(primitive, &facts, arguments) {
                return arms;
            }
        } else if let Some(value) = self.intrinsic(method, &facts, arguments) {
            if value.is_ok() {
                self.note_call(method, || Fate::Intrinsic);
            }
            return value.map(|value| self.only_arm(value));
        } else if facts.is_substituted {
            self.note_call(method, || Fate::Native);
        } else if let Some(arms) = self.inline(method, &facts, arguments) {
            return Ok(arms);
        }
        let value = self.call_directly(method, arguments);
        Ok(self.only_arm(value))
    }

    pub(super) fn call_directly(&mut self, method: MethodId, arguments: &[Value]) -> Value {
        let address = self.folder.symbol(Symbol::Method(method));
        self.call_address(address, method, arguments)
    }

    /// Calls the method at `address`, which has the signature of `like`. Gives its result, or `NONE`.
    pub(super) fn call_address(&mut self, address: Value, like: MethodId, arguments: &[Value]) -> Value {
        let facts = self.oracle().method(like);
        let inputs: SmallVec<[Value; 8]> =
            std::iter::once(address).chain(arguments.iter().copied()).collect();
        let value = self.append_call(facts.shape.result, &inputs);
        if facts.primitive.is_none() {
            let range = |low: i32, high: i32| Range { low: low.into(), high: high.into() };
            match declaration(&facts).result() {
                Some(BasicType::Boolean) => self.folder.declare_range(value, range(0, 1)),
                Some(BasicType::Char) => self.folder.declare_range(value, range(0, 0xffff)),
                Some(BasicType::Reference) => {
                    if let Some(class) = self.oracle().signature_class(like, None) {
                        self.folder.declare_class(value, class);
                    }
                }
                _ => {}
            }
        }
        facts.shape.result.map_or(Value::NONE, |_| value)
    }

    /// I4, I21: goes straight to the target of a constant method handle or member name.
    fn call_through_handle(
        &mut self,
        primitive: HandlePrimitive,
        facts: &MethodFacts,
        arguments: &[Value],
    ) -> Option<Step<Arms>> {
        let (selector, arguments) = match primitive {
            HandlePrimitive::InvokeBasic => (*arguments.first()?, arguments),
            _ => arguments.split_last().map(|(member, rest)| (*member, rest))?,
        };
        let Constant::Object(selector) = self.folder.graph.constant(selector)? else { return None };
        let method = match primitive {
            HandlePrimitive::InvokeBasic => {
                let form = self.oracle().handle_target(selector);
                self.only_target(SiteKind::MethodHandle, form)?
            }
            _ => self.oracle().member_target(selector)?,
        };
        let target = self.oracle().method(method);
        // A constant of the wrong type can reach here on a path that never runs.
        let kinds = arguments.iter().map(|&argument| self.folder.graph.kind(argument));
        let gives_result = facts.shape.result.is_none() || facts.shape.result == target.shape.result;
        if !kinds.eq(target.shape.parameters.iter().copied()) || !gives_result {
            return None;
        }
        let dispatch = match primitive {
            HandlePrimitive::InvokeBasic => return Some(self.call_method(method, arguments)),
            HandlePrimitive::LinkToStatic | HandlePrimitive::LinkToSpecial => Dispatch::Direct,
            HandlePrimitive::LinkToVirtual | HandlePrimitive::LinkToInterface => target.dispatch,
            HandlePrimitive::LinkToNative(_) => return None,
        };
        let receivers = usize::from(primitive != HandlePrimitive::LinkToStatic);
        for (index, &argument) in arguments.iter().enumerate() {
            let class = match index.checked_sub(receivers) {
                _ if self.folder.graph.kind(argument) != Kind::Reference || target.primitive.is_some() => {
                    None
                }
                Some(parameter) => self.oracle().signature_class(method, Some(parameter as u8)),
                None => Some(target.class),
            };
            class.into_iter().for_each(|class| self.bound_by(argument, class));
        }
        let call = CallFacts {
            method,
            named_class: target.class,
            dispatch,
            table_offset: target.table_offset,
            receiver_bound: None,
            appendix: None,
        };
        let checked = arguments[..receivers].iter().try_for_each(|&receiver| self.check_not_null(receiver));
        Some(checked.and_then(|()| self.dispatch(&call, arguments, false)))
    }
}
