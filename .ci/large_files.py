"""Fills a vault with the files that must fit a small container: photos, recordings and PDFs."""

import os
import sys
import wave
from pathlib import Path

from PIL import Image

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/documents"


def photos(folder: Path) -> None:
    """Thirty of twelve megapixels and over 3 MB, with detail that survives scaling."""
    coarse = Image.frombytes("RGB", (504, 378), os.urandom(504 * 378 * 3)).resize((4032, 3024))
    grain = Image.frombytes("RGB", coarse.size, os.urandom(4032 * 3024 * 3))
    Image.blend(coarse, grain, 0.1).save(folder / "0.jpg", quality=85)
    photo = (folder / "0.jpg").read_bytes()
    assert len(photo) > 3_000_000
    for number in range(1, 30):
        (folder / f"{number}.jpg").write_bytes(photo + bytes([number]))


def recordings(folder: Path) -> None:
    for number in range(4):
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((2, 2, 48_000, 0, "NONE", ""))
            file.writeframes(os.urandom(24_000_000))


def papers(folder: Path) -> None:
    """A comment at its end makes each a content of its own."""
    made = [(FIXTURES / f"{name}.pdf").read_bytes() for name in ("pdftex", "pdftex-columns", "libreoffice", "chromium")]
    for number in range(1_000):
        (folder / f"Paper {number}.pdf").write_bytes(made[number % 4] + b"%% %d\n" % number)


for name, fill in {"Photos": photos, "Recordings": recordings, "Papers": papers}.items():
    (Path(sys.argv[1]) / name).mkdir()
    fill(Path(sys.argv[1]) / name)
