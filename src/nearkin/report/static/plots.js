// Draws the page's figures, fits them and the tables to a screen or to paper, and saves them.
"use strict";

const NARROW = 560;
const LEGEND_LINE = 19;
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
  if (layout.showlegend === false || names.length < 2) return;
  if (layout.width >= NARROW && LEGEND_LINE * names.length < layout.height - 110) return;
  const entry = 50 + 7 * Math.max(...names.map((name) => name.length));
  const height = 30 + LEGEND_LINE * Math.ceil(names.length / Math.max(1, Math.floor((layout.width - 90) / entry)));
  const below = { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" };
  layout.legend = { ...layout.legend, ...below };
  layout.height = Math.max(layout.height + height - 40, 2 * height); // Plotly gives it half at most.
}

// Plotly writes into what it is given, so it gets a copy.
function draw(plot) {
  const { data, layout } = structuredClone(figures.get(plot));
  layout.width = plot.clientWidth;
  layout.uirevision ??= "kept"; // The reader's zoom and hidden clusters outlast a redrawing.
  placeLegend(data, layout);
  plot.style.height = `${layout.height}px`;
  // On a touch screen a drag has to scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  plot.querySelector(".sketch")?.remove();
  drawnWidths.set(plot, layout.width);
  const drawing = plotly().react(plot, data, layout, config);
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", ({ points: [detail] }) =>
    plot.dispatchEvent(new CustomEvent("pointclick", { detail, bubbles: true })),
  );
  return drawing;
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
    const size = { width: Math.max(plot.clientWidth, 700), height: plot.clientHeight };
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
