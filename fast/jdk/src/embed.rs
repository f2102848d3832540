//! A VM for a Rust program that looks at classes instead of running them.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use vm::{KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, Thread, Thrown};

pub use crate::options::parse_size;
use crate::options::{Options, Refusal};
use crate::{Jdk, boot, exception};

const FORM: &str = "java/lang/invoke/VarForm";

static URL: KnownClass = KnownClass::new("java/net/URL");
static FILE_URL: KnownMethod =
    KnownMethod::new("jdk/internal/loader/URLClassPath", "toFileURL", "(Ljava/lang/String;)Ljava/net/URL;");
static NEW_LOADER: KnownMethod = KnownMethod::new("java/net/URLClassLoader", "<init>", "([Ljava/net/URL;)V");
static VAR_FORM: KnownClass = KnownClass::new(FORM);
static MODES: KnownField<Reference> = KnownField::new(FORM, "memberName_table");
static RESOLVE_MODE: KnownMethod =
    KnownMethod::new(FORM, "getMemberNameOrNull", "(I)Ljava/lang/invoke/MemberName;");
static VOID_TYPE: KnownMethod = KnownMethod::new(FORM, "getMethodType_V", "(I)Ljava/lang/invoke/MethodType;");

/// Boots the class library on the current thread. The environment adds no options, and the system class
/// path is empty, so the library finds no service of anybody's to run. The error is a message for the user.
pub fn start(jdk: Jdk, options: &[&str]) -> std::result::Result<&'static Thread, String> {
    let options = ["-Djava.class.path=/dev/null", "-XX:-UsePerfData"]
        .iter()
        .chain(options)
        .map(|&option| option.into());
    let options = Options::parse(options.collect(), false)
        .map_err(|(Refusal::Option(message) | Refusal::Initialization(message))| message)?;
    boot::start(jdk.select(), options)
}

/// A class loader for these jars and folders, whose parent has the JDK's classes.
pub fn loader_of<'s>(cx: &'s Scope, class_path: &[PathBuf]) -> Result<Local<'s>> {
    let urls = cx.array_with(URL.get(cx)?, class_path.iter(), |cx, path| {
        let path = cx.new_string(&String::from_utf8_lossy(path.as_os_str().as_bytes()))?;
        Ok(FILE_URL.call(cx, &[path.into()])?.reference())
    })?;
    NEW_LOADER.construct(cx, &[urls.into()])
}

/// Fills in what a constant of the library computes at its first use: the methods behind a `VarHandle`.
pub fn settle(cx: &Scope, constant: Local<'_>) -> Result<()> {
    if VAR_FORM.is_supertype_of(constant.class())
        && let Some(modes) = MODES.get(cx, constant).and_then(Local::as_array)
    {
        for mode in 0..modes.len() as i32 {
            RESOLVE_MODE.call(cx, &[constant.into(), mode.into()])?;
        }
        VOID_TYPE.call(cx, &[constant.into(), 0.into()])?;
    }
    Ok(())
}

/// Catches the exception, and gives its class and message, and those of its causes.
pub fn describe(cx: &Scope, thrown: Thrown) -> String {
    exception::summary(cx, cx.catch(thrown))
}
