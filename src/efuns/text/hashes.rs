//! Checksums and digests.

use hauki_interp::{Args, Machine, Result, Value, fail};
use sha2::Digest;

use crate::efuns::buffers::bytes_argument;

efuns! {
    /// The CRC-32 of a string or buffer, without the final inversion that zip and PNG apply.
    "int crc32(string|buffer)", Pure => |vm, args| Ok(vm.new_int((!crc32fast::hash(bytes_argument(vm, args, 0)?)).into()));
    /// The SHA-1 digest of a string or buffer, in hexadecimal.
    "string sha1(string|buffer)", Pure => |vm, args| vm.new_string(&digest::<sha1::Sha1>(bytes_argument(vm, args, 0)?));
    /// A digest in hexadecimal, by the named algorithm: md4, md5, ripemd160, sha1, sha224, sha256, sha384, sha512,
    /// sha3-224, sha3-256, sha3-384, sha3-512, blake2b512, blake2s256 or sm3.
    "string hash(string, string|buffer)", Pure => hash;
}

fn digest<D: Digest>(data: &[u8]) -> String {
    hexadecimal(&D::digest(data))
}

fn hexadecimal(digest: &[u8]) -> String {
    let digits = |&byte: &u8| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    String::from_utf8(digest.iter().map(digits).collect::<Vec<_>>().into_flattened()).unwrap_or_default()
}

fn hash(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = args.str(vm, 0)?;
    let lowered = name.bytes().any(|byte| byte.is_ascii_uppercase()).then(|| name.to_ascii_lowercase());
    let algorithm: fn(&[u8]) -> String = match lowered.as_deref().unwrap_or(name) {
        "md4" => digest::<md4::Md4>,
        "md5" => |data| hexadecimal(&fast_md5::digest(data)),
        "ripemd160" => digest::<ripemd::Ripemd160>,
        "sha1" => digest::<sha1::Sha1>,
        "sha224" => digest::<sha2::Sha224>,
        "sha256" => digest::<sha2::Sha256>,
        "sha384" => digest::<sha2::Sha384>,
        "sha512" => digest::<sha2::Sha512>,
        "sha3-224" => digest::<sha3::Sha3_224>,
        "sha3-256" => digest::<sha3::Sha3_256>,
        "sha3-384" => digest::<sha3::Sha3_384>,
        "sha3-512" => digest::<sha3::Sha3_512>,
        "blake2b512" => digest::<blake2::Blake2b512>,
        "blake2s256" => digest::<blake2::Blake2s256>,
        "sm3" => digest::<sm3::Sm3>,
        _ => fail!("hash() unknown hash type: {name}"),
    };
    vm.new_string(&algorithm(bytes_argument(vm, args, 1)?))
}
