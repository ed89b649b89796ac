"""Damaged, repeated and stale frames, and a noisy cable."""

import pytest

from phantommap.link.device import Touch
from phantommap.link.errors import LinkError
from phantommap.maps.files import write_map
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Site
from phantommap.session.mapping import estimate_map
from phantommap.session.record import read_session
from phantommap_protocol import messages
from phantommap_protocol.framing import NUMBER_MASK, encode

BATCH = 500
DURATION_MS = 400


def flipped(body, chance):
    for bit in chance.sample(range(8 * len(body)), chance.choice([1, 1, 2, 8])):
        body[bit // 8] ^= 1 << bit % 8


def dropped(body, chance):
    at = chance.randrange(len(body))
    del body[at : at + chance.randint(1, 3)]


def doubled(body, chance):
    at = chance.randrange(len(body))
    body.insert(at, body[at])


def cut(body, chance):
    del body[chance.randrange(len(body)) :]


def emptied(body, chance):
    body.clear()


def oversized(body, chance):
    body += bytes(byte or 1 for byte in chance.randbytes(chance.randint(150, 300)))


DAMAGE = (flipped, dropped, doubled, cut, emptied, oversized)


def request(touch):
    return messages.STIMULATE.request.pack(DURATION_MS, touch.pack())


def test_damaged_frames_move_nothing_and_the_next_good_one_works(rig, runtime, chance, long_form):
    rig = rig("hybrid-3x5", runtime)
    device, control, exchange = rig.device, rig.control, rig.device.line.exchange
    device.begin_session("wearer")
    old_token = exchange.token
    device.line.greet()
    device.begin_session("wearer")
    # Under Unix MicroPython every byte is a call to another process.
    quick, long = (5_000, 1_000_000) if runtime == "cpython" else (500, 20_000)
    total = long if long_form else quick

    for sent in range(0, total, BATCH):
        actuator, modality = chance.randrange(15), chance.choice(rig.board.modalities)
        touch = Touch(Site(*divmod(actuator, 5), 1, 1), modality, 200)
        # Whole, each of these would be obeyed.
        frames = []
        for _ in range(BATCH):
            body = bytearray(exchange.next_frame(messages.STIMULATE, request(touch))[1:-1])
            chance.choices(DAMAGE, [8, 4, 3, 3, 1, 1])[0](body, chance)
            frames.append(b"\0" + body + b"\0" * chance.randrange(2))
        stale = encode(
            messages.STIMULATE.kind, old_token, chance.randint(0, NUMBER_MASK), request(touch)
        )
        for frame in [*frames, stale]:
            device.line.write(frame)
        while control.sleep(0.05) or rig.simulated.bench.usb.to_board:
            pass
        assert device.status().released and not control.take_contacts(), sent

        good = exchange.next_frame(messages.STIMULATE, request(touch))
        device.line.write(frames[-1].rstrip(b"\0") + good)
        control.sleep(1)
        assert [(c.actuator, c.modality) for c in control.take_contacts()] == [(actuator, modality)]
        device.line.write(good)  # as the latest request, and then as an older one
        assert device.status().released
        device.line.write(good)
        control.sleep(0.2)
        assert not control.take_contacts(), sent
    assert device.status().corrupt > 0.9 * total


def test_a_lost_reply_never_repeats_or_lengthens_a_touch(rig, runtime, chance, rounds):
    rig = rig("servo-4x6", runtime)
    rig.device.begin_session("wearer")
    rig.control.set_link_noise(0.03, chance.randrange(1000))
    for number in range(4 * len(rounds)):
        rig.device.stimulate([Touch(Site(*divmod(number % 24, 6), 1, 1), "pressure", 200)], 300)
        rig.device.wait_released()
        (contact,) = rig.control.take_contacts()
        assert contact.actuator == number % 24 and contact.duration_s < 0.34
    assert rig.device.status().repeated and rig.device.line.exchange.counters.retries


def test_a_request_that_a_reset_leaves_in_doubt_is_not_sent_again(rig, runtime):
    rig = rig("servo-4x6", runtime)
    usb = rig.simulated.bench.usb
    rig.device.begin_session("wearer")
    rig.control.set_host_reading(False)

    def reset():
        usb.to_host.clear()
        usb.host_reading = True
        rig.control.reset()

    rig.simulated.when(rig.control.touching, reset)
    with pytest.raises(LinkError, match="was reset, or another program"):
        rig.device.stimulate([Touch(Site(0, 0, 1, 1), "pressure", 200)], 1000)
    rig.device.wait_released()
    assert len(rig.control.take_contacts()) == 1


def test_a_noisy_cable_gives_the_clean_sessions_map(
    simulate, attach, cli, tmp_path, campaign_seed, long_form
):
    write_map(tmp_path / "truth.npy", generate_map(campaign_seed))
    options = "--participant", "truth.npy", "--answers", 100, "--seed", 1
    trials, maps, traffic = [], [], []
    for rate in 0, 0.001:
        simulated = simulate("dense", "micropython" if rate and long_form else "cpython")
        simulated.control.set_link_noise(rate, campaign_seed)
        (path := tmp_path / f"noise-{rate}" / "s.jsonl").parent.mkdir()
        cli("calibrate", path, "--port", simulated.port, *options)
        session = read_session(path)
        trials.append([(trial.sites, trial.answer) for trial in session.trials])
        maps.append(estimate_map(session).labels.tolist())
        simulated.control.set_link_noise(0)
        status = attach(simulated).device.status()
        traffic.append((status.frames, status.corrupt, status.repeated))
    print(f"frames, corrupt and repeated, when clean and when noisy: {traffic}")
    assert traffic[0] != traffic[1]
    assert trials[0] == trials[1] and maps[0] == maps[1]
