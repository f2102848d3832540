//! The standard and `-X` options.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::flags::Flags;
use super::sharing::Sharing;
use super::{DEFAULT_STACK_SIZE, Options, Refusal};
use vm::Verification;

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

pub(super) enum Problem {
    /// Which the caller may choose to ignore.
    Unknown(String),
    Invalid(String),
}

#[derive(Default)]
struct Parser {
    options: Options,
    flags: Flags,
    jit: Vec<String>,
    sharing: Sharing,
}

impl Options {
    pub fn parse(arguments: Vec<Vec<u8>>, ignore_unknown: bool) -> Result<Self, Refusal> {
        let lenient =
            ignore_unknown || arguments.iter().any(|option| option == b"-XX:+IgnoreUnrecognizedVMOptions");
        let mut parser = Parser::default();
        for option in arguments {
            match parser.option(&option) {
                Ok(()) => {}
                Err(Problem::Unknown(_)) if lenient => {}
                Err(Problem::Unknown(message) | Problem::Invalid(message)) => {
                    return Err(Refusal::Option(message));
                }
            }
            if !LAUNCHER_PROPERTIES.iter().any(|prefix| option.starts_with(prefix.as_bytes())) {
                parser.options.arguments.push(option);
            }
        }
        parser.finish()
    }
}

impl Parser {
    /// Options whose values may be paths stay bytes; the others are text.
    fn option(&mut self, option: &[u8]) -> Result<(), Problem> {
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
        } else {
            return self.text_option(&String::from_utf8_lossy(option));
        }
        Ok(())
    }

    fn text_option(&mut self, option: &str) -> Result<(), Problem> {
        let options = &mut self.options;
        let size = |text: &str, what: &str| {
            parse_size(text).ok_or_else(|| Problem::Invalid(format!("Invalid {what} size: {option}")))
        };
        if let Some(text) = option.strip_prefix("-Xms") {
            options.vm.heap.initial = Some(size(text, "initial heap")?);
        } else if let Some(text) = option.strip_prefix("-Xmx") {
            options.vm.heap.maximum = Some(size(text, "maximum heap")?);
        } else if let Some(text) = option.strip_prefix("-Xss") {
            options.vm.stack_size = size(text, "thread stack")?;
        } else if let Some(text) = option.strip_prefix("-Xscmx") {
            self.sharing.config.limit = size(text, "cache")? as u64;
        } else if let Some(text) = option.strip_prefix("-Xmn") {
            // The collector sizes the young generation itself.
            size(text, "initial young generation")?;
        } else if let Some(text) = option.strip_prefix("-Xcheck:gc=") {
            options.vm.heap.check_interval = Some(size(text, "heap check interval")?);
        } else if let Some(flag) = option.strip_prefix("-XX:") {
            self.flags.set(flag, options)?;
        } else if option.starts_with("--illegal-access=") {
            eprintln!("Scorch warning: Ignoring option {option}; support was removed in 17.0");
        } else {
            return self.keyword_option(option);
        }
        Ok(())
    }

    fn keyword_option(&mut self, option: &str) -> Result<(), Problem> {
        let options = &mut self.options;
        match option.split_once(':').unwrap_or((option, "")) {
            ("-ea" | "-enableassertions", target) => options.assertions.add(target, true),
            ("-da" | "-disableassertions", target) => options.assertions.add(target, false),
            ("-esa" | "-enablesystemassertions", "") => options.assertions.in_system_classes = true,
            ("-dsa" | "-disablesystemassertions", "") => options.assertions.in_system_classes = false,
            ("--enable-preview", "") => options.vm.enable_preview = true,
            ("-verbose", "" | "class") | ("-Xlog", "class+load") => options.vm.log_classes = true,
            ("-verbose" | "-Xlog", "gc") => options.vm.log_collections = true,
            ("-Xint", "") => options.vm.interpret_only = true,
            ("-Xmixed", "") => options.vm.interpret_only = false,
            ("-Xcomp", "") => return self.keyword_option("-Xjit:count=0"),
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
            ("-Xverify", "" | "all") | ("-Xfuture", "") => options.vm.verification = Verification::All,
            ("-Xverify", "remote") => options.vm.verification = Verification::Remote,
            ("-Xverify", "none") => options.vm.verification = Verification::None,
            ("-Xrs", "") => options.reduce_signals = true,
            // These change no program's meaning, and scripts written for HotSpot pass them.
            ("-Xshare", "auto" | "on" | "off")
            | ("-Xcheck", "jni")
            | ("-verbose" | "-Xlog" | "-Xloggc", _) => {}
            ("-Xbatch" | "-Xdebug" | "-Xnoagent" | "-Xnoclassgc", "") => {}
            _ => return Err(Problem::Unknown(format!("Unrecognized option: {option}"))),
        }
        Ok(())
    }

    fn finish(self) -> Result<Options, Refusal> {
        let Self { mut options, flags, jit, sharing } = self;
        options.vm.cache = sharing.finish();
        let command = options.properties.get("sun.java.command").unwrap_or_default();
        let program = command.split(|&byte| byte == b' ').next().unwrap_or_default();
        options.vm.program = String::from_utf8_lossy(program).into();
        if !jit.is_empty() {
            options.vm.jit = policy::Settings::parse(&jit.join(","))
                .map_err(|error| Refusal::Option(error.to_string()))?;
        }
        let (order, hot_fields) = (&mut options.vm.heap.order, &options.vm.jit.hot_fields);
        order.is_breadth_first = hot_fields.dynamic_breadth_first_scan_ordering;
        order.hot_depth = hot_fields.dbf_depth_copy_max;
        flags.size_heap(&mut options);
        // Zero asks for the default.
        options.vm.heap.initial.take_if(|size| *size == 0);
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
