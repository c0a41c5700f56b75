"""The keys of the wall, and those that lead to it."""

from perftriage.tui.keys.action import Action, KeyGroup

TO_WALL = KeyGroup(
    "Judging by eye",
    "in the queue and in an issue",
    (
        Action(
            "wall",
            "H",
            "Open the wall of charts: the marked issues, those in view, or this issue's tests",
            "wall",
        ),
    ),
)

CALLS = KeyGroup(
    "Calls",
    "on the wall and in an issue's Tests tab",
    (
        Action("call_noise", "1", "Call it noise; for an issue, that stages the close", "noise"),
        Action("call_real", "2", "Call the test that is shown real", "real"),
        Action("call_later", "3", "Leave it until there are more points", "later"),
    ),
)

WALL = KeyGroup(
    "The wall",
    "on the wall",
    (
        Action("take_back", "u", "Take back the call on this tile, or else the latest", "undo"),
        Action("next_test", "tab", "Show the next test", "next test"),
        Action("previous_test", "shift+tab", "Show the previous test"),
        Action("open_tile", "enter", "Open the issue at this test", "open"),
        Action("next_tile", "l right", "Next tile"),
        Action("previous_tile", "h left", "Previous tile"),
        Action("tile_below", "j down", "The tile below"),
        Action("tile_above", "k up", "The tile above"),
        Action("next_tiles", "ctrl+d pagedown", "The next screen of tiles"),
        Action("previous_tiles", "ctrl+u pageup", "The previous screen of tiles"),
        Action("first_tile", "g home", "The first tile"),
        Action("last_tile", "G end", "The last tile"),
    ),
)

WALL_OF_TESTS = KeyGroup(
    "The wall of an issue's tests",
    "on the wall of an issue's tests",
    (
        Action(
            "mark_test", "space", "Mark the test; a call then takes all that are marked", "mark"
        ),
        Action("mark_all_tests", "*", "Mark every test that has no call yet"),
        Action("override_tests", "O", "Give any verdict, with a note if you like"),
    ),
)

GROUPS = (TO_WALL, CALLS, WALL, WALL_OF_TESTS)
