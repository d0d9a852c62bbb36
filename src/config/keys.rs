//! The keys of a config file. Each one's number is that of `get_config`, which mudlibs have in a header of their own.

/// Defines an enum of keys, with `ALL` and each one's name and default.
macro_rules! keys {
    ($(#[$doc:meta])* $kind:ident: $value:ty; $($key:ident = $number:literal, $name:literal, $default:expr;)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind {
            $($key = $number,)*
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$key,)*];
            /// One more than the highest number.
            pub(super) const SLOTS: usize = Self::ALL[Self::ALL.len() - 1] as usize + 1;

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$key => $name,)*
                }
            }

            /// Its value where a config file leaves it out.
            pub fn default_value(self) -> $value {
                match self {
                    $(Self::$key => $default,)*
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|key| key.name().eq_ignore_ascii_case(name))
            }

            pub fn numbered(number: i64) -> Option<Self> {
                Self::ALL.iter().copied().find(|&key| key as i64 == number)
            }
        }
    };
}

keys! {
    /// The settings that are text.
    Text: &'static str;
    Name = 0, "name", "hauki";
    MudlibDirectory = 2, "mudlib directory", "";
    LogDirectory = 4, "log directory", "";
    IncludeDirectories = 5, "include directories", "";
    MasterFile = 7, "master file", "";
    SimulEfunFile = 8, "simulated efun file", "";
    DebugLogFile = 10, "debug log file", "";
    DefaultErrorMessage = 11, "default error message", "";
    DefaultFailMessage = 12, "default fail message", "What?\n";
    GlobalIncludeFile = 13, "global include file", "";
    MudIp = 14, "mud ip", "";
    WebSocketHttpDir = 15, "websocket http dir", "";
    FfiAllowedLibraries = 16, "ffi allowed libraries", "";
    ReadableEnvironment = 17, "allowed os environment variables", "";
    WritableEnvironment = 18, "writable os environment variables", "";
}

keys! {
    /// The settings that are numbers or switches. `get_config` adds 256 to their numbers.
    Int: i64;
    Port = 0, "port number", 0;
    TimeToCleanUp = 2, "time to clean up", 600;
    TimeToReset = 3, "time to reset", 900;
    TimeToSwap = 4, "time to swap", 300;
    EvaluatorStackSize = 6, "evaluator stack size", 65536;
    InheritChainSize = 7, "inherit chain size", 30;
    MaxEvalCost = 8, "maximum evaluation cost", 30_000_000;
    MaxCallDepth = 10, "maximum call depth", 150;
    MaxArraySize = 11, "maximum array size", 15000;
    MaxBufferSize = 12, "maximum buffer size", 1 << 20;
    MaxMappingSize = 13, "maximum mapping size", 150_000;
    MaxStringLength = 14, "maximum string length", 1 << 20;
    MaxBitfieldBits = 15, "maximum bits in a bitfield", 12000;
    MaxByteTransfer = 16, "maximum byte transfer", 1 << 18;
    MaxReadFileSize = 17, "maximum read file size", 1 << 18;
    HashTableSize = 19, "hash table size", 65536;
    ObjectTableSize = 20, "object table size", 4096;
    LivingHashTableSize = 21, "living hash table size", 256;
    GametickMsec = 24, "gametick msec", 1000;
    HeartbeatMsec = 25, "heartbeat interval msec", 1000;
    SaneExplode = 26, "sane explode string", 1;
    ReversibleExplode = 27, "reversible explode string", 0;
    SaneSorting = 28, "sane sorting", 1;
    CallOtherTypeCheck = 31, "call other type check", 0;
    CallOtherWarn = 32, "call other warn", 0;
    MudlibErrorHandler = 33, "mudlib error handler", 1;
    NoResets = 34, "no resets", 0;
    LazyResets = 35, "lazy resets", 0;
    RandomizedResets = 36, "randomized resets", 1;
    NoAnsi = 37, "no ansi", 1;
    StripBeforeProcessInput = 38, "strip before process input", 1;
    ThisPlayerInCallOut = 39, "this_player in call_out", 1;
    Trace = 40, "trace", 1;
    TraceCode = 41, "trace code", 0;
    InteractiveCatchTell = 42, "interactive catch tell", 0;
    ReceiveSnoop = 43, "receive snoop", 1;
    SnoopShadowed = 44, "snoop shadowed", 0;
    ReverseDefer = 45, "reverse defer", 0;
    HasConsole = 46, "has console", 1;
    NoninteractiveStderrWrite = 47, "noninteractive stderr write", 0;
    TrapCrashes = 48, "trap crashes", 1;
    OldTypeBehavior = 49, "old type behavior", 0;
    OldRangeBehavior = 50, "old range behavior", 0;
    WarnOldRangeBehavior = 51, "warn old range behavior", 1;
    SuppressArgumentWarnings = 52, "suppress argument warnings", 1;
    EnableCommandsCallInit = 53, "enable_commands call init", 1;
    SprintfIgnoresAnsi = 54, "sprintf add_justified ignore ANSI colors", 1;
    CallOutZeroNestLevel = 56, "call_out(0) nest level", 1000;
    TraceContext = 57, "trace lpc execution context", 0;
    TraceInstructions = 58, "trace lpc instructions", 0;
    EnableMxp = 59, "enable mxp", 0;
    EnableGmcp = 60, "enable gmcp", 0;
    EnableZmp = 61, "enable zmp", 0;
    EnableMssp = 62, "enable mssp", 1;
    EnableMsp = 63, "enable msp", 1;
    EnableMsdp = 64, "enable msdp", 0;
    DisplayPreloadProgress = 65, "display preload progress", 1;
    // hauki's own, with room for FluffOS to add more.
    MemoryLimit = 100, "memory limit mib", 4096;
    NativeCodeLimit = 101, "native code limit mib", 256;
}

impl Int {
    /// Whether it bounds the size of something, so that 0 would leave a game unable to run.
    pub fn is_limit(self) -> bool {
        self.name().starts_with("maximum") || matches!(self, Self::InheritChainSize | Self::MemoryLimit)
    }
}

/// Keys that older drivers had.
pub(super) const OBSOLETE: &[&str] = &[
    "address server ip",
    "address server port",
    "binary directory",
    "compiler stack size",
    "fd6 kind",
    "fd6 port",
    "maximum local variables",
    "maximum users",
    "reserved size",
    "save binaries directory",
    "swap file",
    "warn tab",
    "wombles",
];
