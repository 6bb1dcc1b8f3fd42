"""Reads the manual's pages, and runs their commands as a reader would."""

import re
import shlex
import subprocess
from dataclasses import dataclass

from harness import ROOT, run

README, CHANGELOG = ROOT / "README.md", ROOT / "CHANGELOG.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
# A measured number with its unit. Line numbers and counts of findings are not measured, so they stay.
MEASURED = re.compile(
    r"(?<![\w:.])[~+-]?\d[\d,]*(\.\d+)?(e[+-]\d+)?(?![\w.,]| error| warning)(%| (ns|µs|ms|s|B|[KMG]iB)\b)?"
)


@dataclass
class Block:
    language: str
    text: str
    heading: str

    @property
    def first_line(self):
        return self.text.splitlines()[0].strip()

    @property
    def commands(self):
        """One for each line of a shell block, without comments."""
        lines = (re.sub(r"(^|\s+)#.*", "", line) for line in self.text.splitlines())
        return [line for line in lines if line] if self.language == "sh" else []


def blocks(page):
    text = page.read_text()
    return [Block(found[1], found[2], headings(text[: found.start()])[-1]) for found in FENCED.finditer(text)]


def headings(text):
    return re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text())


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page):
    """The file and the anchor of each link inside the repository."""
    found = re.findall(r"\]\(([^)]+)\)", prose(page))
    return [link.partition("#")[::2] for link in found if "://" not in link]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings(page.read_text())}


def stable(text):
    """`text` without its measured numbers, its layout, and the line numbers of the tests' own programs."""
    text = re.sub(r"(\w+\.[ch]pp):\d+", lambda at: at[0] if (ROOT / "demo" / at[1]).exists() else at[1], text)
    return MEASURED.sub("#", " ".join(text.split()))


def shown_parts(output):
    """The lines that an output block shows. `...` stands for what it leaves out."""
    return [stable(part) for part in re.split(r"\n|\.\.\.", output) if part.strip()]


def run_in_one_shell(folder, commands, env):
    """Returns the status and the output of each command. Exported variables carry over to the next."""
    logs = [folder / f".command-{number}" for number in range(len(commands))]
    script = "".join(
        f"{{ {command}\n}} >{shlex.quote(str(log))} 2>&1; echo $?\n"
        for command, log in zip(commands, logs, strict=True)
    )
    statuses = run(folder, (), ["bash", "-c", script], env, timeout=500, stderr=subprocess.STDOUT).out
    return [(int(status), log.read_text()) for status, log in zip(statuses.split(), logs, strict=True)]


def side_of_diff(diff, sign):
    """The code before a diff, for the sign `-`, or after it, for `+`."""
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", sign))
