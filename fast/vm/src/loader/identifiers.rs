//! The names in old class files. HotSpot holds them to the Java language's rules, except for the built-in loaders.

use classfile::{ClassImage, required_identifiers};

use super::{Loader, text};
use crate::{KnownMethod, Result, Scope, Value, Verification, error, vm};

static IS_START: KnownMethod = KnownMethod::new("java/lang/Character", "isJavaIdentifierStart", "(I)Z");
static IS_PART: KnownMethod = KnownMethod::new("java/lang/Character", "isJavaIdentifierPart", "(I)Z");

fn is_allowed(cx: &Scope, letter: char, is_first: bool) -> Result<bool> {
    Ok(match letter {
        'a'..='z' | 'A'..='Z' | '_' | '$' | '/' => true,
        '0'..='9' => !is_first,
        _ if letter.is_ascii() => false,
        _ => if is_first { &IS_START } else { &IS_PART }.call(cx, &[Value::Int(letter as i32)])?.int() != 0,
    })
}

impl Loader {
    pub(super) fn check_identifiers(&self, cx: &Scope, image: &ClassImage) -> Result<()> {
        if self.is_permanent() || matches!(vm().options.verification, Verification::None) {
            return Ok(());
        }
        for name in required_identifiers(image).into_iter().map(text) {
            for (position, letter) in name.char_indices() {
                if !is_allowed(cx, letter, position == 0)? {
                    let (class, major) = (text(image.name()), image.version().major);
                    let message = format!(
                        "Illegal name \"{name}\" in class {class}, whose version {major} needs Java identifiers"
                    );
                    return Err(cx.throw(error::CLASS_FORMAT, message));
                }
            }
        }
        Ok(())
    }
}
