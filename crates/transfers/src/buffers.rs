//! The memory that one intercepted call will use.

use crate::table::{Size, TransferFunction, Use};
use kokkoscope_relink::Arguments;
use std::ffi::c_int;
use std::ops::Range;

/// Linux refuses a call with more `iovec`s than this.
const MAX_PIECES: usize = 1024;

/// Memory that a call reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub bytes: Range<usize>,
    /// Whether `bytes` are just what the call uses. If not, it may use any part of the allocations that they touch.
    pub is_exact: bool,
    pub is_written: bool,
}

impl TransferFunction {
    /// Returns the buffers of one call that `is_watched` wants. Without any it allocates nothing, since a signal
    /// handler may call `write`.
    ///
    /// # Safety
    /// The arguments are those of a call of this function.
    pub unsafe fn buffers(
        &self,
        arguments: &Arguments,
        is_watched: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Buffer> {
        let mut buffers = Vec::new();
        for &(position, size, usage) in self.parameters {
            let start = arguments[position];
            let peer = || arguments[position + 3] as c_int;
            if usage == Use::Sent && peer() < 0
                || usage == Use::Received && kokkoscope_mpi::is_proc_null(peer())
            {
                continue;
            }
            let mut add = |start: usize, bytes: usize, is_exact| {
                let bytes = start..start.saturating_add(bytes);
                if is_watched(&bytes) {
                    let is_written = match usage {
                        Use::Broadcast(root) => {
                            kokkoscope_mpi::rank_in(arguments[root + 1]) != Some(arguments[root] as c_int)
                        }
                        _ => matches!(usage, Use::Written | Use::Received),
                    };
                    buffers.push(Buffer { bytes, is_exact, is_written });
                }
            };
            let mut add_pieces = |pieces: *const libc::iovec, count: usize| {
                if pieces.is_null() || count > MAX_PIECES {
                    return;
                }
                for index in 0..count {
                    // SAFETY: the application passes `count` pieces.
                    let piece = unsafe { pieces.add(index).read() };
                    add(piece.iov_base.addr(), piece.iov_len, true);
                }
            };
            match size {
                Size::Pieces(count) => add_pieces(start as _, arguments[count] as u32 as usize),
                Size::Message => {
                    // SAFETY: the application passes null or a message.
                    if let Some(message) = unsafe { (start as *const libc::msghdr).as_ref() } {
                        add_pieces(message.msg_iov, message.msg_iovlen);
                    }
                }
                Size::Bytes(bytes) => add(start, arguments[bytes], true),
                Size::Characters(count) if arguments[count] as isize > 0 => {
                    add(start, arguments[count], true)
                }
                Size::Characters(_) => {}
                Size::Items(size, count) => {
                    add(start, arguments[size].saturating_mul(arguments[count]), true)
                }
                Size::Unknown => add(start, 1, false),
                Size::Typed(count) => {
                    let items = if self.has_large_counts {
                        arguments[count] as isize
                    } else {
                        arguments[count] as c_int as isize
                    };
                    // With MPI_BOTTOM, which is null, the addresses are in the datatype.
                    if items > 0 && (start == 0 || is_watched(&(start..start.saturating_add(1)))) {
                        match kokkoscope_mpi::span_of(items, arguments[count + 1]) {
                            Some(span) => {
                                add(start.wrapping_add_signed(span.offset), span.bytes, !span.has_gaps)
                            }
                            None => add(start, 1, false),
                        }
                    }
                }
            }
        }
        buffers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watched_buffers(symbol: &str, given: &[usize]) -> Vec<(Range<usize>, bool)> {
        let mut arguments = Arguments::default();
        arguments[..given.len()].copy_from_slice(given);
        // SAFETY: each test passes the arguments of its function.
        let buffers =
            unsafe { TransferFunction::named(symbol).unwrap().buffers(&arguments, |it| it.end > 1000) };
        buffers.into_iter().map(|it| (it.bytes, it.is_written)).collect()
    }

    #[test]
    fn a_call_gives_its_watched_bytes_and_whether_it_writes_them() {
        assert_eq!(watched_buffers("fread", &[2000, 8, 3]), [(2000..2024, true)]);
        assert_eq!(watched_buffers("write", &[1, 500, 10]), []);
        assert_eq!(watched_buffers("_ZNSo5writeEPKcl", &[1, 2000, 10]), [(2000..2010, false)]);
        assert_eq!(watched_buffers("_ZNSi4readEPcl", &[1, 2000, -1_isize as usize]), []);
        let pieces = [500, 2000].map(|at| libc::iovec { iov_base: at as _, iov_len: 4 });
        assert_eq!(
            watched_buffers("readv", &[0, pieces.as_ptr().expose_provenance(), 2]),
            [(2000..2004, true)]
        );
    }
}
