"""Builds a wheel of this folder, which holds the files of a published wheel with a fix applied. It needs no network."""

import base64
import hashlib
import pathlib
import zipfile

FOLDER = pathlib.Path(__file__).parent
LEFT_OUT = ("backports", "build_wheel.py", "pyproject.toml")
# A patch carries only text, so pictures, fonts and translations are kept in base64.
ENCODED = ".backport-base64"


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    info = next(FOLDER.glob("*.dist-info"))
    name = f"{info.stem}-py3-none-any.whl"
    record = ""
    with zipfile.ZipFile(pathlib.Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path in sorted(FOLDER.rglob("*")):
            inside = path.relative_to(FOLDER)
            if not path.is_file() or inside.parts[0] in LEFT_OUT or "__pycache__" in inside.parts:
                continue
            data = path.read_bytes()
            if inside.suffix == ENCODED:
                inside = inside.with_suffix("")
                data = base64.b64decode(data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            wheel.writestr(inside.as_posix(), data)
            record += f"{inside.as_posix()},sha256={digest},{len(data)}\n"
        wheel.writestr(f"{info.name}/RECORD", f"{record}{info.name}/RECORD,,\n")
    return name
