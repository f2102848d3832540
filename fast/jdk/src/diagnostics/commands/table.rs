//! Each command.

use std::fmt::Write;

use vm::collect::Cause;
use vm::{KnownField, KnownMethod, Local, Reference, Scope, Value};

use super::Access::{Control, Monitor, ToolsOnly};
use super::Form::{Number, Optional, Required, Rest, Switch, Word};
use super::{Access, Arguments, Command, Parameter};
use crate::diagnostics::heap_dump::{self, Order};
use crate::diagnostics::thread_dump::{self, Detail};
use crate::diagnostics::{Answer, facts, flags, histogram};
use crate::management::agent;
use crate::options::flags::Origin;
use crate::release::Release;
use crate::{agents, exception, options};

const SUPPORT: &str = "jdk/internal/vm/VMSupport";
const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
const VIRTUAL_COMMANDS: &str = "jdk/internal/vm/JcmdVThreadCommands";
const WAITING: &str = "java/lang/ref/FinalizerHistogram$Entry";
const LOW: &str = "Low";
const PAUSE: &str = "Medium: all threads stop for a moment";
const HIGH: &str = "High: all threads stop, for a time that depends on the heap's contents";
const ALL: Parameter = Parameter("-all", Switch, "do not collect first, so that dead objects count too");

static PROPERTIES: KnownMethod = KnownMethod::new(SUPPORT, "serializePropertiesToByteArray", "()[B");
static AGENT_PROPERTIES: KnownMethod =
    KnownMethod::new(SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");
static RUN_FINALIZATION: KnownMethod = KnownMethod::new("java/lang/System", "runFinalization", "()V");
static FINALIZERS: KnownMethod = KnownMethod::new(
    "java/lang/ref/FinalizerHistogram",
    "getFinalizerHistogram",
    "()[Ljava/lang/ref/FinalizerHistogram$Entry;",
);
static PLAIN_DUMP: KnownMethod = KnownMethod::new(DUMPER, "dumpThreads", "(Ljava/lang/String;Z)[B");
static JSON_DUMP: KnownMethod = KnownMethod::new(DUMPER, "dumpThreadsToJson", "(Ljava/lang/String;Z)[B");
static POLLERS: KnownMethod = KnownMethod::new(VIRTUAL_COMMANDS, "printPollers", "()[B");
static SCHEDULER: KnownMethod = KnownMethod::new(VIRTUAL_COMMANDS, "printScheduler", "()[B");
static WAITING_CLASS: KnownField<Reference> = KnownField::new(WAITING, "className");
static WAITING_COUNT: KnownField<i32> = KnownField::new(WAITING, "instanceCount");

const fn command(
    (name, description): (&'static str, &'static str),
    (impact, access): (&'static str, Access),
    parameters: &'static [Parameter],
    run: fn(&Scope, &Arguments<'_>) -> Answer,
) -> Command {
    Command { name, description, impact, access, parameters, run, since: Release::Jdk17 }
}

pub static COMMANDS: &[Command] = &[
    command(("Compiler.codecache", "Print how much memory the code takes."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::code_memory())
    }),
    command(("Compiler.codelist", "List all compiled methods."), (PAUSE, Monitor), &[], |cx, _| {
        Ok(facts::code_list(cx))
    }),
    command(
        ("Compiler.perfmap", "Write the names of compiled methods for perf."),
        (PAUSE, Monitor),
        &[],
        |cx, _| facts::write_perf_map(cx),
    ),
    command(
        ("GC.class_histogram", "Print the instances and bytes of each class."),
        (HIGH, Monitor),
        &[ALL, Parameter("-parallel", Number, "changes nothing")],
        |cx, given| Ok(histogram::describe(cx, !given.is_on("-all"))),
    ),
    command(
        ("GC.finalizer_info", "Count the objects that wait for their finalizers."),
        (LOW, Monitor),
        &[],
        |cx, _| finalizers(cx),
    ),
    command(
        ("GC.heap_dump", "Write the heap to a file in HPROF format."),
        (HIGH, ToolsOnly),
        &[
            ALL,
            Parameter("-gz", Number, "compress with gzip, at a level from 1 to 9"),
            Parameter("-overwrite", Switch, "replace a file that exists"),
            Parameter("filename", Required, "the file, from the program's working folder"),
        ],
        |cx, given| {
            let (path, gzip_level) = (given.text("filename"), given.text("-gz").parse().ok());
            let (only_live, overwrite) = (!given.is_on("-all"), given.is_on("-overwrite"));
            let outcome =
                heap_dump::write(cx, Order { path: path.as_ref(), only_live, overwrite, gzip_level })?;
            Ok(format!("Dumping heap to {path} ...\n{outcome}"))
        },
    ),
    command(("GC.heap_info", "Print the heap's size and its collections."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::heap())
    }),
    command(("GC.run", "Collect the whole heap."), (HIGH, Monitor), &[], |cx, _| {
        cx.collect_garbage(Cause::Command);
        Ok(String::new())
    }),
    command(("GC.run_finalization", "Call System.runFinalization."), (LOW, Monitor), &[], |cx, _| {
        explained(cx, RUN_FINALIZATION.call(cx, &[])).map(|_| String::new())
    }),
    command(
        ("JVMTI.agent_load", "Load a Java agent. Native agents do not work."),
        (LOW, ToolsOnly),
        &[
            Parameter("library path", Required, "the agent's jar"),
            Parameter("agent option", Optional, "its options"),
        ],
        |cx, given| match (given.text("library path"), given.text("agent option")) {
            (jar, "") if jar.ends_with(".jar") => agents::load(cx, options::LIBRARY, jar),
            (jar, rest) if jar.ends_with(".jar") => {
                agents::load(cx, options::LIBRARY, &format!("{jar}={rest}"))
            }
            (library, _) => Err(options::unsupported_library(library)),
        },
    ),
    command(
        ("ManagementAgent.start", "Let JMX clients connect over the network."),
        (LOW, ToolsOnly),
        &[Parameter("setting", Rest, "a property without com.sun.management., such as jmxremote.port=9010")],
        |cx, given| explained(cx, agent::start_remote(cx, given.all("setting"))),
    ),
    command(
        ("ManagementAgent.start_local", "Let JMX clients on this machine connect."),
        (LOW, ToolsOnly),
        &[],
        |cx, _| explained(cx, agent::call(cx, &agent::START_LOCAL, &[])),
    ),
    command(
        ("ManagementAgent.status", "Print how JMX clients can connect."),
        (LOW, ToolsOnly),
        &[],
        |cx, _| explained(cx, agent::call(cx, &agent::STATUS, &[])),
    ),
    command(
        ("ManagementAgent.stop", "Stop listening for JMX clients on the network."),
        (LOW, ToolsOnly),
        &[],
        |cx, _| explained(cx, agent::call(cx, &agent::STOP, &[])),
    ),
    command(
        ("System.trim_native_heap", "Give the C library's free memory back."),
        (LOW, Control),
        &[],
        |cx, _| {
            cx.safely(os::allocator::trim);
            Ok(String::new())
        },
    ),
    command(
        ("Thread.dump_to_file", "Write the stacks of all threads, virtual ones too, to a file."),
        ("Medium: depends on the number of threads", ToolsOnly),
        &[
            Parameter("-overwrite", Switch, "replace a file that exists"),
            Parameter("-format", Word, "plain or json"),
            Parameter("filepath", Required, "the file, from the program's working folder"),
        ],
        dump_threads,
    )
    .since(Release::Jdk21),
    command(
        ("Thread.print", "Print every thread's stack and locks, and any deadlock."),
        (PAUSE, Monitor),
        &[
            Parameter(
                "-l",
                Switch,
                "list the held locks of java.util.concurrent, which takes a walk over the heap",
            ),
            Parameter("-e", Switch, "print what each thread has allocated"),
        ],
        |cx, given| {
            Ok(thread_dump::describe(
                cx,
                Detail { synchronizers: given.is_on("-l"), allocation: given.is_on("-e") },
            ))
        },
    ),
    command(
        ("Thread.vthread_pollers", "Print the pollers of virtual threads' I/O."),
        (LOW, Monitor),
        &[],
        |cx, _| serialized(cx, &POLLERS, &[]),
    )
    .since(Release::Jdk25),
    command(
        ("Thread.vthread_scheduler", "Print the scheduler of virtual threads."),
        (LOW, Monitor),
        &[],
        |cx, _| serialized(cx, &SCHEDULER, &[]),
    )
    .since(Release::Jdk25),
    command(("VM.classloader_stats", "List the class loaders."), (LOW, Monitor), &[], |cx, _| {
        Ok(facts::loaders(cx))
    }),
    command(("VM.command_line", "Print the options and the main class."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::command_line())
    }),
    command(("VM.dynlibs", "Print the memory map, with all libraries."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::memory_map())
    }),
    command(
        ("VM.flags", "Print the -XX flags that are set."),
        (LOW, Monitor),
        &[Parameter("-all", Switch, "print every flag")],
        |_, given| Ok(if given.is_on("-all") { flags().listing() } else { flags().line() }),
    ),
    command(("VM.info", "Print the versions, options and memory."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::summary())
    }),
    command(
        ("VM.set_flag", "Change a manageable flag."),
        (LOW, Control),
        &[
            Parameter("flag name", Required, "without -XX:"),
            Parameter("string value", Optional, "true or false for a switch"),
        ],
        |_, given| {
            flags()
                .change(given.text("flag name"), given.text("string value"), Origin::Management)
                .map(|()| String::new())
        },
    ),
    command(("VM.system_properties", "Print the system properties."), (LOW, Control), &[], |cx, _| {
        system_properties(cx)
    }),
    command(("VM.uptime", "Print the time since the VM started."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::age())
    }),
    command(("VM.version", "Print the versions of the VM and the JDK."), (LOW, Monitor), &[], |_, _| {
        Ok(facts::version())
    }),
    command(
        ("help", "List the commands, or describe one."),
        (LOW, Monitor),
        &[Parameter("command name", Optional, "the command to describe")],
        |_, given| match given.text("command name") {
            "" => Ok(overview()),
            name => Command::named(name).map(Command::help),
        },
    ),
];

fn overview() -> String {
    let names: String = Command::all().map(|command| format!("{}\n", command.name)).collect();
    format!("The following commands are available:\n{names}\nFor more about one, use 'help <command>'.\n")
}

fn explained<T>(cx: &Scope, result: vm::Result<T>) -> Result<T, String> {
    result.map_err(|thrown| exception::summary(cx, cx.catch(thrown)))
}

fn serialized(cx: &Scope, method: &KnownMethod, arguments: &[Value<'_>]) -> Answer {
    let bytes = explained(cx, method.call(cx, arguments))?.reference().and_then(Local::as_array);
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes.to_vec()).into()).unwrap_or_default())
}

pub fn system_properties(cx: &Scope) -> Answer {
    serialized(cx, &PROPERTIES, &[])
}

pub fn agent_properties(cx: &Scope) -> Answer {
    serialized(cx, &AGENT_PROPERTIES, &[])
}

fn dump_threads(cx: &Scope, given: &Arguments<'_>) -> Answer {
    let dump = match given.text("-format") {
        "" | "plain" => &PLAIN_DUMP,
        "json" => &JSON_DUMP,
        other => return Err(format!("-format takes plain or json, not '{other}'")),
    };
    let path = explained(cx, cx.new_string(given.text("filepath")))?;
    serialized(cx, dump, &[path.into(), given.is_on("-overwrite").into()])
}

fn finalizers(cx: &Scope) -> Answer {
    let entries = explained(cx, FINALIZERS.call(cx, &[]))?.reference().and_then(Local::as_array);
    let Some(entries) = entries.filter(|entries| !entries.is_empty()) else {
        return Ok("No instances waiting for finalization found\n".into());
    };
    let mut text =
        format!("Unreachable instances waiting for finalization\n#instances  class name\n{:-<23}\n", "");
    for entry in (0..entries.len()).filter_map(|index| entries.reference(cx, index)) {
        let class = WAITING_CLASS.get(cx, entry).map(|name| cx.text_of(name)).unwrap_or_default();
        _ = writeln!(text, "{:10}  {}", WAITING_COUNT.get(entry), vm::log::one_line(&class));
    }
    Ok(text)
}
