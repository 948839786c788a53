"""For xtask's tests: unpacks a wheel as an installer does, checks its record, and uses it.

usage: check_wheel.py WHEEL FOLDER. Runs each command with the argument `a b`, then prints the file that the .icd names.
"""

import base64
import hashlib
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from zipfile import ZipFile


def main(wheel: Path, site: Path) -> None:
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
        for entry in archive.infolist():
            Path(archive.extract(entry, site)).chmod(entry.external_attr >> 16)
    [installed] = distributions(path=[str(site)])
    assert wheel.name.startswith(f"{installed.name}-{installed.version}-")
    assert {str(file) for file in installed.files or []} == names
    for file in installed.files or []:
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest()).decode().rstrip("=")
        assert file.name == "RECORD" or (file.hash and file.hash.value == digest), file
    for command in installed.entry_points:
        script = f"import {command.module} as module; module.{command.attr}()"
        subprocess.run([sys.executable, "-c", script, "a b"], cwd=site, check=True)
    loader = site / "pyopencl" / ".libs"
    named = (loader / "clforge.icd").read_text().strip()
    print(Path(named.replace("$ORIGIN", str(loader))).read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
