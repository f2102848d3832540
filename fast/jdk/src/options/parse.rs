//! The standard and `-X` options.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::flags::{Flags, Origin, table as flag};
use super::sharing::Sharing;
use super::sources::{self, Given};
use super::{DEFAULT_STACK_SIZE, Options, Refusal, VM_NAME, VM_VERSION, logging, spelling};
use crate::release::{Release, release};
use vm::log::{Destination, Request, Topic};

const SMALLEST_STACK: usize = 136 << 10;
const LARGEST_STACK: usize = 1 << 30;
const SMALLEST_HEAP: usize = 2 << 20;
const DEFAULT_CHECK_INTERVAL: usize = 256 << 10;

/// Module options and their properties. Those that may be repeated number theirs.
const REPEATED_MODULE_OPTIONS: [(&str, &str); 6] = [
    ("--add-modules", "jdk.module.addmods"),
    ("--add-reads", "jdk.module.addreads"),
    ("--add-exports", "jdk.module.addexports"),
    ("--add-opens", "jdk.module.addopens"),
    ("--patch-module", "jdk.module.patch"),
    ("--enable-native-access", "jdk.module.enable.native.access"),
];
const SINGLE_MODULE_OPTIONS: [(&str, &str); 3] = [
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
];

/// Properties by which the launcher speaks to the VM, which the user did not type.
const LAUNCHER_PROPERTIES: [&str; 3] = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];

/// Options of OpenJ9 and HotSpot that tune what Scorch lacks, and have a number or a size after them.
const IGNORED_WITH_NUMBER: &str = "-Xmos -Xmox -Xmo -Xmso -Xiss -Xssi -Xoss -Xsoftmx -Xminf -Xmaxf -Xmint -Xmaxt -Xmine \
    -Xmaxe -Xmca -Xmco -Xmcrs -Xlp -Xcodecache -XcompilationThreads -Xscminaot \
    -Xscmaxaot -Xscminjitdata -Xscmaxjitdata -Xconcurrentlevel -Xconcurrentbackground";

pub(super) enum Problem {
    /// Which the caller may choose to ignore.
    Unknown(String),
    Invalid(String),
}

#[derive(Default)]
struct Parser {
    options: Options,
    jit: Vec<String>,
    sharing: Sharing,
}

impl Options {
    pub(super) fn parse_from(given: Vec<Given>, ignore_unknown: bool) -> Result<Self, Refusal> {
        let (mut parser, mut unknown) = (Parser::default(), None);
        for (option, origin) in sources::expand_files(given)? {
            match parser.option(&option, origin) {
                Ok(()) => {}
                Err(Problem::Unknown(message)) => _ = unknown.get_or_insert(message),
                Err(Problem::Invalid(message)) => return Err(Refusal::Option(message)),
            }
            if !LAUNCHER_PROPERTIES.iter().any(|prefix| option.starts_with(prefix.as_bytes())) {
                parser.options.arguments.push(option);
            }
        }
        let is_lenient = || ignore_unknown || parser.options.flags.get(flag::IgnoreUnrecognizedVMOptions);
        if let Some(message) = unknown.filter(|_| !is_lenient()) {
            return Err(Refusal::Option(message));
        }
        parser.finish()
    }
}

impl Parser {
    /// Options whose values may be paths stay bytes; the others are text.
    fn option(&mut self, option: &[u8], origin: Origin) -> Result<(), Problem> {
        let options = &mut self.options;
        let (name, value) = split_at_equals(option).unwrap_or((option, b""));
        let property_in = |table: &[(&str, &'static str)]| {
            table.iter().find(|(option, _)| option.as_bytes() == name).map(|&(_, property)| property)
        };
        if let Some(property) = name.strip_prefix(b"-D") {
            options.properties.set(property, value);
        } else if let Some(property) = property_in(&SINGLE_MODULE_OPTIONS) {
            options.properties.set(property, value);
        } else if let Some(property) = property_in(&REPEATED_MODULE_OPTIONS) {
            if name == b"--patch-module" {
                let (module, path) = split_at_equals(value)
                    .ok_or_else(|| Problem::Invalid("Missing '=' in --patch-module specification".into()))?;
                options
                    .patches
                    .push((String::from_utf8_lossy(module).into(), OsStr::from_bytes(path).into()));
            }
            options.properties.add_numbered(property, value);
        } else if name == b"--illegal-native-access" && release() >= Release::Jdk25 {
            options.properties.set("jdk.module.illegal.native.access", value);
        } else if name == b"--sun-misc-unsafe-memory-access" && release() >= Release::Jdk25 {
            if !matches!(value, b"allow" | b"warn" | b"debug" | b"deny") {
                let [name, value] = [name, value].map(String::from_utf8_lossy);
                return Err(Problem::Invalid(format!("Value specified to {name} not recognized: '{value}'")));
            }
            options.properties.set("sun.misc.unsafe.memory.access", value);
        } else if let Some(added) = options.agents.add(option) {
            added.map_err(Problem::Invalid)?;
        } else if let Some(path) = option.strip_prefix(b"-Xbootclasspath/a:") {
            options.boot_class_path.extend(std::env::split_paths(OsStr::from_bytes(path)));
        } else if let Some(settings @ ([] | [b':', ..])) = option.strip_prefix(b"-Xshareclasses") {
            self.sharing.set(settings.get(1..).unwrap_or_default()).map_err(|setting| {
                let setting = String::from_utf8_lossy(setting);
                let known = "none, readonly and cacheDir=DIR";
                Problem::Invalid(format!("-Xshareclasses has no setting '{setting}': there are {known}"))
            })?;
        } else if option.starts_with(b"-XX:StartFlightRecording") {
            eprintln!(
                "Scorch warning: Ignoring option -XX:StartFlightRecording; there is no Flight Recorder"
            );
        } else if let Some(flag) = option.strip_prefix(b"-XX:") {
            options.flags.parse(flag, origin)?;
        } else if let Some(path) = option.strip_prefix(b"-Xloggc:") {
            options.vm.log.push(logging::collections_to(path));
        } else if let Some(settings) = option.strip_prefix(b"-Xverbosegclog:") {
            let path = settings.split(|&byte| byte == b',').next().unwrap_or_default();
            options.vm.log.push(logging::collections_to(path));
        } else if let Some(settings @ ([] | [b':', ..])) = option.strip_prefix(b"-Xlog") {
            self.log(settings.get(1..).unwrap_or_default()).map_err(|why| {
                Problem::Invalid(format!("Invalid -Xlog option '{}': {why}", String::from_utf8_lossy(option)))
            })?;
        } else {
            return self.text_option(&String::from_utf8_lossy(option), origin);
        }
        Ok(())
    }

    fn log(&mut self, settings: &[u8]) -> Result<(), String> {
        match settings {
            b"help" => self.options.answer = Some(logging::HELP.into()),
            b"disable" => self.options.vm.log.clear(),
            b"async" => {}
            _ => self.options.vm.log.push(logging::parse(settings)?),
        }
        Ok(())
    }

    fn text_option(&mut self, option: &str, origin: Origin) -> Result<(), Problem> {
        let Options { flags, vm, .. } = &mut self.options;
        let size = |text: &str, what: &str| {
            parse_size(text).ok_or_else(|| Problem::Invalid(format!("Invalid {what} size: {option}")))
        };
        let (name, number) = option.split_at(option.find(|first: char| first.is_ascii_digit()).unwrap_or(0));
        if IGNORED_WITH_NUMBER.split(' ').any(|ignored| ignored == name) {
            return Ok(());
        }
        if name == "-Xmns" {
            flags.set(flag::NewSize, size(number, "initial young generation")?, origin);
        } else if name == "-Xmnx" {
            flags.set(flag::MaxNewSize, size(number, "maximum young generation")?, origin);
        } else if matches!(name, "-Xcodecachetotal" | "-Xmaxjitcodesize") {
            flags.set(flag::ReservedCodeCacheSize, size(number, "code cache")?, origin);
        } else if name == "-Xgcthreads" {
            flags.parse(format!("ParallelGCThreads={number}").as_bytes(), origin)?;
        } else if let Some(text) = option.strip_prefix("-Xms") {
            flags.set(flag::InitialHeapSize, size(text, "initial heap")?, origin);
        } else if let Some(text) = option.strip_prefix("-Xmx") {
            flags.set(flag::MaxHeapSize, size(text, "maximum heap")?, origin);
        } else if let Some(text) = option.strip_prefix("-Xss") {
            flags.set(flag::ThreadStackSize, size(text, "thread stack")?.div_ceil(1024), origin);
        } else if let Some(text) = option.strip_prefix("-Xscmx") {
            self.sharing.config.limit = size(text, "cache")? as u64;
        } else if let Some(text) = option.strip_prefix("-Xmn") {
            let size = size(text, "initial young generation")?;
            [flag::NewSize, flag::MaxNewSize].into_iter().for_each(|key| flags.set(key, size, origin));
        } else if let Some(text) = option.strip_prefix("-Xcheck:gc=") {
            vm.heap.check_interval = Some(size(text, "heap check interval")?);
        } else if let Some(value) =
            option.strip_prefix("--finalization=").filter(|_| release() >= Release::Jdk21)
        {
            vm.ignore_finalizers = match value {
                "enabled" => false,
                "disabled" => true,
                _ => {
                    let known = "must be 'disabled' or 'enabled'";
                    return Err(Problem::Invalid(format!("Invalid finalization value '{value}', {known}.")));
                }
            };
        } else if option.starts_with("--illegal-access=") {
            eprintln!("Scorch warning: Ignoring option {option}; support was removed in 17.0");
        } else {
            return self.keyword_option(option, origin);
        }
        Ok(())
    }

    fn keyword_option(&mut self, option: &str, origin: Origin) -> Result<(), Problem> {
        let options = &mut self.options;
        let switch = |key, is_on: bool| options.flags.set(key, is_on, origin);
        let verify = |boot_classes, others| {
            switch(flag::BytecodeVerificationLocal, boot_classes);
            switch(flag::BytecodeVerificationRemote, others);
        };
        match option.split_once(':').unwrap_or((option, "")) {
            ("-ea" | "-enableassertions", target) => options.assertions.add(target, true),
            ("-da" | "-disableassertions", target) => options.assertions.add(target, false),
            ("-esa" | "-enablesystemassertions", "") => options.assertions.in_system_classes = true,
            ("-dsa" | "-disablesystemassertions", "") => options.assertions.in_system_classes = false,
            ("--enable-preview", "") => options.vm.enable_preview = true,
            ("-verbose", "" | "class") => {
                options.vm.log.push(Request::switching(&[Topic::ClassLoad, Topic::ClassUnload], true))
            }
            ("-verbose", "gc") | ("-Xverbosegclog", "") => {
                options.vm.log.push(Request::switching(&[Topic::Collection], true))
            }
            ("-Xint" | "-Xnojit", "") => options.vm.interpret_only = true,
            ("-Xmixed", "") => options.vm.interpret_only = false,
            ("-Xcomp", "") => return self.keyword_option("-Xjit:count=0", origin),
            ("-Xgc", setting @ "dynamicBreadthFirstScanOrdering") => self.jit.push(setting.to_owned()),
            ("-Xjit", settings) => {
                options.vm.interpret_only = false;
                self.jit.extend(Some(settings.to_owned()).filter(|settings| !settings.is_empty()));
            }
            ("-Xcheck", "jit") => options.vm.check_jit = true,
            ("-Xcheck", "jit=targets") => {
                (options.vm.check_jit, options.vm.check_other_target) = (true, true)
            }
            ("-Xcheck", "gc") => options.vm.heap.check_interval = Some(DEFAULT_CHECK_INTERVAL),
            ("-Xverify", "" | "all") | ("-Xfuture", "") => verify(true, true),
            ("-Xverify", "remote") => verify(false, true),
            ("-Xverify", "none") => verify(false, false),
            ("-Xrs", "") => switch(flag::ReduceSignalUsage, true),
            ("-Xbatch", "") => switch(flag::BackgroundCompilation, false),
            ("-Xdisableexplicitgc", "") => switch(flag::DisableExplicitGC, true),
            ("-Xenableexplicitgc", "") => switch(flag::DisableExplicitGC, false),
            ("-Xinternalversion", "") => options.answer = Some(format!("{VM_NAME} ({VM_VERSION})\n")),
            // The cache fills itself.
            ("-Xshare", "dump") => options.answer = Some(String::new()),
            // These change no program's meaning, and scripts written for HotSpot or OpenJ9 pass them.
            ("-Xshare", "auto" | "on" | "off")
            | ("-Xcheck", "jni")
            | ("-verbose", "jni" | "module" | "sizes" | "init" | "dynload")
            | (
                "-Xgc" | "-Xgcpolicy" | "-Xtune" | "-Xdump" | "-Xtrace" | "-Xaot" | "-Xlp" | "-Xthr"
                | "-Xjcl",
                _,
            )
            | ("-Xdebug" | "-Xnoagent" | "-Xnoclassgc" | "-Xclassgc" | "-Xalwaysclassgc" | "-Xnoaot", "")
            | ("-Xquickstart" | "-Xaggressive" | "-Xcompressedrefs" | "-Xnocompressedrefs", "")
            | ("-Xcompactexplicitgc" | "-Xnocompactexplicitgc" | "-Xdisableexcessivegc", "") => {}
            ("-Xbootclasspath" | "-Xbootclasspath/p", _) => {
                return Err(Problem::Invalid(format!("{option} is no longer supported; use --patch-module")));
            }
            _ => return Err(Problem::Unknown(spelling::unknown_option(option))),
        }
        Ok(())
    }

    fn finish(self) -> Result<Options, Refusal> {
        let Self { mut options, mut jit, sharing } = self;
        jit.splice(..0, options.apply_flags());
        let is_to_file = options.vm.log.iter().any(|request| {
            matches!(request.destination, Destination::File(_))
                && request.topics.contains(&(Topic::Collection, true))
        });
        if !is_to_file && (options.flags.get(flag::PrintGC) || options.flags.get(flag::PrintGCDetails)) {
            options.vm.log.push(Request::switching(&[Topic::Collection], true));
        }
        if options.flags.get(flag::PrintFlagsInitial) {
            options.answer = Some(Flags::default().listing());
        }
        if options.wants_management_agent() {
            options.properties.add_numbered("jdk.module.addmods", b"jdk.management.agent");
        }
        options.vm.cache = sharing.finish();
        let command = options.properties.get("sun.java.command").unwrap_or_default();
        let program = command.split(|&byte| byte == b' ').next().unwrap_or_default();
        options.vm.program = String::from_utf8_lossy(program).into();
        let (help, jit): (Vec<_>, Vec<_>) =
            jit.iter().flat_map(|list| list.split(',')).partition(|&it| it == "help");
        if !jit.is_empty() {
            options.vm.jit = policy::Settings::parse(&jit.join(","))
                .map_err(|error| Refusal::Option(spelling::bad_jit_option(&error)))?;
        }
        if !help.is_empty() {
            let rows = options.vm.jit.listing().into_iter().map(|(name, value)| format!("{name}={value}\n"));
            options.answer = Some(rows.collect());
        }
        let (order, hot_fields) = (&mut options.vm.heap.order, &options.vm.jit.hot_fields);
        order.is_breadth_first = hot_fields.dynamic_breadth_first_scan_ordering;
        order.hot_depth = hot_fields.dbf_depth_copy_max;
        // Zero asks for the default.
        if options.vm.stack_size == 0 {
            options.vm.stack_size = DEFAULT_STACK_SIZE;
        }
        let refuse = |message: &str| Err(Refusal::Initialization(message.into()));
        match (options.vm.heap.initial, options.vm.heap.maximum, options.vm.stack_size) {
            (_, Some(..SMALLEST_HEAP), _) => refuse("Too small maximum heap"),
            (Some(initial), Some(maximum), _) if initial > maximum => {
                refuse("Initial heap size set to a larger value than the maximum heap size")
            }
            (.., ..SMALLEST_STACK) => Err(Refusal::Option(format!(
                "The Java thread stack size specified is too small. Specify at least {}k",
                SMALLEST_STACK >> 10
            ))),
            (.., stack) if stack > LARGEST_STACK => {
                Err(Refusal::Option("Invalid thread stack size: the most is 1g".into()))
            }
            _ => Ok(options),
        }
    }
}

fn split_at_equals(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let equals = text.iter().position(|&byte| byte == b'=')?;
    Some((&text[..equals], &text[equals + 1..]))
}

/// A number of bytes, with an optional `k`, `m`, `g` or `t`.
pub fn parse_size(text: &str) -> Option<usize> {
    let unit = text.chars().next_back().and_then(|last| "kmgt".find(last.to_ascii_lowercase()));
    let (digits, shift) = unit.map_or((text, 0), |unit| (&text[..text.len() - 1], 10 * (unit + 1)));
    digits.parse::<usize>().ok()?.checked_mul(1 << shift)
}
