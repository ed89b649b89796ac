"""Options of the test run."""

import signal

import pytest


def pytest_addoption(parser):
    group = parser.getgroup("phantommap")
    group.addoption(
        "--port",
        help="Run only the tests that need no simulator, on the real board at this port. "
        "They move its actuators: take it off the limb.",
    )
    group.addoption("--array", help="That board's array: a built-in name or a board file.")
    group.addoption("--uf2", help="The MicroPython image for the tests marked rp2040.")
    group.addoption("--seed", type=int, default=0, help="The fault campaigns' first seed.")
    group.addoption("--seeds", type=int, default=1, help="How many seeds each campaign runs.")
    group.addoption("--long", action="store_true", help="Run the campaigns at their full size.")
    group.addoption("--whole-day", action="store_true", help="Run the 16 hours without jumps.")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if bool(config.getoption("--port")) != bool(config.getoption("--array")):
        raise pytest.UsageError("--port and --array go together: name the board and its array.")
    if config.getoption("--port") and config.getoption("numprocesses", None):
        raise pytest.UsageError("One board serves one test at a time. Leave out -n.")


def pytest_generate_tests(metafunc):
    if "campaign_seed" in metafunc.fixturenames:
        first = metafunc.config.getoption("--seed")
        seeds = range(first, first + metafunc.config.getoption("--seeds"))
        metafunc.parametrize("campaign_seed", seeds, ids="seed{}".format)


@pytest.fixture
def long_form(request):
    return request.config.getoption("--long")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--port"):
        others = [item for item in items if "target" not in item.fixturenames]
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if "target" in item.fixturenames]
