//! Keeps labels plain text wherever they are shown, and writes numbers quickly for logs.

use crate::Address;
use std::borrow::Cow;
use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Text for any bytes. Those that are not UTF-8 become `\xNN`, so distinct labels stay distinct.
#[doc(hidden)]
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let chunks = bytes.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// One line that a terminal shows rather than obeys: control characters become `\xNN`.
pub fn printable(text: &str) -> Cow<'_, str> {
    fn steers_terminal(c: char) -> bool {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
    if !text.contains(steers_terminal) {
        return Cow::Borrowed(text);
    }
    let mut line = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        let _ = match c {
            _ if !steers_terminal(c) => line.write_char(c),
            ..='\u{ff}' => write!(line, "\\x{:02x}", c as u32),
            _ => write!(line, "{}", c.escape_unicode()),
        };
    }
    Cow::Owned(line)
}

/// Part of a file name. All but letters, digits, `_`, `.` and `-` becomes `%NN`.
pub fn file_name_part(bytes: &[u8]) -> String {
    let mut part = String::new();
    for &byte in bytes {
        let _ = match byte {
            b'_' | b'.' | b'-' => part.write_char(byte.into()),
            _ if byte.is_ascii_alphanumeric() => part.write_char(byte.into()),
            _ => write!(part, "%{byte:02X}"),
        };
    }
    part
}

/// The line that marks a partial report in every text output.
pub fn partial_line(cause: &str, open_frames: &[String]) -> String {
    let open = if open_frames.is_empty() { "" } else { ", inside: " };
    let line = format!("KokkosP: partial report ({cause}){open}{}", open_frames.join(" > "));
    format!("{}\n", printable(&line))
}

/// The numbered lines of a user's file of up to 1 MiB, without the blank ones.
#[doc(hidden)]
pub fn read_lines(path: &Path) -> Result<Vec<(usize, String)>, String> {
    const MAX_BYTES: u64 = 1 << 20;
    let (name, mut text) = (path.display(), String::new());
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| format!("cannot read {name}: {error}"))? as u64 > MAX_BYTES {
        return Err(format!("{name} is larger than 1 MiB"));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\n', '\r']).map(String::from));
    Ok(lines.filter(|(_, line)| !line.trim().is_empty()).collect())
}

/// Appends `text`, right-aligned in `width` bytes.
#[inline]
pub fn push_aligned(line: &mut Vec<u8>, text: &[u8], width: usize) {
    line.resize(line.len() + width.saturating_sub(text.len()), b' ');
    line.extend_from_slice(text);
}

/// Appends `units / 10^decimals` with that many decimals (at most 9), right-aligned in `width`.
#[inline(always)]
pub fn push_number(line: &mut Vec<u8>, units: i64, decimals: usize, width: usize) {
    let (mut rest, mut fraction, mut buffer) = (units.unsigned_abs(), [b'.'; 20], itoa::Buffer::new());
    for digit in fraction[1..=decimals].iter_mut().rev() {
        (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    let (sign, whole) = (&b"-"[..usize::from(units < 0)], buffer.format(rest).as_bytes());
    let fraction = &fraction[..decimals + usize::from(decimals > 0)];
    line.extend(std::iter::repeat_n(b' ', width.saturating_sub(sign.len() + whole.len() + fraction.len())));
    line.extend(sign.first());
    line.extend_from_slice(whole);
    line.extend_from_slice(fraction);
}

/// Appends an address as C's `%p` writes it, right-aligned in `width`.
#[inline]
pub fn push_address(line: &mut Vec<u8>, address: Address, width: usize) {
    if address.is_null() {
        return push_aligned(line, b"(nil)", width);
    }
    let mut digits = [0; 18];
    let (mut start, mut rest) = (digits.len(), address.raw());
    while rest != 0 {
        start -= 1;
        digits[start] = b"0123456789abcdef"[rest & 15];
        rest >>= 4;
    }
    digits[start - 2..start].copy_from_slice(b"0x");
    push_aligned(line, &digits[start - 2..], width);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_printf_writes_them() {
        let mut line = Vec::new();
        push_number(&mut line, 88, 6, 0);
        push_number(&mut line, -524_288, 0, 9);
        push_number(&mut line, i64::MIN, 1, 22);
        push_address(&mut line, Address::new(usize::MAX, true), 19);
        push_address(&mut line, Address::new(0, false), 6);
        let expected = "0.000088  -524288 -922337203685477580.8 0xffffffffffffffff (nil)";
        assert_eq!(str::from_utf8(&line), Ok(expected));
    }

    #[test]
    fn a_file_name_part_leaves_no_folder() {
        assert_eq!(file_name_part(b"../a b%\xff"), "..%2Fa%20b%25%FF");
    }
}
