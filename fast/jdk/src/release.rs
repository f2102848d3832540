//! The feature releases of the JDK whose class libraries this crate serves.

use std::fmt;

use crate::Jdk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Jdk17 = 17,
    Jdk21 = 21,
    Jdk25 = 25,
}

/// That of the process's JDK. A program that embeds the VM may name its JDK among the options, so until one is
/// selected this is the newest, which has all that the others have.
#[inline]
pub fn release() -> Release {
    Jdk::selected().map_or(Release::Jdk25, Jdk::release)
}

impl Release {
    const ALL: [Self; 3] = [Self::Jdk17, Self::Jdk21, Self::Jdk25];

    /// The release of a version such as `21.0.4` or `25-ea`. The error names those that there are.
    pub fn of_version(version: &str) -> Result<Self, String> {
        let feature = version.split(['.', '-', '+']).next().and_then(|number| number.parse().ok());
        Self::ALL.into_iter().find(|&release| Some(release as u32) == feature).ok_or_else(|| {
            let [older @ .., newest] = Self::ALL.map(|release| release.to_string());
            format!("Scorch needs JDK {} or {newest}", older.join(", "))
        })
    }

    /// The major version of the class files that its `javac` writes.
    pub fn class_version(self) -> u16 {
        self as u16 + 44
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u32).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_releases_are_served() {
        let releases =
            ["17.0.15", "21", "25-ea", "25+36"].map(|version| Release::of_version(version).unwrap());
        assert_eq!(releases.map(Release::class_version), [61, 65, 69, 69]);
        for version in ["1.8.0_452", "11.0.2", "24.0.1", "26", "170", ""] {
            assert_eq!(Release::of_version(version).unwrap_err(), "Scorch needs JDK 17, 21 or 25");
        }
    }
}
