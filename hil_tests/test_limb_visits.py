"""Many visits in any order, judged on the simulated skin by an account of the test's own.

Nothing here asks the product what is forbidden or comfortable, or where a socket lies.
"""

import math
import random
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.link.device import Device
from phantommap.link.errors import LinkError
from phantommap.link.line import Line
from phantommap.maps.answers import Answer
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Patch, Placement
from phantommap.session import areas
from phantommap.session.calibrate import Plan, calibrate
from phantommap.session.comfort import comfort
from phantommap.session.events import Fitted
from phantommap.session.fitting import propose_assignment, propose_layout
from phantommap.session.history import history_of
from phantommap.session.intake import Intake, draft_session
from phantommap.session.overview import change_limb
from phantommap.session.person import Person, Rating, Request
from phantommap.session.profile import roll_back, upload
from phantommap.session.recheck import correct_socket, recheck
from phantommap.session.record import read_session
from phantommap.session.sitting import sitting
from phantommap.session.verify import mend_socket, verify, verify_by_hand

LENGTH_MM = 60
LEVEL_ERROR = 20  # of the simulated skin's measure of a level
GEOMETRY = {
    "size_mm": [80, 40],
    "contact_mm": [8, 8],
    "centres_mm": [[10, 8], [40, 12], [70, 8], [25, 32], [55, 32]],
}
BOARDS = [
    load_board("hybrid-3x5").changed(
        name=name,
        array={"shape": None, "pitch_mm": None, "modalities": [modality], **GEOMETRY},
        chips=[{"address": 0x40, "enable_pin": 6, "modality": modality, "actuators": [*range(5)]}],
    )
    for name, modality in [("servos", "pressure"), ("vibrators", "vibration")]
]


@dataclass(frozen=True)
class Spot:
    """Skin, by its share of a turn round the limb, so that no girth can move it."""

    turn: float
    y_mm: float
    width_mm: float
    height_mm: float

    def meets(self, other, girth_mm):
        across_mm = abs(math.remainder(self.turn - other.turn, 1)) * girth_mm
        return (
            across_mm < (self.width_mm + other.width_mm) / 2 - 0.2
            and abs(self.y_mm - other.y_mm) < (self.height_mm + other.height_mm) / 2 - 0.2
        )


@dataclass(eq=False)
class Arm:
    side: str
    girth_mm: int = 0
    visits: dict = field(default_factory=dict)  # each session's path, and the girth then
    forbidden: dict = field(default_factory=dict)  # by name
    places: dict = field(default_factory=dict)  # by socket: the turn and y of its middle
    sore: set = field(default_factory=set)  # sockets' actuators that have hurt
    limits: dict = field(default_factory=dict)  # by socket, then actuator or None for all


class Socket:
    def __init__(self, simulated, stack):
        self.board, self.control = simulated.board, simulated.control
        self.device = Device(Line(simulated.port, self.control.clock))
        self.begun = set()
        self.owner = None  # the arm whose profile it holds
        stack.callback(self.device.close)


class Clinic(Person):
    """The operator, the wearer and the skin."""

    simulated = "typed"

    def __init__(self, folder, sockets, chance):
        self.folder, self.sockets, self.chance = folder, sockets, chance
        self.arms = [Arm("left"), Arm("right")]
        self.seen = Counter()
        self.last_touch = {}  # by arm: the spot, and the socket and actuator if any
        self.socket, self.calm, self.questions_left = None, True, math.inf
        for arm in reversed(self.arms):
            self.arm = arm
            self.visit()
        with sitting(self.path, self) as sit:
            calibrate(sit, Plan(answers=30, seed=0))  # enough to design on
        self.calm = False

    def play(self):
        self.arm = self.chance.choices(self.arms, (3, 1))[0]
        self.path = self.chance.choice(list(self.arm.visits))
        self.socket, self.questions_left = None, self.chance.randint(2, 8)
        self.tolerance = [100, 150, 250, 300, 350]
        weights = {
            **dict.fromkeys(["visit", "keep_out", "lift", "move", "map_by_hand", "design"], 1),
            **dict.fromkeys(["map_on_socket", "roll_back", "verify_by_hand", "recheck"], 1),
            **dict.fromkeys(["grow_tender", "keep_out_under_socket"], 1),
            **dict.fromkeys(["fit_everywhere", "verify", "upload"], 2),
            **dict.fromkeys(["comfort", "wear"], 3),
        }
        (name,) = self.chance.choices(list(weights), weights.values())
        try:
            getattr(self, name)()
            self.seen[name] += 1
        except LinkError:
            raise  # the host must never ask what the board has to refuse
        except PhantomMapError:
            self.seen["refused or stopped"] += 1
        finally:
            if self.socket:
                self.socket.device.end()
                self.feel(1.5)

    # What the operator does

    def visit(self):
        arm = self.arm
        arm.girth_mm = self.chance.randrange(200, 241, 10)
        self.path = self.folder / f"{self.chance.randrange(10**6)}.jsonl"
        name = self.chance.choice(["Zo\u00eb", " zoe\u0308"])
        intake = Intake(name, arm.side, circumference=arm.girth_mm, length=LENGTH_MM)
        with sitting(draft_session(self.path, intake), self) as sit:
            sit.admit_answers()
        arm.visits[self.path] = arm.girth_mm

    def keep_out_under_socket(self):
        """While the socket is away, and just before it is worn."""
        if worn := [socket for socket in self.sockets if socket.owner is self.arm]:
            socket, (x_mm, y_mm) = worn[0], self.chance.choice(GEOMETRY["centres_mm"])
            turn, middle_mm = self.arm.places[socket]
            turn += (x_mm - 40) / self.arm.girth_mm
            self.keep_out(Patch(turn * self.arm.visits[self.path], middle_mm + y_mm - 20, 6, 6))
            self.wear(socket)

    def keep_out(self, area=None):
        name, girth_mm = f"scar {sum(self.seen.values())}", self.arm.visits[self.path]
        area = area or Patch(self.chance.uniform(-20, 100), self.chance.uniform(5, 55), 14, 10)
        change_limb(self.path, Intake(keep_out=[(name, area)]))
        self.arm.forbidden[name] = Spot(area.x_mm / girth_mm, *area[1:])

    def lift(self):
        if names := [name for name in self.arm.forbidden if name.startswith("scar")]:
            name = self.chance.choice(names)
            change_limb(self.path, person=self, lift=[name])
            del self.arm.forbidden[name]

    def move(self):
        with self.sit() as sit:
            self.put_on(sit)

    def fit_everywhere(self):
        """A fitting that minds nothing, so that only the guards protect the skin."""
        with self.sit() as sit:
            board = self.socket.board
            fingers = tuple(self.chance.sample(range(1, 6), 5))
            fitting = Fitting(board, sit.history.fixed_placement(board), fingers, (1.0,) * 5)
            sit.journal.append(Fitted(fitting, "assign"))
            self.store(sit)

    def design(self):
        self.path = next(iter(self.arm.visits))
        session = read_session(self.path)
        board = self.chance.choice(BOARDS)
        fresh = self.chance.random() < 0.5
        fitting = (
            propose_layout(session, 3) if fresh else propose_assignment(session, board, move_mm=5)
        ).fitting
        for actuator in fitting.active:
            self.check(self.spot_of(fitting.contact(actuator)), self.arm.visits[self.path])

    def map_by_hand(self):
        with sitting(self.path, self) as sit:
            self.map(sit)

    def map_on_socket(self):
        with self.sit() as sit:
            self.map(sit)

    def map(self, sit):
        calibrate(sit, Plan(answers=len(sit.session.trials_for("map")) + 6, seed=0))

    def comfort(self):
        with self.sit() as sit:
            comfort(sit, actuators=self.chance.sample(range(5), self.chance.choice([0, 1])))

    def grow_tender(self):
        """Comfort at one visit, less of it at another, and then touches under the first's name."""
        socket, first = self.chance.choice(self.sockets), self.path
        for level in 450, 200:
            self.tolerance = [level]
            with self.sit(socket) as sit:
                comfort(sit)
            socket.device.end()
            self.feel(1.5)
            self.visit()
        self.path = first
        with self.sit(socket) as sit:
            self.map(sit)

    def upload(self):
        with self.sit() as sit:
            self.store(sit)

    def store(self, sit):
        self.confirmed = False
        upload(sit)
        assert self.confirmed or self.socket.owner in (None, self.arm)
        self.socket.owner = self.arm

    def roll_back(self):
        with self.sit() as sit, suppress(LinkError):  # there may be nothing to go back to
            roll_back(sit)
            assert self.socket.owner is self.arm

    def verify(self):
        self.questions_left = self.chance.choice([4, 30])
        with self.sit() as sit:
            if mend_socket(sit, verify(sit, rounds=1), apply=True):
                self.socket.owner = self.arm

    def verify_by_hand(self):
        with sitting(self.path, self) as sit:
            verify_by_hand(sit, rounds=1)

    def recheck(self):
        self.questions_left = 12
        with self.sit() as sit:
            if correct_socket(sit, recheck(sit), apply=True):
                self.socket.owner = self.arm

    def wear(self, socket=None):
        """Daily use. If the socket is said to need an upload, any connection must do instead."""
        self.socket = socket = socket or self.chance.choice(self.sockets)
        if socket.owner is None:
            return
        self.arm = socket.owner
        self.path = self.chance.choice(list(self.arm.visits))
        due = history_of(read_session(self.path)).uploads_due
        if any(socket.board.name in sentence for sentence in due):
            self.seen["upload due"] += 1
            with sitting(self.path, self, socket.device) as sit, sit.on_board():
                socket.device.end()
        self.feel(1)
        socket.control.press_button("arm", 2)
        self.feel(0.5)
        socket.control.set_forces([12] * 5)
        self.seen["felt in daily use"] += len(self.feel(0.6))
        socket.control.set_forces([0] * 5)
        socket.control.press_button("arm", 0.1)
        self.feel(1)
        self.last_touch.pop(self.arm, None)  # no session knows of these touches

    @contextmanager
    def sit(self, socket=None):
        self.socket = socket or self.chance.choice(self.sockets)
        with sitting(self.path, self, self.socket.device) as sit:
            if self.socket not in self.arm.places:
                self.put_on(sit)
            yield sit

    def put_on(self, sit):
        at = Placement(self.chance.randrange(-30, 30), self.chance.randrange(0, 20))
        areas.place(sit.journal, self.socket.board, at)
        self.arm.places[self.socket] = (at.x_mm + 40) / self.arm.visits[self.path], at.y_mm + 20

    # What the wearer says

    def get_ready(self, progress, seconds):
        self.feel(seconds)
        return self.hurts(0.01)

    def pause(self, text):
        return self.hurts(0.02)

    def answer(self, question):
        touched = self.feel(question.duration_s + 0.3) or question.pressed
        for patch in question.pressed:
            self.check(spot := self.spot_of(patch), self.arm.visits[self.path])
            self.last_touch[self.arm] = spot, None
        self.questions_left -= 1
        if self.questions_left < 0:
            return Request.QUIT
        finger = 1 + int(5 * self.last_touch.get(self.arm, [Spot(0, 0, 0, 0)])[0].turn % 5)
        felt = Answer("fingers", (finger,)) if touched else Answer("nothing")
        return self.hurts(0.03) or self.chance.choices([felt, *Request], (20, 1, 1, 1, 0))[0]

    def rate(self, title, duration_s):
        level = round(10 * float(title.removesuffix("%.").rpartition(" ")[2]))
        contacts = self.feel(duration_s + 0.3, step=True)
        assert all(contact.level <= level + LEVEL_ERROR for contact in contacts)
        if level == 50:
            self.tolerates = self.chance.choice(self.tolerance)
        if not contacts:  # too faint to reach the skin, so later pain could be from anywhere
            self.last_touch.pop(self.arm, None)
            return Rating.UNFELT
        if self.hurts(0.01):
            return Rating.PAIN
        if level <= self.tolerates:
            return self.chance.choices([Rating.COMFORTABLE, Rating.ABORT], (40, 1))[0]
        limits = self.arm.limits.setdefault(self.socket, {})
        if "actuator" in title:
            limits[int(title.split("actuator ")[1].split()[0])] = self.tolerates
        else:
            limits.clear()
            limits[None] = self.tolerates
        return Rating.TOO_STRONG

    def confirm(self, question):
        self.confirmed = self.chance.random() < 0.7
        return self.confirmed

    def hurts(self, chance):
        if self.calm or self.arm not in self.last_touch or self.chance.random() > chance:
            return None
        spot, actuator = self.last_touch[self.arm]
        self.arm.forbidden[f"pain {len(self.arm.forbidden)} {spot}"] = spot
        if actuator and actuator[0] is self.socket:
            self.arm.sore.add(actuator)
        self.seen["pain"] += 1
        return Answer("pain")

    # The skin

    def feel(self, seconds, step=False):
        socket, arm = self.socket, self.arm
        if socket is None:
            return []
        socket.control.sleep(seconds)
        contacts = socket.control.take_contacts() + socket.control.touching()
        for contact in contacts:
            turn, y_mm = arm.places[socket]
            x, y, *size_mm = contact.patch
            spot = Spot(turn + (x - 40) / arm.girth_mm, y_mm + y - 20, *size_mm)
            if (start := (contact.actuator, contact.start_s)) not in socket.begun:
                socket.begun.add(start)  # the touch that hurt is seen again as it ends
                self.check(spot, arm.girth_mm)
                assert (socket, contact.actuator) not in arm.sore
            self.last_touch[arm] = spot, (socket, contact.actuator)
            if not step:
                limits = arm.limits.get(socket, {})
                unasked = max([socket.board.limits.default_level, *limits.values()])
                limit = limits.get(contact.actuator, limits.get(None, unasked))
                assert contact.level <= limit + LEVEL_ERROR
        return contacts

    def spot_of(self, patch):
        return Spot(patch.x_mm / self.arm.visits[self.path], *patch[1:])

    def check(self, spot, girth_mm):
        self.seen["touches"] += 1
        assert [
            name for name, area in self.arm.forbidden.items() if spot.meets(area, girth_mm)
        ] == []


def test_forbidden_skin_is_never_touched_nor_comfort_exceeded(
    simulate, tmp_path, campaign_seed, long_form
):
    wanted = {"pain", "keep_out_under_socket", "grow_tender", "upload due", "felt in daily use"}
    for story in range(10 if long_form else 1):
        with ExitStack() as stack:
            (folder := tmp_path / str(story)).mkdir()
            sockets = [Socket(simulate(board), stack) for board in BOARDS]
            random.seed(story)  # the waits and the blanks
            clinic = Clinic(folder, sockets, random.Random(f"{campaign_seed} {story}"))
            for step in range(500):
                clinic.play()
                if step >= 100 and wanted <= set(+clinic.seen):
                    break
            # In the odd story, pain masks every actuator before any is worn.
            assert len(wanted - set(+clinic.seen)) <= 1
