//! The memory that one intercepted call will use.

use super::table::{Call, Size, Use};
use crate::guard::Lent;
use crate::shared::Shared;
use kokkoscope_relink::Arguments;
use std::ffi::c_int;
use std::ops::Range;

/// Linux refuses more.
const MAX_PIECES: usize = 1024;

/// `None` if no buffer is in a watched view.
///
/// # Safety
/// The arguments are those of the call.
pub(super) unsafe fn of(call: Call, arguments: &Arguments, shared: &Shared) -> Option<Vec<Lent>> {
    let Call::Transfers { buffers, has_large_counts, .. } = call else { return None };
    let is_watched = |bytes: &Range<usize>| shared.interrupt(|tracker| tracker.watches(bytes)) == Some(true);
    // It allocates only for a buffer in a view, since a signal handler may call `write`.
    let mut lent = Vec::new();
    for &(position, size, usage) in buffers {
        let start = arguments[position];
        if usage == Use::Sent && (arguments[position + 3] as c_int) < 0 {
            continue;
        }
        let mut add = |start: usize, bytes: usize, is_exact| {
            let bytes = start..start.saturating_add(bytes);
            if is_watched(&bytes) {
                let is_written = match usage {
                    Use::Broadcast(root) => {
                        kokkoscope_mpi::rank_in(arguments[root + 1]) != Some(arguments[root] as c_int)
                    }
                    _ => usage == Use::Written,
                };
                lent.push(Lent { bytes, is_exact, is_written });
            }
        };
        let mut add_pieces = |pieces: *const libc::iovec, count: usize| {
            for index in (0..count).take_while(|_| !pieces.is_null() && count <= MAX_PIECES) {
                // SAFETY: the application passes that many.
                let piece = unsafe { pieces.add(index).read() };
                add(piece.iov_base.addr(), piece.iov_len, true);
            }
        };
        match size {
            Size::Pieces(count) => add_pieces(start as _, arguments[count] as u32 as usize),
            Size::Message => {
                // SAFETY: the application passes null or a message.
                let message = unsafe { (start as *const libc::msghdr).as_ref() };
                message.inspect(|it| add_pieces(it.msg_iov, it.msg_iovlen));
            }
            Size::Bytes(bytes) => add(start, arguments[bytes], true),
            Size::Items(size, count) => add(start, arguments[size].saturating_mul(arguments[count]), true),
            Size::Unknown => add(start, 1, false),
            Size::Typed(count) => {
                let items = if has_large_counts {
                    arguments[count] as isize
                } else {
                    arguments[count] as c_int as isize
                };
                // With MPI_BOTTOM, which is null, the addresses are in the datatype.
                if items > 0 && (start == 0 || is_watched(&(start..start.saturating_add(1)))) {
                    match kokkoscope_mpi::span_of(items, arguments[count + 1]) {
                        Some(span) => add(start.wrapping_add_signed(span.offset), span.bytes, !span.has_gaps),
                        None => add(start, 1, false),
                    }
                }
            }
        }
    }
    (!lent.is_empty()).then_some(lent)
}
