from pathlib import Path

from benchmarks.cells import cells, headline_footage
from benchmarks.summary import summarise


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="all cells, instead of a quick few")
    parser.addoption(
        "--clips",
        metavar="PATH",
        help="a folder of H.264 clips, or a pattern such as 'clips/yt_*', to loop to an hour",
    )


def pytest_generate_tests(metafunc):
    clips, full = [], metafunc.config.getoption("full")
    if option := metafunc.config.getoption("clips"):
        path = Path(option)
        clips = sorted(path.iterdir() if path.is_dir() else path.parent.glob(path.name))
        assert clips, f"no clips match {option}"
    if "cell" in metafunc.fixturenames:
        metafunc.parametrize("cell", cells(clips, full), ids=str, scope="module")
    if "footage" in metafunc.fixturenames:
        metafunc.parametrize("footage", headline_footage(clips, full), ids=str)


def pytest_benchmark_update_machine_info(machine_info):
    """Saved results describe the hardware, and do not name the machine."""
    del machine_info["node"]
    machine_info["cpu"] = {key: machine_info["cpu"].get(key) for key in ("brand_raw", "count")}


def pytest_terminal_summary(terminalreporter, config):
    results = [result.as_dict() for result in config._benchmarksession.benchmarks if result]
    for line in summarise(results):
        terminalreporter.write_line(line)
