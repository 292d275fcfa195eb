"""What a rank waits for is read from tables that may hold anything."""
import pathlib
import random
import struct

import stuck
from harness import tracefit

TABLES_USED = 44  # its offset in the header
WORDS = 0, 1, 2, 17, 0x7fffffff, 0xffffffff


def test_images_with_scribbled_tables_still_give_a_report():
    fault = stuck.FAULTS["many_requests"]
    with stuck.started([*stuck.command_of(fault, stuck.WAYS[2]), "planted"], "256K") as job:
        job.diagnose_until(*fault.says)
        job.run_out_of_time()
    images = {path.name: path.read_bytes() for path in job.output.glob("*.image")}
    draw = random.Random(11)
    for attempt in range(12):
        folder = pathlib.Path(f"damaged-{attempt}")
        folder.mkdir()
        for name, whole in images.items():
            image = bytearray(whole)
            used, = struct.unpack_from("<I", image, TABLES_USED)
            # The MPI layer's tables follow the first name of MPI.
            places = [at for at in range(image.index(b"MPI_Init") & ~3, used - 4, 4)
                      if any(image[at:at + 4])]
            for at in draw.sample(places, 30):
                struct.pack_into("<I", image, at, draw.choice([*WORDS, draw.choice(places)]))
            (folder / name).write_bytes(image)
        tracefit("recover", folder)
        assert "Findings" in tracefit("report", folder).stdout
