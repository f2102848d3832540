//! Flags of HotSpot and OpenJ9 that tune what Scorch does otherwise or not at all. They are accepted.

use super::{Flag, Kind, Role};

/// Libraries read these to size their data, so they keep the values that are true here.
const FIXED: [(&str, Kind, &str); 5] = [
    ("CompactStrings", Kind::Switch, "true"),
    ("ObjectAlignmentInBytes", Kind::Count, "8"),
    ("PreserveFramePointer", Kind::Switch, "true"),
    ("UseCompressedClassPointers", Kind::Switch, "true"),
    ("UseCompressedOops", Kind::Switch, "true"),
];

const SWITCHES: &str = "AggressiveHeap AllowRedefinitionToAddDeleteMethods AllowUserSignalHandlers \
    AlwaysActAsServerClassMachine AlwaysLockClassLoader AlwaysPreTouch AlwaysTenure CheckJNICalls CITime \
    ClassRelationshipVerifier ClassUnloading ClassUnloadingWithConcurrentMark CriticalJNINatives \
    DebugNonSafepoints DisplayVMOutput DisplayVMOutputToStderr DisplayVMOutputToStdout DoEscapeAnalysis \
    DontCompileHugeMethods EagerJVMCI EliminateAllocations EliminateAutoBox EliminateLocks EnableContended \
    EnableCPUMonitor EnableJVMCI EnableJVMCIProduct ExplicitGCInvokesConcurrent ExtensiveErrorReports \
    FlightRecorder G1PeriodicGCInvokesConcurrent G1UseAdaptiveConcRefinement G1UseAdaptiveIHOP \
    HeapDumpAfterFullGC HeapDumpBeforeFullGC IdleTuningCompactOnIdle IdleTuningGcOnIdle \
    IgnoreEmptyClassPaths IgnoreUnrecognizedXXColonOptions Inline LogCompilation LogVMOutput \
    ManagementServer MaxFDLimit NeverActAsServerClassMachine NeverTenure OptimizeFill OptimizeStringConcat \
    OriginalJDK8HeapSizeCompatibilityMode ParallelRefProcBalancingEnabled ParallelRefProcEnabled \
    PerfDataSaveToFile PortableSharedCache PreferContainerQuotaForCPUCount PrintAssembly PrintCodeCache \
    PrintExtendedThreadInfo PrintHeapAtSIGBREAK PrintInlining PrintNMTStatistics PrintStringTableStatistics \
    PrintWarnings RangeCheckElimination RequireSharedSpaces ResizePLAB ResizeTLAB RestrictContended \
    SafepointTimeout ScavengeBeforeFullGC SegmentedCodeCache ShareAnonymousClasses ShareUnsafeClasses \
    ShowHiddenFrames ShowMessageBoxOnError ShrinkHeapInSteps StackTraceInThrowable SuppressFatalErrorMessage \
    TieredCompilation TransparentHugePage TrustFinalNonStaticFields UnlockDiagnosticVMOptions \
    UnlockExperimentalVMOptions UseAdaptiveSizePolicy UseAES UseAESIntrinsics UseBiasedLocking \
    UseCMoveUnconditionally UseCodeCacheFlushing UseCondCardMark UseContainerCpuShares \
    UseCountedLoopSafepoints UseCounterDecay UseDynamicNumberOfCompilerThreads UseDynamicNumberOfGCThreads \
    UseEmptySlotsInSupers UseEpsilonGC UseFastJNIAccessors UseFastUnorderedTimeStamps UseFMA UseG1GC \
    UseGCOverheadLimit UseGCStartupHints UseHeavyMonitors UseHugeTLBFS UseInterpreter UseJITServer \
    UseJVMCICompiler UseJVMCINativeLibrary UseLargePages UseLoopPredicate UseMaximumCompactionOnSystemGC \
    UseNotificationThread UseNUMA UseNUMAInterleaving UseOnStackReplacement UseParallelGC UseSerialGC UseSHA \
    UseSharedSpaces UseShenandoahGC UseSHM UseSignalChaining UseStringDeduplication \
    UseThreadPriorities UseTLAB UseTransparentHugePages UseVectorCmov UseXMMForArrayCopy UseZGC \
    VerifyAfterGC VerifyBeforeGC ZProactive ZUncommit \
    AOTClassLinking AutoCreateSharedArchive RecordDynamicDumpInfo UseCompactObjectHeaders ZGenerational";

const NUMBERS: &str = "AdaptiveSizePolicyWeight AllocatePrefetchDistance AllocatePrefetchStyle \
    AsyncLogBufferSize BiasedLockingStartupDelay CodeCacheExpansionSize CompilerThreadStackSize \
    CompileThreshold CompressedClassSpaceSize ConcGCThreads ContendedPaddingWidth ErrorLogTimeout \
    FreqInlineSize G1ConcRefinementServiceIntervalMillis G1ConcRefinementThreads G1ConcRSHotCardLimit \
    G1HeapRegionSize G1HeapWastePercent G1MaxNewSizePercent G1MixedGCCountTarget \
    G1MixedGCLiveThresholdPercent G1NewSizePercent G1OldCSetRegionThresholdPercent G1PeriodicGCInterval \
    G1ReservePercent G1RSetUpdatingPauseTimePercent G1SATBBufferEnqueueingThresholdPercent GCHeapFreeLimit \
    GCLockerRetryAllocationCount GCPauseIntervalMillis GCTimeLimit GCTimeRatio GuaranteedSafepointInterval \
    HeapBaseMinAddress HeapSizePerGCThread IdleTuningMinIdleWaitTime InitialCodeCacheSize \
    InitialSurvivorRatio InitialTenuringThreshold InitiatingHeapOccupancyPercent InlineSmallCode \
    LargePageSizeInBytes LoopStripMiningIter LoopUnrollLimit MarkStackSize MarkStackSizeMax \
    MarkSweepAlwaysCompactCount MarkSweepDeadRatio MaxGCMinorPauseMillis MaxGCPauseMillis MaxHeapFreeRatio \
    MaxInlineLevel MaxInlineSize MaxMetaspaceExpansion MaxMetaspaceFreeRatio MaxMetaspaceSize MaxNodeLimit \
    MaxRecursiveInlineLevel MaxTenuringThreshold MaxTrivialSize MetaspaceSize \
    MinHeapDeltaBytes MinHeapFreeRatio MinHeapSize MinInliningThreshold MinMetaspaceExpansion \
    MinMetaspaceFreeRatio MinRAMFraction MinSurvivorRatio MinTLABSize NewRatio NmethodSweepActivity \
    NodeLimitFudgeFactor NonNMethodCodeHeapSize NonProfiledCodeHeapSize OldPLABSize OldSize \
    OnStackReplacePercentage ParGCArrayScanChunk PerBytecodeRecompilationCutoff PerBytecodeTrapLimit \
    PerMethodRecompilationCutoff PerMethodTrapLimit PretenureSizeThreshold ProfiledCodeHeapSize \
    SafepointTimeoutDelay SharedCacheHardLimit SoftMaxHeapSize SoftRefLRUPolicyMSPerMB \
    StackRedPages StackReservedPages StackShadowPages StackYellowPages StringDeduplicationAgeThreshold \
    StringTableSize SurvivorRatio TargetSurvivorRatio ThreadPriorityPolicy Tier2CompileThreshold \
    Tier3CompileThreshold Tier3InvocationThreshold Tier4CompileThreshold Tier4InvocationThreshold TLABSize \
    TrimNativeHeapInterval TypeProfileLevel TypeProfileWidth UseSSE VMThreadStackSize YoungPLABSize \
    ZUncommitDelay LockingMode";

const TEXTS: &str = "AllocateHeapAt ArchiveClassesAtExit CompilationMode CompileCommandFile CompileOnly \
    CompileThresholdScaling DumpLoadedClassList FlightRecorderOptions LogFile MetaspaceReclaimPolicy \
    NativeMemoryTracking SharedArchiveFile SharedClassListFile ShenandoahGCHeuristics ShenandoahGCMode \
    ZAllocationSpikeTolerance ZCollectionInterval AOTCache AOTCacheOutput AOTConfiguration AOTMode";

/// `java` refuses these too, but old scripts still have them.
pub const REMOVED: &str = "AggressiveOpts CMSClassUnloadingEnabled CMSInitiatingOccupancyFraction \
    CMSParallelRemarkEnabled GCLogFileSize MaxPermSize NumberOfGCLogFiles PermSize PrintGCApplicationStoppedTime \
    PrintGCDateStamps PrintGCTimeStamps PrintHeapAtGC PrintTenuringDistribution UseCGroupMemoryLimitForHeap \
    UseCMSInitiatingOccupancyOnly UseConcMarkSweepGC UseGCLogFileRotation UseParallelOldGC UseParNewGC";

/// How the names begin of whole families of flags, each for a part that Scorch lacks.
const FAMILIES: &str = "AdaptiveSize AllocatePrefetch BiasedLocking C1 DTrace G1 JavaPriority JITServer JVMCI Loop \
    NUMA Opto PerfData Shenandoah Tier TLAB TypeProfile UseAdaptive Z";

/// Whether an unlisted name is of such a family, and no slip for one that is listed.
pub fn is_of_family(name: &str) -> bool {
    let is_near = |flag: Flag| strsim::osa_distance(flag.name, name) <= 2;
    FAMILIES.split(' ').any(|family| name.starts_with(family)) && !Flag::all().any(is_near)
}

pub fn all() -> impl Iterator<Item = Flag> {
    let named = |names: &'static str, kind, default| {
        names.split(' ').map(move |name| Flag { name, kind, default, role: Role::Ignored, help: "" })
    };
    let fixed = FIXED.map(|(name, kind, default)| Flag { name, kind, default, role: Role::Fixed, help: "" });
    let lists = [
        named(SWITCHES, Kind::Switch, "false"),
        named(NUMBERS, Kind::Count, "0"),
        named(TEXTS, Kind::Text, ""),
    ];
    fixed.into_iter().chain(lists.into_iter().flatten())
}
