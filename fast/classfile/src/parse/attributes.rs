//! Attribute tables, and the attributes that several kinds of declaration share (JVMS 4.7).

use super::{Parsed, Parser, annotations};
use crate::attribute::Attribute::{self, *};
use crate::reader::{Reader, rows};
use crate::{AccessFlags, KnownAnnotations};

/// What an attribute table belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Class,
    Field { is_static: bool },
    Method,
    Code,
    RecordComponent,
}

impl Owner {
    /// Whether `attribute` means anything here (JVMS table 4.7-C). Elsewhere it is ignored.
    fn admits(self, attribute: Attribute) -> bool {
        match attribute {
            LineNumberTable | LocalVariableTable | LocalVariableTypeTable | StackMapTable => {
                self == Self::Code
            }
            ConstantValue => self == Self::Field { is_static: true },
            Code
            | Exceptions
            | MethodParameters
            | AnnotationDefault
            | RuntimeVisibleParameterAnnotations
            | RuntimeInvisibleParameterAnnotations => self == Self::Method,
            SourceFile | SourceDebugExtension | InnerClasses | EnclosingMethod | BootstrapMethods
            | NestHost | NestMembers | Record | PermittedSubclasses => self == Self::Class,
            Synthetic | Deprecated => !matches!(self, Self::Code | Self::RecordComponent),
            Signature
            | RuntimeVisibleAnnotations
            | RuntimeInvisibleAnnotations
            | RuntimeVisibleTypeAnnotations
            | RuntimeInvisibleTypeAnnotations => self != Self::Code,
        }
    }
}

/// What an attribute table held.
#[derive(Default)]
pub(super) struct Summary {
    seen: u32,
    pub annotations: KnownAnnotations,
}

impl Summary {
    pub fn has(&self, attribute: Attribute) -> bool {
        self.seen & 1 << attribute as u32 != 0
    }

    /// The access flags that the attributes imply.
    pub fn flags(&self) -> u16 {
        if self.has(Synthetic) { AccessFlags::SYNTHETIC.bits() } else { 0 }
    }
}

impl<'a> Parser<'a> {
    /// Reads an attribute table. `specific` gets the attributes peculiar to `owner`, and must read all of each.
    pub(super) fn attributes<'b>(
        &mut self,
        input: &mut Reader<'b>,
        owner: Owner,
        mut specific: impl FnMut(&mut Self, Attribute, &mut Reader<'b>) -> Parsed,
    ) -> Parsed<Summary> {
        let mut summary = Summary::default();
        for _ in 0..input.u16()? {
            let (name, length) = (input.u16()?, input.u32()?);
            require!(self, self.is_utf8(name), "Invalid attribute name at {name}");
            let mut body = input.section(length as usize)?;
            let attribute = Attribute::recognize(self.text_at(name), self.major);
            let Some(attribute) = attribute.filter(|&attribute| owner.admits(attribute)) else { continue };
            let may_repeat = matches!(
                attribute,
                LineNumberTable | LocalVariableTable | LocalVariableTypeTable | Synthetic | Deprecated
            );
            require!(self, may_repeat || !summary.has(attribute), "Multiple '{attribute:?}' attributes");
            summary.seen |= 1 << attribute as u32;
            match attribute {
                RuntimeVisibleAnnotations => {
                    summary.annotations = annotations::known(self.pool, body);
                    continue;
                }
                RuntimeInvisibleAnnotations
                | RuntimeVisibleParameterAnnotations
                | RuntimeInvisibleParameterAnnotations
                | RuntimeVisibleTypeAnnotations
                | RuntimeInvisibleTypeAnnotations
                | AnnotationDefault
                | SourceDebugExtension
                | StackMapTable => continue,
                Synthetic | Deprecated => {}
                Signature | SourceFile => {
                    let index = body.u16()?;
                    let is_valid = self.is_utf8(index);
                    require!(
                        self,
                        is_valid,
                        "Invalid constant pool index {index} in {attribute:?} attribute"
                    );
                }
                Exceptions | NestMembers | PermittedSubclasses => {
                    for [index] in table(&mut body)? {
                        self.check_class_in(attribute, index)?;
                    }
                }
                _ => specific(self, attribute, &mut body)?,
            }
            // HotSpot checks this length only from version 49.
            let may_be_longer = attribute == InnerClasses && self.major < 49;
            require!(
                self,
                may_be_longer || body.remaining() == 0,
                "Wrong {attribute:?} attribute length {length}"
            );
        }
        Ok(summary)
    }

    pub(super) fn check_class_in(&self, attribute: Attribute, index: u16) -> Parsed {
        require!(self, self.is_class(index), "Invalid class index {index} in {attribute:?} attribute");
        Ok(())
    }
}

/// Reads a count, then that many rows of `N` numbers.
pub(super) fn table<'b, const N: usize>(
    input: &mut Reader<'b>,
) -> Parsed<impl ExactSizeIterator<Item = [u16; N]> + Clone + use<'b, N>> {
    let count = usize::from(input.u16()?);
    Ok(rows(input.take(2 * N * count)?))
}
