//! A kernel uses host memory outside all views: through `this`, a reference, a `std::vector`, a static or a pointer.
//!
//! The fix depends on that route, but line tables have no types. So the route is inferred from the words of the
//! functor.

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::{Access, Launch};
use crate::reports::{Draft, source_text};
use crate::shadow::origin::NO_ORIGIN;
use crate::shadow::pages;
use kokkoscope_callsite::variable_at;
use kokkoscope_common::runtime::{on_own_stack, with_loaded};
use kokkoscope_findings::{Finding, Severity, Subject};
use std::ops::Range;

/// An address below this one is taken for an index into a null view. Programs are normally mapped far above it.
const NEAR_NULL: usize = 1 << 20;
/// How far past a pointer of the functor an access is still taken to come from it.
const LARGEST_OBJECT: usize = 1 << 20;
const MOST_OPEN_RANGES: usize = 1 << 16;

const THIS_FIXES: &str =
    "copy the members that it uses into local variables before the lambda, or use KOKKOS_CLASS_LAMBDA";
const USE_A_VIEW: &str = "put the data into a Kokkos::View, fill that with deep_copy(), and capture the view";

enum Route {
    Null,
    This {
        is_certain: bool,
    },
    Reference,
    Vector,
    /// A member of the functor points to an object on the heap.
    Object,
    Static(Option<String>),
    /// The pointer is in the functor, and leads to the host's stack or to its heap.
    Pointer {
        to_stack: bool,
    },
    /// No pointer in the functor leads near the address.
    Unknown,
}

impl Engine {
    /// Memory that a kernel allocates is the device's.
    pub fn allocate_in_kernel(&mut self, thread: &mut Thread, bytes: Range<usize>) {
        thread.kernel_heap = [bytes.clone(), thread.kernel_heap[0].clone()];
        self.open_to_kernels(bytes);
    }

    fn open_to_kernels(&mut self, bytes: Range<usize>) {
        if self.open_to_kernels.len() >= MOST_OPEN_RANGES {
            self.open_to_kernels.pop_first();
        }
        while let Some((&start, _)) = self.open_to_kernels.range(bytes.clone()).next() {
            self.open_to_kernels.remove(&start);
        }
        self.open_to_kernels.insert(bytes.start, bytes.end);
    }

    pub(crate) fn check_host_memory(&mut self, thread: &mut Thread, access: &Access) {
        let address = access.bytes.start;
        let is_open =
            self.open_to_kernels.range(..=address).next_back().is_some_and(|(_, &end)| address < end);
        let key = Self::key("host memory", access.agent, None, NO_ORIGIN);
        if is_open || pages::is_open_to_kernels(address) || self.reports.count(&key) {
            return;
        }
        let (mut is_constant, mut is_thread_local, mut is_static) = (false, false, false);
        with_loaded(|all| {
            is_constant = all.iter().any(|it| it.is_read_only(address));
            is_thread_local = all.iter().any(|it| it.has_thread_local(address));
            is_static = all.iter().any(|it| it.contains(address as _));
        });
        // A compiler for a GPU puts constants and tables of virtual functions on the device too.
        if is_constant {
            return pages::map_as_harmless(address..address + 1);
        }
        let variable = if is_static { on_own_stack(|| variable_at(address)) } else { None };
        if is_thread_local || variable.as_ref().is_some_and(|(_, is_system)| *is_system) {
            return self.open_to_kernels(access.bytes.clone());
        }
        let site = self.call_site_of(thread, access.agent);
        let Some(launch) = &thread.launch else { return };
        let route = || infer_route(launch, &site, address, is_static.then(|| variable.map(|(name, _)| name)));
        self.reports.add(key, || Some(draft(route(), access, &site)));
    }
}

/// The kind of function that a lambda is written in.
#[derive(PartialEq)]
enum Enclosing {
    NoLambda,
    FreeFunction,
    /// The function's scope starts with a capital, so it is a class or perhaps a namespace.
    ProbablyMember,
    Member,
}

fn enclosing_function(functor_type: &str) -> Enclosing {
    let Some(end) = ["::{lambda", "::$_"].iter().filter_map(|mark| functor_type.find(mark)).min() else {
        return Enclosing::NoLambda;
    };
    // This loop drops arguments and Kokkos's wrappers, and leaves a `<` where a template had arguments.
    let (mut name, mut depth) = (String::new(), 0);
    for letter in functor_type[..end].chars().rev() {
        match letter {
            '>' | ')' => depth += 1,
            '<' | '(' | ',' if depth == 0 => break,
            '<' | '(' => depth -= 1,
            _ => {}
        }
        if depth == 0 && letter != '(' {
            name.insert(0, letter);
        }
    }
    let mut parts = name.rsplit("::");
    let (function, scope) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default().trim());
    if function.ends_with(" const") || scope.ends_with('<') || function == scope {
        Enclosing::Member
    } else if scope.starts_with(char::is_uppercase) {
        Enclosing::ProbablyMember
    } else {
        Enclosing::FreeFunction
    }
}

/// `variable` is `Some` if the address is a static's, with its name if that is known.
fn infer_route(launch: &Launch, site: &CallSite, address: usize, variable: Option<Option<String>>) -> Route {
    if address < NEAR_NULL {
        return Route::Null;
    }
    let enclosing =
        site.kernel.as_ref().map_or(Enclosing::NoLambda, |kernel| enclosing_function(&kernel.functor_type()));
    let words = &launch.functor;
    let is_on_stack = launch.host_stack.contains(&address);
    let is_pointed_at = words.iter().any(|&word| address.wrapping_sub(word) < LARGEST_OBJECT);
    let innermost_file = site.stack.files().next().unwrap_or_default();
    let is_in_vector =
        |it: &[usize]| (it[0]..it[1]).contains(&address) && it[1] <= it[2] && it[2] - it[0] < 1 << 32;
    let reads_vector = innermost_file.ends_with("stl_vector.h") || innermost_file.ends_with("/vector");
    // A lambda that captures by reference holds nothing but addresses on the stack.
    let has_only_references = words.iter().all(|word| launch.host_stack.contains(word));
    let is_object =
        words.len() == 1 || is_on_stack || variable.is_some() || innermost_file.contains("Kokkos_");
    let is_on_heap = !is_on_stack && variable.is_none();
    match enclosing {
        // Three pointers to objects can look like a vector.
        Enclosing::NoLambda | Enclosing::FreeFunction
            if is_on_heap && is_pointed_at && source_text::follows_pointer(&site.location("")) =>
        {
            Route::Object
        }
        _ if !is_on_stack && words.windows(3).any(is_in_vector) => Route::Vector,
        _ if !is_pointed_at => variable.map_or(Route::Unknown, Route::Static),
        Enclosing::FreeFunction if is_on_stack && has_only_references => Route::Reference,
        Enclosing::Member | Enclosing::ProbablyMember
            if is_on_stack && has_only_references && words.len() > 1 =>
        {
            Route::Reference
        }
        Enclosing::Member => Route::This { is_certain: is_object },
        Enclosing::ProbablyMember => Route::This { is_certain: false },
        _ if reads_vector => Route::Vector,
        _ => variable.map_or(Route::Pointer { to_stack: is_on_stack }, Route::Static),
    }
}

fn draft(route: Route, access: &Access, site: &CallSite) -> Draft {
    let location = site.location(access.role());
    let (verb, kernel) = (access.verb(), location.kernel.clone().unwrap_or("[unnamed]".into()));
    let used = |what: &str| format!("the kernel {verb} {what}, which a GPU cannot reach");
    let (message, fix) = match &route {
        Route::Null => (
            format!("the kernel {verb} through a null pointer"),
            "allocate the view first; for a view in scratch, ask for enough with set_scratch_size()".into(),
        ),
        Route::This { is_certain: true } => {
            (used("a member through `this`, a pointer to host memory"), THIS_FIXES.into())
        }
        Route::This { is_certain: false } => (
            used("host memory through a pointer that its lambda captured, probably `this`"),
            format!("if it is `this`, {THIS_FIXES}; if not, {USE_A_VIEW}"),
        ),
        Route::Reference => (
            used("a variable on the host's stack that its lambda captured by reference"),
            "capture by value, with KOKKOS_LAMBDA; return results through a view or parallel_reduce".into(),
        ),
        Route::Vector => (used("the elements of a std::vector, in host memory"), USE_A_VIEW.into()),
        Route::Object => (
            used("an object in host memory through a pointer in its functor"),
            "copy the value into the functor or a local variable before the launch".into(),
        ),
        Route::Static(name) => (
            used(&format!(
                "{}, in host memory",
                name.as_ref().map_or("a static variable".into(), |it| format!("the static variable `{it}`"))
            )),
            "copy its value into a local variable before the kernel, or keep it in a Kokkos::View".into(),
        ),
        Route::Pointer { to_stack: true } => (
            used("the host's stack through a pointer or reference in its functor"),
            "capture the value itself, a Kokkos::Array or a Kokkos::View in place of the pointer".into(),
        ),
        Route::Pointer { to_stack: false } => (
            used("the host's heap through a pointer in its functor, such as the data() of a std::vector"),
            USE_A_VIEW.into(),
        ),
        Route::Unknown => (
            format!("the kernel {verb} memory that is no view's: the host's, or far outside a view"),
            format!("if the pointer is the host's, {USE_A_VIEW}"),
        ),
    };
    // All that a kernel reaches through host pointers has one cause, but each static is a cause of its own.
    let variable = if let Route::Static(name) = &route { name.clone() } else { None };
    let cause_keys =
        vec![format!("host memory {:?}", (&kernel, site.kernel.as_ref().map(|it| &it.functor), variable))];
    let rule = if matches!(route, Route::Null) { "out-of-bounds" } else { "wrong-side" };
    let finding = Finding::new(rule, Severity::Error, kernel, message, fix, vec![location]);
    (Finding { subject: Subject::Kernel, ..finding }, cause_keys)
}

#[test]
fn a_lambda_in_a_member_function_is_told_from_others() {
    for (functor_type, enclosing) in [
        ("md::Force", Enclosing::NoLambda),
        ("main::{lambda(int)#1}", Enclosing::FreeFunction),
        ("md::fill(Kokkos::View<int*>, A::B)::$_0", Enclosing::FreeFunction),
        ("md::Grid::fill(int)::{lambda(int)#1}", Enclosing::ProbablyMember),
        ("md::grid::fill(int) const::{lambda(int)#1}", Enclosing::Member),
        ("md::grid<A::B>::fill(int)::{lambda(int)#1}", Enclosing::Member),
        ("Kokkos::Impl::Combined<md::sum<int>(int)::{lambda(int)#1}, A>", Enclosing::FreeFunction),
    ] {
        assert!(enclosing_function(functor_type) == enclosing, "{functor_type}");
    }
}
