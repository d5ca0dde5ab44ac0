"""The page as its readers use it."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from nearkin import MultiViewClustering
from nearkin.analysis import compare_survival
from nearkin.ingest.escape import escape
from nearkin.report import write_report
from nearkin.report.page import write_page
from nearkin.report.style import key_of

# Text of a figure that reaches past the figure's edge.
CLIPPED = """() => [...document.querySelectorAll(".plot text")].filter(text => {
  const [own, frame] = [text, text.closest(".plot")].map(part => part.getBoundingClientRect());
  return own.width && (own.left < frame.left - 1 || own.right > frame.right + 1
    || own.top < frame.top - 1 || own.bottom > frame.bottom + 1);
}).map(text => text.textContent)"""
FITTED = """() => [...document.querySelectorAll(".plot")].every(
  plot => !plot.clientWidth
    || plot.querySelector("svg").getAttribute("width") == plot.clientWidth)"""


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
        section.get_attribute("id"): count
        for section in page.locator("section").all()
        if (count := section.locator(".gtitle").count())
    }
    expected = {"map": 1, "clusters": 3, "survival": 1, "markers": 2, "views": 3}
    assert drawn == expected | {"links": 2, "sheet": 3, "evidence": 2}
    assert page.locator(".plot:visible").count() == sum(drawn.values())
    assert page.evaluate(CLIPPED) == []


def test_the_tables_say_what_is_true_and_users_text_stays_text(page, made_up):
    def cells(selector):
        return [text.strip() for text in page.locator(f"{selector}:visible").all_inner_texts()]

    assert cells("h1") == ["2 clusters in 40 nodes"]
    assert "100% of the links stay" in cells("#links")[0]
    assert cells(".cross-table td") == [made_up.link, "0", "20", "b", "20", "0"]
    assert cells("#clusters td:has(.tag)") == ["0  unstable"]
    assert cells("#sheet td:has(.tag)")[0].startswith("b also a feature")
    assert "before the labels guided it" in cells("#evidence")[0]
    assert "guided the fit are scored too" in " ".join(cells("#labels")[0].split())
    assert cells("#voters td") == ["k-means", "100%", "0.75"]
    assert cells("#contradicted td") == [made_up.markup, made_up.link, "b"]
    assert cells("#least-certain td:first-child")[:2] == [made_up.markup, "=1+1"]
    assert cells(".note") == [made_up.link]
    assert "days" not in cells("#associations")[0]
    assert "seed 7" in cells("#methods")[0] and "log-rank" in cells("#methods")[0]
    assert page.locator("#markers .ytick text").first.text_content().startswith('<a href="x">%{x')
    assert page.locator("img, svg a, .warning, .sketch").count() == 0


def test_a_sample_is_found_with_its_views_and_nearest(page, made_up):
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
        "Degree": "1",
        "Centrality": "-3",
        "Bridging": "0",
        "At other levels": "0 of 4",
        "Most like": f"{made_up.link}s4s6s8s10",
    }
    page.locator("#sample button", has_text="s10").click()
    assert (facts(page)["Id"], facts(page)["Has"]) == ("s10", f"whole, {made_up.markup}")
    page.fill("#search", "nobody")
    assert (facts(page), page.inner_text("#matches")) == ({}, "No id contains that.")
    assert page.locator("img").count() == 0


def test_the_map_takes_the_colours_of_a_column_or_a_feature(page, made_up):
    own = {trace["marker"]["color"] for trace in colored(page, "cluster")}
    page.select_option("#coloring", label=made_up.markup)
    assert not own & {trace["marker"]["color"] for trace in colored(page, "</script>")}
    assert made_up.link in page.locator("#map .legendtext").all_text_contents()
    page.fill("#feature", f"b ({made_up.markup})")
    unknown, known = colored(page, "by b (")
    assert (len(unknown["x"]), len(known["x"])) == (10, 30)
    highest = known["text"][-10:]
    assert all(text.endswith("cluster 1") for text in highest)
    assert page.locator("img, svg a").count() == 0
    page.select_option("#coloring", label="cluster")
    colored(page, "by cluster")


def test_members_download_with_formulas_escaped(page, made_up):
    for cluster, last in enumerate([made_up.markup, "=1+1"]):
        page.select_option("#member-cluster", str(cluster))
        header, *rows = csv.reader(io.StringIO(saved(page, page.locator("#save-members"))))
        assert header == ["id", "cluster", "confidence"]
        assert (len(rows), rows[-1][:2]) == (20, [escape(last), str(cluster)])
    page.click("#more-members")
    assert page.locator("#members td:first-child").all_inner_texts()[-1] == "=1+1"


def click_on(page, shape):
    """Plotly lays a pane over its shapes, and takes a click for the point under the pointer."""
    shape.evaluate("shape => shape.scrollIntoView({block: 'center'})")
    box = shape.bounding_box()
    # Plotly throttles hovering, so a point that was passed on the way could get the click.
    for offset in (1, 0):
        page.mouse.move(box["x"] + box["width"] / 2 + offset, box["y"] + box["height"] / 2)
        page.wait_for_timeout(100)
    page.wait_for_selector(".hovertext")
    page.mouse.down()
    page.mouse.up()


def test_one_control_sets_the_level_of_the_whole_page(page):
    page.select_option("#level", "4")
    page.locator("#map .legendtext").nth(3).wait_for()
    page.wait_for_selector("body.drawn")
    assert page.locator("#map .annotation-text").all_text_contents() == list("0123")
    assert page.locator("[data-cluster]:visible").all_inner_texts() == ["10"] * 4
    assert page.locator("#members tr").count() == 10
    assert page.locator(".cross-table th:visible").count() == 5
    assert page.locator("#markers .plot:visible").first.evaluate("p => p.data[0].z[0].length") == 4
    assert page.locator("#survival .plot").is_hidden()
    click_on(page, page.locator(".tree:visible .trace").first.locator(".point path").last)
    assert (page.input_value("#level"), page.input_value("#member-cluster")) == ("2", "1")
    assert page.locator("#survival .plot").is_visible()
    page.locator("#map .legendtext").nth(2).wait_for(state="detached")


def test_a_dot_or_an_id_opens_the_card(page, made_up):
    page.wait_for_selector("body.drawn")
    click_on(page, page.locator("#map .trace").nth(1).locator(".point").last)
    assert facts(page)["Id"] in ("s37", "s39")
    page.locator("#contradicted button").click()
    assert facts(page)["Id"] == made_up.markup
    page.click("#close-card")
    assert page.locator("#card").is_hidden()


def test_back_leaves_the_members_under_their_own_heading(page):
    for cluster in "01":
        page.click("nav a[href='#clusters']")
        page.click(f"[data-cluster='{cluster}']:visible")
    page.go_back()
    page.go_back()
    first = page.locator("#members button").first.inner_text()
    assert (page.input_value("#member-cluster"), first) in [("0", "s38"), ("1", "s39")]


def test_names_reach_the_map_and_download_as_edit_takes_them(page):
    page.locator(".naming:visible").last.fill('=T, "naive"')
    page.locator("#map .legendtext", has_text='1 =T, "naive"').wait_for()
    assert "naive" in page.inner_text("#central")
    for part in ("#survival", ".network", "#markers", ".tree", "#sheet", "#views"):
        page.locator(f"{part} .plot:visible text", has_text='1 =T, "naive"').first.wait_for()
    rows = csv.reader(io.StringIO(saved(page, page.locator(".save-names:visible"))))
    assert list(rows) == [["cluster", "name", "level", "key"], ["1", '\'=T, "naive"', "2", "k1of2"]]


def test_a_figure_saves_as_it_is_zoomed_and_filtered(page):
    def dots():
        drawing = ElementTree.fromstring(saved(page, page.locator("#map .save")))
        assert "Map by cluster" in "".join(drawing.itertext())
        return [
            part.get("transform")
            for part in drawing.iter()
            if "point" in part.get("class", "").split()
        ]

    page.wait_for_selector("body.drawn")
    whole = dots()
    page.locator("#map .legendtoggle").first.click()
    page.locator("#map .point").nth(20).wait_for(state="detached")
    page.locator("#map .annotation").nth(1).wait_for(state="detached")
    assert len(filtered := dots()) == len(whole) - 20
    page.evaluate(
        "Plotly.relayout(document.querySelector('#map .plot'), {'xaxis.range': [-3e4, 3e4]})"
    )
    assert dots() != filtered


def test_a_hidden_cluster_hides_its_links_and_its_name(page):
    drawn = [page.locator(f".network {part}") for part in (".js-line", ".textpoint text")]
    n_lines = drawn[0].count()
    page.locator(".network .legendtoggle").first.click()
    drawn[1].nth(1).wait_for(state="detached")
    assert drawn[0].count() == n_lines / 2


def test_a_reload_keeps_the_level_and_the_open_cluster(page):
    page.select_option("#level", "4")
    page.click("[data-cluster='3']:visible")
    for move in (page.reload, page.go_back):
        move()
        page.wait_for_selector("body.drawn")
        assert (page.input_value("#level"), page.input_value("#member-cluster")) == ("4", "3")
        assert page.locator("#members button").first.inner_text() == "s3"
    page.select_option("#level", "2")
    page.wait_for_selector("body.drawn")


def test_a_long_legend_is_whole(page):
    entries = """async () => {
      const plot = document.querySelector("#survival .plot"), before = figures.get(plot);
      const data = Array.from({length: 70}, (_, n) => ({x: [n], y: [n], name: `${n} a name`}));
      await draw(figures.set(plot, {data, layout: {height: 400}}) && plot);
      const frame = plot.querySelector(".legend .bg").getBoundingClientRect();
      const texts = [...plot.querySelectorAll(".legendtext")];
      const shown = texts.filter(text => text.getBoundingClientRect().bottom <= frame.bottom);
      await draw(figures.set(plot, before) && plot);
      return shown.length;
    }"""
    assert page.evaluate(entries) == 70


def test_nothing_overflows_a_phone_or_paper(page):
    page.locator("#markers summary:visible").first.click()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(FITTED) and page.evaluate(CLIPPED) == []
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 700
    page.set_viewport_size({"width": 380, "height": 800})
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(FITTED) and page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    wide = "frames => frames.map(f => [f.scrollWidth > f.clientWidth + 1, f.matches('.more')])"
    hints = page.locator(".scroll").evaluate_all(wide)
    assert [True, True] in hints and [True, False] not in hints
    shift = """frame => {
      frame.scrollLeft = 999;
      return frame.querySelector("td").getBoundingClientRect().x - frame.getBoundingClientRect().x;
    }"""
    assert page.locator("#views .scroll.more").evaluate(shift) == 0


def test_figures_turn_light_on_a_dark_page(page):
    page.emulate_media(color_scheme="dark")
    ink = "part => getComputedStyle(part).fill"
    assert page.locator(".gtitle").first.evaluate(ink) == "rgb(228, 233, 239)"
    page.emulate_media(media="print")
    assert page.locator(".gtitle").first.evaluate(ink) == "rgb(29, 39, 51)"


def open_page(browser, path, width=1200):
    page = browser.new_page(viewport={"width": width, "height": 1000}, offline=True)
    page.set_default_timeout(60_000)
    page.goto(path.as_uri())
    page.wait_for_selector("body.drawn")
    return page


def test_the_flow_tells_what_became_of_each_cluster_under_any_name(browser, tmp_path):
    labels = np.repeat([0, 1, 2], [60, 40, 20])
    table = pd.DataFrame(np.random.default_rng(0).normal(9 * np.eye(3)[labels]))
    table = table.rename("s{}".format)
    earlier = MultiViewClustering(3, random_state=0).fit(table)
    table = table[:100].copy()
    table.iloc[:2] = table.iloc[-2:].to_numpy()
    later = MultiViewClustering(2, random_state=0).fit(table).follow(earlier, table)
    write_report(tmp_path / "report.html", later, table)
    page = open_page(browser, tmp_path / "report.html")
    assert "2 moved to another" in page.inner_text("#changes")
    fates = page.locator("#fates td:nth-child(2)").all_inner_texts()
    assert fates == ["continued", "continued", "went"]
    page.locator(".naming:visible").first.fill("$& <T>")
    page.locator(".flow text", has_text="0 $& <T>continued, 58").wait_for()


def test_a_number_is_not_on_a_speck_of_copies_and_a_fitted_category_colours(
    browser, tmp_path, made_up
):
    labels = np.arange(400) % 2
    places = np.random.default_rng(0).normal(size=(400, 2)) + 8 * labels[:, None]
    places[:160:2] = 20, -20
    table = pd.DataFrame({"x": places[:, 0], "plan": np.where(labels, "pro", "basic")})
    write_report(tmp_path / "report.html", made_up.Fitted(range(400), embedding_=places), table)
    page = open_page(browser, tmp_path / "report.html")
    number = page.evaluate("document.querySelector('#map .plot').layout.annotations[0]")
    assert np.hypot(number["x"], number["y"]) < 2
    page.select_option("#coloring", label="plan")
    assert [trace["name"] for trace in colored(page, "by plan")] == ["basic", "pro"]


def test_long_names_leave_a_phone_room_for_the_figure_on_any_page(browser, tmp_path):
    survival = compare_survival(np.arange(40) % 2, np.arange(40), np.ones(40))
    key = key_of(["a name of very many letters & more", ""])
    context = {"survival": survival, "key": key, "anonymous": False}
    write_page(tmp_path / "page.html", title="New", sections={"survival": "Survival"}, **context)
    page = open_page(browser, tmp_path / "page.html", 380)
    assert page.locator(".y2tick text").all_text_contents() == ["1", "0 a name of…"]
