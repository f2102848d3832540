//! `-ea` and its relatives.

/// One option's verdict on a class or package, named with dots.
#[derive(Debug)]
pub struct Directive {
    pub name: String,
    pub enabled: bool,
}

#[derive(Debug, Default)]
pub struct Assertions {
    pub by_default: bool,
    pub in_system_classes: bool,
    /// In the order given, so that later ones override.
    pub classes: Vec<Directive>,
    /// The unnamed package has the empty name.
    pub packages: Vec<Directive>,
}

impl Assertions {
    /// `target` is what follows `-ea:` or `-da:`.
    pub(super) fn add(&mut self, target: &str, enabled: bool) {
        match target.strip_suffix("...") {
            Some(package) => self.packages.push(Directive { name: package.into(), enabled }),
            None if target.is_empty() => self.by_default = enabled,
            None => self.classes.push(Directive { name: target.into(), enabled }),
        }
    }

    /// Whether the class that `Class.getName` calls `class` checks its assertions.
    pub fn enabled(&self, class: &str, is_system_class: bool) -> bool {
        fn parent(name: &str) -> Option<&str> {
            name.rsplit_once('.').map(|(parent, _)| parent)
        }
        let verdict = |directives: &[Directive], name: &str| {
            directives
                .iter()
                .rev()
                .find(|directive| directive.name == name)
                .map(|directive| directive.enabled)
        };
        let mut packages = std::iter::successors(Some(parent(class).unwrap_or("")), |name| parent(name));
        verdict(&self.classes, class)
            .or_else(|| packages.find_map(|package| verdict(&self.packages, package)))
            .unwrap_or(if is_system_class { self.in_system_classes } else { self.by_default })
    }
}
