from rich.console import Console

from perftriage.core.model.commit import FileChange, FileDiff
from perftriage.tui.widgets.code_lines import diff_rows, draw_row

PATCH = """@@ -1,3 +1,4 @@
 int kept = 1;
-int limit = Read(80, fast);
-Unrelated();
+// why
+int limit = Read(200, fast);
+return "something else";"""


def drawn():
    rows = diff_rows([FileDiff(FileChange("a.cs"), PATCH)])[3:]
    lines = [draw_row(row, 80, 0, "") for row in rows]
    return [[piece for piece in Console().render(line) if piece.text.strip()] for line in lines]


def test_only_the_changed_words_of_a_line_that_was_edited_are_marked():
    marked = [[piece.text for piece in line if piece.style.reverse] for line in drawn()]

    assert marked == [["-", "80"], ["-"], ["+"], ["+", "200"], ["+"]]


def test_a_changed_line_has_one_of_the_sixteen_colours_from_end_to_end():
    colours = [{piece.style.color.name for piece in line} for line in drawn()]

    assert colours == [{"red"}] * 2 + [{"green"}] * 3
