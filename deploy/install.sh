#!/bin/sh
# Installs the exdet camera service on Raspberry Pi OS or Debian, Bookworm or newer.
# Run it again to install a new bundle: settings and snapshots are kept.
set -eu
umask 022

here=$(dirname "$(readlink -f "$0")")
# DESTDIR puts the files under another root, for tests.
root=${DESTDIR:-}
venv=$root/opt/exdet
settings=$root/etc/exdet/exdet.toml
unit=$root/etc/systemd/system/exdet.service
launcher=$root/usr/local/bin/exdet

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit 1
}

install_packages() {
    set -- python3-venv python3-numpy python3-opencv python3-av python3-paho-mqtt
    apt-get update || echo "Going on with the package lists already here."
    # Only Raspberry Pi OS has Picamera2.
    if apt-cache show python3-picamera2 >/dev/null 2>&1; then
        set -- "$@" python3-picamera2
    fi
    apt-get install --yes --no-install-recommends "$@"
}

install_bundle() {
    # The venv satisfies PEP 668 and sees apt's packages. pip fetches nothing, since a newer numpy breaks Picamera2.
    /usr/bin/python3 -m venv --system-site-packages "$venv"
    "$venv/bin/python" -m pip install --quiet --no-index --no-deps --force-reinstall "$1" ||
        fail "cannot install $1: make it with \`exdet export --to\` this device"
    mkdir -p "$(dirname "$launcher")"
    ln -sf /opt/exdet/bin/exdet "$launcher"
}

write_settings() {
    install -D -m 600 "$here/exdet.toml" "$settings.new"
    "$venv/bin/python" - "$1" "$settings.new" <<'PYTHON'
import json, pathlib, sys, zipfile

models = [pathlib.PurePath(name).stem for name in zipfile.ZipFile(sys.argv[1]).namelist() if name.endswith(".exd")]
if models and "person" not in models:
    settings, name = pathlib.Path(sys.argv[2]), json.dumps(models[0], ensure_ascii=False)
    settings.write_text(settings.read_text().replace('model = "person"', f"model = {name}"), "utf-8")
PYTHON
    mv "$settings.new" "$settings"
}

install_service() {
    [ -f "$1" ] || fail "there is no file $1: copy the wheel that \`exdet export\` wrote to this device"
    install_packages
    install_bundle "$(readlink -f "$1")"
    id exdet >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/exdet --shell /usr/sbin/nologin exdet
    [ -e "$settings" ] || write_settings "$1"
    chgrp exdet "$settings"
    chmod 640 "$settings" # it holds passwords
    install -D -m 644 "$here/exdet.service" "$unit"
    systemctl daemon-reload
    systemctl enable exdet
    systemctl restart exdet || fail "installed, but it did not start: see \`journalctl -u exdet\` and edit $settings"
    echo "exdet is running. Its settings are in $settings; watch it with: journalctl -fu exdet"
}

uninstall_service() {
    [ ! -e "$unit" ] || systemctl disable --now exdet
    [ "$(readlink "$launcher")" != /opt/exdet/bin/exdet ] || rm "$launcher"
    rm -rf "$unit" "$venv"
    systemctl daemon-reload
    echo "exdet is removed. Kept: /etc/exdet, /var/lib/exdet, the user exdet who owns it, and apt's packages."
}

[ $# -eq 1 ] || fail "give one wheel, as in \`sudo ./install.sh exdet_runtime-*.whl\`, or --uninstall"
[ -n "$root" ] || [ "$(id -u)" -eq 0 ] || fail "run it with sudo"
case $1 in
--uninstall) uninstall_service ;;
-*) fail "give a wheel, as in \`sudo ./install.sh exdet_runtime-*.whl\`, or --uninstall" ;;
*) install_service "$1" ;;
esac
