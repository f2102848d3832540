//! `HotSpotDiagnosticMXBean` and the `DiagnosticCommand` bean.

use vm::known::{OBJECT, STRING};
use vm::object::Array;
use vm::{KnownClass, KnownMethod, Local, Result, Scope, Value, error};

use crate::builtin::{Function, natives, nothing};
use crate::diagnostics::commands::{self, Access, Command, Form, Parameter};
use crate::diagnostics::flags;
use crate::diagnostics::heap_dump::{self, Order};
use crate::export::{Unused, non_null};
use crate::options::flags::{self as vm_flags, Flag, Origin, Role};
use crate::release::{Release, release};

const COMMAND_INFO: &str = "com/sun/management/internal/DiagnosticCommandInfo";

static NEW_FLAG: KnownMethod = KnownMethod::new(
    "com/sun/management/internal/Flag",
    "<init>",
    "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V",
);
static ORIGIN_NAMED: KnownMethod = KnownMethod::new(
    "com/sun/management/VMOption$Origin",
    "valueOf",
    "(Ljava/lang/String;)Lcom/sun/management/VMOption$Origin;",
);
static BOX_BOOLEAN: KnownMethod = KnownMethod::new("java/lang/Boolean", "valueOf", "(Z)Ljava/lang/Boolean;");
static BOX_LONG: KnownMethod = KnownMethod::new("java/lang/Long", "valueOf", "(J)Ljava/lang/Long;");
static BOX_DOUBLE: KnownMethod = KnownMethod::new("java/lang/Double", "valueOf", "(D)Ljava/lang/Double;");
static AS_LIST: KnownMethod =
    KnownMethod::new("java/util/Arrays", "asList", "([Ljava/lang/Object;)Ljava/util/List;");
static COMMAND_INFO_CLASS: KnownClass = KnownClass::new(COMMAND_INFO);
static NEW_COMMAND_INFO: KnownMethod = KnownMethod::new(
    COMMAND_INFO,
    "<init>",
    "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Z\
     Ljava/util/List;)V",
);
/// JDK 25 has no permissions.
static NEW_UNGUARDED_COMMAND_INFO: KnownMethod = KnownMethod::new(
    COMMAND_INFO,
    "<init>",
    "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZLjava/util/List;)V",
);
static NEW_ARGUMENT_INFO: KnownMethod = KnownMethod::new(
    "com/sun/management/internal/DiagnosticCommandArgumentInfo",
    "<init>",
    "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ZZZI)V",
);

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        // The list of commands never changes, so there is nothing to notify of.
        b"initialize" | b"setNotificationEnabled" => nothing,
        b"getInternalFlagCount" => |_| Ok(Flag::all().count() as i32),
        b"getAllFlagNames" => |cx| strings(cx, Flag::all().map(|flag| flag.name).collect()),
        b"getFlags" => fill_flags,
        b"setBooleanValue" => |cx, name: Local<'_>, value: bool| change(cx, name, &value.to_string()),
        b"setLongValue" => |cx, name: Local<'_>, value: i64| change(cx, name, &value.to_string()),
        b"setDoubleValue" => |cx, name: Local<'_>, value: f64| change(cx, name, &value.to_string()),
        b"setStringValue" => |cx: &Scope, name: Local<'_>, value: Local<'_>| change(cx, name, &cx.text_of(value)),
        b"dumpHeap0" => dump_heap,
        b"getDiagnosticCommands" => |cx| strings(cx, Command::all().filter(|each| is_offered(each)).map(|each| each.name).collect()),
        b"getDiagnosticCommandInfo" => describe_commands,
        b"executeDiagnosticCommand" => execute,
    }
}

fn strings<'s>(cx: &'s Scope, texts: Vec<&str>) -> Result<Array<'s>> {
    cx.array_with(STRING.get(cx)?, texts.into_iter(), |cx, text| cx.new_string(text).map(Some))
}

fn refused<T>(cx: &Scope, outcome: std::result::Result<T, String>) -> Result<T> {
    outcome.map_err(|why| cx.throw(error::ILLEGAL_ARGUMENT, why))
}

/// Without names, every flag. A name that no flag has leaves its place empty.
fn fill_flags<'s>(cx: &'s Scope, names: Option<Local<'s>>, results: Array<'s>) -> Result<i32> {
    let wanted: Vec<_> = match names.and_then(Local::as_array) {
        Some(names) => {
            (0..names.len()).map(|index| Flag::named(&cx.text_of(names.reference(cx, index)?))).collect()
        }
        None => Flag::all().map(Some).collect(),
    };
    let found =
        wanted.into_iter().take(results.len()).enumerate().filter_map(|(index, flag)| Some((index, flag?)));
    let mut count = 0;
    for (index, flag) in found {
        cx.nested(|cx| to_java(cx, flag).map(|flag| results.set_reference(index, Some(flag))))?;
        count += 1;
    }
    Ok(count)
}

fn to_java(cx: &Scope, flag: Flag) -> Result<Local<'_>> {
    let (value, origin) = flags().value(flag);
    let value = match value {
        vm_flags::Value::Switch(is_on) => BOX_BOOLEAN.call(cx, &[is_on.into()])?,
        vm_flags::Value::Number(number) => BOX_LONG.call(cx, &[number.into()])?,
        vm_flags::Value::Share(share) => BOX_DOUBLE.call(cx, &[share.into()])?,
        vm_flags::Value::Text(text) => cx.new_string(&text.to_string_lossy())?.into(),
    };
    let origin = cx.new_string(match origin {
        Origin::Default => "DEFAULT",
        Origin::CommandLine => "VM_CREATION",
        Origin::Environment => "ENVIRON_VAR",
        Origin::File => "CONFIG_FILE",
        Origin::Ergonomics => "ERGONOMIC",
        Origin::Management => "MANAGEMENT",
        Origin::Attach => "ATTACH_ON_DEMAND",
    })?;
    let (name, is_manageable) = (cx.new_string(flag.name)?, flag.role == Role::Manageable);
    let origin = ORIGIN_NAMED.call(cx, &[origin.into()])?;
    NEW_FLAG.construct(cx, &[name.into(), value, is_manageable.into(), is_manageable.into(), origin])
}

fn change(cx: &Scope, name: Local<'_>, value: &str) -> Result<()> {
    refused(cx, flags().change(&cx.text_of(name), value, Origin::Management))
}

fn dump_heap<'s>(cx: &'s Scope, _: Unused, path: Local<'s>, only_live: bool) -> Result<()> {
    let path = cx.text_of(path);
    let order = Order { path: path.as_ref(), only_live, overwrite: false, gzip_level: None };
    heap_dump::write(cx, order).map(drop).map_err(|why| cx.throw("java/io/IOException", why))
}

fn is_offered(command: &Command) -> bool {
    command.access != Access::ToolsOnly
}

fn describe_commands<'s>(cx: &'s Scope, _: Unused, names: Array<'s>) -> Result<Array<'s>> {
    cx.array_with(COMMAND_INFO_CLASS.get(cx)?, 0..names.len(), |cx, index| {
        let command = refused(cx, Command::named(&cx.text_of(non_null(cx, names.reference(cx, index))?)))?;
        let options = command.parameters.iter().filter(|parameter| parameter.1.is_option()).count();
        let parameters = cx.array_with(
            OBJECT.get(cx)?,
            command.parameters.iter().enumerate(),
            |cx, (place, parameter)| {
                // Options come first, and have no position.
                describe_parameter(cx, parameter, (place as i32 - options as i32).max(-1)).map(Some)
            },
        )?;
        let text = |text| cx.new_string(text).map(Value::from);
        let mut arguments = vec![text(command.name)?, text(command.description)?, text(command.impact)?];
        let constructor = if release() >= Release::Jdk25 {
            &NEW_UNGUARDED_COMMAND_INFO
        } else {
            let right = if command.access == Access::Control { "control" } else { "monitor" };
            arguments.extend([text("java.lang.management.ManagementPermission")?, text(right)?, Value::NULL]);
            &NEW_COMMAND_INFO
        };
        arguments.extend([true.into(), AS_LIST.call(cx, &[parameters.into()])?]);
        constructor.construct(cx, &arguments).map(Some)
    })
}

fn describe_parameter<'s>(
    cx: &'s Scope,
    &Parameter(name, form, about): &Parameter,
    position: i32,
) -> Result<Local<'s>> {
    let (name, about, ty) = (cx.new_string(name)?, cx.new_string(about)?, cx.new_string(form.type_name())?);
    let [is_mandatory, is_option, is_multiple] =
        [form == Form::Required, form.is_option(), form == Form::Rest].map(Value::from);
    NEW_ARGUMENT_INFO.construct(
        cx,
        &[
            name.into(),
            about.into(),
            ty.into(),
            Value::NULL,
            is_mandatory,
            is_option,
            is_multiple,
            position.into(),
        ],
    )
}

fn execute<'s>(cx: &'s Scope, _: Unused, line: Local<'s>) -> Result<Local<'s>> {
    cx.new_string(&refused(cx, commands::execute(cx, &cx.text_of(line), is_offered))?)
}
