import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.settings.load import load_settings

AREA = "[[ranking.areas]]\n"


def test_the_shipped_patterns_are_sound(tmp_path):
    ranking = load_settings(tmp_path / "config.toml").ranking
    assert ranking.areas and ranking.fault() == ""


@pytest.mark.parametrize("file", ["config.toml", "ours.toml"])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[ranking]\ndocs = '('", "ranking: docs is not a regular expression"),
        (AREA + "name = 'a'\npaths = '['", "ranking.areas[0]: paths is not a regular"),
        (AREA + "name = '\\1'\npaths = 'a'", "ranking.areas[0]: name or label does not fit"),
        ("[[ranking.scopes]]\nname = 'a'\npaths = 'a'\nwhen = '*'", "ranking.scopes[0]: when is"),
    ],
)
def test_a_users_broken_pattern_is_named(tmp_path, file, text, said):
    (tmp_path / "config.toml").write_text("profile = 'ours.toml'")
    (tmp_path / file).write_text(text)
    with pytest.raises(SettingsError) as caught:
        load_settings(tmp_path / "config.toml")
    assert said in str(caught.value)
