//! `scorch-tool compile`: one method's IR and machine code, from a VM that runs none of the program.

mod class_path;
mod selector;
mod server;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use abi::body::ColdBody;
use abi::question::Oracle;
use abi::{Isa, Target};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use classfile::{bytecode, flow};
use jdk::embed;
use journal::Legend;
use policy::{Level, Policy, Settings};
use vm::jit::preview::preview;
use vm::jit::{describe_constant, java_method};
use vm::known::STRING;
use vm::{Loader, Local, MethodRef, Scope};

use self::selector::Selector;
use crate::listing::{Body, Listing, Show};
use crate::processor::{self, Cpu};
use crate::{Result, discover};

/// Show a method's IR and machine code for either target, without running the program
///
/// The method is compiled as it would be once everything that it names had been loaded, linked and
/// initialized, but with no profile. No code of the program runs, not even a class initializer, so its
/// `static final` objects are not constants here. Those of java.base are.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  scorch-tool compile --target ppc64le --level hot -cp app.jar com.example.Queue.offer
  scorch-tool compile --cpu power10 --show code 'java.lang.String.indexOf(int, int)'")]
pub struct Arguments {
    /// CLASS.METHOD, and for one of several overloads its parameter types or its descriptor
    ///
    /// As in com.example.Queue.offer, 'Queue$Node.<init>(int, String[])' or 'java/lang/Math.max(II)I'.
    method: Selector,
    /// The jars and folders that hold the program, parted by colons; DIR/* means the jars in DIR. Also -cp
    #[arg(long, value_name = "PATH", default_value = ".")]
    class_path: OsString,
    /// The instruction set [default: that of --cpu, else this machine's]
    #[arg(long, value_parser = processor::isa_parser())]
    target: Option<Isa>,
    /// The processor whose instructions may be used [default: this one, or the oldest of another target]
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Cold is the template compiler, which has no IR; the others are strategies of the optimizer
    #[arg(long, default_value = "hot", value_parser = level_parser())]
    level: Level,
    /// Compile the body that is entered in mid-loop, at the loop header with this bytecode index
    #[arg(long = "loop", value_name = "INDEX")]
    loop_entry: Option<u32>,
    /// Put in the counters that fill a profile, as cold code always does
    #[arg(long)]
    profiling: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    show: Show,
    /// Settings of the JIT, such as disableInlining. Also -Xjit:SETTINGS
    ///
    /// With server=HOST:PORT, that compile server must give the same bytes for optimized code.
    #[arg(long, value_name = "SETTINGS")]
    jit: Vec<String>,
    /// The JDK to compile against [default: JAVA_HOME, else that of the java on PATH]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
}

enum Product {
    Cold(ColdBody),
    Optimized { ir: String, compiled: Box<optimizer::Compiled> },
}

fn level_parser() -> impl TypedValueParser<Value = Level> {
    let named = |name: String| Level::ALL.into_iter().find(|level| level.name() == name);
    PossibleValuesParser::new(Level::ALL.map(Level::name)).map(move |name| named(name).expect("it is listed"))
}

pub fn run(arguments: Arguments) -> Result {
    crate::print(&arguments.show()?)
}

impl Arguments {
    fn show(self) -> Result<String> {
        let target = processor::choose(self.target, self.cpu)?;
        let settings = Settings::parse(&self.jit.join(",")).map_err(|error| error.to_string())?;
        optimizer::check_settings(&settings).map_err(|error| error.to_string())?;
        if self.level == Level::Cold && (self.show == Show::Ir || self.loop_entry.is_some()) {
            return Err("cold code has no IR, and no body for one loop: choose another --level".into());
        }
        let class_path = class_path::entries(&self.class_path)?;
        let mut command = vec![OsString::new()];
        command.extend(self.jdk.iter().flat_map(|home| ["--jdk".into(), home.into()]));
        // The interpreter keeps no profiles, so the output does not depend on what booting has run.
        let thread = embed::start(discover::jdk(&mut command)?, &["-Xint", "-Xrs", "-Xshareclasses:none"])?;
        thread.run(|cx| {
            let loader = embed::loader_of(cx, &class_path).map_err(|thrown| embed::describe(cx, thrown))?;
            let method = self.method.find(cx, Loader::of(cx, Some(loader)))?;
            self.list(cx, method, target, &Policy::new(settings))
        })
    }

    fn list(&self, cx: &Scope, method: MethodRef, target: Target, policy: &Policy) -> Result<String> {
        let failed = |thrown| format!("cannot link {}: {}", method.class(), embed::describe(cx, thrown));
        method.class().link(cx).map_err(failed)?;
        self.check(method)?;
        let preview = preview(cx, method, embed::settle, |oracle| self.compile(target, policy, oracle))
            .map_err(failed)?;
        let body = match &preview.outcome {
            Ok(Product::Cold(body)) => Body::Cold(body),
            Ok(Product::Optimized { ir, compiled }) => Body::compiled(ir, compiled),
            Err(error) => return Err(format!("cannot compile {method}: {error}")),
        };
        let describe = |&object: &Local<'_>| match STRING.is_supertype_of(object.class()) {
            true => format!("{:?}", cx.text_of(object)),
            false => describe_constant(object),
        };
        let legend = Legend {
            classes: preview.classes.iter().map(ToString::to_string).collect(),
            methods: preview.methods.iter().map(|&method| Arc::new(java_method(method))).collect(),
            objects: preview.objects.iter().map(describe).collect(),
        };
        let listing = Listing { target, body, legend: &legend };
        Ok(listing.heading(self.level, self.loop_entry, &preview.transcript) + &listing.text(self.show)?)
    }

    /// Refuses what the VM would never hand to a compiler.
    fn check(&self, method: MethodRef) -> Result {
        let Some(code) = method.code() else {
            let kind = if method.flags().is_native() { "native" } else { "abstract" };
            return Err(format!("{method} is {kind}, and has no bytecode"));
        };
        if !flow::pairs_monitors(code) {
            return Err(format!("{method} does not lock and unlock in pairs, so it is always interpreted"));
        }
        let mut headers = std::collections::BTreeSet::new();
        for (index, instruction) in bytecode::instructions(code.bytes()) {
            instruction.for_each_target(|target| headers.extend((target <= index).then_some(target)));
        }
        match self.loop_entry {
            Some(index) if !headers.contains(&index) => {
                Err(format!("no loop of {method} starts at {index}; the loop headers are {headers:?}"))
            }
            _ => Ok(()),
        }
    }

    fn compile(&self, target: Target, policy: &Policy, oracle: &mut dyn Oracle) -> Result<Product> {
        if self.level == Level::Cold {
            return Ok(Product::Cold(baseline::compile(target, oracle).0));
        }
        let request = optimizer::Request {
            level: self.level,
            loop_entry: self.loop_entry,
            profiling: self.profiling,
            check: true,
            may_speculate: true,
            may_assume: true,
            relocatable: policy.settings.server.server.is_some(),
        };
        let graph =
            optimizer::build_graph(target, oracle, policy, &request).map_err(|error| error.to_string())?;
        let ir = graph.body.to_string();
        let compiled =
            optimizer::generate_code(target, graph, policy, &request).map_err(|error| error.to_string())?;
        server::compare(target, policy, oracle, request, &compiled)?;
        Ok(Product::Optimized { ir, compiled: Box::new(compiled) })
    }
}
