"""What holds for every command."""

import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

import sensewalk as sw
from sensewalk.cli.app import app
from sensewalk.support.words import counted, size_text
from support.manual import ROOT


@pytest.fixture
def commands(cli):
    """By their words, such as "train motion"."""
    cli("--version")  # gathers them

    def leaves(command, words):
        if not hasattr(command, "commands"):
            return {" ".join(words): command}
        return {
            k: v for name, each in command.commands.items() for k, v in leaves(each, [*words, name]).items()
        }

    return leaves(typer.main.get_command(app), [])


def test_the_version(cli):
    assert cli("--version").out == f"sensewalk {version('sensewalk')}\n"


def test_help_follows_the_order_of_a_study(cli):
    text = cli("--help").out
    places = [
        re.search(rf"^\W+{name} ", text, re.MULTILINE).start()
        for name in ("demo", "init", "start", "sync", "export")
    ]
    assert places == sorted(places)


def test_every_option_is_explained_and_every_command_has_json(commands):
    for words, command in commands.items():
        assert command.help, words
        assert "--json" in command.params[-1].opts, words
        for parameter in command.params:
            assert parameter.help, (words, parameter.name)


# Each command with inputs that are empty or absent, since a result's name is refused before any is read.
RESULTS = {
    "train motion in.csv": {"-o": "onnx"},
    "train state in.csv": {"-o": "onnx"},
    "train arousal in.csv": {"-o": "onnx"},
    "live --replay in.csv --model in.onnx": {"-o": "csv"},
    "diagnose": {"-o": "json"},
    "report": {"-o": "html"},
    "fuse": {"-o": "csv", "--by-walk": "csv", "--by-stretch": "csv"},
    "analyze arousal in.csv": {"-o": "html"},
    "analyze events in.csv": {"-o": "html"},
    "analyze self-reports in.csv": {"-o": "html"},
    "analyze soundscape in.wav": {"-o": "html", "--save-model": "json", "--scores": "csv"},
    "analyze state in.csv": {"-o": "html", "--features": "csv", "--export": "onnx"},
    "places alphabet": {"-o": "html"},
    "places pick": {"-o": "csv"},
    "places train in --ratings in.csv": {"-o": "onnx"},
    "places predict in.onnx in": {"-o": "csv"},
    "places map in.onnx": {"-o": "html"},
    "places like in.jpg": {"-o": "csv"},
    "places join in.onnx": {"-o": "csv"},
    "export": {"-o": "gpx"},
    "supplement": {"-o": "gpkg"},
    "what-if": {"-o": "csv"},
    "classify in.csv": {"-o": "csv"},
    "activity in.csv": {"-o": "csv", "--epochs": "csv"},
    "eda in.csv": {"-o": "csv", "--windows": "csv", "--signal": "csv", "--figure": "png"},
    "heart in.csv": {"-o": "csv", "--beats": "csv"},
    "sound in.wav": {"-o": "csv", "--loudness": "csv"},
    "isovist in.osm in.csv": {"-o": "csv"},
    "streets in.osm in.csv": {"-o": "csv"},
}


def test_no_command_writes_a_result_over_a_studys_own_data(cli, commands, tmp_path, monkeypatch):
    with_output = {
        words for words, command in commands.items() if any("-o" in p.opts for p in command.params)
    }
    assert with_output == {re.split(r" in\b| --", line)[0] for line in RESULTS}
    monkeypatch.chdir(sw.init(tmp_path / "study").folder)
    (tmp_path / "study/in.wav").touch()
    for line, options in RESULTS.items():
        for option, suffix in options.items():
            refusal = cli(*line.split(), option, "labels.csv" if suffix == "csv" else f"raw/result.{suffix}")
            assert (refusal.code, "is reserved for" in refusal.err) == (1, True), (line, option, refusal.err)


def test_an_option_with_a_unit_is_spelled_with_it(commands):
    for words, command in commands.items():
        for parameter in command.params:
            if unit := re.search(r"_(s|m|hz|db|us|deg|ppm)$", parameter.name):
                assert parameter.opts[0].endswith(f"-{unit[1]}"), (words, parameter.opts)


def test_the_python_page_has_every_command_and_every_name(commands):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert {
        words for words in commands if f"`{words}`" not in page and not words.startswith("places")
    } == set()
    assert set(re.findall(r"\bsw\.(\w+)", page)) == set(dir(sw))
    assert all(getattr(sw, name) for name in dir(sw))


def test_the_manual_names_no_option_that_does_not_exist(commands):
    options = {name for each in commands.values() for p in each.params for name in p.opts + p.secondary_opts}
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("hardware/*.md")]:
        text = re.sub(r"`python benchmarks/[^`]*`", "", page.read_text(encoding="utf-8"))
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))
        assert named - {"--scheduler", "--help", "--version"} <= options, page.name


def test_any_name_can_be_printed_to_a_windows_pipe(tmp_path):
    command = [sys.executable, "-m", "sensewalk", "init", tmp_path / "Łódź"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Łódź" in done.stdout.decode()


def test_a_terminal_shows_that_a_command_works_and_ends_with_its_result(tmp_path):
    command = [sys.executable, "-m", "sensewalk", "init", tmp_path / "river"]
    terminal = os.environ | {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}
    said = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=terminal).stdout
    before, result = said.decode().split("Made the study")
    assert "Working" in before and "Working" not in result


def test_numbers_in_sentences():
    assert [counted(count, "walk") for count in (0, 1, 1200)] == ["0 walks", "1 walk", "1,200 walks"]
    assert [size_text(size) for size in (2**21, 2**25, 2**36)] == ["2,048 KB", "32 MB", "64.0 GB"]
