use policy::strategy::PassInfo;
use policy::{Level, Policy, Settings};

fn error(options: &str) -> String {
    Settings::parse(options).unwrap_err().to_string()
}

#[test]
fn options_set_the_fields_that_they_name() {
    let settings =
        Settings::parse("count=0,optLevel=veryHot,verbose,vlog=12,lastOptIndex=7,disableCASInlining")
            .unwrap();
    let mut expected = Settings::default();
    expected.tiers.count = 0;
    expected.tiers.opt_level = Some(Level::VeryHot);
    expected.diagnostics.verbose = true;
    expected.diagnostics.vlog = Some("12".into());
    expected.passes.last_opt_index = 7;
    expected.atomics.disable_cas_inlining = true;
    assert_eq!(settings, expected);
}

#[test]
fn the_preset_and_the_stress_seed_yield_to_other_options() {
    let settings = Settings::parse("count=5,preset=openj9").unwrap();
    assert_eq!((settings.tiers.count, settings.tiers.first_level), (5, Level::Warm));
    let stressed = |seed| Settings::parse(&format!("count=5,stress={seed}")).unwrap().tiers;
    assert!((0..20).all(|seed| stressed(seed).count == 5 && stressed(seed) == stressed(seed)));
    assert!((0..20).any(|seed| stressed(seed) != stressed(0)));
}

#[test]
fn limit_and_exclude_match_whole_signatures() {
    let settings =
        Settings::parse("limit={java/*|*.a,b?()V},exclude={*.hashCode()I},exclude={*Thread.*}").unwrap();
    assert!(settings.allows("java/lang/String.length()I") && settings.allows("X.a,bc()V"));
    for refused in ["java/lang/String.hashCode()I", "java/lang/Thread.run()V", "my/java/A.m()V", "X.a,b()V"] {
        assert!(!settings.allows(refused), "{refused}");
    }
}

#[test]
fn the_listing_has_the_names_that_options_take() {
    let listing = Settings::parse("count=7,optLevel=hot").unwrap().listing();
    for (name, value) in [("count", "7"), ("optLevel", "hot"), ("verbose", "false")] {
        assert!(listing.contains(&(name.to_owned(), value.to_owned())), "{name}");
    }
    assert_eq!(
        ["cuont=1", "fast"].map(|bad| Settings::parse(bad).unwrap_err().name().to_owned()),
        ["cuont", "fast"]
    );
}

#[test]
fn a_bad_option_is_named_with_its_fault() {
    assert_eq!(error("count=1,fast"), "-Xjit:fast: no such option");
    assert_eq!(error("count"), "-Xjit:count: needs a value");
    assert_eq!(error("limit={a"), "-Xjit:limit={a: unbalanced braces");
    assert_eq!(error("preset=hotspot"), "-Xjit:preset=hotspot: the presets are scorch and openj9");
    assert!(error("count=-1").contains("expected u32"));
    assert!(error("optLevel=tepid").contains("`veryHot`"));
}

#[test]
fn only_optional_passes_can_be_disabled() {
    let passes = [PassInfo::optional("licm"), PassInfo::required("lower")];
    let check =
        |options| Settings::parse(options).unwrap().check_disabled_passes(&passes).map_err(|e| e.to_string());
    assert_eq!(check("disableLICM"), Ok(()));
    assert_eq!(check("disableLower").unwrap_err(), "-Xjit:disableLower: this pass is required");
    assert_eq!(check("disableX").unwrap_err(), "-Xjit:disableX: no such option or pass; the passes are licm");
}

#[test]
fn a_level_is_shown_as_it_is_spelled_in_options() {
    for level in Level::ALL {
        assert_eq!(Settings::parse(&format!("optLevel={level}")).unwrap().tiers.opt_level, Some(level));
    }
}

#[test]
fn only_a_bare_word_after_disable_is_taken_for_a_pass() {
    assert_eq!(error("disable"), "-Xjit:disable: no such option");
    assert_eq!(error("disableLICM=1"), "-Xjit:disableLICM=1: no such option");
}

#[test]
fn a_gate_counts_down_what_it_allows() {
    let mut gate = policy::strategy::Gate::new(&Settings::parse("lastOptTransformationIndex=3").unwrap());
    assert!(gate.allows());
    assert_eq!(gate.left(), 2);
}

#[test]
fn a_policy_logs_only_if_it_has_a_log() {
    assert!(!Policy::default().is_logging() && decisions::logged("", Policy::is_logging).0);
}
