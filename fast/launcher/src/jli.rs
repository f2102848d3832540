//! Drives `libjli`, the library behind the JDK's own `java`. It parses the command line, loads what it
//! takes for `libjvm.so`, and runs the main class through JNI.

use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::Mutex;
use std::{env, ptr, slice};

use jdk::Help;

use crate::role::Role;

#[repr(C)]
struct List {
    elements: *mut *mut c_char,
    size: usize,
    capacity: usize,
}

jdk::c_functions! {
    struct Jli {
        JLI_InitArgProcessing: fn(has_own_arguments: bool, disable_argument_files: bool);
        JLI_List_new: fn(capacity: usize) -> *mut List;
        JLI_List_add: fn(list: *mut List, element: *mut c_char);
        JLI_AddArgsFromEnvVar: fn(list: *mut List, variable: *const c_char) -> bool;
        JLI_PreprocessArg: fn(argument: *const c_char, expand_source_option: bool) -> *mut List;
        JLI_GetAppArgIndex: fn() -> c_int;
        JLI_Launch: fn(
            count: c_int,
            arguments: *mut *mut c_char,
            own_count: c_int,
            own_arguments: *const *mut c_char,
            class_path_count: c_int,
            class_path: *const *const c_char,
            full_version: *const c_char,
            dotted_version: *const c_char,
            program: *const c_char,
            launcher: *const c_char,
            has_own_arguments: bool,
            expand_wildcards: bool,
            windowed: bool,
            ergonomics: c_int
        ) -> c_int;
    }
}

/// Runs the program with `arguments`, the first being the program's name. Returns the exit code.
pub fn launch(Role { jdk, name, own_arguments }: Role, arguments: Vec<OsString>) -> Result<c_int, String> {
    let jdk = jdk.select();
    let jli = Jli::load(&jdk.library("jli"))?;
    let version = CString::new(jdk.runtime_version()).unwrap_or_default();
    // The library keeps the arguments for as long as the process lives.
    let leak =
        |argument: OsString| CString::new(argument.into_vec()).expect("an argument is a C string").into_raw();
    let mut arguments = arguments.into_iter().map(leak);
    let own_arguments: Vec<_> = own_arguments.into_iter().map(leak).collect();
    let is_tool = !own_arguments.is_empty();
    hide_library_path();
    // SAFETY: these are the calls of the JDK's own `main`, in its order, with lists that the library made.
    unsafe {
        (jli.JLI_InitArgProcessing)(is_tool, is_tool);
        let list = (jli.JLI_List_new)(arguments.len() + 1);
        (jli.JLI_List_add)(list, arguments.next().ok_or("the program has no name")?);
        (jli.JLI_AddArgsFromEnvVar)(list, c"JDK_JAVA_OPTIONS".as_ptr());
        for argument in arguments {
            let expansion = match (jli.JLI_PreprocessArg)(argument, true).as_ref() {
                Some(file) => slice::from_raw_parts(file.elements, file.size),
                None => &[argument],
            };
            expansion.iter().for_each(|&element| (jli.JLI_List_add)(list, element));
        }
        let count = (*list).size as c_int;
        (jli.JLI_List_add)(list, ptr::null_mut());
        let options = usize::try_from((jli.JLI_GetAppArgIndex)()).unwrap_or(usize::MAX).min(count as usize);
        let options = slice::from_raw_parts((*list).elements, options).iter();
        let help =
            Help::asked_by(options.map(|&option| CStr::from_ptr(option).to_bytes())).filter(|_| !is_tool);
        let code = (jli.JLI_Launch)(
            count,
            (*list).elements,
            own_arguments.len() as c_int,
            own_arguments.as_ptr(),
            0,
            ptr::null(),
            version.as_ptr(),
            c"0.0".as_ptr(),
            leak(name.into()),
            c"openjdk".as_ptr(),
            is_tool,
            true,
            false,
            0,
        );
        help.filter(|_| code == 0).inspect(|help| help.print());
        Ok(code)
    }
}

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
static HIDDEN_LIBRARY_PATH: Mutex<Option<OsString>> = Mutex::new(None);

/// The library would run this program anew if that path led to some `libjvm.so`, to put its own first.
/// None of them is ever loaded, so it need not see the path.
fn hide_library_path() {
    if let (Some(path), Ok(mut hidden)) = (env::var_os(LIBRARY_PATH), HIDDEN_LIBRARY_PATH.lock())
        && env::split_paths(&path).any(|entry| entry.join("libjvm.so").exists())
    {
        *hidden = Some(path);
        // SAFETY: the process has one thread.
        unsafe { env::remove_var(LIBRARY_PATH) };
    }
}

pub fn restore_library_path() {
    if let Some(path) = HIDDEN_LIBRARY_PATH.lock().ok().and_then(|mut hidden| hidden.take()) {
        // SAFETY: the library loads the VM, which brings us here, before it starts a thread.
        unsafe { env::set_var(LIBRARY_PATH, path) };
    }
}
