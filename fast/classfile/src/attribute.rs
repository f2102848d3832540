//! The attributes that the VM understands (JVMS 4.7).

macro_rules! attributes {
    ($($name:ident $since:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Attribute {
            $($name,)*
        }

        impl Attribute {
            /// The attribute that `name` stands for in a class file of version `major`.
            pub fn recognize(name: &[u8], major: u16) -> Option<Self> {
                $(if name == stringify!($name).as_bytes() {
                    return (major >= $since).then_some(Self::$name);
                })*
                None
            }
        }
    };
}

attributes! {
    Code 45,
    LineNumberTable 45,
    LocalVariableTable 45,
    StackMapTable 50,
    LocalVariableTypeTable 49,
    Signature 49,
    Exceptions 45,
    ConstantValue 45,
    RuntimeVisibleAnnotations 49,
    RuntimeInvisibleAnnotations 49,
    RuntimeVisibleParameterAnnotations 49,
    RuntimeInvisibleParameterAnnotations 49,
    RuntimeVisibleTypeAnnotations 49,
    RuntimeInvisibleTypeAnnotations 49,
    AnnotationDefault 49,
    MethodParameters 45,
    Synthetic 45,
    Deprecated 45,
    SourceFile 45,
    SourceDebugExtension 45,
    InnerClasses 45,
    EnclosingMethod 49,
    BootstrapMethods 51,
    NestHost 55,
    NestMembers 55,
    Record 60,
    PermittedSubclasses 61,
}
