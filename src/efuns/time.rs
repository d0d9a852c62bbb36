//! Clocks and calendars. The local time zone is read on first use.

use std::cell::OnceCell;

use hauki_interp::{Args, Error, Machine, Result, Value, fail};
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::world::{Hosted, World};

efuns! {
    /// Seconds since the start of 1970, UTC.
    "int time()", Pure => time;
    /// The same as `time`.
    "int real_time()", Pure => time;
    /// Nanoseconds since the start of 1970, UTC.
    "int time_ns()", Pure => |vm, _| Ok(vm.new_int(Timestamp::now().as_nanosecond() as i64));
    /// As `time_ns`, but it never jumps when the system's clock is set: for measuring.
    "int perf_counter_ns()", Pure => perf_counter_ns;
    /// Seconds since the VM started.
    "int uptime()", Pure => |vm, _| Ok(vm.new_int(vm.world().activity.start.instant.elapsed().as_secs() as i64));
    /// A time, or the present, as local text: `Sun Sep  9 01:46:40 2001`.
    "string ctime(int?)", Pure => ctime;
    /// As `ctime`, in a named or POSIX time zone. An unknown one is UTC.
    "string zonetime(string, int)", Pure => |vm, args| describe(vm, in_named_zone(vm, args)?);
    /// Whether a time zone is on summer time at a time; -1 for a time outside the calendar.
    "int is_daylight_savings_time(string, int)", Pure => is_daylight_savings_time;
    /// A time's local second, minute, hour, day, month (from 0), year, weekday (Sunday is 0) and day of the year (from
    /// 0); then the seconds that standard time is behind UTC, the zone's name, and whether it is summer time.
    "mixed *localtime(int)", Pure => localtime;
    /// A time as local text, in a format as for C's `strftime`.
    "string strftime(string, int)", Pure => strftime;
    /// The time that a text starts with, in a format (the first argument) as for C's `strptime`.
    "int strptime(string, string)", Pure => strptime;
    /// What the process has used, by the names of C's `getrusage`. `utime` and `stime` are in milliseconds.
    "mapping rusage()", Pure => rusage;
}

#[derive(Default)]
pub(super) struct Clock {
    zone: OnceCell<TimeZone>,
    /// The keys of `rusage`, pinned.
    usage_keys: Vec<Value>,
}

fn clock(vm: &Machine) -> &Clock {
    &vm.world().efuns().clock
}

fn local_zone(vm: &Machine) -> &TimeZone {
    clock(vm).zone.get_or_init(TimeZone::system)
}

fn time(vm: &mut Machine, _: &Args) -> Result<Value> {
    // The coarse clock is quicker, and at most a tick behind, so it has the right second unless that is nearly over.
    #[cfg(target_os = "linux")]
    if let Ok(now) = nix::time::ClockId::CLOCK_REALTIME_COARSE.now()
        && now.tv_nsec() < 950_000_000
    {
        return Ok(vm.new_int(now.tv_sec()));
    }
    Ok(vm.new_int(std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)))
}

fn perf_counter_ns(vm: &mut Machine, _: &Args) -> Result<Value> {
    let start = &vm.world().activity.start;
    Ok(vm.new_int(start.time.as_nanosecond() as i64 + start.instant.elapsed().as_nanos() as i64))
}

/// `None` for a time outside the years -9999 to 9999.
fn in_zone(seconds: i64, zone: TimeZone) -> Option<ZonedDateTime> {
    Timestamp::from_second(seconds).ok().map(|moment| moment.to_zoned_datetime(zone))
}

fn in_named_zone(vm: &Machine, args: &Args) -> Result<Option<ZonedDateTime>> {
    let name = args.str(vm, 0)?;
    Ok(in_zone(args.int(vm, 1)?, TimeZone::get(name).or_else(|_| TimeZone::posix(name)).unwrap_or(TimeZone::UTC)))
}

fn is_summer(moment: &ZonedDateTime) -> bool {
    moment.time_zone().to_offset_info(moment.timestamp()).dst().is_dst()
}

fn format(vm: &Machine, moment: &ZonedDateTime, format: &str) -> Result<Value> {
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    match BrokenDownTime::from(moment).to_string_with_config(&config, format) {
        Ok(text) => vm.new_string(&text),
        Err(error) => fail!("Bad time format: {error}."),
    }
}

fn describe(vm: &Machine, moment: Option<ZonedDateTime>) -> Result<Value> {
    moment.map_or_else(|| vm.new_string("ctime failed!"), |moment| format(vm, &moment, CTIME))
}

fn ctime(vm: &mut Machine, args: &Args) -> Result<Value> {
    let seconds = if args.has(0) { args.int(vm, 0)? } else { Timestamp::now().as_second() };
    describe(vm, in_zone(seconds, local_zone(vm).clone()))
}

fn is_daylight_savings_time(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(in_named_zone(vm, args)?.map_or(Value::small(-1), |moment| is_summer(&moment).into()))
}

fn localtime(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Ok(moment) = Timestamp::from_second(args.int(vm, 0)?) else { return Ok(Value::NIL) };
    let zone = local_zone(vm);
    let rule = zone.to_offset_info(moment);
    let (at, is_summer) = (rule.offset().to_datetime(moment), rule.dst().is_dst());
    let winter = is_summer.then(|| zone.preceding(moment).find(|change| !change.dst().is_dst())).flatten();
    let standard = winter.map_or(rule.offset(), |change| change.offset());
    let numbers: [i32; 9] = [
        at.second().into(),
        at.minute().into(),
        at.hour().into(),
        at.day().into(),
        (at.month() - 1).into(),
        at.year().into(),
        at.weekday().to_sunday_zero_offset().into(),
        (at.day_of_year() - 1).into(),
        -standard.seconds(),
    ];
    let name = vm.new_string(rule.abbreviation())?;
    vm.new_array_from(11, numbers.into_iter().map(Value::small).chain([name, is_summer.into()]))
}

const CTIME: &str = "%a %b %e %H:%M:%S %Y";

/// Spells out the conversions that depend on a locale, as C's own has them.
fn without_locale(format: &str) -> String {
    let (mut plain, mut rest) = (String::new(), format);
    while let Some((text, conversion)) = rest.split_once('%') {
        let mut characters = conversion.strip_prefix(['E', 'O']).unwrap_or(conversion).chars();
        plain.push_str(text);
        match characters.next() {
            Some('c') => plain.push_str(CTIME),
            Some('x') => plain.push_str("%m/%d/%y"),
            Some('X') => plain.push_str("%H:%M:%S"),
            Some('r') => plain.push_str("%I:%M:%S %p"),
            other => plain.extend(['%', other.unwrap_or('%')]),
        }
        rest = characters.as_str();
    }
    plain + rest
}

fn strftime(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (pattern, seconds) = (args.str(vm, 0)?, args.int(vm, 1)?);
    let Some(moment) = in_zone(seconds, local_zone(vm).clone()) else {
        fail!("strftime(): {seconds} is outside the calendar.")
    };
    format(vm, &moment, &without_locale(pattern))
}

/// As in C, a missing year is 1900, a missing day is the one before the first, and days run over into the next month.
fn resolve(fields: &BrokenDownTime) -> Result<Timestamp, jiff::Error> {
    if let Some(timestamp) = fields.timestamp() {
        return Ok(timestamp);
    }
    let date = fields.to_date().or_else(|_| {
        let first = Date::new(fields.year().unwrap_or(1900), fields.month().unwrap_or(1), 1)?;
        first.checked_add(SignedDuration::from_hours(24 * (i64::from(fields.day().unwrap_or(0)) - 1)))
    })?;
    let [hour, minute, second] = [fields.hour(), fields.minute(), fields.second()].map(Option::unwrap_or_default);
    let zone = fields.offset().map_or_else(TimeZone::system, TimeZone::fixed);
    zone.to_timestamp(date.to_datetime(Time::new(hour, minute, second, 0)?))
}

fn strptime(vm: &mut Machine, args: &Args) -> Result<Value> {
    let parsed = BrokenDownTime::parse_prefix(without_locale(args.str(vm, 0)?), args.str(vm, 1)?);
    let moment = parsed.and_then(|(fields, _)| resolve(&fields)).map_err(|_| Error::new("strptime() parse failed."))?;
    Ok(vm.new_int(moment.as_second()))
}

fn rusage(vm: &mut Machine, _: &Args) -> Result<Value> {
    let usage = getrusage(UsageWho::RUSAGE_SELF).map_err(|error| Error::new(format!("rusage() failed: {error}.\n")))?;
    let fields = [
        ("utime", usage.user_time().num_milliseconds()),
        ("stime", usage.system_time().num_milliseconds()),
        ("maxrss", usage.max_rss()),
        ("ixrss", usage.shared_integral()),
        ("idrss", usage.unshared_data_integral()),
        ("isrss", usage.unshared_stack_integral()),
        ("minflt", usage.minor_page_faults()),
        ("majflt", usage.major_page_faults()),
        ("nswap", usage.full_swaps()),
        ("inblock", usage.block_reads()),
        ("oublock", usage.block_writes()),
        ("msgsnd", usage.ipc_sends()),
        ("msgrcv", usage.ipc_receives()),
        ("nsignals", usage.signals()),
        ("nvcsw", usage.voluntary_context_switches()),
        ("nivcsw", usage.involuntary_context_switches()),
    ];
    let (heap, world) = vm.split::<World>();
    let keys = &mut world.efuns_mut().clock.usage_keys;
    for (name, _) in &fields[keys.len()..] {
        keys.push(heap.pin(heap.new_symbol(name)?));
    }
    let result = heap.new_mapping(fields.len())?;
    for (&key, (_, amount)) in keys.iter().zip(fields) {
        heap.insert(result, key, heap.new_int(amount))?;
    }
    Ok(result)
}
