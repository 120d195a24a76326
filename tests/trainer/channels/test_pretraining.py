import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import scenes
from exdet_trainer.channels.base import Base

PRETRAIN = Path(__file__).parents[3] / "pretrain"


def test_the_script_builds_a_base_like_the_shipped_one(synthetic_set, tmp_path, monkeypatch):
    if not find_spec("transformers"):
        (pytest.fail if os.environ.get("EXDET_CI") else pytest.skip)("the pretrain extra is not installed")
    monkeypatch.syspath_prepend(PRETRAIN)
    monkeypatch.setattr("background.SCENES", 10)
    monkeypatch.setattr(sys, "argv", ["", str(synthetic_set), str(tmp_path), "--terms", "Drawn.", "--rounds", "1"])
    main = runpy.run_path(str(PRETRAIN / "channels.py"))["main"]
    main.__globals__["ROUND_STEPS"] = 2
    main()
    base = Base.load(tmp_path / "base.npz")
    assert base.class_names == scenes.CLASS_NAMES
    assert base.network.layers[:-3] == Base.load().network.layers[:-3]
    assert len(base.background) == 10
