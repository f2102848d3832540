//! Constants, fields, and the initialization of their classes.

use abi::question::FieldFacts;
use abi::runtime::RuntimeCall;
use abi::{BasicType, ClassId, Kind, class};
use classfile::descriptor;
use ir::{Access, Alias, Condition, Constant, Op, Order, Storage, Value};
use policy::inlining::SiteKind;

use super::merges::RARELY;
use super::{Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn load_constant(&mut self, index: u16) -> Step<Value> {
        let unit = self.unit();
        let entry = unit.facts.image.constant(index);
        let constant = match entry {
            classfile::Constant::Integer(int) => Some(Constant::Int(int)),
            classfile::Constant::Long(long) => Some(Constant::Long(long)),
            classfile::Constant::Float(float) => Some(Constant::Float(float.to_bits())),
            classfile::Constant::Double(double) => Some(Constant::Double(double.to_bits())),
            _ => self.oracle().resolve_constant(unit.facts.class, index),
        };
        match constant {
            Some(constant) => Ok(self.folder.constant(constant)),
            None => self.load_unlinked_constant(index, entry.kind().expect("the constant is loadable")),
        }
    }

    /// Whether code here can use the class's static members with no test.
    pub(super) fn is_initialized(&mut self, class: ClassId) -> bool {
        // No thread but the initializing one gets into a static method before that is done. Constructors
        // prove nothing: a subclass can finish its initialization inside this class's, which may then fail.
        let is_inside = self
            .frames
            .iter()
            .any(|frame| frame.unit.facts.class == class && frame.unit.method().flags().is_static());
        is_inside || self.oracle().is_initialized(class)
    }

    pub(super) fn initialize(&mut self, class: ClassId) -> Step {
        if self.is_initialized(class) {
            return Ok(());
        }
        self.bet_on_unreached()?;
        let class = self.folder.class_word(class);
        let state =
            self.load(Access::at(Storage::U8, class::STATE, Alias::Vm).ordered(Order::Acquire), &[class]);
        let test = (Condition::Ne, state, self.folder.int(class::INITIALIZED.into()));
        let run = |parser: &mut Self| {
            parser.attempt(Op::Runtime(RuntimeCall::Initialize), None, &[class]);
            Ok(Value::NONE)
        };
        self.either(test, RARELY, run, |_| Ok(Value::NONE)).map(drop)
    }

    pub(super) fn field_access(&mut self, field: FieldFacts) -> Access {
        self.folder.note_field(field);
        let alias = if field.is_static { Alias::Static(field.holder) } else { Alias::Field(field.holder) };
        let order = if field.is_volatile { Order::Volatile } else { Order::Plain };
        Access::at(Storage::of(field.ty), field.offset, alias).ordered(order)
    }

    /// The object that a linked field lies in, ready for the access.
    fn base_of(&mut self, field: FieldFacts, object: Option<Value>) -> Step<Value> {
        match object {
            Some(object) => self.check_not_null(object).map(|()| object),
            None => self.initialize(field.holder).map(|()| self.mirror(field.holder)),
        }
    }

    fn field_type(&self, index: u16) -> BasicType {
        descriptor::field_type(self.frame().unit.facts.image.descriptor_at(index).expect("a field reference"))
    }

    fn resolve_field(&mut self) -> Option<FieldFacts> {
        let (method, pc) = (self.frame().unit.id, self.frame().pc);
        self.oracle().resolve_field(method, pc)
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Step<Value> {
        let object = (!is_static).then(|| self.pop(Kind::Reference));
        let Some(field) = self.resolve_field() else {
            let (access, address) = self.unlinked_field(index, self.field_type(index), object, false)?;
            return Ok(self.load(access, &address));
        };
        let base = self.base_of(field, object)?;
        if let Some(target) = self.call_site_target(field, base, index) {
            return Ok(target);
        }
        let access = self.field_access(field);
        Ok(self.load(access, &[base]))
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Step {
        let ty = self.field_type(index);
        let mut value = self.pop(ty.kind());
        let object = (!is_static).then(|| self.pop(Kind::Reference));
        if ty == BasicType::Boolean {
            value = self.narrow(ty, value);
        }
        let field = self.resolve_field();
        match field {
            Some(field) => {
                let base = self.base_of(field, object)?;
                let access = self.field_access(field);
                self.store(access, &[base, value]);
            }
            None => {
                let (access, [base, offset]) = self.unlinked_field(index, ty, object, true)?;
                self.store(access, &[base, offset, value]);
            }
        }
        let frame = self.frame_mut();
        frame.has_stored_final |= frame.unit.method().is_constructor()
            && field.is_none_or(|field| !field.is_static && (field.is_final || field.is_stable));
        Ok(())
    }

    /// I19, I20: the present target of a constant call site, if that is what is being read.
    fn call_site_target(&mut self, field: FieldFacts, base: Value, index: u16) -> Option<Value> {
        let Some(Constant::Object(site)) = self.folder.graph.constant(base) else { return None };
        let (unit, request) = (self.unit(), self.context.request);
        if !request.may_assume || field.is_static || unit.facts.image.member_ref(index)?.name != b"target" {
            return None;
        }
        let holder = self.oracle().class(field.holder);
        if !holder.is_boot || *holder.name != *b"java/lang/invoke/CallSite" {
            return None;
        }
        let handle = self.oracle().call_site_target(site)?;
        let callee = self.oracle().handle_target(handle);
        self.only_target(SiteKind::MutableCallSite, callee)?;
        Some(self.folder.constant(Constant::Object(handle)))
    }
}
