//! Which efuns each package and option brings or takes away.

/// An option, whether it must be on, and the efuns that exist only then.
const CONDITIONS: &[(&str, bool, &str)] = &[
    ("PACKAGE_ASYNC", true, "async_read async_write async_getdir async_db_exec"),
    ("PACKAGE_COMPRESS", true, "compress_file uncompress_file compress uncompress compressedp"),
    (
        "PACKAGE_CONTRIB",
        true,
        "abs assemble_class base_name break_cycles classes compressedp copy debug_message disassemble_class element_of \
         event fetch_class_member fetch_variable file_length find_cycles function_owner functions get_garbage \
         get_os_env has_cycle heart_beats is_daylight_savings_time max memory_summary min named_livings network_stats \
         num_classes pluralize program_info query_charmode query_ip_port query_notify_fail query_num \
         query_replaced_program real_time remove_charmode remove_get_char remove_interactive remove_shadow \
         repeat_string replaceable restore_from_string roll_MdN send_nullbyte set_os_env shuffle store_class_member \
         store_variable string_difference terminal_colour test_load upper_case variables zonetime",
    ),
    ("PACKAGE_CRYPTO", true, "hash"),
    ("PACKAGE_DB", true, "async_db_exec db_close db_commit db_connect db_exec db_fetch db_rollback db_status"),
    ("PACKAGE_DEVELOP", true, "debug_info destructed_objects dump_prog find_orphaned_cycles"),
    ("PACKAGE_EXTERNAL", true, "external_start"),
    (
        "PACKAGE_MATH",
        true,
        "acos angle asin atan ceil cos distance dotprod exp floor log log10 log2 norm pow round sin sqrt tan",
    ),
    ("PACKAGE_MATRIX", true, "id_matrix lookat_rotate lookat_rotate2 rotate_x rotate_y rotate_z scale translate"),
    ("PACKAGE_MUDLIB_STATS", true, "author_stats domain_stats set_author"),
    (
        "PACKAGE_PARSER",
        true,
        "parse_add_rule parse_add_synonym parse_dump parse_init parse_my_rules parse_refresh parse_remove \
         parse_sentence",
    ),
    (
        "PACKAGE_PCRE",
        true,
        "pcre_assoc pcre_cache pcre_extract pcre_match pcre_match_all pcre_replace pcre_replace_callback pcre_version",
    ),
    ("PACKAGE_SHA1", true, "sha1"),
    (
        "PACKAGE_SOCKETS",
        true,
        "socket_accept socket_acquire socket_address socket_bind socket_close socket_connect socket_create \
         socket_error socket_get_option socket_listen socket_release socket_set_option socket_status socket_write",
    ),
    ("PACKAGE_TRIM", true, "ltrim rtrim trim"),
    ("PACKAGE_UIDS", true, "export_uid geteuid getuid seteuid"),
    (
        "NO_ADD_ACTION",
        false,
        "add_action command commands disable_commands enable_commands find_living find_player living livings \
         named_livings notify_fail query_notify_fail query_verb remove_action set_living_name",
    ),
    ("NO_ADD_ACTION", true, "set_this_player set_this_user"),
    (
        "NO_ENVIRONMENT",
        false,
        "all_inventory deep_inventory environment first_inventory move_object next_inventory present say tell_room",
    ),
    ("DEBUG", true, "trace traceprefix"),
    ("NO_LIGHT", false, "set_light"),
    ("NO_SHADOWS", false, "query_shadowing remove_shadow shadow"),
    ("NO_SNOOP", false, "query_snoop query_snooping snoop"),
    ("NO_WIZARDS", false, "disable_wizard enable_wizard wizardp"),
    ("OLD_ED", true, "ed"),
    ("OLD_ED", false, "ed_cmd ed_start query_ed_mode"),
    ("PRIVS", true, "query_privs set_privs"),
    ("PROFILE_FUNCTIONS", true, "function_profile"),
];

/// The options that are off by default, and that predefining their macros turns on.
pub const ON_REQUEST: &[&str] = &["DEBUG", "PACKAGE_DWLIB", "PROFILE_FUNCTIONS"];

/// Efuns that ask a mudlib's objects. A mudlib that has its own versions knows those objects better.
pub const UNANNOUNCED: &[&str] = &["query_multiple_short", "reference_allowed"];

/// The options that stand for packages.
pub fn names() -> impl Iterator<Item = &'static str> {
    CONDITIONS.iter().map(|condition| condition.0).filter(|option| option.starts_with("PACKAGE_"))
}

/// The options that decide whether `efun` exists, each with the state that it needs.
pub fn conditions(efun: &str) -> impl Iterator<Item = (&'static str, bool)> {
    let lists = move |efuns: &str| efuns.contains(efun) && efuns.split(' ').any(|name| name == efun);
    CONDITIONS.iter().filter(move |condition| lists(condition.2)).map(|condition| (condition.0, condition.1))
}
