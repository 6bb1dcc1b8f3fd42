//! The buffers that CUPTI fills with records.

use super::Session;
use crate::cuda::records;
use crate::{Operation, clients};
use kokkoscope_common::runtime::enter;
use std::ffi::c_void;
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;

const BUFFER_BYTES: usize = 1 << 20;

impl Session {
    /// # Safety
    /// The buffer has `used` bytes of records.
    unsafe fn deliver(&self, buffer: *mut u8, used: usize, mut dropped: usize) {
        let (mut work, mut record, offset) = (Vec::new(), null(), self.clock_offset_ns.load(Relaxed));
        // SAFETY: the caller has promised that many bytes.
        while used > 0 && unsafe { (self.cupti.next_record)(buffer, used, &mut record) } == 0 {
            // SAFETY: CUPTI has just given the record.
            match unsafe { records::decode(record) } {
                Some(it) if it.start_unix_ns == 0 || it.end_unix_ns < it.start_unix_ns => dropped += 1,
                Some(it) => {
                    let [start_unix_ns, end_unix_ns] =
                        [it.start_unix_ns, it.end_unix_ns].map(|ns| ns.wrapping_add(offset));
                    work.push(Operation { start_unix_ns, end_unix_ns, ..it });
                }
                None => {}
            }
        }
        clients::deliver(&work, dropped as u64);
    }
}

pub unsafe extern "C" fn on_needed(buffer: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    // SAFETY: CUPTI passes three places to write. Given null, it drops records and counts them.
    enter(|| unsafe {
        (*buffer, *size, *max_records) = (libc::malloc(BUFFER_BYTES).cast(), BUFFER_BYTES, 0);
        if let Some(session) = Session::running() {
            session.buffers_out.fetch_add(usize::from(!(*buffer).is_null()), Relaxed);
        }
    });
}

pub unsafe extern "C" fn on_filled(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    _size: usize,
    used: usize,
) {
    let Some(session) = Session::running() else { return };
    // SAFETY: the buffer is one from `on_needed`, with `used` bytes of records.
    enter(|| unsafe {
        if !session.is_broken.load(Relaxed) {
            let mut dropped = 0;
            (session.cupti.dropped_records)(context, stream, &mut dropped);
            session.deliver(buffer, used, dropped);
        }
        libc::free(buffer.cast());
    });
    session.buffers_out.fetch_sub(usize::from(!buffer.is_null()), Relaxed);
}
