"""The arrays in a zip archive. No size that it claims is believed until it is checked."""

import math
import zipfile
from io import BytesIO
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from mdpspec.diagnostics import MdpspecError, Source, SpecError
from mdpspec.formats.common import failure, refuse_above
from mdpspec.limits import Limits

Arrays = dict[str, NDArray[Any]]


def damaged(source: Source, cause: str) -> SpecError:
    hint = "Write it again from the model's source."
    return failure(source, "damaged-file", f"The archive is damaged: {cause}.", hint)


def read_arrays(content: bytes, source: Source, limits: Limits) -> Arrays:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            size = sum(member.file_size for member in members)
            refuse_above(limits, "file_size", size, f"Unpacked, it has {size:,} bytes.", source)
            return {each.filename[:-4]: _read_array(archive, each, source) for each in members}
    except MdpspecError:
        raise
    except Exception:  # zipfile, zlib and NumPy's header parser raise a dozen kinds
        raise damaged(source, "it is not a whole `.npz` file") from None


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, source: Source) -> NDArray[Any]:
    if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise damaged(source, "NumPy does not compress in this way")
    with archive.open(member) as file:
        is_old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            message = f"`{member.filename}` holds pickled objects, which mdpspec never loads."
            raise failure(source, "damaged-file", message, "Save plain arrays of numbers.")
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
            raise damaged(source, f"`{member.filename}` is shorter than it claims")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
