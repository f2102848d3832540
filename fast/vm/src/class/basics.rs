//! The first classes, which are loaded before they can have mirrors.

use abi::BasicType;

use super::{Blueprint, ClassRef, Form, MirrorParts, layout};
use crate::known::{CLASS, STRING};
use crate::{Result, Scope, vm};

pub(crate) struct Basics {
    /// By `BasicType`, then `void`.
    primitives: Vec<ClassRef>,
}

impl Basics {
    pub(super) fn primitive(&self, ty: Option<BasicType>) -> ClassRef {
        self.primitives[ty.map_or(BasicType::ALL.len(), |ty| ty as usize)]
    }

    pub(crate) fn load(cx: &Scope) -> Result<(), String> {
        // Static fields are placed after a mirror's own, so every class needs that size.
        let found =
            vm().host.find_boot_class(b"java/lang/Class").ok_or("java.lang.Class is not in this JDK")?;
        let image = found.file.map_err(|error| error.message)?.image;
        vm().loaders
            .set_bare_mirror_size(layout::place_instance_fields(&image, None, true, true).space.size());
        Self::load_classes(cx).map_err(|_| "Could not load the basic classes".to_owned())
    }

    fn load_classes(cx: &Scope) -> Result<()> {
        let boot = vm().loaders.boot();
        let mut primitives = Vec::new();
        for ty in BasicType::ALL.map(Some).into_iter().chain([None]) {
            if ty == Some(BasicType::Reference) {
                primitives.push(crate::known::OBJECT.get(cx)?);
                continue;
            }
            let blueprint = Blueprint {
                name: ty.map_or("void", BasicType::keyword).as_bytes(),
                form: Form::Primitive(ty),
                digest: cache::Digest::of_parts(&[b"", &[ty.map_or(b'V', BasicType::letter)]]),
                loader: boot,
                module: vm().modules.java_base(),
                superclass: None,
                interfaces: Vec::new(),
                array_supertypes: Vec::new(),
                is_hidden: false,
                is_strong: true,
                is_privileged: false,
            };
            primitives.push(
                boot.adopt(cx, blueprint, MirrorParts::default()).inspect(|class| boot.publish(class))?,
            );
        }
        CLASS.get(cx)?;
        let basics = vm().basics.get_or_init(|| Self { primitives });
        for class in boot.defined_classes() {
            class.make_mirror(cx, MirrorParts::default())?;
        }
        for ty in BasicType::ALL {
            basics.primitive(Some(ty)).array_class(cx)?;
        }
        // Mirrors and strings exist before anything would link their classes.
        CLASS.get(cx)?.link(cx)?;
        STRING.get(cx)?.link(cx)
    }
}
