import pandas as pd
import pytest

from nearkin.data.errors import InputError
from nearkin.report.comparison import plot_comparison, write_comparison

RUNS = pd.DataFrame(
    [
        ("0.5 paired", "<script>alert(1)</script>", 0, 0.6),
        ("0.5 paired", "<script>alert(1)</script>", 1, 0.8),
        ("0.1 paired", "<script>alert(1)</script>", 0, 0.4),
        ("0.1 paired", "kmeans", 0, 0.3),
    ],
    columns=["case", "method", "seed", "nmi"],
).assign(acc=1.0, ari=1.0, f1=1.0, seconds=1.0)


def test_each_bar_is_a_mean_above_its_own_case():
    figure = plot_comparison(RUNS, "nmi")
    first, second = figure.data
    assert figure.layout.xaxis.ticktext == ("0.5 paired", "0.1 paired")
    assert (first.x, first.y) == ((0, 1), pytest.approx((70, 40)))
    assert first.error_y.array[0] == pytest.approx(200**0.5)
    assert (second.name, second.x, second.y) == ("kmeans", (1,), (30,))


def test_names_stay_text_in_the_page(tmp_path):
    write_comparison(tmp_path / "page.html", RUNS, ["<img src=x>.csv"])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "70.0 ± 14.1" in page
    assert "<script>alert" not in page
    assert "<img src=x>" not in page
    assert plot_comparison(RUNS).data[0].name.startswith("&lt;script")


def test_an_unknown_score_is_refused():
    with pytest.raises(InputError, match="acc, nmi, ari, f1"):
        plot_comparison(RUNS, "auc")


def test_failed_fits_and_warnings_are_in_the_page(tmp_path):
    write_comparison(tmp_path / "page.html", RUNS, [], ["Left out auto (seed 1): too few."], 2)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "2 of the 6 fits failed" in page and "Left out auto (seed 1): too few." in page
