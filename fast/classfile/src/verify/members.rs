//! The rules for instructions that use fields and methods (JVMS 4.10.1.8, 4.10.1.9).

use super::fault::Checked;
use super::frame::mismatch;
use super::method::Checker;
use super::types::Type;
use crate::bytecode::InvokeKind;
use crate::reader::u16_at;
use crate::{Code, Constant, Kind, MemberRef, descriptor};

impl<'a> Checker<'a, '_> {
    /// A field reference and the type of its values.
    pub(super) fn field_at(&self, index: u16) -> Checked<(MemberRef<'a>, Type<'a>)> {
        match self.image.constant(index) {
            Constant::FieldRef(field) => Ok((field, Type::described(field.descriptor))),
            _ => Err(self.bad_constant(index)),
        }
    }

    fn instance_field_at(&self, index: u16) -> Checked<(MemberRef<'a>, Type<'a>)> {
        let (field, value) = self.field_at(index)?;
        require!(
            !field.class_name.starts_with(b"["),
            "Expecting reference to class in class {} at constant pool index {index}",
            descriptor::external_name(self.image.name())
        );
        Ok((field, value))
    }

    pub(super) fn get_field(&mut self, index: u16) -> Checked {
        let (field, value) = self.instance_field_at(index)?;
        let object = self.pop_as(self.named(field.class_name))?;
        self.check_protected("Bad access to protected data in getfield", field, object)?;
        self.frame.push(value)
    }

    pub(super) fn put_field(&mut self, index: u16) -> Checked {
        let (field, value) = self.instance_field_at(index)?;
        self.pop_as(value)?;
        let (object, class) = (self.frame.pop_slots(1)?, self.named(field.class_name));
        // A constructor may set its own class's fields before it calls another.
        if object == Type::UninitializedThis
            && class == self.this
            && self.image.find_field(field.name, field.descriptor).is_some()
        {
            return Ok(());
        }
        self.check_assignable("Bad type on operand stack in putfield", object, class)?;
        self.check_protected("Bad access to protected data in putfield", field, object)
    }

    /// A protected member of a superclass in another package may be used only on the current class's objects.
    fn check_protected(&mut self, rule: &str, member: MemberRef<'a>, object: Type<'a>) -> Checked {
        if object == self.this || !self.hierarchy.is_foreign_protected(member)? {
            return Ok(());
        }
        // Anything passes for an interface, which must not open `Object`'s members to every interface.
        if object == Type::OBJECT {
            return Err(mismatch(rule, object, self.this));
        }
        self.check_assignable(rule, object, self.this)
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16, reserved: &[u8]) -> Checked {
        let Constant::InvokeDynamic(site) = self.image.constant(index) else {
            return Err(self.bad_constant(index));
        };
        require!(reserved == [0, 0], "Third and fourth operand bytes of invokedynamic must be zero");
        require!(!site.name.starts_with(b"<"), "Illegal call to internal method");
        self.pop_arguments(site.descriptor)?.map_or(Ok(()), |result| self.frame.push(result))
    }

    pub(super) fn invoke(&mut self, code: Code<'a>, kind: InvokeKind, index: u16) -> Checked {
        use InvokeKind::*;
        let (method, is_of_interface) = match (self.image.constant(index), kind) {
            (Constant::MethodRef(method), Virtual | Special | Static) => (method, false),
            (Constant::InterfaceMethodRef(method), Interface) => (method, true),
            (Constant::InterfaceMethodRef(method), Special | Static) if self.image.version().major >= 52 => {
                (method, true)
            }
            _ => return Err(self.bad_constant(index)),
        };
        if kind == Interface {
            let operands = &code.bytes()[self.pc as usize + 3..];
            let is_consistent =
                usize::from(operands[0]) == 1 + descriptor::parameter_slots(method.descriptor);
            require!(is_consistent, "Inconsistent args count operand in invokeinterface");
            require!(operands[1] == 0, "Fourth operand byte of invokeinterface must be zero");
        }
        let is_constructor = kind == Special && method.name == b"<init>";
        require!(is_constructor || !method.name.starts_with(b"<"), "Illegal call to internal method");
        let class = self.named(method.class_name);
        if kind == Special && !is_constructor {
            self.check_is_supertype(method.class_name, is_of_interface)?;
        }
        let result = self.pop_arguments(method.descriptor)?;
        match kind {
            Static => {}
            Special if is_constructor => self.construct(code, method)?,
            Special => _ = self.pop_as(self.this)?,
            Interface => _ = self.pop_as(class)?,
            Virtual => {
                let receiver = self.pop_as(class)?;
                // Arrays make `clone` public.
                if !(receiver.dimensions() > 0 && class == Type::OBJECT && method.name == b"clone") {
                    self.check_protected("Bad access to protected data in invokevirtual", method, receiver)?;
                }
            }
        }
        result.map_or(Ok(()), |result| self.frame.push(result))
    }

    /// Returns the type of the result.
    fn pop_arguments(&mut self, method: &'a [u8]) -> Checked<Option<Type<'a>>> {
        let mut parameters = descriptor::parameters(method);
        self.parameters.clear();
        self.parameters.extend(parameters.by_ref().map(|parameter| Type::described(parameter.descriptor)));
        while let Some(parameter) = self.parameters.pop() {
            self.pop_as(parameter)?;
        }
        Ok(Type::of_result(parameters.result_descriptor()))
    }

    /// `invokespecial` may name the current class, a superclass or a direct superinterface.
    fn check_is_supertype(&mut self, name: &'a [u8], is_of_interface: bool) -> Checked {
        let image = self.image;
        if name == image.name()
            || Some(name) == image.super_name()
            || image.interface_names().any(|it| it == name)
        {
            return Ok(());
        }
        require!(
            self.hierarchy.is_assignable(self.this, self.named(name))?,
            "Bad invokespecial instruction: current class isn't assignable to reference class."
        );
        require!(
            !is_of_interface,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface."
        );
        Ok(())
    }

    fn construct(&mut self, code: Code<'a>, constructor: MemberRef<'a>) -> Checked {
        let class = self.named(constructor.class_name);
        let object = self.frame.pop(Kind::Reference)?;
        let initialized = match object {
            Type::UninitializedThis => {
                let is_valid = class == self.this || Some(constructor.class_name) == self.image.super_name();
                require!(is_valid, "Bad <init> method call");
                self.this
            }
            Type::Uninitialized(pc) => {
                let allocated = self.class_at(u16_at(code.bytes(), usize::from(pc) + 1))?;
                require!(class == allocated, "Call to wrong <init> method");
                self.check_protected("Bad access to protected <init> method", constructor, class)?;
                class
            }
            _ => {
                return Err(mismatch(
                    "Bad operand type when invoking <init>",
                    object,
                    "an uninitialized type",
                ));
            }
        };
        // The constructor may throw at any stage, so handlers must accept the object both ways, and so can use
        // it neither way. Nor may they return a half-built `this`.
        self.frame.replace(object, initialized);
        self.check_handlers()?;
        self.frame.is_this_uninitialized &= object != Type::UninitializedThis;
        Ok(())
    }
}
