"""nearkin demo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from nearkin.cli.options import Fitting, Folder, Force, Printing, flag
from nearkin.cli.reading_options import read_options

if TYPE_CHECKING:
    import pandas as pd

    from nearkin.data.dataset import Study

_PIXEL_ROWS = {"top": slice(0, 3), "middle": slice(3, 5), "bottom": slice(5, 8)}
_SHARE_REMOVED = 0.15


def demo(
    *,
    folder: Folder = Path("nearkin-demo"),
    force: Force = False,
    method: Annotated[
        Literal["auto", "active"], flag("Fitting", "--method auto|active", "As in views.")
    ] = "auto",
    fitting: Fitting,
    printing: Printing,
) -> None:
    """Cluster real handwritten digits, cut into three views with gaps. Works offline."""
    from nearkin.cli.fitting import fit_and_write
    from nearkin.cli.job import Job

    study, files = demo_study()
    job = Job("demo", [], read_options(), folder, printing, force, joins_group=method != "auto")
    fit_and_write(job, lambda: study, method, fitting, files)


def demo_study() -> tuple["Study", dict[str, "pd.DataFrame"]]:
    """The data, and the same as tables by file name."""
    from nearkin.data.dataset import Study
    from nearkin.ingest.convert import as_dataset

    views, digits = _digits()
    note = (
        "These are scikit-learn's 8 by 8 pixel digits, cut into three strips, with "
        f"{_SHARE_REMOVED:.0%} of each strip removed. The folder's data/ keeps them as CSV files."
    )
    study = Study(as_dataset(views), labels=digits, notes=(note,))
    tables = {**views, "digits": digits}
    return study, {f"data/{n}.csv": rows.dropna().reset_index() for n, rows in tables.items()}


def _digits() -> tuple[dict[str, "pd.DataFrame"], "pd.Series"]:
    import numpy as np
    import pandas as pd
    from sklearn.datasets import load_digits

    from nearkin.evaluation.missing import simulate_missing

    digits = load_digits()
    ids = pd.Index([f"image{number:04}" for number in range(len(digits.data))], name="id")
    pixels = pd.DataFrame(digits.data, ids, digits.feature_names)
    names = np.reshape(digits.feature_names, (8, 8))
    strips = {name: pixels[names[rows].ravel()] for name, rows in _PIXEL_ROWS.items()}
    views, _ = simulate_missing(strips, removed=_SHARE_REMOVED, random_state=0)
    return views, pd.Series(digits.target, ids, name="digit").astype(str)
