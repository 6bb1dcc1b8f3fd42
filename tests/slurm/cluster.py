"""A Slurm of one node, which runs as this user and listens on loopback only."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import DEPS, environment

USR = DEPS / "slurm" / "usr"
# The machine may have fewer cores, which does no harm since the tests' ranks mostly sleep.
CORES = 16


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def configuration(folder, plugins):
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    return f"""
ClusterName=test
PluginDir={plugins}
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=pmi2
KillWait=10
NodeName={host} NodeAddr=127.0.0.1 CPUs={CORES}
PartitionName=all Nodes=ALL Default=YES
"""


def wait_for(condition, seconds=60):
    deadline = time.time() + seconds
    while not (answer := condition()):
        assert time.time() < deadline, "Slurm's answer did not come"
        time.sleep(0.2)
    return answer


@contextlib.contextmanager
def daemon(command, folder, env):
    with (folder / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen([USR / "sbin" / command[0], *command[1:]], env=env, stdout=log, stderr=log)
    try:
        yield
    except AssertionError:
        print((folder / f"{command[0]}.log").read_text())
        raise
    finally:
        process.terminate()
        process.wait(30)


@contextlib.contextmanager
def running_cluster():
    """Starts the cluster, and gives the variables with which a command reaches it."""
    assert USR.exists(), f"{USR} is missing: run `make test-slurm`"
    [plugins] = USR.glob("lib/*/slurm-wlm")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder = Path(name)
        (folder / "slurm.conf").write_text(configuration(folder, plugins))
        (folder / "munge.key").write_bytes(os.urandom(128))
        variables = {"SLURM_CONF": folder / "slurm.conf", "PATH": f"{USR}/bin:{os.environ['PATH']}"}
        variables["LD_LIBRARY_PATH"] = f"{plugins}:{plugins.parent}"
        env = environment((), variables)
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = [f"--{option}={folder}/munge.{ending}" for option, ending in files.items()]
        daemons.enter_context(daemon(["munged", "--foreground", "--force", *munge], folder, env))
        wait_for((folder / "munge.socket").exists)
        for command in ["slurmctld-wlm", "-D"], ["slurmd-wlm", "-D", "-d", USR / "sbin" / "slurmstepd-wlm"]:
            daemons.enter_context(daemon(command, folder, env))

        def ask(*command):
            return subprocess.run(command, env=env, capture_output=True, text=True, check=False).stdout

        wait_for(lambda: ask("sinfo", "-ho", "%T") == "idle\n")
        try:
            yield variables
        finally:
            ask("scancel", "--partition=all")
            wait_for(lambda: not ask("squeue", "-h"))
