import re
from pathlib import Path

import pytest

from exdet.errors import ExdetError
from exdet.service.config import load_settings
from exdet.service.settings import RULES
from service.rig import PASSWORD

ROOT = Path(__file__).resolve().parents[2]
NEEDED = {"model": ["person"], "source": ["0"]}


def load(folder, content, **typed):
    (folder / "exdet.toml").write_text(content)
    return load_settings(folder / "exdet.toml", typed)


def test_options_override_the_file_whose_paths_start_at_its_folder(tmp_path):
    (settings,) = load(tmp_path, 'model = "a.exd"\nsource = 0\nfps = 5\nsnapshots = "kept"\npage = 8080', fps=["2"])
    assert (settings.source, settings.fps, settings.page) == ("0", 2, "8080")
    assert (settings.model, settings.snapshots) == ([str(tmp_path / "a.exd")], str(tmp_path / "kept"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("treshold = 0.5", "did you mean threshold"),
        ("[camera]\nfps = 5", "no setting 'camera'; did you mean cameras"),
        ("fps = true", "fps must be a number"),
        ("fps = nan", "fps must be a number"),
        ("rotate = 45", "rotate must be one of"),
        ('size = "641x480"', "size must be even"),
        ("zones.door = [[0, 0], [640, 0], [640, 480]]", "zones must be"),
        ("masks = [[0, 0], [1, 0], [1, 1]]", "masks must be"),
        ("lines.gate = [[0, 0], [0, 0]]", "lines must be"),
        ('fps = 5\nsnapshots = "C:\\temp\\new"', "line 2: put a Windows path in single quotes"),
        ("[[cameras]]\nsource = 0", "cameras must be tables"),
        ("source = 0\n[cameras.b]\nsource = 1", "source belongs to one camera"),
        (f'[cameras.b]\nmqtt = "{PASSWORD}"', "camera b: mqtt is for all cameras"),
        ("[cameras.b]\nfps = 0", "camera b: fps must be"),
        ("[cameras.b]\nsource = 1", "lists its cameras, so --source has no place"),
        (f'token = "{PASSWORD}"', "token must be 12 or more"),
        (f'mqtt = ["{PASSWORD}"]', "mqtt must be"),
        (f"token = {PASSWORD}", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_names_its_file_and_key_but_not_its_value(tmp_path, content, message):
    with pytest.raises(ExdetError, match=f"exdet.toml.*{message}") as error:
        load(tmp_path, content, **NEEDED)
    assert PASSWORD not in str(error.value)


def test_cameras_inherit_from_the_top_of_the_file_and_options_override_both(tmp_path):
    content = """
        model = "person"
        fps = 5
        [cameras."front door"]
        source = 0
        masks = [[[0, 0], [1, 0], [1, 1]]]
        [cameras.yard]
        source = 'C:\\yard.mp4'
        model = ["car", "cat.exd"]
        fps = 2
        confirm = 9
    """
    door, yard = load(tmp_path, content, confirm=["1"])
    assert (door.name, door.model, door.fps, door.confirm) == ("front door", ["person"], 5, 1)
    assert (yard.name, yard.model, yard.fps, yard.confirm) == ("yard", ["car", str(tmp_path / "cat.exd")], 2, 1)
    assert (list(door.masks), yard.masks) == (["mask 1"], {})


def test_each_source_on_the_command_line_is_a_camera():
    typed = NEEDED | {"source": ["0", "1"], "name": ["pi"], "fps": ["5"], "rotate": ["0", "180"]}
    cameras = [(each.name, each.source, each.fps, each.rotate) for each in load_settings(None, typed)]
    assert cameras == [("pi-1", "0", 5, 0), ("pi-2", "1", 5, 180)]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({}, "name a model"),
        ({"model": ["a"]}, "--source"),
        (NEEDED | {"fps": ["x"]}, "--fps must"),
        (NEEDED | {"fps": ["1", "2"]}, "--fps is given 2 times"),
        (NEEDED | {"min_size": ["50"], "max_size": ["20"]}, "max_size is below"),
        (NEEDED | {"source": ["0", "1"], "page": ["1", "2"]}, "--page is given 2 times"),
        (NEEDED | {"source": ["0", "1"], "name": ["a", "a"]}, "2 cameras are called a"),
        (NEEDED | {"source": ["0", "0"], "rotate": ["0", "90"]}, "share a source, so give them the same rotate"),
    ],
)
def test_a_wrong_command_line_is_explained(typed, message):
    with pytest.raises(ExdetError, match=message):
        load_settings(None, typed)


def test_the_shipped_file_works_with_every_setting_switched_on(tmp_path):
    shipped = (ROOT / "deploy" / "exdet.toml").read_text()
    load(tmp_path, shipped)
    everything = re.sub(r"^# (?=[\w.]+ = )", "", shipped.partition("## Several")[0], flags=re.M)
    with pytest.raises(ExdetError, match="token"):  # the example must never become a real password
        load(tmp_path, everything)
    load(tmp_path, everything.replace("change me", "one-of-my-own"))
    assert set(re.findall(r"^\w+", everything, re.M)) == set(RULES)


def test_the_manuals_file_of_several_cameras_works(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "service.md").read_text(), re.S)
    assert len(load(tmp_path, next(example for example in examples if "[cameras." in example))) == 3


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "service.md").read_text()
    assert [key for key in RULES if f"| `{key}` |" not in manual] == []
