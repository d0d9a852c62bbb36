//! Password hashes, in the forms that players' save files hold.

use hauki_interp::{Args, Machine, Result, Value, fail};
use pwhash::HashSetup;

use crate::efuns::random::entropy;

efuns! {
    /// A password's hash. Given an earlier hash, it gives the same one if the password is right. The second argument
    /// picks the method: `$6$` and `$5$` SHA-crypt, `$2a$`, `$2b$`, `$2x$` and `$2y$` bcrypt, `$1$` MD5-crypt, and two
    /// other characters DES. With 0 it makes a `$6$` hash with a random salt.
    "string crypt(string, string|int)", Pure => crypt;
    /// As `crypt`, always by DES, which is weak. A hash in MudOS's own format is an error.
    "string oldcrypt(string, string|int)", Pure => oldcrypt;
}

// A hash cannot be interrupted, so these keep one to a few seconds.
const MAX_PASSWORD: usize = 1024;
const MAX_ROUNDS: u32 = 1_000_000;
const MAX_BCRYPT_COST: u32 = 15;

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The password, and the salt unless that is too short to be one.
fn arguments<'a>(vm: &'a Machine, args: &Args) -> Result<(&'a [u8], Option<&'a str>)> {
    let password = args.str(vm, 0)?;
    let salt = if vm.int(args[1]).is_some() { "" } else { args.str(vm, 1)? };
    if password.len().max(salt.len()) > MAX_PASSWORD {
        fail!("{}(): a password or salt has at most {MAX_PASSWORD} bytes.", args.name);
    }
    vm.charge(1 << 20);
    Ok((password.as_bytes(), Some(salt).filter(|salt| salt.len() >= 2)))
}

#[allow(deprecated, reason = "the weak methods are here to check old hashes")]
fn crypt(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (password, salt) = arguments(vm, args)?;
    let salt = salt.unwrap_or_default();
    let hash = match salt.strip_prefix('$').and_then(|rest| rest.split_once('$')) {
        Some(("1", rest)) => pwhash::md5_crypt::hash_with(setup(rest, None), password).ok(),
        Some(("5", rest)) => {
            sha_setup(rest, password)?.and_then(|setup| pwhash::sha256_crypt::hash_with(setup, password).ok())
        }
        Some(("6", rest)) => {
            sha_setup(rest, password)?.and_then(|setup| pwhash::sha512_crypt::hash_with(setup, password).ok())
        }
        Some((variant @ ("2a" | "2b" | "2x" | "2y"), rest)) => bcrypt(password, variant, rest)?,
        _ if salt.is_char_boundary(2) && !salt.starts_with('$') => des(password, &salt[..2]),
        _ => pwhash::sha512_crypt::hash_with(setup(&random_salt()?, None), password).ok(),
    };
    let Some(hash) = hash else { fail!("Error in crypt(), check your salt") };
    vm.new_string(&hash)
}

/// The salt ends at a `$`.
fn setup(text: &str, rounds: Option<u32>) -> HashSetup<'_> {
    HashSetup { salt: text.split('$').next(), rounds }
}

fn sha_setup<'a>(text: &'a str, password: &[u8]) -> Result<Option<HashSetup<'a>>> {
    // Each round hashes the password again.
    let most = MAX_ROUNDS / (1 + password.len() as u32 / 128);
    let Some(rest) = text.strip_prefix("rounds=") else { return Ok(Some(setup(text, None))) };
    match rest.split_once('$').and_then(|(rounds, salt)| Some((rounds.parse().ok()?, salt))) {
        Some((rounds, _)) if rounds > most => fail!("crypt(): a hash has at most {most} rounds."),
        parts => Ok(parts.map(|(rounds, salt)| setup(salt, Some(rounds)))),
    }
}

fn random_salt() -> Result<String> {
    let bytes = [entropy()?, entropy()?].into_iter().flat_map(u64::to_le_bytes);
    Ok(bytes.map(|byte| char::from(ALPHABET[usize::from(byte % 64)])).collect())
}

/// Mudlibs pass any text as the salt, even the password itself, so every character stands for one of the alphabet.
#[allow(deprecated, reason = "it is here to check old hashes")]
fn des(password: &[u8], salt: &str) -> Option<String> {
    let letter = |byte: u8| {
        let zero = match byte {
            b'a'..0x80 => b'a' - 38,
            b'A'..b'a' => b'A' - 12,
            _ => b'.',
        };
        char::from(ALPHABET[usize::from(byte.wrapping_sub(zero) % 64)])
    };
    let hash = pwhash::unix_crypt::hash_with(&salt.bytes().map(letter).collect::<String>(), password).ok()?;
    Some([salt, &hash[2..]].concat())
}

fn bcrypt(password: &[u8], variant: &str, rest: &str) -> Result<Option<String>> {
    let parts = rest.split_once('$').and_then(|(cost, salt)| Some((cost.parse::<u32>().ok()?, salt.get(..22)?)));
    let Some((cost, salt)) = parts.filter(|(_, salt)| salt.bytes().all(|byte| ALPHABET.contains(&byte))) else {
        return Ok(None);
    };
    if cost > MAX_BCRYPT_COST {
        fail!("crypt(): a bcrypt hash has a cost of at most {MAX_BCRYPT_COST}.");
    }
    let mut key: Vec<u8> = password.iter().copied().chain([0]).cycle().take(72).collect();
    if variant == "2x" {
        // This variant keeps a bug: a byte above 127 sets every bit before it in its word.
        for word in key.chunks_mut(4) {
            let last = word.iter().rposition(|byte| !byte.is_ascii());
            word[..last.unwrap_or(0)].fill(0xff);
        }
    }
    let hash = pwhash::bcrypt::hash_with(format!("$2b${cost:02}${salt}").as_str(), key).ok();
    Ok(hash.map(|hash| format!("${variant}{}", &hash[3..])))
}

fn oldcrypt(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (password, given) = arguments(vm, args)?;
    if given.is_some_and(|hash| hash.len() == 41 && hash.as_bytes()[8] == b'!') {
        fail!("oldcrypt(): a hash in MudOS's own format cannot be checked; set a new password.");
    }
    let random = random_salt()?;
    let salt = given.and_then(|salt| salt.get(..2)).unwrap_or(&random[..2]);
    let Some(hash) = des(password, salt) else { fail!("Error in oldcrypt(), check your salt") };
    vm.new_string(&hash)
}
