"""The power fails while the firmware is being installed."""

import pytest

from phantommap.link import flashing
from phantommap.link.errors import LinkError
from phantommap.link.line import Line
from phantommap.link.repl import open_repl
from phantommap_protocol.codes import ProfileState
from phantommap_protocol.records import CONFIG_FILE, PROFILE_FILE


def flash(simulated):
    """As the command does, without the cost of a process for each cut."""
    control = simulated.control
    line = Line(simulated.port, control.clock, control.port, seed=0)
    try:
        flashing.reach_repl(line)
        with open_repl(line) as repl:
            flashing.install(repl, simulated.board, False, lambda *progress: None)
        return flashing.await_firmware(line, simulated.board).status()
    finally:
        line.close()


def firmware(control):
    paths = [path for path in control.files() if path.endswith(("py", ".json"))]
    return {path: control.read_file(f"/{path}") for path in paths}


def cut_flashing(simulated, operations):
    """Cut `flash` short at the chosen flash operations. Yields after each cut, switched on."""
    control, memory = simulated.control, simulated.bench.flash.memory
    before, first = bytes(memory), control.flash_operations()
    old = firmware(control)
    flash(simulated)
    new = firmware(control)
    chosen = operations(range(1, control.flash_operations() - first + 1))
    print(f"{len(chosen)} cuts")
    for operation in chosen:
        control.power_off()
        memory[:] = before
        control.power_on()
        control.cut_power_at_flash_operation(operation)
        simulated.when(lambda: not control.powered(), control.unplug)
        with pytest.raises(LinkError, match="again"):
            flash(simulated)
        assert "main.py" not in control.files() or firmware(control) in (old, new), operation
        control.plug()
        control.power_on()
        yield operation


def test_a_cut_update_moves_nothing_and_keeps_the_profile(rig, runtime, chance, long_form):
    rig = rig("hybrid-3x5", runtime)
    rig.fit(250)
    rig.device.line.close()
    flash(rig.simulated)  # so that the update is a few files, and every cut can be tried
    control = rig.control
    profile = control.read_file(PROFILE_FILE)
    control.write_file(CONFIG_FILE, control.read_file(CONFIG_FILE) + b" ")
    control.write_file("/lib/phantommap_firmware/retired.py", b"pass")
    module = "/" + next(path for path in control.files() if "phantommap_firmware/__init__" in path)
    control.write_file(module, control.read_file(module) + b"\n")
    control.take_contacts()
    control.set_forces([8] * 5)

    for operation in cut_flashing(
        rig.simulated, lambda ops: ops if long_form else chance.sample(ops, 3)
    ):
        control.sleep(1)
        assert flash(rig.simulated).profile == ProfileState.VALID, operation
        assert not control.take_contacts(), operation
        assert "retired" not in str(control.files()), operation
        assert control.read_file(PROFILE_FILE) == profile, operation


def test_a_cut_first_installation_is_finished_by_another(simulate, runtime, chance, long_form):
    simulated = simulate("matrix-8x8", runtime, bare=True)
    for operation in cut_flashing(
        simulated, lambda ops: chance.sample(ops, 40 if long_form else 1)
    ):
        simulated.control.sleep(1)
        assert flash(simulated).released, operation
        assert not simulated.control.take_contacts(), operation


def test_a_host_that_vanishes_in_mid_file_is_followed_by_one_that_finishes(
    simulate, runtime, chance
):
    simulated = simulate("matrix-8x8", runtime, bare=True)
    control = simulated.control
    operation = control.flash_operations() + chance.randint(20, 100)

    def vanish():
        raise KeyboardInterrupt

    simulated.when(lambda: control.flash_operations() >= operation, vanish)
    with pytest.raises(KeyboardInterrupt):
        flash(simulated)
    assert "main.py" not in control.files()
    assert flash(simulated).released
    assert not control.take_contacts()
