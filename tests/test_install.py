"""The package, a clone, the man page and the completion, as a new user meets them."""

import json
import re

import pytest

import harness

ROOT = harness.TESTS.parent


def succeed(*command, **options):
    result = harness.run(command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_traces(program, folder):
    source = "def leaf(): pass\nfor _ in range(1234): leaf()"
    succeed(
        program,
        "-o",
        "a.json",
        "-o",
        "a.html",
        "--",
        harness.SYSTEM_PYTHON,
        "-c",
        source,
        cwd=folder,
    )
    assert harness.Report(json.loads((folder / "a.json").read_text())).calls("leaf") == 1234
    assert "flamegraph" in (folder / "a.html").read_text()


def test_a_clone_builds_installs_and_makes_a_package_that_dpkg_accepts(tmp_path):
    """It is of the last commit, so a file that was never added fails here."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    clone, staged = tmp_path / "clone", tmp_path / "staged here"
    succeed("git", "-c", "safe.directory=*", "clone", "--quiet", f"file://{ROOT}", clone)
    places = [f"DESTDIR={staged}", "PREFIX=/opt/x"]
    succeed("make", "-j2", "CFLAGS=-O0", "install", *places, cwd=clone)
    succeed("make", "deb", cwd=clone)
    (package,) = clone.glob("build/*.deb")
    package = package.rename(tmp_path / package.name)
    moved = clone.rename(tmp_path / "moved")
    assert_traces(staged / "opt/x/bin/pybpftrace", tmp_path)
    assert len([path for path in staged.rglob("*") if path.is_file()]) == 3
    succeed("make", "uninstall", *places, cwd=moved)
    assert [path for path in staged.rglob("*") if path.is_file()] == []

    # A copy of dpkg's database checks the dependencies, and leaves this machine as it is.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    succeed("cp", "/var/lib/dpkg/status", root / "var/lib/dpkg")
    succeed("dpkg", f"--root={root}", "--no-triggers", "--install", package)
    assert "libbpf1" in succeed("dpkg-deb", "--field", package, "Depends")
    assert_traces(root / "usr/bin/pybpftrace", root)
    assert (root / "usr/share/man/man1/pybpftrace.1.gz").exists()


def options_in_help():
    return set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", harness.tool("--help").stdout, re.M))


def formats():
    return set(re.search("choose from (.*)", harness.tool("--format", "?").stderr)[1].split(", "))


def test_the_man_page_and_the_manual_have_every_option_and_format():
    result = harness.run(
        ["man", "--warnings", "-l", ROOT / "docs/pybpftrace.1"], env={"MANWIDTH": "500"}
    )
    assert result.stderr == ""
    assert set(re.findall(r"--[a-z-]+", result.stdout)) == options_in_help()
    assert all(name in result.stdout for name in formats())
    manual = (ROOT / "docs/usage.md").read_text()
    assert {option for option in options_in_help() if option not in manual} == {
        "--help",
        "--usage",
        "--version",
    }


def complete(line, folder):
    script = f"""source /usr/share/bash-completion/bash_completion; source {ROOT}/tools/package/completion.bash
    compopt() {{ :; }}
    COMP_LINE="$0 $1"; COMP_POINT=${{#COMP_LINE}}; COMP_WORDS=($COMP_LINE); [[ $1 == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _pybpftrace; echo "${{COMPREPLY[@]}}" """
    return set(succeed("bash", "-c", script, harness.TOOL, line, cwd=folder).split())


def test_completion(tmp_path):
    (tmp_path / "run.pbt").touch(), (tmp_path / "run.txt").touch()
    target = harness.start_source("")
    assert complete("d", tmp_path) == {"diff", "doctor"}
    assert complete("--", tmp_path) == options_in_help()
    assert complete("doctor --v", tmp_path) == {"--verbose", "--version"}
    assert complete("--format ", tmp_path) == formats()
    assert complete("report r", tmp_path) == {"run.pbt"}
    assert complete("--rate ", tmp_path) == set()
    assert str(target.pid) in complete("top -p ", tmp_path)
    assert "uname" in complete("-d 1 -- unam", tmp_path)
