# Runs under MicroPython: boots the flashed firmware on virtual time, and does to it what a script says.
import binascii
import gc
import json
import os
import struct
import sys

from sensewalk_edge.simulation import flash
from sensewalk_edge.simulation.clock import SimulatedClock
from sensewalk_edge.simulation.machine import Machine, Reset

EPOCH_MS = 1_800_000_000_000  # the UTC at which true time starts
WRITE = "<QIH"  # a journal entry: true time, address, length (0 for an erase); then the bytes


class PowerOff(BaseException):
    pass


class Chip(flash.Flash):
    """Stalls for each erase, can fail, and can keep a journal of its writes."""

    def __init__(self, image, clock, journal=None, erase_stall_ms=80):
        super().__init__(image, lambda: clock.advance(1000 * erase_stall_ms))
        self.clock, self.journal, self.is_failing = clock, journal, False
        self.has_power = True

    def note(self, address, content):
        if self.journal:
            self.journal.write(struct.pack(WRITE, self.clock.true_us(), address, len(content)) + content)

    def writeblocks(self, block, buffer, offset=0):
        if self.is_failing or not self.has_power:
            return -5
        self.note(block * flash.BLOCK_BYTES + offset, buffer)
        return super().writeblocks(block, buffer, offset)

    def erase(self, block):
        if not self.has_power:
            return
        self.note(block * flash.BLOCK_BYTES, b"")
        super().erase(block)


class Script:
    """The firmware's console. Each step is [true seconds, action, arguments...]."""

    def __init__(self, steps, machine, chip):
        self.steps, self.machine, self.chip, self.clock = steps, machine, chip, machine.clock
        self.incoming = self.outgoing = b""
        self.requests = 0
        self.tied_at_us = None

    def Console(self):
        return self

    def is_ready(self):
        return True

    def read(self):
        incoming, self.incoming = self.incoming, b""
        if incoming == b"\x03":
            raise KeyboardInterrupt
        return incoming

    def write(self, piece):
        # Decoded as it comes, since the script shares the firmware's heap. A long line comes in pieces.
        self.outgoing += binascii.a2b_base64(piece[2:] if piece[:2] == b"\n#" else piece)
        if not piece.endswith(b"\r\n"):
            return
        message, self.outgoing = self.outgoing, b""
        if message[:1] == b"D":
            self.clock.advance(30_000)  # as long as a chunk takes over a quick radio link
            return
        fields = json.loads(message[5 : message.index(b"\n", 5)])
        if "tick" in fields:
            utc_ms = EPOCH_MS + self.tied_at_us // 1000
            self.ask("tie_clock", {"tick": fields["tick"], "utc_ms": utc_ms, "uncertainty_ms": 2})
        elif fields:
            print(json.dumps(fields))

    def wait(self, timeout_ms):
        if self.clock.true_us() >= self.steps[0][0] * 1e6:
            step = self.steps.pop(0)
            getattr(self, step[1])(*step[2:])
        elif not self.incoming:
            self.clock.advance(1000 * timeout_ms + 137)  # a real loop is never exactly on time

    def ask(self, op, fields):
        from sensewalk_edge.core.link import protocol

        self.requests += 1
        request = protocol.message(b"Q", struct.pack("<I", self.requests), dict(fields, op=op))
        self.incoming += protocol.SerialFraming(0).encode(request)

    def download(self):
        session = os.listdir("sessions")[0].split(".")[0]
        self.ask("read", {"session": session, "file": 1, "offset": 0, "end": 1 << 24, "chunk_bytes": 1174})

    def tie(self):
        self.tied_at_us = self.clock.true_us()
        self.ask("clock", {})

    def ctrl_c(self):
        self.incoming = b"\x03"

    def press(self, duration_ms):
        self.machine.press_button(duration_ms)

    def sensor(self, name, method, *arguments):
        getattr(self.machine.chips[name], method)(*arguments)

    def skin(self, conductance_us):
        self.machine.chips["eda"].signal = lambda _: conductance_us

    def stall(self, duration_ms):
        self.clock.advance(1000 * duration_ms)

    def fail_writes(self, is_failing):
        self.chip.is_failing = is_failing

    def look(self):
        machine = self.machine
        print(
            json.dumps(
                {
                    "blinks": machine.led_blinks,
                    "lit": machine.led_is_lit,
                    "unfed_us": machine.longest_unfed_us,
                }
            )
        )

    def repeat(self, times, every_s, steps):
        now_s = self.clock.true_us() / 1e6
        again = [[now_s + every_s, "repeat", times - 1, every_s, steps]] if times > 1 else []
        self.steps[:0] = [[now_s + step[0]] + step[1:] for step in steps] + again

    def power_off(self):
        raise PowerOff


class Board:
    """The stand-in modules. The flashed ones keep hold of them, so each boot sets them up again in place."""

    def __init__(self, options):
        self.options = options
        self.clock = SimulatedClock()
        self.machine = Machine(self.clock, b"1")
        self.script = Script([], self.machine, None)
        sys.modules.clear()
        sys.modules.update(
            {"machine": self.machine, "time": self.clock, "sensewalk_edge.wearable.console": self.script}
        )

    def run(self, chip, steps):
        self.clock.__init__(0, self.options.get("drift_ppm", 0))
        self.clock.advance(int(self.options.get("from_s", 0) * 1e6))
        self.machine.__init__(self.clock, b"1", self.options.get("rate_error", 0))
        self.machine.press_button(self.options.get("button_held_ms", 0))
        self.script.__init__(steps, self.machine, chip)
        flash.mount_as_root(chip, may_format=False)
        sys.modules["rp2"] = flash.Rp2(chip)
        from sensewalk_edge.wearable.boot import run

        try:
            run()
            print(json.dumps({"ended": "at the REPL"}))
        except Reset:
            print(json.dumps({"ended": "reset"}))
        except PowerOff:
            chip.has_power = False  # or the collector would flush a file that the cut left open


def main(image_path, options_json):
    options = json.loads(options_json)
    journal = open(options["journal"], "wb") if "journal" in options else None
    image = open(image_path, "r+b")
    board = Board(options)
    board.run(Chip(image, board.clock, journal, options.get("erase_stall_ms", 80)), options["steps"])


def print_statvfs(image_path):
    flash.mount_as_root(flash.Flash(open(image_path, "rb")), may_format=False)
    print(json.dumps(os.statvfs("/")))


class Rehearsal:
    """A file whose writes can be undone."""

    def __init__(self, file):
        self.file, self.seek, self.readinto = file, file.seek, file.readinto
        self.read, self.overwritten = file.read, []

    def write(self, content):
        address = self.file.tell()
        self.overwritten.append((address, self.file.read(len(content))))
        self.seek(address)
        self.file.write(content)

    def undo(self):
        while self.overwritten:
            address, content = self.overwritten.pop()
            self.seek(address)
            self.file.write(content)


def print_sessions(cut_s):
    print('{"files": {', end="")
    for number, name in enumerate(os.listdir("sessions")):
        print("," * bool(number) + json.dumps(name) + ': "', end="")
        with open("sessions/" + name, "rb") as file:
            while chunk := file.read(2048):
                sys.stdout.write(binascii.hexlify(chunk))
        print('"', end="")
    print('}, "cut_s": ' + str(cut_s) + "}")


def cut_at_every_write(image_path, journal_path, recover_s, steps_json="[]"):
    """Tear each write of the journal in turn, boot from what is left, and print the sessions' files."""
    image, journal = open(image_path, "r+b"), open(journal_path, "rb")
    rehearsal, board = Rehearsal(image), Board({})
    while entry := journal.read(struct.calcsize(WRITE)):
        time_us, address, length = struct.unpack(WRITE, entry)
        content = journal.read(length) if length else b"\xff" * flash.BLOCK_BYTES
        image.seek(address)
        rehearsal.write(content[: len(content) // 2])
        board.run(Chip(rehearsal, board.clock), json.loads(steps_json) + [[float(recover_s), "power_off"]])
        gc.threshold(-1)
        print_sessions(time_us / 1e6)
        rehearsal.undo()
        image.seek(address)
        image.write(content)
