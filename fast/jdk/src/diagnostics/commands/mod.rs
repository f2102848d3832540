//! The commands of `jcmd` and of the `DiagnosticCommand` bean: how a line is read, and their help.

mod table;

use std::fmt::Write;

use table::COMMANDS;
pub use table::{agent_properties, system_properties};
use vm::Scope;

use super::Answer;
use crate::options;
use crate::release::{Release, release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `-name`, or `-name=true`.
    Switch,
    /// `-name=1`
    Number,
    /// `-name=word`
    Word,
    /// A word, known by its place.
    Required,
    Optional,
    /// All remaining words.
    Rest,
}

impl Form {
    pub fn is_option(self) -> bool {
        matches!(self, Self::Switch | Self::Number | Self::Word)
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Switch => "BOOLEAN",
            Self::Number => "INT",
            Self::Word | Self::Required | Self::Optional | Self::Rest => "STRING",
        }
    }
}

/// Its name, form and description.
pub struct Parameter(pub &'static str, pub Form, pub &'static str);

/// What a security manager must grant for the bean to run a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Monitor,
    Control,
    /// The bean does not have the command.
    ToolsOnly,
}

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub impact: &'static str,
    pub access: Access,
    pub parameters: &'static [Parameter],
    run: fn(&Scope, &Arguments<'_>) -> Answer,
    /// The oldest JDK that has it.
    since: Release,
}

/// By the names of their parameters.
struct Arguments<'a>(Vec<(&'static str, &'a str)>);

impl<'a> Arguments<'a> {
    fn parse(command: &Command, words: &'a [String]) -> Result<Self, String> {
        let mut given: Vec<(&str, &str)> = Vec::new();
        for word in words {
            let (key, value) =
                word.split_once('=').map_or((word.as_str(), None), |(key, value)| (key, Some(value)));
            let is_free = |Parameter(name, form, _): &&Parameter| {
                *form == Form::Rest || !form.is_option() && given.iter().all(|known| known.0 != *name)
            };
            let named = command
                .parameters
                .iter()
                .find(|known| known.0 == key && (known.1.is_option() || value.is_some()));
            let placed = || command.parameters.iter().find(is_free).filter(|_| !word.starts_with('-'));
            let found =
                named.map(|known| (known, value.unwrap_or("true"))).or_else(|| Some((placed()?, word)));
            let (Parameter(name, form, _), value) =
                found.ok_or_else(|| format!("Unknown argument '{word}' in diagnostic command"))?;
            match form {
                Form::Switch if value.parse::<bool>().is_err() => {
                    return Err(format!("{name} takes true or false"));
                }
                Form::Number if value.parse::<i64>().is_err() => {
                    return Err(format!("{name} takes a number"));
                }
                _ => given.push((name, value)),
            }
        }
        let is_missing =
            |known: &&Parameter| known.1 == Form::Required && given.iter().all(|given| given.0 != known.0);
        match command.parameters.iter().find(is_missing) {
            Some(Parameter(name, ..)) => Err(format!("The argument '{name}' is mandatory")),
            None => Ok(Self(given)),
        }
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |given| given.0 == name).map(|given| given.1)
    }

    /// Empty if it was left out.
    fn text(&self, name: &str) -> &'a str {
        self.all(name).last().unwrap_or_default()
    }

    fn is_on(&self, name: &str) -> bool {
        self.text(name) == "true"
    }
}

impl Command {
    const fn since(self, since: Release) -> Self {
        Self { since, ..self }
    }

    /// Those of this JDK.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        COMMANDS.iter().filter(|command| command.since <= release())
    }

    pub fn named(name: &str) -> Result<&'static Self, String> {
        Self::all().find(|command| command.name == name).ok_or_else(|| {
            let names = Self::all().map(|command| (command.name.to_owned(), command.name.to_owned()));
            format!("Unknown diagnostic command '{name}'{}", options::advice(name, names))
        })
    }

    fn help(&self) -> String {
        let mut text =
            format!("{}\n{}\n\nImpact: {}\n\nSyntax : {0}", self.name, self.description, self.impact);
        for Parameter(name, form, _) in self.parameters {
            _ = match form {
                Form::Switch => write!(text, " [{name}]"),
                Form::Number => write!(text, " [{name}=<number>]"),
                Form::Word => write!(text, " [{name}=<word>]"),
                Form::Required => write!(text, " <{name}>"),
                Form::Optional => write!(text, " [<{name}>]"),
                Form::Rest => write!(text, " [<{name}>...]"),
            };
        }
        self.parameters
            .iter()
            .fold(text + "\n", |text, Parameter(name, _, about)| format!("{text}\t{name} : {about}\n"))
    }
}

/// Runs one command, such as `Thread.print -l`, unless it is one that `may_run` denies.
pub fn execute(cx: &Scope, line: &str, may_run: fn(&Command) -> bool) -> Answer {
    let words = options::split(line.as_bytes()).ok_or("A quote is not closed")?;
    let words: Vec<String> = words.iter().map(|word| String::from_utf8_lossy(word).into()).collect();
    let command = Command::named(words.first().map_or("help", String::as_str))?;
    if !may_run(command) {
        return Err(format!("{} is only for tools that attach", command.name));
    }
    (command.run)(cx, &Arguments::parse(command, words.get(1..).unwrap_or_default())?)
}
