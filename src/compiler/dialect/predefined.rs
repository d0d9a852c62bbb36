//! The default options, and the macros through which programs see a dialect.

use super::{Dialect, packages};

/// What is on without a `local_options` file.
pub const LOCAL_OPTIONS: &[(&str, &str)] = &[
    ("AUTO_SETEUID", ""),
    ("DEFAULT_PRAGMAS", "PRAGMA_WARNINGS + PRAGMA_SAVE_TYPES + PRAGMA_ERROR_CONTEXT + PRAGMA_OPTIMIZE"),
    ("ED_INDENT_SPACES", "4"),
    ("ED_TAB_WIDTH", "8"),
    ("OLD_ED", ""),
    ("PARSE_DEBUG", ""),
    ("PRIVS", ""),
    ("RESTRICTED_ED", ""),
    ("SENSIBLE_MODIFIERS", ""),
];

/// What stays on unless a `local_options` file says otherwise.
const STANDING_OPTIONS: &[(&str, &str)] = &[
    ("SAVE_EXTENSION", "\".o\""),
    ("SAVE_GZ_EXTENSION", "\".o.gz\""),
    ("REF_RESERVED_WORD", ""),
    ("STRUCT_CLASS", ""),
    ("STRUCT_STRUCT", ""),
    ("PACKAGE_CORE", ""),
    ("PACKAGE_OPS", ""),
    ("USE_SQLITE3", "1"),
    ("DEFAULT_DB", "1"),
    ("CFG_MAX_CALL_DEPTH", "150"),
    ("CFG_MAX_GLOBAL_VARIABLES", "65535"),
    ("CFG_EVALUATOR_STACK_SIZE", "65536"),
    ("CFG_COMPILER_STACK_SIZE", "600"),
    ("COMMAND_BUF_SIZE", "2000"),
    ("LARGEST_PRINTABLE_STRING", "65535"),
    ("LARGE_STRING_SIZE", "1000"),
    ("SMALL_STRING_SIZE", "100"),
    ("MAX_SAVE_SVALUE_DEPTH", "100"),
    ("ARGUMENTS_IN_TRACEBACK", ""),
    ("LOCALS_IN_TRACEBACK", ""),
    ("ARRAY_STATS", ""),
    ("CACHE_STATS", ""),
    ("CLASS_STATS", ""),
    ("STRING_STATS", ""),
    ("CALLOUT_HANDLES", ""),
    ("DEBUG_MACRO", ""),
    ("DSLIB", ""),
    ("GET_CHAR_IS_BUFFERED", ""),
];

/// The settings of the config file that have a macro, and whether each is on by default.
pub const SWITCHES: &[(&str, bool)] = &[
    ("CALL_OTHER_TYPE_CHECK", false),
    ("CALL_OTHER_WARN", false),
    ("HAS_CONSOLE", true),
    ("INTERACTIVE_CATCH_TELL", false),
    ("LAZY_RESETS", false),
    ("MUDLIB_ERROR_HANDLER", true),
    ("NONINTERACTIVE_STDERR_WRITE", false),
    ("NO_RESETS", false),
    ("OLD_RANGE_BEHAVIOR", false),
    ("OLD_TYPE_BEHAVIOR", false),
    ("RANDOMIZED_RESETS", true),
    ("RECEIVE_SNOOP", true),
    ("REVERSE_DEFER", false),
    ("REVERSIBLE_EXPLODE_STRING", false),
    ("SANE_EXPLODE_STRING", true),
    ("SANE_SORTING", true),
    ("SNOOP_SHADOWED", false),
    ("SUPPRESS_ARGUMENT_WARNINGS", true),
    ("THIS_PLAYER_IN_CALL_OUT", true),
    ("TRACE", true),
    ("TRACE_CODE", false),
    ("TRAP_CRASHES", true),
    ("WARN_OLD_RANGE_BEHAVIOR", true),
];

const VERSION: &str = concat!("\"hauki ", env!("CARGO_PKG_VERSION"), "\"");

const MACROS: &[(&str, &str)] = &[
    ("FLUFFOS", ""),
    ("MUDOS", ""),
    ("__HAUKI__", ""),
    ("__VERSION__", VERSION),
    ("__PROJECT_VERSION__", VERSION),
    ("__COMPILER__", "\"rustc\""),
    ("__CXXFLAGS__", "\"\""),
    ("HAS_DEBUG_LEVEL", ""),
    ("HAS_PRINTF", ""),
    ("SIZEOFINT", "8"),
    ("MAX_INT", "9223372036854775807"),
    ("MIN_INT", "-9223372036854775807"),
    ("MAX_FLOAT", "1.7976931348623157e308"),
    ("MIN_FLOAT", "2.2250738585072014e-308"),
];

pub fn default_options() -> impl Iterator<Item = (&'static str, &'static str)> {
    let flags = SWITCHES.iter().filter(|switch| switch.1).map(|switch| switch.0).chain(packages::names());
    LOCAL_OPTIONS.iter().chain(STANDING_OPTIONS).copied().chain(flags.map(|name| (name, "")))
}

/// Spelt as mudlibs know it, such as `Linux/x86-64`.
fn platform() -> String {
    let (initial, rest) = std::env::consts::OS.split_at(1);
    format!("{}{rest}/{}", initial.to_uppercase(), std::env::consts::ARCH.replace('_', "-"))
}

impl Dialect {
    /// Tells `define` of each predefined macro and its body. Of two with one name, the later holds.
    pub(in crate::compiler) fn each_macro(&self, mut define: impl FnMut(&str, &str)) {
        let unchanged = default_options().filter(|option| !self.changes.contains_key(option.0));
        unchanged.for_each(|(name, body)| define(&["__", name, "__"].concat(), body));
        for (name, body) in &self.changes {
            body.iter().for_each(|body| define(&["__", name, "__"].concat(), body));
        }
        MACROS.iter().for_each(|(name, body)| define(name, body));
        if self.has("OLD_ED") {
            define("HAS_ED", "");
        }
        define("__ARCH__", &format!("\"{}\"", platform()));
        define("__PORT__", &self.port.to_string());
        define("MUD_NAME", &format!("\"{}\"", self.mud_name.replace('\\', "\\\\").replace('"', "\\\"")));
        self.macros.iter().for_each(|(name, body)| define(name, body));
    }
}
