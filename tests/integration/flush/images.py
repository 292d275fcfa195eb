"""Writes images by hand, from the description in docs/formats.md and without the recorder."""
import ctypes
import pathlib
from ctypes import c_char, c_int64, c_uint8 as u8, c_uint32 as u32, c_uint64 as u64

RECORDING, FINISHED, DIED, SNAPSHOT = range(4)
OCCURRENCE, CLASS, DEPTH, DURATION = range(4)
SAMPLE, FUNCTION, OPENMP, USER, MPI_OTHER, MPI_P2P, MPI_COLLECTIVE = range(1, 8)
CALL, MARKER, COUNTER, DETAIL = range(1, 5)
MESSAGE_ROW, METRIC_ROW, MARKER_ROW, NO_STREAM, PINNED_ROW, CALL_ROW = 0, 4, 5, 6, 8, 9
PEER, TAG, BYTES, POLLS, CALLER, MPI_CALLS, MPI_TIME = range(7)
USER_HOOK = 1 << 2

BASE = 0x7f0000000000
BIN_SIZE = 256
START = 1000  # the tick, and with TICK_NS the time, at which an image starts
TICK_NS = 4


def struct(**fields):
    return type("Struct", (ctypes.LittleEndianStructure,), {"_fields_": list(fields.items())})


Point = struct(ticks=u64, ns=u64)
Offset = struct(ns=u64, offset=c_int64, error=u64)
Step = struct(time=u64, bins=u32, strategy=u8, stream=u8, value=u8)
Header = struct(
    magic=c_char * 8, version=u32, state=u32, base=u64, size=u64, budget=u64, tables_size=u32,
    tables_used=u32, bin_size=u32, bin_count=u32, bins_used=u32, classes=u8, levels=u8,
    band_fold=u8, pad=u8, cut_band=u8, cut_levels=u8, closed_classes=u8, pad2=u8 * 5,
    stream_band=u8 * 8, full_time=u64, job=u64, end_time=u64, rank=u32, ranks=u32, pid=u32,
    signal=u32, hooks=u32, own_resolution=u32, host=u32, program=u32, command=u32, output=u32,
    policy=u32, place=u32, source=u32, latest=u32, start=Point, later=Point * 2, realtime=u64,
    offsets=Offset * 2, domain=c_char * 48, threads=u32, regions=u32, modules=u32, notes=u32,
    thread_count=u32, region_count=u32, sections=u32 * 16, limits=u64 * 16, step_count=u32,
    reserved=u32 * 15, steps=Step * 256)
Region = struct(next=u32, chain=u32, id=u32, name=u32, file=u32, line=u32, module=u32, class_=u8,
                role=u8, activity=u8, flags=u8, address=u64, untimed=u64, throttle=u32,
                private=u32 * 3)
Path = struct(key=u64, parent=u32, chain=u32, calls=u64, inclusive=u64, exclusive=u64, context=u32,
              region=u32, next=u32, private=u32 * 2, flags=u8)
Frame = struct(parent=u64, path=u64, start=u64, private=u64 * 5)
Thread = struct(top=u64, now=u64, next=u32, paths=u32, index=u32, tid=u32, first_time=u64,
                ended_time=u64, owners=u32, kind=u32, companion=u32, selective=u32,
                name=c_char * 16)
Throttle = struct(reserved=u32 * 2, call_ps=u32, more_reserved=u32 * 5, muted_ps=u32,
                  entries=u32, budget_ppm=u64, waited_ns=u64, upkeep_ns=u64)
Throttled = struct(next=u32, region=u32, missed_calls=u64, missed_ns=u64, period_count=u32,
                   by_rule=u8 * 2, unpatched=u8, periods=u64 * 6)
Estimates = struct(entries=u32, stalls=u32, stall_count=u32, reserved=u32)
Estimate = struct(next=u32, region=u32, calls_error=u64, error_ns=u64, own_ns=u64, sampled_ns=u64,
                  stalls=u64 * 3, holders=u32 * 4, held_ns=u64 * 4)
Signal = struct(time=u64, address=u64, number=u32, code=ctypes.c_int32, sender=u32, flags=u32,
                sender_name=c_char * 16)
Ending = struct(cause=ctypes.c_uint16, provisional=ctypes.c_uint16, status=ctypes.c_int32, tid=u32,
                words=u32, time=u64, pc=u64, signal=Signal)


def leb128(value):
    return bytes([value & 127 | 128]) + leb128(value >> 7) if value > 127 else bytes([value])


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


class Image:
    """Times count from the image's start, in ticks. Further arguments set fields of the header."""

    def __init__(self, end, host="n1", place="", tick_ns=TICK_NS, boot_ns=0, tables=16384,
                 **fields):
        self.tables = bytearray(tables)
        self.used = ctypes.sizeof(Header)
        self.bins, self.open_bins, self.regions, self.threads = [], {}, {}, []
        self.header = Header.from_buffer(self.tables)
        defaults = dict(
            magic=b"TRACEFIT", version=1, state=FINISHED, base=BASE, budget=1 << 20,
            tables_size=tables, bin_size=BIN_SIZE, classes=1, levels=1, cut_levels=1, job=0xabc,
            end_time=START + end, pid=100, hooks=USER_HOOK, host=self.text(host),
            program=self.text("demo"), command=self.text("demo -x"), policy=self.text("duration"),
            place=self.text(place), source=1, start=Point(START, boot_ns + START * tick_ns),
            realtime=10**18, domain=host.encode())
        for name, value in {**defaults, **fields}.items():
            setattr(self.header, name, value)
        self.header.later[0] = Point(START + end, boot_ns + (START + end) * tick_ns)
        self.main = self.thread()

    def allocate(self, size):
        ref = (self.used + 7) // 8 * 8
        self.used = ref + size
        assert self.used <= len(self.tables)
        return ref

    def text(self, text):
        data = text if isinstance(text, bytes) else text.encode()
        ref = self.allocate(len(data) + 1)
        self.tables[ref:ref + len(data)] = data
        return ref

    def entry(self, kind, **fields):
        ref = self.allocate(ctypes.sizeof(kind))
        entry = kind.from_buffer(self.tables, ref)
        entry.ref = ref
        for name, value in fields.items():
            setattr(entry, name, value)
        return entry

    def region(self, name, class_=FUNCTION, **fields):
        key = (name, SAMPLE) if class_ == SAMPLE else name
        if key not in self.regions:
            self.regions[key] = self.entry(Region, next=self.header.regions, id=len(self.regions),
                                           name=self.text(name), class_=class_, **fields)
            self.header.regions = self.regions[key].ref
            self.header.region_count += 1
        return self.regions[key]

    def section(self, number, kind):
        self.header.sections[number] = self.header.sections[number] or self.entry(kind).ref
        return kind.from_buffer(self.tables, self.header.sections[number])

    def throttle(self, name, calls, ticks, own, holder=None):
        """What a function missed, with no error. Samples found its `own` ticks in `holder`."""
        region = self.region(name)
        throttling, estimates = self.section(4, Throttle), self.section(9, Estimates)
        region.flags |= 1
        region.throttle = throttling.entries = self.entry(
            Throttled, next=throttling.entries, region=region.ref, missed_calls=calls,
            missed_ns=ticks * TICK_NS, period_count=1).ref
        entry = self.entry(Estimate, next=estimates.entries, region=region.ref,
                           own_ns=own * TICK_NS)
        estimates.entries = entry.ref
        if holder:
            entry.holders[0], entry.held_ns[0] = self.region(holder).ref, entry.own_ns

    def note(self, text):
        ref = self.text(b"next" + text.encode())
        self.tables[ref:ref + 4] = self.header.notes.to_bytes(4, "little")
        self.header.notes = ref

    def step(self, time, strategy, value, stream=NO_STREAM, bins=100):
        step = Step(START + time, bins, strategy, stream, value)
        self.header.steps[self.header.step_count] = step
        self.header.step_count += 1

    def thread(self, name=b""):
        self.threads.append(Recorder(self, len(self.threads), name))
        return self.threads[-1]

    def record(self, thread, row, band, kind, start, end, *fields):
        start, end, partition = START + start, START + end, row * 64 + band
        for _ in range(2):
            if (thread, partition) not in self.open_bins:
                self.bins.append(bytearray(
                    bytes(4) + thread.to_bytes(2, "little") + partition.to_bytes(2, "little") +
                    end.to_bytes(8, "little") + len(self.bins).to_bytes(4, "little")))
                self.open_bins[thread, partition] = self.bins[-1], end
            data, previous = self.open_bins.pop((thread, partition))
            code = (bytes([kind << 3]) + leb128(zigzag(end - previous)) + leb128(end - start) +
                    leb128(len(fields)) + b"".join(map(leb128, fields)))
            if kind == CALL and row >= CALL_ROW and len(fields) == 1:
                which, width = next((i, w) for i, w in enumerate([4, 8, 13, 24])
                                    if fields[0] >> w == 0)
                word = (((end - previous << band + 1 | end - start) << width | fields[0]) << 5 |
                        which << 3)
                length = max(1, (word.bit_length() + 7) // 8)
                if length < 8:
                    code = (word | length).to_bytes(length, "little")
            if len(data) + len(code) <= BIN_SIZE:
                data += code
                self.open_bins[thread, partition] = data, end
                return

    def __bytes__(self):
        self.header.tables_used = self.used
        self.header.bins_used = self.header.bin_count = len(self.bins)
        self.header.size = len(self.tables) + len(self.bins) * BIN_SIZE
        # In reverse, since the place of a bin says nothing about its time.
        return bytes(self.tables) + b"".join(b.ljust(BIN_SIZE, b"\0") for b in reversed(self.bins))

    def save(self, directory="trace", name=None):
        path = pathlib.Path(directory, name or f"rank-{self.header.rank}.image")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bytes(self))
        return path


class Recorder:
    """One thread of an image."""

    def __init__(self, image, index, name):
        self.image, self.paths = image, {}
        root = image.entry(Path)
        self.stack = [(image.entry(Frame, path=BASE + root.ref), root)]
        self.entry = image.entry(Thread, next=image.header.threads, index=index, name=name,
                                 paths=root.ref, top=BASE + self.stack[0][0].ref, now=START,
                                 first_time=START)
        self.frames = [self.stack[0][0]]
        image.header.threads = self.entry.ref
        image.header.thread_count += 1

    def advance(self, time):
        self.stack[-1][1].exclusive += START + time - self.entry.now
        self.entry.now = START + time

    def path(self, parent, region):
        if (parent.ref, region.ref) not in self.paths:
            recursive = any(path.region == region.ref for _, path in self.stack)
            path = self.image.entry(Path, parent=parent.ref, region=region.ref, flags=recursive,
                                    next=self.entry.paths)
            path.id = region.id
            self.paths[parent.ref, region.ref], self.entry.paths = path, path.ref
        return self.paths[parent.ref, region.ref]

    def enter(self, name, time, callers=()):
        """`callers` were found by unwinding, the outermost first."""
        self.advance(time)
        caller, path = self.stack[-1]
        for region in [self.image.region(each, SAMPLE) for each in callers]:
            path = self.path(path, region)
        path = self.path(path, self.image.region(name))
        path.calls += 1
        if len(self.frames) == len(self.stack):
            self.frames.append(self.image.entry(Frame, parent=BASE + caller.ref))
        frame = self.frames[len(self.stack)]
        frame.path, frame.start = BASE + path.ref, START + time
        self.stack.append((frame, path))
        self.entry.top = BASE + frame.ref
        return self

    def leave(self, time, *attributes, keep=True):
        self.advance(time)
        frame, path = self.stack.pop()
        start = frame.start - START
        path.inclusive += time - start
        self.entry.top = frame.parent
        if keep:
            self.record(CALL_ROW, (time - start).bit_length() - 1, CALL, start, time, path.id,
                        *attributes)
        return self

    def call(self, name, start, end, *attributes, keep=True, callers=()):
        return self.enter(name, start, callers).leave(end, *attributes, keep=keep)

    def record(self, *arguments):
        self.image.record(self.entry.index, *arguments)
        return self
