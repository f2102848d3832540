//! The C names of native methods (JNI specification, "Resolving Native Method Names").

use std::fmt::Write;

use classfile::mutf8;

/// The short name, then the one that tells overloads apart. `None` if the method has no C name.
pub fn names(class: &[u8], method: &[u8], descriptor: &[u8]) -> Option<[String; 2]> {
    let parameters = descriptor
        .get(1..descriptor.len() - classfile::descriptor::result_descriptor(descriptor).len() - 1)?;
    let short = format!("Java_{}_{}", escape(class)?, escape(method)?);
    let long = format!("{short}__{}", escape(parameters)?);
    Some([short, long])
}

fn escape(name: &[u8]) -> Option<String> {
    let mut escaped = String::with_capacity(name.len() + 8);
    let mut starts_part = true;
    for unit in mutf8::units(name) {
        match u8::try_from(unit) {
            // After an underscore such a digit would read as an escape, and so name another method.
            Ok(b'0'..=b'3') if starts_part => return None,
            Ok(plain) if plain.is_ascii_alphanumeric() => escaped.push(plain.into()),
            Ok(b'/') => escaped.push('_'),
            Ok(b'_') => escaped.push_str("_1"),
            Ok(b';') => escaped.push_str("_2"),
            Ok(b'[') => escaped.push_str("_3"),
            _ => write!(escaped, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_c_cannot_spell() {
        let [short, long] = names(b"p/A$B", "f_é".as_bytes(), b"(I[Lq/C;)Lr/D;").unwrap();
        assert_eq!(short, "Java_p_A_00024B_f_1_000e9");
        assert_eq!(long, "Java_p_A_00024B_f_1_000e9__I_3Lq_C_2");
    }

    #[test]
    fn a_name_that_looks_like_an_escape_has_no_c_name() {
        assert_eq!(names(b"p/1A", b"f", b"()V"), None);
        assert!(names(b"p/4A", b"f1", b"()V").is_some());
    }
}
