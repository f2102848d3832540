//! HotSpot's `-XX` flags: their values, where those came from, and how they are written.

mod effects;
mod ignored;
pub mod table;

use std::ffi::OsString;
use std::fmt::{self, Write as _};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;

use parking_lot::RwLock;

use super::parse::{Problem, parse_size};
use super::spelling;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Size,
    /// It may be negative.
    Count,
    /// A percentage.
    Share,
    Text,
    /// Each mention adds a line.
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Product,
    /// It may be changed while the program runs.
    Manageable,
    /// It is accepted, and keeps its value.
    Fixed,
    /// It is accepted, and does nothing.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Environment,
    File,
    Ergonomics,
    Management,
    Attach,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Switch(bool),
    Number(i64),
    Share(f64),
    Text(OsString),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(is_on) => is_on.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Share(share) => f.pad(&format!("{share:.6}")),
            Self::Text(text) => f.pad(&vm::log::one_line(&text.to_string_lossy())),
        }
    }
}

/// A Rust type for the values of a kind of flag.
pub trait Typed: Sized {
    fn from_value(value: Value) -> Option<Self>;
    fn into_value(self) -> Value;
}

macro_rules! typed {
    ($($type:ty, $variant:ident, $from:expr, $into:expr;)*) => {
        $(impl Typed for $type {
            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(inner) = value { $from(inner) } else { None }
            }

            fn into_value(self) -> Value {
                Value::$variant($into(self))
            }
        })*
    };
}

typed! {
    bool, Switch, Some, bool::from;
    i64, Number, Some, i64::from;
    usize, Number, |number| usize::try_from(number).ok(), |size| i64::try_from(size).unwrap_or(i64::MAX);
    f64, Share, Some, f64::from;
    OsString, Text, Some, OsString::from;
}

#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub kind: Kind,
    pub role: Role,
    pub help: &'static str,
    default: &'static str,
}

/// A flag whose values are `T`s.
pub struct Key<T>(Flag, PhantomData<T>);

impl Flag {
    /// Those with an effect come first.
    pub fn all() -> impl Iterator<Item = Self> {
        table::EFFECTIVE.iter().copied().chain(ignored::all())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|flag| flag.name == name)
    }

    fn parse(self, bytes: &[u8]) -> Option<Value> {
        let text = || str::from_utf8(bytes).ok();
        let size = || i64::try_from(parse_size(text()?)?).ok();
        Some(match self.kind {
            Kind::Switch => {
                Value::Switch(text()?.parse().ok().or_else(|| size().filter(|&n| n < 2).map(|n| n == 1))?)
            }
            Kind::Size => Value::Number(size()?),
            Kind::Count => Value::Number(size().or_else(|| text()?.parse().ok())?),
            Kind::Share => Value::Share(text()?.parse().ok().filter(|share| (0.0..=100.0).contains(share))?),
            Kind::Text | Kind::List => Value::Text(OsString::from_vec(bytes.into())),
        })
    }

    fn default_value(self) -> Value {
        self.parse(self.default.as_bytes()).expect("a default is well formed")
    }

    /// As it is typed.
    pub fn with(self, value: &Value) -> String {
        match value {
            Value::Switch(is_on) => format!("-XX:{}{}", if *is_on { '+' } else { '-' }, self.name),
            _ => format!("-XX:{}={value}", self.name),
        }
    }

    /// What follows `-XX:` in a synopsis. A switch has the sign that changes it.
    pub fn synopsis(self) -> String {
        let is_on = self.default == "true" && self.role != Role::Fixed;
        let placeholder = match self.kind {
            Kind::Switch => return format!("{}{}", if is_on { '-' } else { '+' }, self.name),
            Kind::Size => "size",
            Kind::Count => "number",
            Kind::Share => "percentage",
            Kind::Text | Kind::List => "text",
        };
        format!("{}=<{placeholder}>", self.name)
    }
}

#[derive(Debug, Default)]
pub struct Flags(RwLock<Vec<(Flag, Value, Origin)>>);

impl Flags {
    pub fn value(&self, flag: Flag) -> (Value, Origin) {
        let set = self.0.read().iter().find(|set| set.0.name == flag.name).map(|set| (set.1.clone(), set.2));
        set.unwrap_or_else(|| (flag.default_value(), Origin::Default))
    }

    pub fn get<T: Typed>(&self, key: Key<T>) -> T {
        T::from_value(self.value(key.0).0).expect("a flag has values of its kind")
    }

    /// `None` if the flag has its default.
    fn given<T: Typed>(&self, key: Key<T>) -> Option<T> {
        let is_set = self.0.read().iter().any(|set| set.0.name == key.0.name);
        is_set.then(|| self.get(key))
    }

    fn store(&self, flag: Flag, value: Value, origin: Origin) {
        let all = &mut *self.0.write();
        all.retain(|set| set.0.name != flag.name);
        all.extend((flag.role != Role::Fixed).then_some((flag, value, origin)));
    }

    pub(super) fn set<T: Typed>(&self, key: Key<T>, value: T, origin: Origin) {
        self.store(key.0, value.into_value(), origin);
    }

    /// Records what the VM has made of a flag.
    pub fn settle<T: Typed>(&self, key: Key<T>, value: T) {
        let origin = Some(self.value(key.0).1).filter(|&origin| origin != Origin::Default);
        self.set(key, value, origin.unwrap_or(Origin::Ergonomics));
    }

    /// Changes a flag of the running VM. The error is a message for the user.
    pub fn change(&self, name: &str, text: &str, origin: Origin) -> Result<(), String> {
        let flag = Flag::named(name).ok_or_else(|| format!("flag '{name}' does not exist"))?;
        if flag.role != Role::Manageable {
            return Err(format!("flag '{name}' cannot be changed"));
        }
        let value = flag
            .parse(text.as_bytes())
            .ok_or_else(|| format!("'{text}' is no value for {}", flag.synopsis()))?;
        self.store(flag, value, origin);
        Ok(())
    }

    /// `option` is what follows `-XX:`.
    pub(super) fn parse(&self, option: &[u8], origin: Origin) -> Result<(), Problem> {
        let switch = option.first().filter(|sign| b"+-".contains(sign)).map(|&sign| sign == b'+');
        let option = &option[usize::from(switch.is_some())..];
        let mut parts = option.splitn(2, |&byte| byte == b'=');
        let (name, value) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next());
        let shown = String::from_utf8_lossy(option);
        let Some(flag) = Flag::named(&name) else {
            return if ignored::is_of_family(&name) {
                Ok(())
            } else {
                Err(Problem::Unknown(unknown(&name, &shown)))
            };
        };
        let refuse = |why: &str| {
            Problem::Invalid(format!("{why} VM option '{shown}'\nWrite it as -XX:{}", flag.synopsis()))
        };
        let mut value = match (flag.kind, switch, value) {
            (Kind::Switch, Some(is_on), None) => Value::Switch(is_on),
            (Kind::Switch, None, _) => return Err(refuse("Missing +/- setting for")),
            (Kind::Switch, Some(_), Some(_)) => return Err(refuse("Improperly specified")),
            (_, Some(_), _) => return Err(refuse("Unexpected +/- setting in")),
            (_, None, value) => {
                value.and_then(|value| flag.parse(value)).ok_or_else(|| refuse("Improperly specified"))?
            }
        };
        if let (Kind::List, Value::Text(added), Value::Text(mut lines)) =
            (flag.kind, &mut value, self.value(flag).0)
            && !lines.is_empty()
        {
            lines.push("\n");
            lines.push(&added);
            *added = lines;
        }
        self.store(flag, value, origin);
        Ok(())
    }

    /// The flags that are set, as options in one line.
    pub fn line(&self) -> String {
        let mut set = self.0.read().clone();
        set.sort_by_key(|set| set.0.name);
        set.iter().map(|(flag, value, _)| flag.with(value) + " ").collect::<String>() + "\n"
    }

    /// Every flag, in the columns that scripts read from HotSpot.
    pub fn listing(&self) -> String {
        let (mut flags, mut text) = (Flag::all().collect::<Vec<_>>(), String::from("[Global flags]\n"));
        flags.sort_by_key(|flag| flag.name);
        for flag in flags {
            let (value, origin) = self.value(flag);
            let kind = match flag.kind {
                Kind::Switch => "bool",
                Kind::Size => "size_t",
                Kind::Count => "intx",
                Kind::Share => "double",
                Kind::Text => "ccstr",
                Kind::List => "ccstrlist",
            };
            let role = match flag.role {
                Role::Product => "{product}",
                Role::Manageable => "{manageable}",
                Role::Fixed => "{fixed}",
                Role::Ignored => "{ignored}",
            };
            let origin = match origin {
                Origin::Default => "default",
                Origin::CommandLine => "command line",
                Origin::Environment => "environment",
                Origin::File => "config file",
                Origin::Ergonomics => "ergonomic",
                Origin::Management => "management",
                Origin::Attach => "attach",
            };
            _ = writeln!(text, "{kind:>9} {:<40} = {value:<30} {role:>20} {{{origin}}}", flag.name);
        }
        text
    }
}

fn unknown(name: &str, shown: &str) -> String {
    let advice = if ignored::REMOVED.split(' ').any(|removed| removed == name) {
        "\nJava 17 no longer has it".to_owned()
    } else {
        spelling::advice(
            name,
            Flag::all().map(|flag| (flag.name.to_owned(), format!("-XX:{}", flag.synopsis()))),
        )
    };
    format!("Unrecognized VM option '{shown}'{advice}")
}
