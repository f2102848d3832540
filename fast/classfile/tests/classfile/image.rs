//! What an image tells.

use scorch_classfile::{
    AccessFlags, BasicType, ClassImage, Constant, KnownAnnotations, Method, ParseOptions, descriptor, mutf8,
};

use crate::everything::read_everything;
use crate::jdk;

fn base(name: &str) -> ClassImage {
    let bytes = std::fs::read(jdk::JAVA_BASE.join(format!("{name}.class"))).unwrap();
    ClassImage::parse(&bytes, ParseOptions::default()).unwrap()
}

fn method<'a>(class: &'a ClassImage, name: &str) -> Method<'a> {
    class.methods().find(|method| method.name() == name.as_bytes()).unwrap()
}

#[test]
fn declarations_are_reported() {
    let integer = base("java/lang/Integer");
    assert_eq!(integer.super_name(), Some(&b"java/lang/Number"[..]));
    assert_eq!(integer.interface_names().next(), Some(&b"java/lang/Comparable"[..]));
    assert_eq!(integer.source_file(), Some(&b"Integer.java"[..]));
    let maximum = integer.find_field(b"MAX_VALUE", b"I").unwrap().constant_value().unwrap();
    assert_eq!(integer.constant(maximum), Constant::Integer(i32::MAX));
    let thrown = method(&integer, "parseInt").exceptions().next().unwrap();
    assert_eq!(integer.class_name(thrown), Some(&b"java/lang/NumberFormatException"[..]));

    let entry = base("java/util/Map$Entry");
    assert_eq!(entry.class_name(entry.nest_host().unwrap()), Some(&b"java/util/Map"[..]));
    let itself = entry.inner_classes().find(|it| it.inner == entry.this_class()).unwrap();
    assert_eq!(itself.simple_name, Some(&b"Entry"[..]));
    assert!(itself.flags.contains(AccessFlags::STATIC | AccessFlags::INTERFACE));
    assert_eq!(base("java/lang/constant/ConstantDesc").permitted_subclasses().unwrap().len(), 9);
    assert!(integer.permitted_subclasses().is_none() && integer.record_components().is_none());
}

#[test]
fn known_annotations_and_traits_are_found() {
    let has = |class, name, known| method(&base(class), name).known_annotations().contains(known);
    assert!(has("java/lang/Class", "forName", KnownAnnotations::CALLER_SENSITIVE));
    assert!(has("java/lang/Object", "hashCode", KnownAnnotations::INTRINSIC_CANDIDATE));
    assert!(!has("java/lang/Object", "toString", KnownAnnotations::INTRINSIC_CANDIDATE));
    assert!(has("java/lang/ref/Reference", "reachabilityFence", KnownAnnotations::FORCE_INLINE));
    assert_eq!(
        base("java/lang/String").find_field(b"value", b"[B").unwrap().known_annotations(),
        KnownAnnotations::STABLE
    );
    assert_eq!(
        base("java/util/concurrent/atomic/Striped64$Cell").known_annotations(),
        KnownAnnotations::CONTENDED
    );
    let map = base("java/util/concurrent/ConcurrentHashMap");
    let traits = |name| method(&map, name).code().map(|code| (code.has_loops(), code.has_monitors()));
    assert_eq!([traits("putVal"), traits("size")], [Some((true, true)), Some((false, false))]);
}

#[test]
fn an_image_survives_storage() {
    let class = base("java/lang/Object");
    let file = &*[&[7], class.as_bytes(), &[7]].concat().leak();
    let mapped = ClassImage::from_mapped(&file[1..file.len() - 1]).unwrap();
    assert_eq!((&mapped, mapped.as_bytes().as_ptr()), (&class, file[1..].as_ptr()));
    read_everything(&mapped);
    assert_eq!(serde_json::from_str::<ClassImage>(&serde_json::to_string(&class).unwrap()).unwrap(), class);
    assert_eq!(ClassImage::from_bytes(class.class_file()), None);
}

#[test]
fn text_and_descriptors() {
    let text = "a\0é€😀";
    assert_eq!(mutf8::from_str(text), b"a\xc0\x80\xc3\xa9\xe2\x82\xac\xed\xa0\xbd\xed\xb8\x80");
    assert_eq!(mutf8::to_string(&mutf8::from_str(text)), text);
    assert!(mutf8::units(&mutf8::from_utf16(0..=u16::MAX)).eq(0..=u16::MAX));
    let method = b"(J[[La);Z)[D";
    let parameters: Vec<_> =
        descriptor::parameters(method).map(|it| descriptor::source_name(it.descriptor)).collect();
    assert_eq!(parameters, ["long", "a)[][]", "boolean"]);
    assert_eq!((descriptor::parameter_slots(method), descriptor::result_descriptor(method)), (4, &b"[D"[..]));
    let results = [&method[..], b"()D", b"(I)V"].map(descriptor::result);
    assert_eq!(results, [Some(BasicType::Reference), Some(BasicType::Double), None]);
}
