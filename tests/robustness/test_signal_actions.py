"""A program sees, and gets, the signal actions that it would without a tool."""

import signal

import pytest
from harness import c_program, library, play, run
from harness.command import KOKKOSCOPE

AS_UNDER_RUN = {"KOKKOSCOPE_CATCH_SIGNALS": 1, "KOKKOSCOPE_PROFILE": "only", "KOKKOSCOPE_QUIET": 1}
GUARD = {"KOKKOSCOPE_DUALVIEW_GUARD": 1}
# An emulator renumbers the real-time signals.
REAL_TIME = pytest.param("SIGRTMIN", marks=pytest.mark.native)
LINKINGS = {"lazily": [], "at once": ["-Wl,-z,now"], "at a fixed address": ["-fno-pie", "-no-pie"]}


def run_case(folder, tools, name, *more, linking="lazily", env=AS_UNDER_RUN, before=(), code=0):
    program = c_program("signal_habits", LINKINGS[linking], f"signal_habits {linking}")
    plugin = c_program("signal_habits", ["-DPLUGIN", "-shared", "-fPIC"], "signal_habits.so")
    command = [*before, program, library(tools[0]) if tools else "none", name, *more]
    return run(folder, tools, command, env | {"PLUGIN": plugin}, code=code)


@pytest.mark.parametrize("linking", LINKINGS)
@pytest.mark.parametrize(
    "name",
    [
        "calls_the_previous_handler",
        "asks_the_kernel_for_the_previous_handler",
        "installs_only_over_the_default",
        "loads_a_library_that_does_so",
        "starts_a_command_by_vfork",
    ],
)
def test_a_job_that_checkpoints_on_sigterm_does_so(tmp_path, name, linking):
    result = run_case(tmp_path, ["space_time_stack"], name, linking=linking)
    assert (result.out, result.err) == ("checkpoint\n", "")
    assert "partial" not in result.json("*.profile.json")


@pytest.mark.native
def test_a_job_that_checkpoints_on_sigterm_does_so_under_run(tmp_path):
    before = [KOKKOSCOPE, "run", "--"]
    result = run_case(tmp_path, ["space_time_stack"], "calls_the_previous_handler", env={}, before=before)
    assert result.out == "checkpoint\n" and result.files("*/report.html")


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("puts_the_old_action_back", signal.SIGTERM),
        ("cleans_up_and_raises_again", signal.SIGTERM),
        ("waits_in_sigsuspend", signal.SIGTERM),
        ("writes_to_a_closed_pipe", signal.SIGPIPE),
    ],
)
def test_the_default_action_ends_the_job_at_once_and_leaves_a_profile(tmp_path, name, number):
    env = AS_UNDER_RUN | {"KOKKOSCOPE_PROFILE": 1}
    result = run_case(tmp_path, ["kernel_timer"], name, env=env, code=-number)
    assert "survived" not in result.out and result.json("*.profile.json")["partial"]["cause"] == number.name


def test_a_signal_that_was_put_off_still_names_its_sender(tmp_path):
    env = {"KOKKOSCOPE_CATCH_SIGNALS": 1}
    assert (
        "value 42\n"
        in run_case(tmp_path, ["kernel_timer"], "reads_the_sender_while_it_holds_stdout", env=env).out
    )


@pytest.mark.native
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("tools", "env"),
    [
        (["space_time_stack"], AS_UNDER_RUN),
        (["dualview_checker"], GUARD | {"KOKKOSCOPE_QUIET": 1}),
        (["chain", "dualview_checker", "space_time_stack"], GUARD | AS_UNDER_RUN),
    ],
    ids=["stack", "guard", "both"],
)
def test_random_changes_of_actions_give_the_same_answers(tmp_path, tools, env, seed):
    alone = run_case(tmp_path, [], "changes_actions_at_random", seed).out.splitlines()
    assert len(alone) == 400
    assert run_case(tmp_path, tools, "changes_actions_at_random", seed, env=env).out.splitlines() == alone


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGQUIT", "SIGPIPE", "SIGXFSZ", "SIGPROF", "SIGSYS", REAL_TIME])
def test_any_signal_that_ends_the_job_leaves_a_profile(tmp_path, name):
    script = f'k.kernel("work"); kill("{name}"); time.sleep(5)'
    result = play(tmp_path, "space_time_stack", script, AS_UNDER_RUN, code=-signal.Signals[name])
    cause = "a real-time signal" if name == "SIGRTMIN" else name
    assert result.json("*.profile.json")["partial"]["cause"] == cause


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGALRM", "SIGRTMIN"])
def test_a_signal_that_the_program_uses_as_a_message_gets_no_report(tmp_path, name):
    script = f"""
        signal.signal(signal.{name}, lambda *_: print("handled"))
        k.init(); kill("{name}"); time.sleep(0.01)
    """
    out = play(tmp_path, "kernel_timer", script, {"KOKKOSCOPE_CATCH_SIGNALS": 1, "NO_INIT": 1}).out
    assert "handled" in out and "partial" not in out
