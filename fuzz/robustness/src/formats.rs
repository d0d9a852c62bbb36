//! The small languages of efuns: save files, formats and patterns.

use crate::builder;

/// Calls `attempt()` of `source` with the input's first line, and its other lines. It gives 1 if they were accepted, and
/// 0 if they were refused. A string is a finding.
fn attempt(source: &str, input: &[u8]) -> bool {
    let mut vm = builder().source("/target.lpc", source).build().unwrap();
    let (target, text) = (vm.load("/target").unwrap(), String::from_utf8_lossy(input));
    let answer = vm.call(&target, "attempt", text.split_once('\n').unwrap_or((&text, "")));
    vm.machine().audit().unwrap();
    match answer {
        Ok(hauki::Value::String(finding)) => panic!("{finding}"),
        answer => matches!(answer, Ok(hauki::Value::Int(1))),
    }
}

/// A saved value or JSON, and then a save file. What is read must come back from being saved.
pub fn save(input: &[u8]) -> bool {
    const SOURCE: &str = r#"
        mixed name, level, inventory, properties;
        mixed attempt(string line, string file) {
            string saved;
            catch(json_encode(json_decode(line)));
            if (!catch(restore_from_string(file))) {
                saved = save_object(0);
                if (catch(restore_from_string(saved)) || save_object(0) != saved) return "changed: " + saved;
            }
            if (catch(saved = save_variable(restore_variable(line)))) return 0;
            return !catch(line = save_variable(restore_variable(saved))) && line == saved || "changed: " + saved;
        }"#;
    attempt(SOURCE, input)
}

/// A format, and then a text, which is tried as an argument among others.
pub fn sprintf(input: &[u8]) -> bool {
    const SOURCE: &str = r#"
        int attempt(string format, string text) {
            mixed *values = ({ text, 7, text, -12, 0.5, explode(text, "\n"), ([ text: ({ 1 }) ]), 1 << 62, 0 });
            int accepted;
            foreach (mixed value in values) {
                accepted |= !catch(sprintf(format, allocate(6, value)...));
                values = values[1..] + values[0..0];
                accepted |= !catch(sprintf(format, values...));
            }
            return accepted;
        }"#;
    attempt(SOURCE, input)
}

/// A format, and then the text to scan.
pub fn sscanf(input: &[u8]) -> bool {
    const SOURCE: &str = "
        int attempt(string format, string text) {
            mixed a, b, c, d;
            catch(sscanf(text, format, a));
            return !catch(sscanf(text, format, a, b, c, d));
        }";
    attempt(SOURCE, input)
}

/// A regular expression of either dialect, and then the text to search.
pub fn pattern(input: &[u8]) -> bool {
    const SOURCE: &str = r#"
        int attempt(string pattern, string text) {
            catch(pcre_match_all(text, pattern));
            catch(pcre_replace(text, pattern, ({ "é" })));
            catch(pcre_replace_callback(text, pattern, (: $1 :)));
            catch(pcre_assoc(text, ({ pattern, "b" }), ({ 1, 2 })));
            return !catch(reg_assoc(text, ({ pattern, "b" }), ({ 1, 2 }))) | !catch(pcre_extract(text, pattern));
        }"#;
    attempt(SOURCE, input)
}
