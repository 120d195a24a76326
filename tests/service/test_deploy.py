"""The unit and the install script. The script really makes its venv; what would change this machine is recorded."""

import os
import subprocess
import zipfile
from pathlib import Path

from exdet.service.config import load_settings

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


def test_systemd_accepts_the_unit(tmp_path, program):
    unit = tmp_path / "exdet.service"
    unit.write_text((DEPLOY / "exdet.service").read_text().replace("/opt/exdet/bin/exdet", "/bin/true"))
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0
    assert "exdet" not in checked.stdout + checked.stderr


def test_shellcheck_accepts_the_script(program):
    subprocess.run([program("shellcheck"), DEPLOY / "install.sh"], check=True)


def write_wheel(folder):
    path, info = folder / "exdet_runtime-1-py3-none-any.whl", "exdet_runtime-1.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("exdet/__init__.py", "def main():\n    import cv2, numpy\n    print(numpy.__file__)\n")
        wheel.writestr("exdet/models/my cones.exd", "")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: exdet-runtime\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\nexdet = exdet:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def test_install_rerun_and_uninstall(tmp_path, system_python):
    root, stubs, calls = tmp_path / "root", tmp_path / "stubs", tmp_path / "calls"
    stubs.mkdir()
    for name in ("apt-get", "apt-cache", "useradd", "chgrp", "systemctl"):
        (stubs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{calls}"\n')
        (stubs / name).chmod(0o755)

    def install(argument):
        environment = {"DESTDIR": str(root), "PATH": f"{stubs}:{os.defpath}"}
        return subprocess.run([DEPLOY / "install.sh", argument], env=environment).returncode

    assert install(tmp_path / "missing.whl") == 1
    assert not calls.exists()

    wheel, settings = write_wheel(tmp_path), root / "etc/exdet/exdet.toml"
    assert install(wheel) == 0
    assert subprocess.check_output([root / "opt/exdet/bin/exdet"], env={}, text=True).startswith("/usr/lib/python3/")
    assert load_settings(settings, {})[0].model == ["my cones"]
    assert settings.stat().st_mode & 0o777 == 0o640
    assert "python3-picamera2\n" in calls.read_text()
    assert calls.read_text().endswith("systemctl enable exdet\nsystemctl restart exdet\n")

    settings.write_text("mine")
    assert install(wheel) == install("--uninstall") == install("--uninstall") == 0
    assert [path for path in root.rglob("*") if not path.is_dir()] == [settings]
    assert settings.read_text() == "mine"
