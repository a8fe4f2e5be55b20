import sys

import pytest

from lpq._registry import plugins


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch):
    monkeypatch.setattr(plugins, "_installed", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a distribution out as pip would, in a folder on the import path."""
    modules = []

    def install(distribution, code, entry="plugin"):
        module = distribution.replace("-", "_")
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0")
        (info / "entry_points.txt").write_text(f"[lpq]\n{entry} = {module}")
        (tmp_path / f"{module}.py").write_text(f"import lpq\n{code}")
        monkeypatch.syspath_prepend(tmp_path)
        modules.append(module)

    yield install
    for module in modules:
        sys.modules.pop(module, None)
