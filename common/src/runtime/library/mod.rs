//! Functions of libraries that are found at run time.

#![allow(unsafe_code)]

mod interpose;
mod loaded;
mod tables;

pub use interpose::interpose;
pub use loaded::{Loaded, loads_and_unloads, with_loaded};

use crate::runtime::static_program::is_static;
use libloading::os::unix::{self, RTLD_LAZY};
use std::error::Error;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;

/// A library that stays loaded, so that its functions can be kept. Two are equal if they are one file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(*mut c_void);

impl Library {
    /// Loads a library that the user has asked for, with the flags of `dlopen`.
    pub fn open(path: &Path, flags: c_int) -> Result<Self, String> {
        if is_static() {
            return Err("a statically linked program cannot load a library".into());
        }
        // SAFETY: the library's start-up code is the user's choice.
        let opened = unsafe { unix::Library::open(Some(path), flags) };
        opened.map(|it| Self(it.into_raw())).map_err(|error| error.source().unwrap_or(&error).to_string())
    }

    /// The library, if the process has it already.
    pub fn loaded(path: &Path) -> Option<Self> {
        Self::open(path, RTLD_LAZY | libc::RTLD_NOLOAD).ok()
    }

    /// The first of these loaded libraries that has the symbol. The others can still be unloaded.
    pub fn first_with(symbol: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Self> {
        // SAFETY: with RTLD_NOLOAD no code runs, and the symbol is not used.
        paths.into_iter().find_map(|path| unsafe {
            let library = unix::Library::open(Some(path.as_ref()), RTLD_LAZY | libc::RTLD_NOLOAD).ok()?;
            library.get::<*mut c_void>(symbol).is_ok().then(|| Self(library.into_raw()))
        })
    }

    /// The program, and all that is loaded with global scope.
    pub fn global() -> Self {
        Self(unix::Library::this().into_raw())
    }

    /// The handle of `dlopen`.
    pub fn handle(self) -> *mut c_void {
        self.0
    }

    /// The function of that name, or the address of any symbol.
    ///
    /// # Safety
    /// `F` is the function's type, or a pointer.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Option<F> {
        // SAFETY: the handle is open, and is not closed here.
        unsafe { ManuallyDrop::new(unix::Library::from_raw(self.0)).get(name).ok().map(|symbol| *symbol) }
    }
}

/// Declares a struct of functions, each with its type and symbol, and a `resolve` that finds them
/// in a library. Its error is the first symbol that is missing.
#[doc(hidden)]
#[macro_export]
macro_rules! functions {
    ($table:ident { $($access:vis $field:ident = $symbol:literal: $type:ty,)* }) => {
        pub struct $table {
            $($access $field: $type,)*
        }

        impl $table {
            fn resolve(library: $crate::runtime::Library) -> Result<Self, &'static str> {
                // SAFETY: each field has the signature that its symbol's header gives it.
                unsafe { Ok(Self { $($field: library.function($symbol).ok_or($symbol)?,)* }) }
            }
        }
    };
}
