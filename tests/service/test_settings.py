import re
from pathlib import Path

import pytest

from exdet.errors import ExdetError
from exdet.service.settings import RULES, load_settings
from service.rig import PASSWORD

ROOT = Path(__file__).resolve().parents[2]
NEEDED = {"model": "person", "source": "0"}


def load(folder, content, **typed):
    (folder / "exdet.toml").write_text(content)
    return load_settings(folder / "exdet.toml", typed)


def test_options_override_the_file_whose_paths_start_at_its_folder(tmp_path):
    settings = load(tmp_path, 'model = "a.exd"\nsource = 0\nfps = 5\nsnapshots = "kept"\npage = 8080', fps="2")
    assert (settings.source, settings.fps, settings.page) == ("0", 2, "8080")
    assert (settings.model, settings.snapshots) == (str(tmp_path / "a.exd"), str(tmp_path / "kept"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("treshold = 0.5", "did you mean threshold"),
        ("[camera]\nfps = 5", "no setting 'camera'"),
        ("fps = true", "fps must be a number"),
        ("fps = nan", "fps must be a number"),
        ("rotate = 45", "rotate must be one of"),
        ('size = "641x480"', "size must be even"),
        ("zones.door = [[0, 0], [640, 0], [640, 480]]", "zones must be"),
        ("masks = [[0, 0], [1, 0], [1, 1]]", "masks must be"),
        (f'token = "{PASSWORD}"', "token must be 12 or more"),
        (f'mqtt = ["{PASSWORD}"]', "mqtt must be"),
        (f"token = {PASSWORD}", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_names_its_file_and_key_but_not_its_value(tmp_path, content, message):
    with pytest.raises(ExdetError, match=f"exdet.toml.*{message}") as error:
        load(tmp_path, content, **NEEDED)
    assert PASSWORD not in str(error.value)


@pytest.mark.parametrize(
    ("typed", "message"), [({}, "name a model"), ({"model": "a"}, "--source"), (NEEDED | {"fps": "x"}, "--fps must")]
)
def test_a_wrong_command_line_is_explained(typed, message):
    with pytest.raises(ExdetError, match=message):
        load_settings(None, typed)


def test_the_shipped_file_works_with_every_setting_switched_on(tmp_path):
    shipped = (ROOT / "deploy" / "exdet.toml").read_text()
    load(tmp_path, shipped)
    everything = re.sub(r"^# (?=[\w.]+ = )", "", shipped, flags=re.M)
    with pytest.raises(ExdetError, match="token"):  # the example must never become a real password
        load(tmp_path, everything)
    load(tmp_path, everything.replace("change me", "one-of-my-own"))
    assert set(re.findall(r"^\w+", everything, re.M)) == set(RULES)


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "service.md").read_text()
    assert [key for key in RULES if f"| `{key}` |" not in manual] == []
