//! The short fields that end an event, written with copies of fixed size only. Calls of `memcpy`
//! and a loop over digits would cost more than a kernel's two clock readings.

/// Enough for the largest rank, track, time and duration.
const ROOM: usize = 128;

/// Text that many events have in common, and room for what follows it.
pub struct Prefix {
    padded: [u8; ROOM],
    length: usize,
}

impl Prefix {
    pub fn new(text: &str) -> Self {
        let mut padded = [0; ROOM];
        padded[..text.len()].copy_from_slice(text.as_bytes());
        Self { padded, length: text.len() }
    }

    /// Appends the prefix and what `fill` adds to it.
    #[inline(always)]
    pub fn append_to(&self, text: &mut Vec<u8>, fill: impl FnOnce(&mut Fields<'_>)) {
        let start = text.len();
        text.extend_from_slice(&self.padded);
        let mut fields = Fields { room: &mut text[start..][..ROOM], length: self.length };
        fill(&mut fields);
        let length = start + fields.length;
        text.truncate(length);
    }
}

pub struct Fields<'a> {
    room: &'a mut [u8],
    length: usize,
}

/// ".000" to ".999".
static DIGITS: [[u8; 4]; 1000] = {
    let (mut table, mut n) = ([[0; 4]; 1000], 0);
    while n < 1000 {
        table[n] = [b'.', b'0' + (n / 100) as u8, b'0' + (n / 10 % 10) as u8, b'0' + (n % 10) as u8];
        n += 1;
    }
    table
};

impl Fields<'_> {
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, text: &[u8; N]) {
        self.room[self.length..][..N].copy_from_slice(text);
        self.length += N;
    }

    #[inline(always)]
    pub fn push_microseconds(&mut self, ns: u64) {
        let (mut groups, mut count, mut leading) = ([0; 6], 0, ns / 1000);
        while leading >= 1000 {
            (groups[count], leading) = (leading % 1000, leading / 1000);
            count += 1;
        }
        self.push_last_digits(leading, 1 + usize::from(leading >= 10) + usize::from(leading >= 100));
        for &group in groups[..count].iter().rev() {
            self.push_last_digits(group, 3);
        }
        self.push(&DIGITS[(ns % 1000) as usize]);
    }

    #[inline(always)]
    fn push_last_digits(&mut self, group: u64, count: usize) {
        let unwanted = 4 - count;
        self.push(&(u32::from_le_bytes(DIGITS[group as usize]) >> (8 * unwanted)).to_le_bytes());
        self.length -= unwanted;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_of_every_length_read_as_format_writes_them() {
        let powers = (0..20).map(|exponent| 10_u64.pow(exponent));
        for ns in powers.flat_map(|power| [power - 1, power, power / 7 * 3]).chain([u64::MAX]) {
            let mut text = b"a".to_vec();
            Prefix::new("b").append_to(&mut text, |fields| fields.push_microseconds(ns));
            assert_eq!(String::from_utf8(text).unwrap(), format!("ab{}.{:03}", ns / 1000, ns % 1000));
        }
    }
}
