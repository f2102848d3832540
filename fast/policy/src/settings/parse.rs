//! The parser of `-Xjit:` options. It finds a setting by its serialized name, so the declarations in the
//! parent module are the only list of them.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use crate::strategy::PassInfo;

/// An `-Xjit:` option that cannot be used, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionError {
    option: String,
    problem: String,
}

impl OptionError {
    fn new(option: &str, problem: impl fmt::Display) -> OptionError {
        OptionError { option: option.to_owned(), problem: problem.to_string() }
    }

    /// The setting that the option names.
    pub fn name(&self) -> &str {
        self.option.split_once('=').map_or(&self.option, |(name, _)| name)
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "-Xjit:{}: {}", self.option, self.problem)
    }
}

impl std::error::Error for OptionError {}

impl Settings {
    /// Parses what follows `-Xjit:`; join several such arguments with commas. `preset` and `stress` apply
    /// first wherever they stand, and otherwise the last value of a setting wins.
    pub fn parse(text: &str) -> Result<Settings, OptionError> {
        Settings::default().with(text)
    }

    /// The same, on top of these settings unless `text` names a preset.
    pub fn with(self, text: &str) -> Result<Settings, OptionError> {
        let options = split(text)?;
        let mut settings = self;
        for &option in &options {
            match option.strip_prefix("preset=") {
                Some("openj9") => settings = Settings::openj9(),
                Some("scorch") => settings = Settings::default(),
                Some(_) => return Err(OptionError::new(option, "the presets are scorch and openj9")),
                None => {}
            }
        }
        if let Some(option) = options.iter().rfind(|option| option.starts_with("stress=")) {
            settings.set(option)?;
            settings.apply_stress();
        }
        for &option in options.iter().filter(|option| !option.starts_with("preset=")) {
            settings.set(option)?;
        }
        Ok(settings)
    }

    /// Each setting's name and value, by group.
    pub fn listing(&self) -> Vec<(String, String)> {
        let tree = serde_json::to_value(self).expect("settings are plain data");
        let groups = tree.as_object().into_iter().flat_map(|groups| groups.values());
        let fields = groups.filter_map(Value::as_object).flatten();
        fields.map(|(name, value)| (name.clone(), value.to_string().replace('"', ""))).collect()
    }

    /// Checks that each `disable<Pass>` names an optional one of the optimizer's `passes`.
    pub fn check_disabled_passes(&self, passes: &[PassInfo]) -> Result<(), OptionError> {
        for name in &self.passes.disabled_passes {
            let problem = match passes.iter().find(|pass| pass.name.eq_ignore_ascii_case(name)) {
                Some(pass) if pass.required => "this pass is required".to_owned(),
                Some(_) => continue,
                None => {
                    let optional: Vec<_> = passes.iter().filter(|p| !p.required).map(|p| p.name).collect();
                    format!("no such option or pass; the passes are {}", optional.join(", "))
                }
            };
            return Err(OptionError::new(&format!("disable{name}"), problem));
        }
        Ok(())
    }

    /// Applies one option, other than `preset`.
    pub fn set(&mut self, option: &str) -> Result<(), OptionError> {
        let (name, text) = option.split_once('=').map_or((option, None), |(name, text)| (name, Some(text)));
        let mut tree = serde_json::to_value(&*self).expect("settings are plain data");
        let mut groups = tree.as_object_mut().into_iter().flat_map(|groups| groups.values_mut());
        let Some(field) = groups.find_map(|group| group.get_mut(name)) else {
            let pass = name.strip_prefix("disable").filter(|pass| !pass.is_empty() && text.is_none());
            let pass = pass.ok_or_else(|| OptionError::new(option, "no such option"))?;
            self.passes.disabled_passes.push(pass.to_owned());
            return Ok(());
        };
        let value = match text {
            None if field.is_boolean() => Value::Bool(true),
            None | Some("") => return Err(OptionError::new(option, "needs a value")),
            Some(text) if ["vlog", "server", "serverKeys"].contains(&name) => text.into(),
            Some(text) => match text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) {
                Some(pattern) => pattern.into(),
                None => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            },
        };
        match field {
            Value::Array(list) => list.push(value),
            _ => *field = value,
        }
        *self = Settings::deserialize(&tree).map_err(|error| OptionError::new(option, error))?;
        Ok(())
    }
}

/// Splits at the commas outside braces.
fn split(text: &str) -> Result<Vec<&str>, OptionError> {
    let mut depth = 0;
    let at_comma = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let options: Vec<_> = text.split(at_comma).filter(|option| !option.is_empty()).collect();
    match options.last() {
        Some(last) if depth != 0 => Err(OptionError::new(last, "unbalanced braces")),
        _ => Ok(options),
    }
}
