//! What Linux says of this process and its threads: their cores, CPU time, page faults and resident memory.

#![allow(unsafe_code)]

use kokkoscope_profile::{Placement, RankSet};
use std::ffi::CStr;
use std::fs;
use std::os::fd::AsRawFd;
use std::time::Instant;

/// A thread counts as busy if it wanted a core for this share of the run.
const LEAST_BUSY: f64 = 0.2;

/// The counters of a thread or of the process, from its start.
#[derive(Clone, Copy)]
pub struct Counters {
    pub at: Instant,
    pub cpu_ns: u64,
    pub system_ns: u64,
    pub page_faults: u64,
    /// The voluntary context switches: how often a core was given up to wait for something.
    pub sleeps: u64,
}

impl Counters {
    pub fn of_thread() -> Self {
        Self::read(libc::CLOCK_THREAD_CPUTIME_ID, libc::RUSAGE_THREAD)
    }

    fn of_process() -> Self {
        Self::read(libc::CLOCK_PROCESS_CPUTIME_ID, libc::RUSAGE_SELF)
    }

    fn read(clock: libc::clockid_t, whose: libc::c_int) -> Self {
        // SAFETY: zero is valid for both records, and both are valid for writing.
        let (time, usage) = unsafe {
            let (mut time, mut usage): (libc::timespec, libc::rusage) = std::mem::zeroed();
            // The clock is exact, and reading it brings the times of `getrusage` up to date.
            libc::clock_gettime(clock, &mut time);
            libc::getrusage(whose, &mut usage);
            (time, usage)
        };
        Self {
            at: Instant::now(),
            cpu_ns: time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64,
            system_ns: usage.ru_stime.tv_sec as u64 * 1_000_000_000 + usage.ru_stime.tv_usec as u64 * 1000,
            page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
            sleeps: usage.ru_nvcsw as u64,
        }
    }
}

pub fn resident_bytes() -> Option<u64> {
    let pages: u64 = fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    // SAFETY: `sysconf` takes no pointer and changes nothing.
    Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

/// Unlike `read_dir`, this does not call `malloc`, inside which the program may have crashed.
fn thread_ids() -> Vec<u32> {
    /// In an entry of `getdents64`, its length and its name start at these bytes.
    const LENGTH: usize = 16;
    const NAME: usize = 19;
    let (Ok(folder), mut buffer, mut ids) =
        (fs::File::open("/proc/self/task"), vec![0_u8; 1 << 14], Vec::new())
    else {
        return Vec::new();
    };
    // SAFETY: the buffer has that length.
    let fill = |buffer: &mut [u8]| unsafe {
        libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), buffer.as_mut_ptr(), buffer.len())
    };
    while let filled @ 1.. = fill(&mut buffer) {
        let mut rest = &buffer[..filled as usize];
        while !rest.is_empty() {
            let entry;
            (entry, rest) = rest.split_at(u16::from_ne_bytes([rest[LENGTH], rest[LENGTH + 1]]).into());
            let name = CStr::from_bytes_until_nul(&entry[NAME..]).ok();
            ids.extend(name.and_then(|name| name.to_str().ok()?.parse::<u32>().ok()));
        }
    }
    ids
}

/// The time that a thread has run, and the time that it has waited for a core.
fn scheduled_ns(thread: u32) -> Option<(u64, u64)> {
    let text = fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).ok()?;
    let mut numbers = text.split(' ').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn cores_of(thread: u32) -> Option<RankSet> {
    let status = fs::read(format!("/proc/self/task/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some((first.parse().ok()?, last.parse().ok()?))
    };
    list.trim().split(',').map(range).collect::<Option<Vec<_>>>().map(RankSet::from)
}

/// The counters at the start of Kokkos, so that the program's start-up before it does not count.
pub struct Start {
    process: Counters,
    main_thread_wait_ns: u64,
}

impl Start {
    pub fn now() -> Self {
        let main_thread_wait_ns = scheduled_ns(std::process::id()).map_or(0, |(_, wait_ns)| wait_ns);
        Self { process: Counters::of_process(), main_thread_wait_ns }
    }

    /// The caller fills in the rank and the GPUs.
    pub fn placement(&self, host: &str) -> Placement {
        let now = Counters::of_process();
        let mut placement = Placement {
            host: host.into(),
            wall_ns: now.at.duration_since(self.process.at).as_nanos() as u64,
            cpu_ns: now.cpu_ns.saturating_sub(self.process.cpu_ns),
            page_faults: now.page_faults.saturating_sub(self.process.page_faults),
            ..Placement::default()
        };
        for thread in thread_ids() {
            let (is_main, (cpu_ns, wait_ns)) =
                (thread == std::process::id(), scheduled_ns(thread).unwrap_or_default());
            // The helper threads of MPI and CUDA mostly sleep, and are often free to run anywhere.
            if is_main || (cpu_ns + wait_ns) as f64 >= LEAST_BUSY * placement.wall_ns as f64 {
                placement.threads += 1;
                placement.cores.add(&cores_of(thread).unwrap_or_default());
                placement.core_wait_ns +=
                    wait_ns.saturating_sub(if is_main { self.main_thread_wait_ns } else { 0 });
            }
        }
        placement
    }
}
