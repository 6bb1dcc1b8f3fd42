"""Under `kokkoscope run`, a program gets the signals that it would get alone, and none ends the command."""

import ctypes
import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import environment, play_command, run
from harness.command import KOKKOSCOPE, kokkoscope
from harness.programs import c_program

JOB_CONTROL = {signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT}
PASSED_ON = sorted(map(int, signal.valid_signals() - JOB_CONTROL - {signal.SIGKILL, signal.SIGCHLD}))
REAL_TIME = signal.SIGRTMIN + 3


def signal_name(number):
    return f"SIGRTMIN+{number - signal.SIGRTMIN}" if number > signal.SIGRTMIN else signal.Signals(number).name


def start(folder, *command, **options):
    """`kokkoscope run` on a command that prints a line when it is ready."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    process = subprocess.Popen([KOKKOSCOPE, "run", "--", *command], cwd=folder, env=environment(), **streams)
    return process, process.stdout.readline()


def send(process, target, number, times=1):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    receivers = {"the group": [-process.pid], "each process": [process.pid, *map(int, children)]}
    for pid in receivers.get(target, [process.pid]) * times:
        os.kill(pid, number)


def counter(folder, number, count, *more, **options):
    command = [c_program("signal_counter"), str(int(number)), str(count), *more]
    return start(folder, *command, start_new_session=True, **options)[0]


def values(process):
    out, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    return [int(value) for value in out.split()]


def queue(process, count):
    for value in range(count):
        assert ctypes.CDLL(None).sigqueue(process.pid, REAL_TIME, ctypes.c_void_p(value)) == 0


@pytest.mark.parametrize("env", [{}, {"PMI_RANK": 1, "PMI_SIZE": 2}], ids=["child", "replaced"])
@pytest.mark.parametrize(
    ("ignored", "blocked"),
    [([], []), ([*PASSED_ON[::2], signal.SIGCHLD], PASSED_ON[1::2]), (PASSED_ON[1::2], PASSED_ON[::2])],
    ids=["plain", "odd", "even"],
)
def test_the_program_inherits_the_signal_state_that_it_would_have_had(tmp_path, ignored, blocked, env):
    def prepare():
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, blocked)

    command = ["grep", "-E", "^(Sig[BIP]|ShdP)", "/proc/self/status"]
    alone = run(tmp_path, (), command, preexec_fn=prepare).out
    assert kokkoscope(tmp_path, "run", *command, env=env, preexec_fn=prepare).out == alone != ""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_passes_and_gives_a_partial_summary(tmp_path, name):
    script = """
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        k.init(); k.push('solve'); k.begin('stuck'); print(flush=True); time.sleep(60)
    """
    process, _ = start(tmp_path, "env", "NO_INIT=1", *play_command(script))
    process.send_signal(signal.Signals[name])
    _, err = process.communicate(timeout=30)
    assert process.returncode == -signal.Signals[name]
    assert f"Partial profile ({name}), inside: solve > stuck" in err


def test_killing_the_command_kills_the_program(tmp_path):
    process, _ = start(tmp_path, "sh", "-c", "echo; exec sleep 60")
    process.kill()
    assert process.communicate(timeout=20) == ("", ""), "the pipes close only when the program has ended"


def test_ctrl_c_reaches_the_program_once(tmp_path):
    script = (
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('ready', flush=True);"
        "signal.sigwait([2]); print('again:', signal.sigtimedwait([2], 0.5))"
    )
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", KOKKOSCOPE, "run", sys.executable, "-c", script]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), **streams) as process:
        seen, deadline = b"", time.monotonic() + 30
        for awaited, key in ((b"ready", b"\x03"), (b"Likely causes", b"")):
            while awaited not in seen and time.monotonic() < deadline:
                seen += os.read(ours, 4096) if select.select([ours], [], [], 1)[0] else b""
            os.write(ours, key)
    assert b"again: None" in seen and process.returncode == 0


@pytest.fixture(scope="module", params=["the group", "each process", "the command"])
def endings(request, tmp_path_factory):
    """For each signal that is sent to this target: what the program printed, and its exit code."""
    folder, found = tmp_path_factory.mktemp("signals"), {}
    # Eight programs run at once, since each waits for a repeat that must not come.
    for first in range(0, len(PASSED_ON), 8):
        processes = {number: counter(folder, number, 1) for number in PASSED_ON[first : first + 8]}
        for number, process in processes.items():
            send(process, request.param, number)
        found |= {number: (it.communicate(timeout=60)[0], it.returncode) for number, it in processes.items()}
    return found


@pytest.mark.parametrize("number", PASSED_ON, ids=signal_name)
def test_each_signal_reaches_the_program_once(endings, number):
    assert endings[number] == ("-1\n", 0)


@pytest.mark.parametrize("target", ["the group", "each process", "the command"])
def test_each_repeat_of_a_real_time_signal_arrives_once(tmp_path, target):
    process = counter(tmp_path, REAL_TIME, 50)
    send(process, target, REAL_TIME, 50)
    assert values(process) == [-1] * 50


def test_queued_signals_keep_their_values_and_their_order(tmp_path):
    process = counter(tmp_path, REAL_TIME, 1000)
    queue(process, 1000)
    assert values(process) == list(range(1000))


def test_a_signal_that_finds_the_programs_queue_full_is_sent_again(tmp_path):
    process = counter(tmp_path, REAL_TIME, 20, "full", stdin=subprocess.PIPE)
    queue(process, 20)
    time.sleep(0.5)
    assert values(process) == list(range(20))


def test_a_real_time_signal_that_ends_the_program_ends_the_command_alike(tmp_path):
    process, _ = start(tmp_path, "sh", "-c", "echo; exec sleep 60")
    process.send_signal(REAL_TIME)
    assert "ended before Kokkos" in process.communicate(timeout=30)[1] and process.returncode == -REAL_TIME


def test_signals_during_the_summary_leave_the_exit_code_and_the_page(tmp_path):
    script = """
        for name in "SIGTERM", "SIGUSR1", "SIGPWR": signal.signal(signal.Signals[name], signal.SIG_IGN)
        for number in range(2000): k.kernel(f"kernel {number}")
        print(flush=True)
    """
    process, _ = start(tmp_path, *play_command(script), stderr=subprocess.DEVNULL)
    while process.poll() is None:
        for number in signal.SIGTERM, signal.SIGUSR1, signal.SIGPWR:
            process.send_signal(number)
        time.sleep(0.001)
    assert process.returncode == 0 and (tmp_path / "kokkoscope-1" / "report.html").exists()


@pytest.mark.parametrize("redirection", ["", "2>&1"])
def test_a_reader_that_leaves_ends_the_command_like_the_program(tmp_path, redirection):
    program = play_command("k.kernel('work')\nwhile True: os.write(1, b'line\\n')")
    pipeline = f'"$@" {redirection} | head -n 1; exit ${{PIPESTATUS[0]}}'
    command = ["bash", "-c", pipeline, "-", KOKKOSCOPE, "run", *program]
    done = run(tmp_path, (), command, code=128 + signal.SIGPIPE)
    assert done.out == "line\n" and "work" in done.text("kokkoscope-1/report.html")


def test_the_commands_own_broken_pipe_does_not_reach_the_program(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = kokkoscope(tmp_path, "run", "--repeat=2", "sh", "-c", "sleep 0.3; echo ran", stderr=pipe)
    assert done.out == "ran\n" * 2
