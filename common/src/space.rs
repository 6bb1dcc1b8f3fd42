//! Memory spaces.

use crate::text;

/// The 64-byte C name of a memory space.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpaceHandle {
    name: [u8; 64],
}

impl SpaceHandle {
    /// A handle with this name, cut at 64 bytes.
    pub fn new(name: &str) -> Self {
        Self::from_bytes(name.as_bytes())
    }

    /// A handle with a name that need not be text.
    pub fn from_bytes(name: &[u8]) -> Self {
        let mut handle = Self { name: [0; 64] };
        let length = name.len().min(64);
        handle.name[..length].copy_from_slice(&name[..length]);
        handle
    }

    /// The name as sent. It may fill the handle, and what follows its end is garbage.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let length = self.name.iter().position(|&byte| byte == 0);
        &self.name[..length.unwrap_or(64)]
    }

    /// Whether [`bytes`](Self::bytes) would be `name`, without a search for its end.
    #[inline]
    pub fn is_named(&self, name: &[u8]) -> bool {
        // Most names are short, and two words of each compare faster than a call of `memcmp`.
        let same = |at: usize| self.name[at..].first_chunk::<4>() == name[at..].first_chunk();
        self.name.get(name.len()).is_none_or(|&after| after == 0)
            && if let 4..=8 = name.len() {
                same(0) && same(name.len() - 4)
            } else {
                self.name.starts_with(name)
            }
    }

    /// The name as text.
    pub fn name(&self) -> String {
        text::decode(self.bytes()).into_owned()
    }

    /// Which space this is.
    pub fn space(&self) -> Space {
        Space::parse(&text::decode(self.bytes()))
    }

    /// Whether this is plain or pinned host memory.
    #[inline]
    pub fn is_host(&self) -> bool {
        HOST_NAMES.iter().any(|name| self.name.starts_with(name))
    }
}

const HOST_NAMES: [&[u8]; 4] = [b"Host\0", b"CudaHostPinned\0", b"HIPHostPinned\0", b"SYCLHostUSM\0"];

impl std::fmt::Debug for SpaceHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name().fmt(f)
    }
}

macro_rules! spaces {
    ($($variant:ident = $name:literal,)*) => {
        /// A memory space, by the name that Kokkos gives it.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Space {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// An application's own space, or one newer than this list.
            Other(String),
        }

        impl Space {
            /// The space with exactly this name.
            pub fn parse(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::Other(other.to_owned()),
                }
            }

            /// The name that Kokkos sends.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }
        }
    };
}

spaces! {
    Host = "Host",
    Cuda = "Cuda",
    CudaUvm = "CudaUVM",
    CudaHostPinned = "CudaHostPinned",
    Hip = "HIP",
    HipHostPinned = "HIPHostPinned",
    HipManaged = "HIPManaged",
    SyclDevice = "SYCLDeviceUSM",
    SyclShared = "SYCLSharedUSM",
    SyclHost = "SYCLHostUSM",
    OpenMpTarget = "OpenMPTargetSpace",
    OpenAcc = "OpenACCSpace",
    NextSiliconShared = "NextSiliconSharedSpace",
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_matched_whole_and_unknown_ones_are_kept() {
        assert_eq!(SpaceHandle::new("CudaUVM").space(), Space::CudaUvm);
        assert_eq!(SpaceHandle::new("Cuda2").space(), Space::Other("Cuda2".into()));
        assert!(SpaceHandle::new("CudaHostPinned").is_host());
        assert!(!SpaceHandle::new("Hostile").is_host());
    }

    #[test]
    fn a_name_may_fill_the_handle() {
        assert_eq!(SpaceHandle::new(&"x".repeat(80)).name(), "x".repeat(64));
    }
}
