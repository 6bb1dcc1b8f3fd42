// The host, or another instance, uses memory that a queued kernel or copy uses too.
//
// Each case makes its views first, since an allocation fences the default instance.
#pragma once

#include "order.hpp"

using PinnedInt = Kokkos::View<int, Kokkos::SharedHostPinnedSpace>;

BUG(host_reads_shared_memory_that_a_kernel_writes) {
  Shared height("height", N);
  parallel_for("lift", N, KOKKOS_LAMBDA(int i) { height(i) = late(i + 1); });  // also
  if (fixed) Kokkos::fence();
  expect(height(6), 7);  // error: missing-fence
}

BUG(host_changes_a_parameter_that_a_kernel_reads) {
  Pinned rate("rate", 1);
  Ints tax("tax", N);
  rate(0) = 2;
  keep_busy(Gpu());
  parallel_for("levy", N, KOKKOS_LAMBDA(int i) { tax(i) = rate(0); });  // also
  if (fixed) Gpu().fence();
  rate(0) = 5;  // error: missing-fence
  expect_sum(tax, 2 * N);
}

BUG(host_sets_a_boundary_that_a_kernel_fills) {
  Shared heat("heat", N);
  parallel_for("warm", N, KOKKOS_LAMBDA(int i) { heat(i) = late(1); });  // also
  if (fixed) Kokkos::fence();
  heat(0) = 101;  // error: missing-fence
  expect_sum(heat, N + 100);
}

// CUDA happens to wait for a download into pageable memory, which Kokkos does not promise.
BUG(download_into_host_memory_is_read_at_once) {
  Ints price = ramp("price");
  HostInts quote("quote", N);
  keep_busy(Gpu());
  deep_copy(Gpu(), quote, price);  // also
  if (fixed) Gpu().fence();
  expect(quote(9), 10);  // error: missing-fence
}

// The host side is pinned, so that CUDA shows the bug.
BUG(side_is_read_while_its_sync_is_queued) {
  Pinned pages("pages", N);
  Dual charge(Dual::t_dev("charge", N), Dual::t_host(pages.data(), N));
  set_ramp(charge.view_device(), 1);
  charge.modify_device();
  keep_busy(Gpu());
  charge.sync_host(Gpu());  // also
  if (fixed) Gpu().fence();
  expect(charge.view_host()(9), 10);  // error: missing-fence
}

BUG(source_of_an_upload_is_reused) {
  Pinned parcel("parcel", N);
  Ints depot("depot", N);
  parcel(3) = 8;
  keep_busy(Gpu());
  deep_copy(Gpu(), depot, parcel);  // also
  if (fixed) Gpu().fence();
  parcel(3) = 9;  // error: missing-fence
  expect_sum(depot, 8);
}

BUG(pinned_result_of_a_reduction_is_read_at_once) {
  PinnedInt norm("norm");
  parallel_reduce("norm", N, KOKKOS_LAMBDA(int, int& part) { part += late(2); }, norm);  // also
  if (fixed) Kokkos::fence();
  expect(norm(), 2 * N);  // error: missing-fence
}

// CUDA and SYCL wait for this result, and HIP does not.
BUG(host_result_of_a_reduction_is_read_at_once) {
  Kokkos::View<int, Kokkos::HostSpace> norm("norm");
  parallel_reduce("norm", N, KOKKOS_LAMBDA(int, int& part) { part += late(2); }, norm);  // also
  if (fixed) Kokkos::fence();
  expect(norm(), 2 * N);  // warning: missing-fence
}

BUG(pinned_total_of_a_scan_is_read_at_once) {
  PinnedInt length("length");
  parallel_scan("offsets", N, KOKKOS_LAMBDA(int, int& offset, bool) { offset += late(3); }, length);  // also
  if (fixed) Kokkos::fence();
  expect(length(), 3 * N);  // error: missing-fence
}

BUG(checkpoint_is_written_while_its_kernel_is_queued) {
  Pinned state("state", N);
  std::FILE* file = std::tmpfile();
  parallel_for("step", N, KOKKOS_LAMBDA(int i) { state(i) = late(i + 1); });  // also
  if (fixed) Kokkos::fence();
  std::fwrite(state.data(), sizeof(int), N, file);  // error: missing-fence
  std::rewind(file);
  int first = 0;
  expect(std::fread(&first, sizeof first, 1, file) * first, 1);
}

BUG(instance_reads_what_another_writes) {
  const auto gpus = two_instances();
  Ints force("force", N), speed("speed", N);
  parallel_for("force", Range(gpus[0], 0, N), KOKKOS_LAMBDA(int i) { force(i) = late(4); });  // also
  if (fixed) gpus[0].fence();
  parallel_for("kick", Range(gpus[1], 0, N), KOKKOS_LAMBDA(int i) { speed(i) = force(i); });  // error: missing-fence
  expect_sum(speed, 4 * N);
}

BUG(copy_overwrites_what_another_instance_reads) {
  const auto gpus = two_instances();
  Ints batch = ramp("batch"), next = ramp("next", 50), digest("digest", N);
  keep_busy(gpus[0]);
  parallel_for("digest", Range(gpus[0], 0, N), KOKKOS_LAMBDA(int i) { digest(i) = batch(i); });  // also
  if (fixed) gpus[0].fence();
  deep_copy(gpus[1], batch, next);  // error: missing-fence
  expect_sum(digest, RAMP_SUM);
}

BUG(default_instance_is_fenced_in_place_of_its_part) {
  const auto gpus = two_instances();
  Pinned answer("answer", N);
  parallel_for("solve", Range(gpus[1], 0, N), KOKKOS_LAMBDA(int i) { answer(i) = late(6); });  // also
  (fixed ? gpus[1] : Gpu()).fence();
  expect(answer(0), 6);  // error: missing-fence
}

BUG(host_kernel_reads_what_a_device_kernel_writes) {
  Pinned flux("flux", N);
  int sum = 0;
  parallel_for("flux", N, KOKKOS_LAMBDA(int i) { flux(i) = late(3); });  // also
  fixed ? Kokkos::fence() : Kokkos::DefaultHostExecutionSpace().fence();
  parallel_reduce("audit", HostRange(0, N), [=](int i, int& part) { part += flux(i); }, sum);  // error: missing-fence
  expect(sum, 3 * N);
}

inline void fill_late(const Gpu& gpu, int* values, int count, int value) {
  parallel_for("fill", Range(gpu, 0, count), KOKKOS_LAMBDA(int i) { values[i] = late(value); });
}

inline void add_late(const Gpu& gpu, int* to, const int* from) {
  parallel_for("add", Range(gpu, 0, N), KOKKOS_LAMBDA(int i) { to[i] += from[late(i)]; });
}

OK(kernels_and_copies_follow_each_other_on_one_instance) {
  const Gpu gpu = two_instances()[0];
  Pinned result("result", N);
  Ints first(Kokkos::view_alloc(gpu, "first"), N), second(Kokkos::view_alloc(gpu, "second"), N);
  fill_late(gpu, first.data(), N, 2);
  deep_copy(gpu, second, first);
  add_late(gpu, first.data(), second.data());
  deep_copy(gpu, result, first);
  gpu.fence();
  expect(result(N - 1), 4);
}

OK(blocking_copy_waits_for_every_instance) {
  const auto gpus = two_instances();
  Ints mass("mass", N);
  Pinned note("note", N);
  HostInts copy("copy", N);
  fill_late(gpus[0], mass.data(), N, 5);
  fill_late(gpus[1], note.data(), N, 7);
  deep_copy(copy, mass);
  expect(copy(1) + note(1), 12);
}

OK(reduction_into_a_scalar_waits_for_its_instance) {
  Shared load("load", N);
  Ints other = ramp("other");
  fill_late(Gpu(), load.data(), N, 9);
  expect(sum_on_gpu(other.data(), N), RAMP_SUM);
  expect(load(2), 9);
}

// Each backend waits for the device before it frees memory.
OK(views_are_freed_while_kernels_are_queued) {
  Pinned sum("sum", N);
  {
    Ints temporary = ramp("temporary");
    add_late(Gpu(), sum.data(), temporary.data());
  }
  expect(sum(4), 5);
  {
    HostInts unused("unused", 1);
    fill_late(Gpu(), sum.data(), N, 1);
  }
  expect(sum(4), 1);
}

OK(host_and_two_instances_keep_to_their_elements) {
  const auto gpus = two_instances();
  Pinned row("row", N);
  fill_late(gpus[0], row.data(), 333, 1);
  fill_late(gpus[1], row.data() + 334, N - 334, 1);
  row(333) += 11;
  expect_sum(row, N + 10);
}

OK(host_and_two_instances_only_read_a_table) {
  const auto gpus = two_instances();
  Pinned table("table", N);
  Ints left("left", N), right("right", N);
  table(0) = 3;
  add_late(gpus[0], left.data(), table.data());
  add_late(gpus[1], right.data(), table.data());
  expect(table(0), 3);
  expect_sum(left, 3);
  expect_sum(right, 3);
}

BUG(scalar_is_read_while_its_copy_is_queued) {
  const Gpu gpu;
  const Ints value = ramp("value");
  int last = 0;
  deep_copy(gpu, last, Kokkos::subview(value, N - 1));  // also
  if (fixed) gpu.fence();
  expect(last, N);  // error: missing-fence does not promise to
  gpu.fence();
}

BUG(view_is_used_while_another_instance_initializes_it) {
  const auto parts = two_instances();
  Ints count(Kokkos::view_alloc(parts[0], Kokkos::WithoutInitializing, "count"), N);
  keep_busy(parts[0]);
  deep_copy(parts[0], count, 0);  // also
  if (fixed) parts[0].fence();
  parallel_for("count", Range(parts[1], 0, N), KOKKOS_LAMBDA(int i) { count(i) = 1; });  // error: missing-fence instance [0] made
  expect_sum(count, N);
}

OK(two_instances_add_atomically_and_raise_one_flag) {
  Doubles total("total", 1);
  Ints flag("flag", 1);
  for (const Gpu& part : two_instances()) {
    parallel_for("add", Range(part, 0, N), KOKKOS_LAMBDA(int) { atomic_add(&total(0), 1.0), flag(0) = 1; });
  }
  expect_sum(flag, 1);
}

OK(instance_is_waited_for_when_its_last_copy_goes) {
  Shared value("value", N);
  parallel_for("set", Range(two_instances()[0], 0, N), KOKKOS_LAMBDA(int i) { value(i) = late(1); });
  expect(value(N - 1), 1);
}
