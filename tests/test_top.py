"""`top`, in tmux."""

import os
import re
import signal

import pytest

import harness
import tour

LOOP = """import zlib
def often(): pass
def slow(): time.sleep(0.02)
def step():
    slow(), zlib.crc32(b"")
    for _ in range(50): often()
ready()
while True: step()
"""


class Terminal:
    """A shell in a tmux server of the test's own."""

    def __init__(self, socket):
        self.socket = socket
        self.tmux("new-session", "-d", "-x", 110, "-y", 30, "env PS1=prompt: sh")

    def tmux(self, *arguments):
        result = harness.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments])
        assert result.returncode == 0, result.stderr
        return result.stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def top(self, options, prefix=""):
        self.press(
            f"stty -g >{self.socket}.modes; {prefix} {harness.TOOL} top {options}; echo status $?",
            "Enter",
        )

    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            return harness.wait_for(lambda: re.search(pattern, self.text(), re.M))
        except AssertionError:
            pytest.fail(f"no {pattern} in:\n{self.text()}")

    def tracer(self):
        (pid,) = harness.children(int(self.tmux("display", "-p", "#{pane_pid}")))
        return pid

    def assert_restored(self):
        state = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        harness.wait_for(lambda: self.tmux("display", "-p", state) == "0 1 0\n")
        self.press(f"stty -g | cmp - {self.socket}.modes && echo modes kept", "Enter")
        self.shows("^(prompt:)?modes kept")


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path / "tmux")
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture
def looping(terminal):
    target = harness.start_source(LOOP)
    harness.tell(target)
    terminal.top(f"-p {target.pid} --step step --interval 200ms")
    terminal.shows("often")
    return target


def test_it_sorts_filters_and_pauses(terminal, looping):
    terminal.shows(r"\*SELF.*\n.*time\.sleep")
    terminal.shows("q quit  1-5 view  s sort  r reverse  / filter  p pause")
    terminal.press("s", "s")
    terminal.shows(r"\*CALLS.*\n.*often")
    terminal.press("r")
    terminal.shows(r"\^CALLS.*\n.*<module>")
    terminal.press("/", "sl", "Ox", "BSpace", "Enter")
    terminal.shows(r"filter: slO\n.*\n.*slow.*\n\n")
    terminal.press("Escape")
    terminal.shows("often")
    terminal.press("p")
    paused = terminal.shows(r"PAUSED ([\d.]+) s")
    harness.run(["sleep", "0.6"])
    assert paused[0] in terminal.text()
    terminal.press("p")
    harness.wait_for(lambda: float(terminal.shows(r"\A([\d.]+) s")[1]) > float(paused[1]) + 0.5)


def test_the_tree_the_libraries_and_the_steps(terminal, looping):
    terminal.press("2")
    terminal.shows(r"- MainThread.*\n.* - <module>.*\n.*  - step.*\n.*   - slow.*\n.*time\.sleep")
    terminal.press("Down", "Down", "Enter")
    terminal.shows(r"\+ step.*\n\n")
    terminal.press("3")
    terminal.shows(r"\+ zlib")
    terminal.press("/", "crc", "Enter")
    terminal.shows(r"- zlib\n.*zlib\.crc32")
    terminal.press("Escape")
    terminal.shows(r"\+ time")
    terminal.press("5")
    terminal.shows(r"\*STEP.*\n +\d+ +[\d.]+ ms")


def test_it_follows_a_resize(terminal, looping):
    for columns, lines in [(50, 12), (3, 2), (150, 40)]:
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        if columns > 3:
            terminal.shows(r"Enter fold\n\Z")
            assert ("P99" in terminal.text()) == (columns == 150)


@pytest.mark.parametrize("way", ["q", "C-c", "target", "SIGTERM", "SIGKILL", "SIGSEGV"])
def test_it_always_restores_the_terminal(terminal, looping, way):
    if way == "target":
        looping.kill()
        terminal.shows("Calls into")
    elif way.startswith("SIG"):
        os.kill(terminal.tracer(), getattr(signal, way))
    else:
        terminal.press(way)
    terminal.shows(
        "prompt:$" if way == "C-c" else "status 1" if way in ("SIGKILL", "SIGSEGV") else "status 0"
    )
    terminal.assert_restored()


def test_kernels_and_hostile_names(terminal, mock):
    target = tour.start(mock, 1000)
    terminal.top(f"-p {target.pid}")
    terminal.shows("hang|wait")
    harness.tell(target)
    terminal.tmux("resize-window", "-x", 170, "-y", 30)
    terminal.shows(r"</script><img .*é\\x1b\[31m")
    terminal.press("4", "Enter")
    terminal.shows(r"- void gemm<float>\(float\*\)\n.*launch  programs/tour.py:\d+")


def test_a_commands_output_waits_until_the_view_closes(terminal, tmp_path):
    (tmp_path / "job.py").write_text("""import os, time
print('HELLO', flush=True)
def nap():
    while os.path.exists(__file__): time.sleep(0.05)
nap(), print('BYE'), exit(7)
""")
    terminal.top(f"-- {harness.SYSTEM_PYTHON} {tmp_path}/job.py")
    terminal.shows("nap")
    assert "HELLO" not in terminal.text()
    terminal.press("q")
    terminal.shows("HELLO")
    (tmp_path / "job.py").unlink()
    terminal.shows(r"HELLO\n(.*\n)*BYE\nstatus 7")


def test_a_wide_scope_lists_each_process(terminal):
    spin = f"{harness.SYSTEM_PYTHON} -c 'while 1: pass' &"
    terminal.top("--all", f'unshare -pf --mount-proc sh -c "{spin} {spin} exec \\$0 \\$@"')
    terminal.shows(r"2 processes(.*\n)+ +PID.*\n +\d+ .*<module>.*\n +\d+ .*<module>")
    terminal.press("q")
    terminal.shows("status 0")


def test_without_a_terminal_it_says_what_to_use():
    result = harness.tool("top", "-p", os.getpid())
    assert result.returncode == 1 and "top needs a terminal" in result.stderr
