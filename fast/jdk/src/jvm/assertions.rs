//! Which classes check their assertions.

use vm::known::STRING;
use vm::{ClassRef, KnownClass, KnownField, Local, Reference};

use crate::boot::launch;
use crate::export::{Unused, entry_points};

const DIRECTIVES: &str = "java/lang/AssertionStatusDirectives";
static DIRECTIVES_CLASS: KnownClass = KnownClass::new(DIRECTIVES);
static CLASSES: KnownField<Reference> = KnownField::new(DIRECTIVES, "classes");
static CLASS_ENABLED: KnownField<Reference> = KnownField::new(DIRECTIVES, "classEnabled");
static PACKAGES: KnownField<Reference> = KnownField::new(DIRECTIVES, "packages");
static PACKAGE_ENABLED: KnownField<Reference> = KnownField::new(DIRECTIVES, "packageEnabled");
static DEFAULT: KnownField<bool> = KnownField::new(DIRECTIVES, "deflt");

entry_points! {
    fn JVM_DesiredAssertionStatus(_, _unused: Unused, class: ClassRef) -> bool {
        Ok(launch().options.assertions.enabled(&class.to_string(), class.loader().is_boot()))
    }

    fn JVM_AssertionStatusDirectives(cx) -> Local<'s> {
        let assertions = &launch().options.assertions;
        let answer = cx.new_instance(DIRECTIVES_CLASS.get(cx)?)?;
        let lists = [(&assertions.classes, &CLASSES, &CLASS_ENABLED), (&assertions.packages, &PACKAGES, &PACKAGE_ENABLED)];
        for (directives, names_field, verdicts_field) in lists {
            let names = cx.array_with(STRING.get(cx)?, directives.iter(), |cx, one| cx.new_string(&one.name).map(Some))?;
            let verdicts: Vec<_> = directives.iter().map(|directive| directive.enabled).collect();
            names_field.set(answer, Some(*names));
            verdicts_field.set(answer, Some(*cx.array_from(&verdicts)?));
        }
        DEFAULT.set(answer, assertions.by_default);
        Ok(answer)
    }
}
