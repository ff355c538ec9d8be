import csv
import io
import random

import pytest

from mdpspec import Limits, MdpspecError, SpecError
from mdpspec.cells import guarded, unguarded, write_rows
from mdpspec.files import read_source, replacing


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "a\u00a0b", "“x”", "# ×°²\n" * 3, "x" * 9000 + "ü"])
def test_text_reads_the_same_in_the_encodings_that_people_save(tmp_path, encoding, text):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_source(tmp_path / "file").text == text


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "file").write_text("x" * 11)
    with pytest.raises(SpecError, match="`file_size` is 10"):
        read_source(tmp_path / "file", Limits(file_size=10))


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "policy.json"
    path.write_text("old")

    def write():
        with replacing(path) as file:
            file.write(b"new")
            raise failure

    with pytest.raises((KeyboardInterrupt, MdpspecError)):
        write()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(path.name, "old")]


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_no_cell_starts_a_formula_and_each_reads_back():
    rng = random.Random(0)
    names = ["".join(rng.choices("'=+-@ \t\r\n\",a", k=rng.randint(1, 4))) for _ in range(2000)]
    file = io.BytesIO()
    write_rows(file, [map(guarded, names)])
    [cells] = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in cells)
    assert list(map(unguarded, cells)) == names
