//! The options that scripts pass.

use std::fs;

use crate::{Folder, Vm, assert_has, succeed, text};

#[test]
#[ignore = "needs a built VM"]
fn the_options_of_well_known_scripts_are_accepted() {
    let for_hotspot = [
        // A build tool's daemon.
        "-Xms256m -Xmx512m -XX:MaxMetaspaceSize=384m -XX:+HeapDumpOnOutOfMemoryError -XX:+TieredCompilation \
         -XX:TieredStopAtLevel=1 -Xshare:auto -Xss4m -XX:ReservedCodeCacheSize=128m -XX:+UseParallelGC",
        // A message broker.
        "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 -XX:MaxInlineLevel=15 \
         -XX:+ExplicitGCInvokesConcurrent -XX:G1ConfidencePercent=60 \
         -Xlog:gc*:file=gc.log:time,tags:filecount=10,filesize=100M",
        // A search engine.
        "-Xmx64m -XX:+AlwaysPreTouch -XX:-OmitStackTraceInFastThrow -XX:+ExitOnOutOfMemoryError -XX:HeapDumpPath=data \
         -XX:ErrorFile=hs_err_pid%p.log -XX:G1HeapRegionSize=4m -XX:G1ReservePercent=15 -XX:MaxDirectMemorySize=33554432 \
         -Xlog:gc*,gc+age=trace,safepoint:file=gc.log:utctime,level,pid,tags:filecount=32,filesize=64m",
        // A container image.
        "-XX:+UseContainerSupport -XX:MaxRAMPercentage=75.0 -XX:MinHeapFreeRatio=10 -XX:MaxHeapFreeRatio=20 \
         -XX:GCTimeRatio=4 -XX:AdaptiveSizePolicyWeight=90 -XX:+UnlockDiagnosticVMOptions -XX:NativeMemoryTracking=off \
         -XX:+IgnoreUnrecognizedVMOptions -XX:+UseConcMarkSweepGC -Xlog:disable -Xlog:all=warning:stderr",
    ];
    let for_openj9 = "-Xquickstart -Xtune:virtualized -Xgcpolicy:gencon -Xmns8m -Xmnx32m -Xmso256k -Xgcthreads2 -Xminf0.1 \
        -XX:+IdleTuningGcOnIdle -Xdump:heap:events=systhrow -Xcompressedrefs -Xverbosegclog:verbose.log,5,100";
    let folder = Folder::new();
    for options in for_hotspot {
        succeed(&mut folder.command(Vm::HotSpot, &format!("{options} -version")));
    }
    for options in for_hotspot.into_iter().chain([for_openj9]) {
        assert_eq!(folder.output(&format!("{options} -version")), "", "{options}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn files_and_variables_rank_as_they_do_for_java() {
    let folder = Folder::new();
    fs::write(
        folder.path("flags"),
        "# a comment\nMaxJavaStackTraceDepth=7\nActiveProcessorCount=5\n+UseSerialGC\n",
    )
    .unwrap();
    fs::write(folder.path("options"), "-XX:MaxJavaStackTraceDepth=9\r\n-Dkey='two words'\r\n").unwrap();
    for (variable, line, expected) in [
        ("JAVA_TOOL_OPTIONS", "-XX:ActiveProcessorCount=3 -XX:Flags=flags", "11 3\nnull\n"),
        ("JAVA_TOOL_OPTIONS", "-XX:ActiveProcessorCount=3 -XX:VMOptionsFile=options", "9 3\ntwo words\n"),
        ("JDK_JAVA_OPTIONS", "-XX:Flags=flags -XX:MaxJavaStackTraceDepth=1500", "1500 5\nnull\n"),
        ("_JAVA_OPTIONS", "-XX:Flags=flags -XX:VMOptionsFile=options", "11 5\ntwo words\n"),
    ] {
        for vm in [Vm::HotSpot, Vm::Scorch] {
            let mut command = folder.command(vm, &format!("{line} Mishap depth"));
            assert_eq!(
                succeed(command.env(variable, "-XX:MaxJavaStackTraceDepth=11")),
                expected,
                "{vm:?} {line}"
            );
        }
    }
    fs::write(folder.path("marked"), "\u{feff}-Dkey=marked # a comment\r-XX:ActiveProcessorCount=4").unwrap();
    assert_eq!(folder.output("-Xoptionsfile=marked Mishap depth"), "1024 4\nmarked\n");
    fs::write(folder.path("wide"), b"\xff\xfe-\0e\0a\0").unwrap();
    for (line, cause) in [
        ("-XX:VMOptionsFile=wide", "UTF-16"),
        ("-XX:Flags=absent", "'absent'"),
        ("-Xlog:gc:no/log", "'no/log'"),
    ] {
        let output = folder.run(&format!("{line} -version"));
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_has(&(text(&output.stdout) + &text(&output.stderr)), &[cause]);
    }
}

#[test]
#[ignore = "needs a built VM"]
fn the_young_generation_has_the_size_that_is_asked_for() {
    let young = |options: &str| {
        Folder::new()
            .output(&format!("-Xmx512m -verbose:gc {options} Mishap garbage"))
            .matches("Pause Young")
            .count()
    };
    assert_eq!(young("-Xmn200m"), 0);
    assert!((90..=110).contains(&young("-Xmn1m")));
}

#[test]
#[ignore = "needs a built VM"]
fn a_log_is_decorated_and_rotated() {
    let folder = Folder::new();
    let line = "-Xlog:gc:gc.log:tags,level:filecount=2 Mishap garbage";
    assert_eq!(folder.output(line), "");
    let first = folder.read("gc.log");
    assert_has(&first, &["\n[info][gc] GC(0) Pause Young (Allocation Failure) ", "Pause Full (System.gc())"]);
    folder.output(&format!("-XX:+DisableExplicitGC {line}"));
    assert_eq!(folder.read("gc.log.0"), first, "an earlier log is kept");
    assert!(!folder.read("gc.log").contains("System.gc()"));
    folder.output("-Xlog:class+load:file=gc.log:none:filecount=2,filesize=1k -version");
    assert_eq!(folder.names(), ["gc.log", "gc.log.0", "gc.log.1"]);
    assert!((1024..1300).contains(&folder.read("gc.log.1").len()));
}

#[test]
#[ignore = "needs a built VM"]
fn flags_are_printed_in_the_columns_that_scripts_read() {
    let folder = Folder::new();
    let [own, expected] = [Vm::Scorch, Vm::HotSpot].map(|vm| {
        let listing = succeed(&mut folder.command(vm, "-Xmx64m -XX:+PrintFlagsFinal -version"));
        let is_chosen =
            |words: &Vec<&str>| ["MaxHeapSize", "MaxRAMPercentage", "HeapDumpPath"].contains(&words[1]);
        let rows = listing.lines().map(|line| line.split_whitespace().collect()).filter(is_chosen);
        rows.map(|words| words.join(" ")).collect::<Vec<_>>()
    });
    assert_eq!((own.len(), own), (3, expected));
}

#[test]
#[ignore = "needs a built VM"]
fn the_help_has_the_launchers_options_and_scorchs() {
    let folder = Folder::new();
    assert_has(&folder.output("--help"), &["--class-path", "--jdk <directory>"]);
    assert_has(
        &text(&folder.run("-X").stderr),
        &["-Xss<size>", "-Xjit:", "-XX:+HeapDumpOnOutOfMemoryError\n"],
    );
    assert_eq!(folder.output("Mishap garbage --help"), "");
    assert!(!folder.output("--version --help").contains("--jdk"));
    assert_eq!(text(&folder.run("Target -X").stderr), "", "what follows the main class is the program's");
}
