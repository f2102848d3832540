//! The attributes of a class itself.

use super::attributes::{Owner, table};
use super::{Parsed, Parser, modifiers};
use crate::AccessFlags;
use crate::attribute::Attribute;
use crate::image::constant::tag;
use crate::image::layout::{Header, Offset};
use crate::reader::Reader;

impl Parser<'_> {
    /// Reads the attribute table and returns where each bootstrap method is.
    pub(super) fn class_attributes(
        &mut self,
        input: &mut Reader<'_>,
        header: &mut Header,
    ) -> Parsed<Vec<Offset>> {
        header.attributes = input.position();
        let mut bootstrap_methods = Vec::new();
        let summary = self.attributes(input, Owner::Class, |parser, attribute, body| match attribute {
            Attribute::InnerClasses => parser.inner_classes(body),
            Attribute::EnclosingMethod => parser.enclosing_method(body),
            Attribute::BootstrapMethods => parser.bootstrap_methods(body, &mut bootstrap_methods),
            Attribute::Record => parser.record(body),
            Attribute::NestHost => parser.check_class_in(attribute, body.u16()?),
            _ => Ok(()),
        })?;
        let is_in_two_nests = summary.has(Attribute::NestHost) && summary.has(Attribute::NestMembers);
        require!(self, !is_in_two_nests, "Conflicting NestHost and NestMembers attributes");
        let is_final = AccessFlags::from_bits_retain(header.flags).is_final();
        let is_sealed = summary.has(Attribute::PermittedSubclasses);
        require!(self, !(is_final && is_sealed), "PermittedSubclasses attribute in final class");
        if self.bootstrap_methods_needed > bootstrap_methods.len() {
            require!(self, summary.has(Attribute::BootstrapMethods), "Missing BootstrapMethods attribute");
            return Err(self.malformed(format_args!("Short length on BootstrapMethods")));
        }
        header.flags |= summary.flags();
        header.annotations = summary.annotations.bits();
        Ok(bootstrap_methods)
    }

    fn inner_classes(&self, body: &mut Reader<'_>) -> Parsed {
        let entries = table(body)?;
        for [inner, outer, name, flags] in entries.clone() {
            require!(self, self.is_class(inner), "inner_class_info_index {inner} has bad constant type");
            let is_valid = outer == 0 || self.is_class(outer);
            require!(self, is_valid, "outer_class_info_index {outer} has bad constant type");
            let is_array = self.pool.class_name(outer).is_some_and(|name| name.starts_with(b"["));
            require!(self, !is_array, "Outer class is an array class in InnerClasses attribute");
            require!(self, name == 0 || self.is_utf8(name), "inner_name_index {name} has bad constant type");
            require!(self, inner != outer, "Class is both outer and inner class");
            self.check_class_flags(modifiers::of_inner_class(flags, self.major))?;
        }
        let is_valid = self.major < 49 || self.duplicate(entries).is_none();
        require!(self, is_valid, "Duplicate entry in InnerClasses attribute");
        Ok(())
    }

    fn enclosing_method(&self, body: &mut Reader<'_>) -> Parsed {
        self.check_class_in(Attribute::EnclosingMethod, body.u16()?)?;
        let method = body.u16()?;
        let is_valid = method == 0 || self.pool.tag(method) == tag::NAME_AND_TYPE;
        require!(self, is_valid, "Invalid or out-of-range method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&self, body: &mut Reader<'_>, offsets: &mut Vec<Offset>) -> Parsed {
        for _ in 0..body.u16()? {
            offsets.push(Offset(body.position()));
            let handle = body.u16()?;
            let is_valid = self.pool.tag(handle) == tag::METHOD_HANDLE;
            require!(self, is_valid, "bootstrap_method_index {handle} has bad constant type");
            for [argument] in table(body)? {
                let is_loadable = self.pool.constant(argument).kind().is_some();
                require!(self, is_loadable, "argument_index {argument} has bad constant type");
            }
        }
        Ok(())
    }

    fn record(&mut self, body: &mut Reader<'_>) -> Parsed {
        for _ in 0..body.u16()? {
            let (name, descriptor) = self.name_and_descriptor(body, "record component")?;
            self.check_field(name, descriptor)?;
            self.attributes(body, Owner::RecordComponent, |_, _, _| Ok(()))?;
        }
        Ok(())
    }
}
