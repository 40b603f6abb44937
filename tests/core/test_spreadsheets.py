import csv
import io

from apps.core import spreadsheets


def test_cells_that_would_run_as_formulas_stay_text():
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"]
    text = "".join(spreadsheets.lines(["A"], [risky, ["a;=1", 'say "hi"\n', -1, None]]))
    assert list(csv.reader(io.StringIO(text.removeprefix("\ufeff")))) == [
        ["A"],
        [f"'{each}" for each in risky],
        ["a;=1", 'say "hi"\n', "-1", ""],
    ]
    assert '"a;=1"' in text
