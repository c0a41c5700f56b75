import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.settings.load import load_settings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"lab.run = make", "not valid TOML.*check the key lab.run"),
        (b"labs = 1", ": labs is not a setting"),
        (b"github.issues = 1", "github.issues: expected text in quotes"),
        (b'hosts.a.ssh = "a"\nhosts.b.ssh = 1', "hosts.b.ssh: expected text in quotes"),
        (b'hosts.a.ssh = "a"\nhosts.b.shh = "b"', "hosts.b.shh is not a setting"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    (config := tmp_path / "config.toml").write_bytes(content)
    with pytest.raises(SettingsError, match=message):
        load_settings(config)
