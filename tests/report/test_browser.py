"""The page as its readers use it."""

import csv
import io
from xml.etree import ElementTree

from nearkin.io.escape import escape

# Text of a figure that reaches past the figure's edge.
CLIPPED = """() => [...document.querySelectorAll(".plot text")].filter(text => {
  const [own, frame] = [text, text.closest(".plot")].map(part => part.getBoundingClientRect());
  return own.width && (own.left < frame.left - 1 || own.right > frame.right + 1
    || own.top < frame.top - 1 || own.bottom > frame.bottom + 1);
}).map(text => text.textContent)"""
FITTED = """() => [...document.querySelectorAll(".plot")].every(
  plot => plot.querySelector("svg").getAttribute("width") == plot.clientWidth)"""


def facts(page):
    names, values = (page.locator(f"#sample {part}").all_text_contents() for part in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def colored(page, title):
    """The map's traces, once it has this title."""
    page.locator("#map .gtitle", has_text=title).wait_for()
    return page.evaluate("document.querySelector('#map .plot').data")


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8")


def test_every_figure_is_drawn_whole_with_a_title(page):
    drawn = {
        section.get_attribute("id"): section.locator(".gtitle").count()
        for section in page.locator("section").all()
    }
    expected = {"map": 1, "clusters": 3, "samples": 0, "survival": 1, "markers": 2, "views": 3}
    assert drawn == expected | {"links": 2, "sheet": 3, "evidence": 2, "run": 0}
    assert page.locator(".plot").count() == sum(drawn.values())
    assert page.evaluate(CLIPPED) == []


def test_the_tables_say_what_is_true_and_users_text_stays_text(page, made_up):
    def cells(selector):
        return [text.strip() for text in page.locator(selector).all_inner_texts()]

    assert cells("h1") == ["2 clusters in 40 nodes"]
    assert "100% of the links stay" in cells("#links")[0]
    assert cells("#cross-table td") == [made_up.link, "0", "20", "b", "20", "0"]
    assert cells("#clusters td:has(.tag)") == ["0 unstable"]
    assert cells("#sheet td:has(.tag)")[0].startswith("b also a feature")
    assert cells("#candidates tr:has(b) .text") == ["tree"]
    assert cells("#least-certain td:first-child")[:2] == [made_up.markup, "=1+1"]
    assert cells(".note") == [made_up.link]
    assert "days" not in cells("#associations")[0]
    assert "seed 7" in cells("#methods")[0] and "log-rank" in cells("#methods")[0]
    assert page.locator("#markers .ytick text").first.text_content().startswith('<a href="x">%{x')
    assert page.locator("img, svg a, .warning, .sketch").count() == 0


def test_a_sample_is_found_with_its_views_and_kin(page, made_up):
    page.fill("#search", "S3")
    assert facts(page)["Id"] == "s3"
    assert "and 3 more" in page.inner_text("#matches")
    page.fill("#search", "onerror")
    assert facts(page) == {
        "Id": made_up.markup,
        "Cluster": "0",
        "Confidence": "0.500",
        "Known label": "b",
        "Has": "whole",
        "Lacks": made_up.markup,
        "At other levels": "k4: 0",
        "Nearest kin": f"{made_up.link}s4s6s8s10",
    }
    page.locator("#sample button", has_text="s10").click()
    assert (facts(page)["Id"], facts(page)["Has"]) == ("s10", f"whole, {made_up.markup}")
    page.fill("#search", "nobody")
    assert (facts(page), page.inner_text("#matches")) == ({}, "No id contains that.")
    assert page.locator("img").count() == 0


def test_the_map_takes_the_colours_of_a_level_a_column_or_a_feature(page, made_up):
    own = {trace["marker"]["color"] for trace in colored(page, "cluster")}
    page.select_option("#coloring", label="the level of 4 clusters")
    assert [len(trace["x"]) for trace in colored(page, "level")] == [10] * 4
    page.select_option("#coloring", label=made_up.markup)
    assert not own & {trace["marker"]["color"] for trace in colored(page, "</script>")}
    assert made_up.link in page.locator("#map .legendtext").all_text_contents()
    page.fill("#feature", f"b ({made_up.markup})")
    unknown, known = colored(page, "by b (")
    assert (len(unknown["x"]), len(known["x"])) == (10, 30)
    highest = known["text"][-10:]
    assert all(text.endswith("cluster 1") for text in highest)
    assert page.locator("img, svg a").count() == 0


def test_members_download_with_formulas_escaped(page, made_up):
    for cluster, last in enumerate([made_up.markup, "=1+1"]):
        page.select_option("#member-cluster", str(cluster))
        header, *rows = csv.reader(io.StringIO(saved(page, page.locator("#save-members"))))
        assert header == ["id", "cluster", "confidence"]
        assert (len(rows), rows[-1][:2]) == (20, [escape(last), str(cluster)])
    page.click("#more-members")
    assert page.locator("#members td:first-child").all_inner_texts()[-1] == "=1+1"


def test_a_figure_saves_as_svg_with_its_title(page):
    drawing = ElementTree.fromstring(saved(page, page.locator("#survival .save")))
    assert "Survival by cluster, log-rank p" in "".join(drawing.itertext())


def test_nothing_overflows_a_phone_or_paper(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(FITTED) and page.evaluate(CLIPPED) == []
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 700
    page.set_viewport_size({"width": 380, "height": 800})
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(FITTED) and page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_figures_turn_light_on_a_dark_page(page):
    page.emulate_media(color_scheme="dark")
    ink = "part => getComputedStyle(part).fill"
    assert page.locator(".gtitle").first.evaluate(ink) == "rgb(228, 233, 239)"
    page.emulate_media(media="print")
    assert page.locator(".gtitle").first.evaluate(ink) == "rgb(29, 39, 51)"
