import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.settings.load import load_settings


def test_a_byte_order_mark_and_line_ends_change_nothing(tmp_path):
    (config := tmp_path / "config.toml").write_bytes('#\rlab.run = "é"\r\n'.encode("utf-8-sig"))
    assert load_settings(config).lab.run == "é"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('lab.run = "é"'.encode("utf-16"), "Save it as UTF-8"),
        ('lab.run = "é"'.encode("cp1252"), "Save it as UTF-8"),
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
