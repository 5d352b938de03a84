"""How a cube, an answer and a result show themselves in a notebook."""

from hsface.cube import Cube
from hsface.decision.answer import Identification
from hsface.evaluation.result import Result
from hsface.report.comparison import as_results, comparison
from hsface.report.findings import Table
from hsface.report.page import cube_data_uri, render_page

_IMAGE_SIDE = 256


def as_html(thing: Cube | Identification | Result | list[Result]) -> str:
    """A fragment of HTML: a cube as an image, and an answer or results as tables."""
    images, tables = [], []
    if isinstance(thing, Cube):
        images = [(repr(thing)[1:-1], cube_data_uri(thing, _IMAGE_SIDE))]
    elif isinstance(thing, Identification):
        tables = [_answer(thing)]
    else:
        tables = comparison(as_results(thing, "a cube, an answer or results")).tables
    return render_page("notebook.html", images=images, tables=tables).decode()


def _answer(answer: Identification) -> Table:
    outcome = f"{answer.status} {answer.name}" if answer.name else answer.status
    rows = [["Reason", answer.reason], ["Skin", answer.skin]]
    if answer.quality:
        rows.append(["Quality", "; ".join([answer.quality.verdict, *answer.quality.reasons])])
    rows += [[f"{rank}. {one.name}", f"{one.score:.3f}"] for rank, one in enumerate(answer.candidates, 1)]
    return Table("answer", answer.path, ["Answer", outcome], rows)
