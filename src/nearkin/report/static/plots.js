// Draws the page's figures, fits them and the tables to a screen or to paper, and saves them.
"use strict";

const NARROW = 560;
const LINE = 19;
const LETTER = 7; // The width of a letter of a legend or an axis, and below, of a title.
const TITLE_LETTER = 9.8;
const COLUMN = 14;
const SHORT_NAME = 12;
const config = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
const figures = new Map(
  Array.from(document.querySelectorAll(".plot"), (plot) => [
    plot,
    JSON.parse(plot.nextElementSibling.textContent),
  ]),
);
const drawnWidths = new Map();

// Plotly takes seconds to start, so the page opens without it.
function plotly() {
  if (!window.Plotly) {
    const { text } = document.getElementById("plotly");
    document.head.append(Object.assign(document.createElement("script"), { text }));
  }
  return window.Plotly;
}

// A legend that does not fit beside its figure goes below, where it gets all the room it needs.
function placeLegend(data, layout) {
  const names = data.filter((trace) => trace.name && trace.showlegend !== false).map(({ name }) => name);
  if (layout.showlegend === false || names.length < (data.some((trace) => trace.showlegend) ? 1 : 2)) return;
  if (layout.width >= NARROW && LINE * names.length < layout.height - 110) return;
  const entry = 50 + LETTER * Math.max(...names.map((name) => name.length));
  const height = 30 + LINE * Math.ceil(names.length / Math.max(1, Math.floor((layout.width - 90) / entry)));
  const below = { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" };
  layout.legend = { ...layout.legend, ...below };
  layout.height = Math.max(layout.height + height - 40, 2 * height); // Plotly gives it half at most.
}

// Each cluster of a heat map keeps room for its label, even if the figure then has to scroll.
// Names that do not fit side by side stand upright, and the figure grows to hold them.
function makeRoom(data, layout) {
  const labelsOf = (axis) => axis?.ticktext ?? Object.values(axis?.labelalias ?? {});
  const axis = [layout.xaxis, layout.xaxis2].find((own) => labelsOf(own).length);
  if (!axis) return;
  const labels = labelsOf(axis);
  const longest = (texts) => LETTER * Math.max(0, ...texts.map((text) => text.replace(/&[^;]+;/g, "&").length));
  const frame = 70 + longest(labelsOf(layout.yaxis));
  const room = ((layout.width - frame) * (axis.domain?.[1] ?? 1)) / labels.length;
  if (data[0].type === "heatmap" && axis.labelalias && room < COLUMN) {
    if (document.documentElement.matches(".printing")) axis.tickfont = { size: 0.85 * room };
    else layout.width = frame + COLUMN * labels.length;
  }
  // An axis that labels only some of its numbers has room for those.
  const isUpright = longest(labels) > (axis.dtick === null ? Math.max(room, 3 * LETTER) : Math.max(room - LETTER, LETTER));
  axis.tickangle = isUpright ? -90 : 0;
  if (isUpright) layout.height += longest(labels);
}

// On a phone, the clusters' names to the left of a figure would take half its width.
function shortenNames(layout) {
  if (layout.width >= NARROW) return;
  for (const aliases of [layout.yaxis?.labelalias, layout.yaxis2?.labelalias]) {
    for (const cluster in aliases) {
      const letters = aliases[cluster].match(/&[^;]+;|./gu);
      if (letters.length > SHORT_NAME) aliases[cluster] = `${letters.slice(0, SHORT_NAME - 1).join("")}…`;
    }
  }
}

// A long title takes more lines, so that none of it is lost.
function wrapTitle(layout, width) {
  const letter = "(?:&[^;]+;|.)";
  const most = Math.floor(width / TITLE_LETTER);
  const lines = layout.title?.text.match(new RegExp(`${letter}{1,${most}}(?:$|(?<=[ _-]))|${letter}{1,${most}}`, "gu"));
  if (!(lines?.length > 1)) return;
  const added = LINE * (lines.length - 1);
  layout.title = { text: lines.join("<br>"), pad: { t: 2 * LINE - 12 } };
  layout.margin = { t: (layout.margin?.t ?? 44) + added };
  layout.height += added;
}

// What Plotly does not hide with a cluster: its number, and the links that others have to it.
function hideWithClusters(plot) {
  const { data, layout } = figures.get(plot);
  const hidden = new Set(plot.data.filter((trace) => trace.visible === "legendonly").map((trace) => trace.legendgroup));
  const change = {};
  layout.annotations?.forEach(({ name }, at) => (change[`annotations[${at}].visible`] = !hidden.has(name)));
  const lines = [...data.keys()].filter((at) => data[at].mode === "lines" && data[at].customdata);
  const x = lines.map((at) => data[at].x.map((x, end) => (hidden.has(String(data[at].customdata[end])) ? null : x)));
  if (lines.length) return plotly().update(plot, { x }, change, lines);
  if (layout.annotations?.length) return plotly().relayout(plot, change);
}

// A page's own scripts add here what they change in a figure before each drawing.
const adjustments = [];

// Plotly writes into what it is given, so it gets a copy.
function draw(plot) {
  const { data, layout } = structuredClone(figures.get(plot));
  layout.width = plot.clientWidth;
  for (const adjust of adjustments) adjust(data, layout);
  layout.uirevision ??= "kept"; // The reader's zoom and hidden clusters outlast a redrawing.
  drawnWidths.set(plot, layout.width);
  wrapTitle(layout, layout.width);
  shortenNames(layout);
  makeRoom(data, layout);
  placeLegend(data, layout);
  plot.classList.toggle("more", layout.width > plot.clientWidth);
  plot.style.height = `${layout.height + (plot.matches(".more") ? 2 * LINE : 0)}px`;
  // On a touch screen a drag has to scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  plot.querySelector(".sketch")?.remove();
  const drawing = plotly().react(plot, data, layout, config);
  for (const event of ["plotly_click", "plotly_restyle"]) plot.removeAllListeners(event);
  plot.on("plotly_click", ({ points: [detail] }) =>
    plot.dispatchEvent(new CustomEvent("pointclick", { detail, bubbles: true })),
  );
  plot.on("plotly_restyle", () => hideWithClusters(plot));
  return plot.data.some((trace) => trace.visible === "legendonly") ? hideWithClusters(plot) : drawing;
}

function outdated(plot) {
  return plot.clientWidth > 0 && drawnWidths.get(plot) !== plot.clientWidth;
}

function markWideTables() {
  for (const frame of document.querySelectorAll(".scroll")) {
    frame.classList.toggle("more", frame.scrollWidth > frame.clientWidth + 1);
  }
}

// One at a time and the nearest first, so that the reader can use the page meanwhile.
async function drawAll() {
  const distance = (plot) => Math.abs(plot.getBoundingClientRect().top);
  document.body.classList.remove("drawn");
  markWideTables();
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 20));
    const [next] = [...figures.keys()].filter(outdated).sort((a, b) => distance(a) - distance(b));
    if (!next) break;
    await draw(next);
  }
  document.body.classList.add("drawn");
}

// The browser does not wait before it prints, so all is drawn at once, at the paper's width.
function setPrinting(printing) {
  document.documentElement.classList.toggle("printing", printing);
  [...figures.keys()].filter(outdated).forEach(draw);
  markWideTables();
}

for (const [plot, { layout }] of figures) {
  plot.parentElement.querySelector(".save").addEventListener("click", async () => {
    if (outdated(plot)) await draw(plot);
    const filename = layout.title.text.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase();
    const size = { width: Math.max(plot.layout.width, 700), height: plot.layout.height };
    plotly().downloadImage(plot, { format: "svg", filename, ...size });
  });
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("toggle", markWideTables, true);

// A page's own scripts add here what has to finish before the figures are drawn.
const preparations = [];
addEventListener("load", async () => {
  await Promise.all(preparations);
  if (!document.hidden) await new Promise(requestAnimationFrame); // Show the page first.
  addEventListener("resize", drawAll);
  await drawAll();
});
