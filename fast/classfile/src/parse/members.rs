//! Fields and methods (JVMS 4.5, 4.6).

use super::attributes::Owner;
use super::{FormatError, Parsed, Parser, modifiers, text};
use crate::attribute::Attribute;
use crate::image::constant::tag;
use crate::image::layout::{MemberRow, MethodRow, roles};
use crate::reader::Reader;
use crate::{AccessFlags, BasicType, Kind, Signature, descriptor};

impl Parser<'_> {
    pub(super) fn fields(&mut self, input: &mut Reader<'_>) -> Parsed<Vec<MemberRow>> {
        let fields = self.members(input, Self::field)?;
        self.check_distinct("field", fields.iter())?;
        Ok(fields)
    }

    pub(super) fn methods(&mut self, input: &mut Reader<'_>) -> Parsed<Vec<MethodRow>> {
        let methods = self.members(input, Self::method)?;
        self.check_distinct("method", methods.iter().map(|method| &method.member))?;
        Ok(methods)
    }

    fn members<T>(
        &mut self,
        input: &mut Reader<'_>,
        member: impl Fn(&mut Self, &mut Reader<'_>) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let count = input.u16()?;
        let mut members = Vec::with_capacity(count.into());
        for _ in 0..count {
            members.push(member(self, input)?);
        }
        Ok(members)
    }

    fn check_distinct<'r>(
        &self,
        what: &str,
        members: impl ExactSizeIterator<Item = &'r MemberRow>,
    ) -> Parsed {
        let keys = members.map(|member| [member.name, member.descriptor].map(|index| self.text_at(index)));
        let Some([name, descriptor]) = self.duplicate(keys).map(|key| key.map(text)) else { return Ok(()) };
        Err(self.malformed(format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
    }

    pub(super) fn name_and_descriptor(&self, input: &mut Reader<'_>, what: &str) -> Parsed<(u16, u16)> {
        let (name, descriptor) = (input.u16()?, input.u16()?);
        require!(self, self.is_utf8(name), "Invalid constant pool index {name} for {what} name");
        require!(
            self,
            self.is_utf8(descriptor),
            "Invalid constant pool index {descriptor} for {what} signature"
        );
        Ok((name, descriptor))
    }

    fn field(&mut self, input: &mut Reader<'_>) -> Parsed<MemberRow> {
        let flags = modifiers::of_field(input.u16()?);
        if self.strict && !modifiers::suit_field(flags, self.is_interface, self.major) {
            let message = format!("Illegal field modifiers in class {}: 0x{flags:X}", text(self.name));
            return Err(FormatError::malformed(message));
        }
        let (name, descriptor) = self.name_and_descriptor(input, "field")?;
        self.check_field(name, descriptor)?;
        let attributes = input.position();
        let owner = Owner::Field { is_static: flags.is_static() };
        let summary =
            self.attributes(input, owner, |parser, _, body| parser.constant_value(body, descriptor))?;
        let (flags, annotations) = (flags.bits() | summary.flags(), summary.annotations.bits());
        Ok(MemberRow { flags, annotations, name, descriptor, attributes, key: self.key(name, descriptor) })
    }

    fn key(&self, name: u16, descriptor: u16) -> u32 {
        Signature::new(self.text_at(name), self.text_at(descriptor)).key
    }

    fn constant_value(&self, body: &mut Reader<'_>, descriptor: u16) -> Parsed {
        let descriptor = self.text_at(descriptor);
        let wanted = match descriptor::field_type(descriptor).kind() {
            Kind::Int => tag::INTEGER,
            Kind::Long => tag::LONG,
            Kind::Float => tag::FLOAT,
            Kind::Double => tag::DOUBLE,
            Kind::Reference => {
                require!(self, descriptor == b"Ljava/lang/String;", "Bad string initial value");
                tag::STRING
            }
        };
        require!(self, self.pool.tag(body.u16()?) == wanted, "Inconsistent constant value type");
        Ok(())
    }

    fn method(&mut self, input: &mut Reader<'_>) -> Parsed<MethodRow> {
        let bits = input.u16()?;
        let (name, descriptor) = self.name_and_descriptor(input, "method")?;
        self.check_method(name, descriptor)?;
        let flags = self.method_flags(bits, self.text_at(name))?;
        let slots = descriptor::parameter_slots(self.text_at(descriptor)) + usize::from(!flags.is_static());
        require!(self, slots <= 255, "Too many arguments in method signature");

        let attributes = input.position();
        let role = match self.text_at(name) {
            b"<init>" => roles::CONSTRUCTOR,
            b"<clinit>" => roles::CLASS_INITIALIZER,
            _ => roles::ORDINARY,
        };
        let result = descriptor::result(self.text_at(descriptor)).map_or(b'V', BasicType::letter);
        let mut row = MethodRow { argument_slots: slots as u8, result, role, ..MethodRow::default() };
        let needs_code = !flags.is_native() && !flags.is_abstract();
        let summary = self.attributes(input, Owner::Method, |parser, attribute, body| {
            if attribute == Attribute::Code {
                require!(parser, needs_code, "Code attribute in native or abstract methods");
                return parser.code(body, &mut row);
            }
            let parameter_count = usize::from(body.u8()?);
            body.take(4 * parameter_count)?;
            Ok(())
        })?;
        let is_valid = summary.has(Attribute::Code) == needs_code;
        require!(self, is_valid, "Absent Code attribute in method that is not native or abstract");
        let (flags, annotations) = (flags.bits() | summary.flags(), summary.annotations.bits());
        row.member =
            MemberRow { flags, annotations, name, descriptor, attributes, key: self.key(name, descriptor) };
        Ok(row)
    }

    fn method_flags(&self, bits: u16, name: &[u8]) -> Parsed<AccessFlags> {
        let flags = modifiers::of_method(bits);
        if name == b"<clinit>" {
            require!(self, self.major < 51 || flags.is_static(), "Method <clinit> is not static");
            return Ok(AccessFlags::STATIC);
        }
        let is_constructor = name == b"<init>";
        if self.strict && !modifiers::suit_method(flags, is_constructor, self.is_interface, self.major) {
            let [name, class] = [name, self.name].map(text);
            let message = format!("Method {name} in class {class} has illegal modifiers: 0x{bits:X}");
            return Err(FormatError::malformed(message));
        }
        require!(self, !(is_constructor && self.is_interface), "Interface cannot have a method named <init>");
        Ok(flags)
    }
}
