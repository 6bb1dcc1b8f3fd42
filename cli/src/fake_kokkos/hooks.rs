//! Adds the calls of `fake-gpu/Kokkos_FakeGpu_Hooks.hpp` and `_Access.hpp` to a copy of Kokkos.
//!
//! Each edit goes by a name alone, which outlasts the code around it.

use super::edit::{Result, Tree, begin_bodies};

const OURS: &str = "Kokkoscope::Impl::";
const COPIES: &str = "core/src/Kokkos_CopyViews.hpp";
const DUAL_VIEW: &str = "containers/src/Kokkos_DualView.hpp";
const ACCESS_CHECK: &str = "Kokkos::Impl::runtime_check_memory_access_violation<";
const MDSPAN_CHECK: &str = "#define KOKKOS_IMPL_BASICVIEW_OPERATOR_VERIFY(...)";

pub fn add(kokkos: &Tree) -> Result {
    add_to_accesses(kokkos)?;
    add_to_memory(kokkos)?;
    add_to_mirrors(kokkos)?;
    add_to_dual_view(kokkos)?;
    add_to_kernels(kokkos)?;
    for (function, answer) in [("Kokkos::device_id", 0), ("Kokkos::num_devices", 1)] {
        kokkos
            .begin_bodies("core/src/impl/Kokkos_Core.cpp", function, |_| Some(format!("return {answer};")))?;
    }
    Ok(())
}

fn add_to_accesses(kokkos: &Tree) -> Result {
    let redirect = |text: &str| {
        let bounds = format!("{MDSPAN_CHECK} {OURS}check_mdspan<memory_space>(m_ptr, m_map, __VA_ARGS__);");
        let check = format!("{OURS}check_access<");
        text.contains(ACCESS_CHECK).then(|| text.replace(ACCESS_CHECK, &check).replace(MDSPAN_CHECK, &bounds))
    };
    let checks = kokkos.edit_headers("core/src", &redirect)?;
    kokkos.edit_headers("containers/src", &redirect)?;
    if checks == 0 { Err(format!("core/src lacks `{ACCESS_CHECK}`")) } else { Ok(()) }
}

fn add_to_memory(kokkos: &Tree) -> Result {
    let host_space = "core/src/impl/Kokkos_HostSpace.cpp";
    kokkos.edit(host_space, |text| Some(text.replace("operator new (", "operator new(")))?;
    kokkos.replace(
        host_space,
        "operator new(",
        &format!("{OURS}allocate_on_host(arg_label, arg_logical_size, "),
    )?;
    kokkos.replace(host_space, "operator delete", &format!("{OURS}deallocate_on_host"))?;
    kokkos
        .edit("core/src/Kokkos_HostSpace.hpp", |text| Some(text.replace("deepcopy_async(", "deepcopy(")))?;
    kokkos.replace(
        "core/src/Kokkos_HostSpace.hpp",
        "hostspace_parallel_deepcopy(",
        &format!("{OURS}copy("),
    )?;
    let fill = "  hostspace_parallel_zeromemset(";
    kokkos.edit_headers("core/src", &|text| {
        text.contains(fill).then(|| text.replace(fill, &format!("  {OURS}zero(")))
    })?;
    kokkos.edit_headers("core/src", &add_shape).map(drop)
}

/// The shape only makes the index in a finding read better, so a Kokkos may lack these names.
fn add_shape(text: &str) -> Option<String> {
    let offset_is_set = "m_impl_offset = offset_type(padding(), arg_layout);";
    if text.contains(offset_is_set) && text.contains("struct ViewDataHandle") {
        return Some(
            text.replace(offset_is_set, &format!("{offset_is_set} {OURS}expect_view<value_type>(*this);")),
        );
    }
    begin_bodies(text, "create_data_handle", |_| {
        Some(format!("{OURS}expect_mdspan<value_type>(arg_mapping);"))
    })
}

fn add_to_mirrors(kokkos: &Tree) -> Result {
    // The view is the first parameter with the pack `P`.
    let scope = |parameters: &str| {
        let (_, rest) = parameters.split_once("P...>")?;
        let view = rest
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .find(|it| !["", "const"].contains(it))?;
        Some(format!("const {OURS}MirrorScope kokkoscope_scope({view});"))
    };
    for file in [COPIES, "containers/src/Kokkos_DynRankView.hpp", "containers/src/Kokkos_OffsetView.hpp"] {
        for function in ["create_mirror_view", "create_mirror_view_and_copy"] {
            kokkos.begin_bodies(file, function, scope)?;
        }
    }
    kokkos.begin_bodies(COPIES, "impl_resize", |_| Some(format!("const {OURS}ResizeScope kokkoscope_scope;")))
}

fn add_to_dual_view(kokkos: &Tree) -> Result {
    kokkos.edit(DUAL_VIEW, |text| {
        let text = text.replace("Kokkos::create_mirror_view", "create_mirror_view");
        Some(text.replace("create_mirror_view_and_copy(", &format!("{OURS}copied_side(modified_flags, ")))
    })?;
    kokkos.replace(DUAL_VIEW, "create_mirror_view(", &format!("{OURS}mirror_side(modified_flags, "))?;
    let tell = |event| format!("{OURS}dual_view(KOKKOSCOPE_{event}, h_view, d_view, modified_flags);");
    kokkos.replace(DUAL_VIEW, "h_view(h_view_) {", &format!("h_view(h_view_) {{ {}", tell("MADE")))?;
    for (function, event) in [
        ("impl_report_host_modification", "MARKED_HOST"),
        ("impl_report_device_modification", "MARKED_DEVICE"),
        ("impl_report_host_sync", "SYNCED_HOST"),
        ("impl_report_device_sync", "SYNCED_DEVICE"),
        ("clear_sync_state", "CLEARING"),
    ] {
        kokkos.begin_bodies(DUAL_VIEW, function, |_| Some(tell(event)))?;
    }
    Ok(())
}

fn add_to_kernels(kokkos: &Tree) -> Result {
    let begin = format!("{OURS}begin_kernel<FunctorType, typename ExecPolicy::work_tag>(label);");
    for pattern in ["for", "reduce", "scan"] {
        let file = "core/src/impl/Kokkos_Tools_Generic.hpp";
        kokkos.begin_bodies(file, &format!("begin_parallel_{pattern}"), |_| Some(begin.clone()))?;
        kokkos.begin_bodies(file, &format!("end_parallel_{pattern}"), |_| {
            Some(format!("{OURS}end_kernel();"))
        })?;
    }
    // Kokkos joins the lanes of a nested MDRange's reduction only for the backends that it lists.
    let is_ours = "std::is_same_v<typename TeamHandle::execution_space, Kokkoscope::FakeGpu>";
    kokkos.edit("core/src/Kokkos_ExecPolicy.hpp", |text| {
        Some(text.replace("if constexpr (false", &format!("if constexpr ({is_ours}")))
    })?;
    // Kokkos 4.3 defines each of these again, as a call of the first.
    let file = "core/src/impl/Kokkos_Profiling.cpp";
    for (start, call) in [
        ("void pushRegion(const std::string& kName) {", "push_region(kName.c_str());"),
        ("void popRegion() {", "pop_region();"),
    ] {
        kokkos.edit(file, |text| Some(text.replacen(start, &format!("{start} {OURS}{call}"), 1)))?;
    }
    Ok(())
}
