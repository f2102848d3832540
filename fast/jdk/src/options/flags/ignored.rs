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
    AlwaysActAsServerClassMachine AlwaysPreTouch AlwaysTenure CheckJNICalls CITime ClassUnloading \
    ClassUnloadingWithConcurrentMark DebugNonSafepoints DisplayVMOutput DisplayVMOutputToStderr \
    DisplayVMOutputToStdout DoEscapeAnalysis DontCompileHugeMethods EliminateAllocations EliminateAutoBox \
    EliminateLocks EnableContended EnableJVMCI EnableJVMCIProduct ExplicitGCInvokesConcurrent \
    ExtensiveErrorReports FlightRecorder G1PeriodicGCInvokesConcurrent G1UseAdaptiveConcRefinement \
    G1UseAdaptiveIHOP HeapDumpAfterFullGC HeapDumpBeforeFullGC Inline LogCompilation LogVMOutput ManagementServer \
    MaxFDLimit NeverActAsServerClassMachine NeverTenure OptimizeFill OptimizeStringConcat \
    ParallelRefProcBalancingEnabled ParallelRefProcEnabled PerfDataSaveToFile PreferContainerQuotaForCPUCount \
    PrintAssembly PrintCodeCache PrintInlining PrintNMTStatistics PrintStringTableStatistics PrintWarnings \
    RangeCheckElimination RequireSharedSpaces ResizePLAB ResizeTLAB RestrictContended SafepointTimeout \
    ScavengeBeforeFullGC SegmentedCodeCache ShowHiddenFrames ShowMessageBoxOnError ShrinkHeapInSteps \
    StackTraceInThrowable SuppressFatalErrorMessage TieredCompilation TrustFinalNonStaticFields \
    UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UseAdaptiveSizePolicy UseAES UseAESIntrinsics \
    UseBiasedLocking UseCMoveUnconditionally UseCodeCacheFlushing UseCondCardMark UseContainerCpuShares \
    UseCountedLoopSafepoints UseCounterDecay UseDynamicNumberOfCompilerThreads UseDynamicNumberOfGCThreads \
    UseEpsilonGC UseFastJNIAccessors UseFastUnorderedTimeStamps UseFMA UseG1GC UseGCOverheadLimit UseHugeTLBFS \
    UseJVMCICompiler UseJVMCINativeLibrary UseLargePages UseLoopPredicate UseNUMA UseNUMAInterleaving \
    UseOnStackReplacement UseParallelGC UseSerialGC UseSHA UseSharedSpaces UseShenandoahGC UseSHM \
    UseSignalChaining UseStringDeduplication UseSuperWord UseThreadPriorities UseTLAB UseTransparentHugePages \
    UseVectorCmov UseXMMForArrayCopy UseZGC VerifyAfterGC VerifyBeforeGC ZProactive ZUncommit \
    ClassRelationshipVerifier EnableCPUMonitor IdleTuningCompactOnIdle IdleTuningGcOnIdle \
    IgnoreUnrecognizedXXColonOptions OriginalJDK8HeapSizeCompatibilityMode PortableSharedCache \
    ShareAnonymousClasses ShareUnsafeClasses TransparentHugePage UseGCStartupHints UseJITServer";

const NUMBERS: &str = "AdaptiveSizePolicyWeight AllocatePrefetchDistance AllocatePrefetchStyle \
    AsyncLogBufferSize BiasedLockingStartupDelay CodeCacheExpansionSize CompileThreshold CompressedClassSpaceSize \
    ConcGCThreads ContendedPaddingWidth FreqInlineSize G1ConcRefinementThreads G1ConcRSHotCardLimit \
    G1ConcRefinementServiceIntervalMillis G1HeapRegionSize G1HeapWastePercent G1MaxNewSizePercent \
    G1MixedGCCountTarget G1MixedGCLiveThresholdPercent G1NewSizePercent G1OldCSetRegionThresholdPercent \
    G1PeriodicGCInterval G1ReservePercent G1RSetUpdatingPauseTimePercent G1SATBBufferEnqueueingThresholdPercent \
    GCHeapFreeLimit GCLockerRetryAllocationCount GCPauseIntervalMillis GCTimeLimit GCTimeRatio \
    GuaranteedSafepointInterval HeapBaseMinAddress InitialCodeCacheSize InitialSurvivorRatio \
    InitialTenuringThreshold InitiatingHeapOccupancyPercent InlineSmallCode LargePageSizeInBytes \
    LoopStripMiningIter LoopUnrollLimit MarkStackSize MarkStackSizeMax MaxGCPauseMillis MaxHeapFreeRatio \
    MaxInlineLevel MaxInlineSize MaxMetaspaceExpansion MaxMetaspaceFreeRatio MaxMetaspaceSize MaxNodeLimit \
    MaxRecursiveInlineLevel MaxTenuringThreshold MaxTrivialSize MaxVectorSize MetaspaceSize MinHeapDeltaBytes \
    MinHeapFreeRatio MinHeapSize MinMetaspaceExpansion MinMetaspaceFreeRatio MinRAMFraction MinTLABSize NewRatio \
    NmethodSweepActivity NodeLimitFudgeFactor NonNMethodCodeHeapSize NonProfiledCodeHeapSize OldPLABSize OldSize \
    ParGCArrayScanChunk PerBytecodeRecompilationCutoff PerMethodRecompilationCutoff PretenureSizeThreshold \
    ProfiledCodeHeapSize SafepointTimeoutDelay SoftMaxHeapSize SoftRefLRUPolicyMSPerMB \
    StackShadowPages StringDeduplicationAgeThreshold StringTableSize SurvivorRatio TargetSurvivorRatio \
    ThreadPriorityPolicy Tier3CompileThreshold Tier3InvocationThreshold Tier4CompileThreshold \
    Tier4InvocationThreshold TLABSize TrimNativeHeapInterval TypeProfileLevel TypeProfileWidth UseAVX UseSSE \
    VMThreadStackSize CompilerThreadStackSize YoungPLABSize ZUncommitDelay \
    IdleTuningMinIdleWaitTime SharedCacheHardLimit";

const TEXTS: &str = "ArchiveClassesAtExit CompilationMode CompileCommandFile CompileThresholdScaling \
    DumpLoadedClassList FlightRecorderOptions LogFile MetaspaceReclaimPolicy NativeMemoryTracking \
    SharedArchiveFile SharedClassListFile ShenandoahGCHeuristics ShenandoahGCMode ZAllocationSpikeTolerance \
    ZCollectionInterval";

/// `java` refuses these too, but old scripts still have them.
pub const REMOVED: &str = "AggressiveOpts CMSClassUnloadingEnabled CMSInitiatingOccupancyFraction \
    CMSParallelRemarkEnabled GCLogFileSize MaxPermSize NumberOfGCLogFiles PermSize PrintGCApplicationStoppedTime \
    PrintGCDateStamps PrintGCTimeStamps PrintHeapAtGC PrintTenuringDistribution UseCGroupMemoryLimitForHeap \
    UseCMSInitiatingOccupancyOnly UseConcMarkSweepGC UseGCLogFileRotation UseParallelOldGC UseParNewGC";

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
