//! The option that a misspelt one was meant to be.

use super::flags::Flag;

/// The options that the JDK's launcher and the parser know, as a message should show them.
const OPTIONS: &str = "-Xmx<size> -Xms<size> -Xss<size> -Xmn<size> -Xscmx<size> -cp -classpath --class-path -jar \
    --module --module-path --upgrade-module-path --add-modules --limit-modules --add-opens --add-exports --add-reads \
    --patch-module --list-modules --describe-module --validate-modules --show-module-resolution --dry-run --source \
    --enable-preview --enable-native-access --illegal-access -version --version -showversion --show-version -help \
    --help --help-extra --jdk -server -client -ea -da -esa -dsa -enableassertions -disableassertions \
    -enablesystemassertions -disablesystemassertions -verbose -verbose:gc -verbose:class -verbose:jni \
    -verbose:module -javaagent:<jar> -agentlib:<library> -agentpath:<path> -splash:<image> -noverify -Xint -Xmixed \
    -Xcomp -Xbatch -Xjit:<settings> -Xlog:<selection> -Xloggc:<file> -Xrs -Xdebug -Xdiag -Xfuture -Xnoclassgc \
    -Xinternalversion -Xverify:all -Xverify:remote -Xverify:none -Xshare:auto -Xshare:on -Xshare:off -Xshare:dump \
    -Xshareclasses:<settings> -Xcheck:jni -Xcheck:jit -Xcheck:gc -Xbootclasspath/a:<path> -XshowSettings:<what> \
    -Xquickstart -Xtune:virtualized -Xgcpolicy:<policy> -Xgcthreads<number> -Xverbosegclog:<file> \
    -Xoptionsfile=<file> -Xdisableexplicitgc -Xnojit -Xdump:<settings>";

/// A line that names the nearest candidate, or nothing if none is near. Each is a name and how to show it.
pub fn advice(given: &str, candidates: impl Iterator<Item = (String, String)>) -> String {
    nearest(&[given], candidates).map(|shown| did_you_mean(&shown)).unwrap_or_default()
}

/// Of several readings of what was given.
fn nearest(readings: &[&str], candidates: impl Iterator<Item = (String, String)>) -> Option<String> {
    let distance = |name: &str| {
        let near = |given: &&str| {
            let distance = strsim::osa_distance(&given.to_lowercase(), &name.to_lowercase());
            (distance <= (given.len() / 4).max(1)).then_some(distance)
        };
        readings.iter().enumerate().filter_map(|(rank, given)| Some((rank, near(given)?))).min()
    };
    candidates
        .filter_map(|(name, shown)| Some((distance(&name)?, shown)))
        .min_by_key(|found| found.0)
        .map(|found| found.1)
}

pub fn unknown_option(option: &str) -> String {
    let before = |is_end: fn(char) -> bool| option.split(is_end).next().unwrap_or_default();
    let readings = [before(|end| end == '='), before(|end| "=:".contains(end) || end.is_ascii_digit())];
    let options = OPTIONS.split(' ').map(|shown| {
        let name = shown.split('<').next().unwrap_or_default().trim_end_matches([':', '=']);
        (name.to_owned(), shown.to_owned())
    });
    let flags = Flag::all().map(|flag| (format!("-XX:{}", flag.name), format!("-XX:{}", flag.synopsis())));
    let shown = nearest(&readings, options.chain(flags));
    format!("Unrecognized option: {option}{}", shown.map(|shown| did_you_mean(&shown)).unwrap_or_default())
}

pub fn bad_jit_option(error: &policy::OptionError) -> String {
    let names: Vec<_> = policy::Settings::default().listing().into_iter().map(|(name, _)| name).collect();
    let is_known = names.iter().any(|name| name == error.name());
    let candidates =
        names.into_iter().filter(|_| !is_known).map(|name| (name.clone(), format!("-Xjit:{name}")));
    format!("{error}{}", advice(error.name(), candidates))
}

fn did_you_mean(shown: &str) -> String {
    format!("\nDid you mean '{shown}'?")
}
