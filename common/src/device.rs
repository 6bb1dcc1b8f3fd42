//! The device id of a kernel or fence: 8 bits of backend, 7 of device and 17 of instance.

use serde::{Deserialize, Serialize};
use std::fmt;

const BACKEND_SHIFT: u32 = 24;
const INSTANCE_BITS: u32 = 17;
const INSTANCE: u32 = (1 << INSTANCE_BITS) - 1;
/// The only bits that are set in the usual id of a Serial or OpenMP kernel. No release gives such an id another
/// meaning.
const OF_USUAL_HOST: u32 = 1 << BACKEND_SHIFT | INSTANCE >> 1;
const LAST_BACKEND_OF_3_6: u32 = 7;
const BELOW_BACKEND: u32 = (1 << BACKEND_SHIFT) - 1;
/// Kokkos 3.4 has no device field: all 24 bits are the instance.
const LAST_VERSION_WITHOUT_DEVICE: u64 = 20_210_225;

/// The number that says where a kernel or fence runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub u32);

/// A Kokkos execution backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are Kokkos's")]
pub enum Backend {
    Serial,
    OpenMP,
    Cuda,
    HIP,
    OpenMPTarget,
    HPX,
    Threads,
    SYCL,
    OpenACC,
    /// A backend that is newer than this list, by its number.
    Unknown(u8),
}

/// A decoded [`DeviceId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExecutionSpace {
    /// The backend.
    pub backend: Backend,
    /// Which of the backend's devices.
    pub device: u32,
    /// Which instance (on a GPU, which stream) of that device.
    pub instance: u32,
}

/// What a fence waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SyncReason {
    /// All work of a backend.
    Global,
    /// The resources that deep copies use.
    DeepCopy,
    /// One execution space instance.
    Instance,
}

impl DeviceId {
    /// Kokkos 3.6.00 adds its backend where the device belongs, under the interface version of its
    /// successors. Its ids read as Serial or OpenMP on a device other than 0, which no release has.
    #[inline]
    fn in_usual_layout(self) -> u32 {
        let (backend, rest) = match self.0.checked_sub(BELOW_BACKEND) {
            Some(root) if root & INSTANCE == 0 => (root >> INSTANCE_BITS, BELOW_BACKEND),
            _ => (self.0 >> INSTANCE_BITS, self.0 & INSTANCE),
        };
        if (1..=LAST_BACKEND_OF_3_6).contains(&backend) { backend << BACKEND_SHIFT | rest } else { self.0 }
    }

    /// The backend, whichever release has sent the id.
    #[inline]
    pub fn backend(self) -> Backend {
        match (self.in_usual_layout() >> BACKEND_SHIFT) as u8 {
            0 => Backend::Serial,
            1 => Backend::OpenMP,
            2 => Backend::Cuda,
            3 => Backend::HIP,
            4 => Backend::OpenMPTarget,
            5 => Backend::HPX,
            6 => Backend::Threads,
            7 => Backend::SYCL,
            8 => Backend::OpenACC,
            other => Backend::Unknown(other),
        }
    }

    /// Whether its backend is asynchronous. The test is quickest for the usual host backends.
    #[inline(always)]
    pub(crate) fn is_asynchronous(self) -> bool {
        self.0 & !OF_USUAL_HOST != 0 && self.backend().is_asynchronous()
    }

    /// All the fields, as [`Startup::interface_version`](crate::Startup) lays them out.
    pub fn decode(self, interface_version: u64) -> ExecutionSpace {
        let low = self.in_usual_layout() & BELOW_BACKEND;
        let (device, instance) = if interface_version <= LAST_VERSION_WITHOUT_DEVICE {
            (0, low)
        } else {
            (low >> INSTANCE_BITS, low & INSTANCE)
        };
        ExecutionSpace { backend: self.backend(), device, instance }
    }

    /// What a fence with this id waits for.
    #[inline]
    pub fn sync_reason(self) -> SyncReason {
        match self.in_usual_layout() & BELOW_BACKEND {
            0 => SyncReason::Global,
            BELOW_BACKEND => SyncReason::DeepCopy,
            _ => SyncReason::Instance,
        }
    }
}

impl Backend {
    /// Whether a kernel may still run after its launch has returned. Unknown backends may.
    #[inline]
    pub fn is_asynchronous(self) -> bool {
        !matches!(self, Self::Serial | Self::OpenMP | Self::Threads)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(number) => write!(f, "backend {number}"),
            known => write!(f, "{known:?}"),
        }
    }
}

impl fmt::Display for ExecutionSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, device {}, instance {}", self.backend, self.device, self.instance)
    }
}

impl fmt::Display for SyncReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Global => "global synchronization",
            Self::DeepCopy => "deep-copy resource synchronization",
            Self::Instance => "instance synchronization",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_follow_the_interface_version() {
        let id = DeviceId(2 << 24 | 3 << 17 | 5);
        assert_eq!(id.decode(20_240_906).to_string(), "Cuda, device 3, instance 5");
        assert_eq!(id.decode(20_210_225).to_string(), "Cuda, device 0, instance 393221");
    }

    #[test]
    fn a_fence_names_its_reason() {
        assert_eq!(DeviceId(0x0200_0000).sync_reason(), SyncReason::Global);
        assert_eq!(DeviceId(0x02ff_ffff).sync_reason(), SyncReason::DeepCopy);
        assert_eq!(DeviceId(0x0200_0001).sync_reason(), SyncReason::Instance);
    }

    #[test]
    fn an_id_of_kokkos_3_6_00_means_what_its_successors_id_does() {
        for (backend, rest) in (0..8).flat_map(|backend| [0, 1, 5, BELOW_BACKEND].map(|it| (backend, it))) {
            let meaning = |id: DeviceId| (id.decode(20_211_015), id.sync_reason());
            assert_eq!(meaning(DeviceId((backend << 17) + rest)), meaning(DeviceId((backend << 24) + rest)));
        }
        assert_eq!(DeviceId(2 << 17 | 1).decode(20_211_015).to_string(), "Cuda, device 0, instance 1");
    }

    #[test]
    fn an_unknown_backend_counts_as_asynchronous() {
        assert!(DeviceId(42 << 24).backend().is_asynchronous());
        assert!(!DeviceId(6 << 24).backend().is_asynchronous());
    }
}
