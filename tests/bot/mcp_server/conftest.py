import pytest
import yaml

from tests.support.deliverable_firm import Share, write_firm
from tests.support.mcp_apps import App, in_chat, public_env
from tests.support.platforms import idle as idle
from tests.support.platforms import serve as serve
from tests.support.platforms import teams as teams
from tests.support.platforms import teams_acme as teams_acme


@pytest.fixture(autouse=True)
def origin(home, monkeypatch):
    env = public_env()
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env["LOADPATH_PUBLIC_URL"]


@pytest.fixture
def share(tmp_path):
    return Share(tmp_path / "share")


@pytest.fixture
def firm_with_folders(tmp_path, share):
    path = write_firm(tmp_path, share)
    firm = yaml.load(path.read_text(), yaml.CSafeLoader)
    firm["lines"][0]["projects"][1]["grants"] = {"member": ["chemist"]}
    firm["policy"]["allow"].append("apps.rules")
    path.write_text(yaml.dump(firm, Dumper=yaml.CSafeDumper, sort_keys=False))
    return path


@pytest.fixture
def app_of(office, origin):
    return lambda user, **more: App(origin, in_chat(office, user), **more)
