// Draws the page's figures, fits them to a screen or to paper, and saves them.
"use strict";

const NARROW = 560;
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

// Plotly writes into what it is given, so it gets a copy.
function draw(plot) {
  const { data, layout } = structuredClone(figures.get(plot));
  layout.width = plot.clientWidth;
  if (layout.width < NARROW && layout.legend?.orientation === undefined && data.length <= 12) {
    const below = { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" };
    layout.legend = { ...layout.legend, ...below };
  }
  // On a touch screen a drag has to scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  plot.querySelector(".sketch")?.remove();
  drawnWidths.set(plot, layout.width);
  return plotly().react(plot, data, layout, config);
}

function outdated(plot) {
  return drawnWidths.get(plot) !== plot.clientWidth;
}

// One at a time and the nearest first, so that the reader can use the page meanwhile.
async function drawAll() {
  const distance = (plot) => Math.abs(plot.getBoundingClientRect().top);
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 20));
    const [next] = [...figures.keys()].filter(outdated).sort((a, b) => distance(a) - distance(b));
    if (!next) return;
    await draw(next);
  }
}

// The browser does not wait before it prints, so all is drawn at once, at the paper's width.
function setPrinting(printing) {
  document.documentElement.classList.toggle("printing", printing);
  [...figures.keys()].filter(outdated).forEach(draw);
}

for (const plot of figures.keys()) {
  plot.parentElement.querySelector(".save").addEventListener("click", () => {
    const { data, layout } = structuredClone(figures.get(plot));
    const filename = layout.title.text.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase();
    const size = { width: Math.max(plot.clientWidth, 700), height: layout.height };
    plotly().downloadImage({ data, layout }, { format: "svg", filename, ...size });
  });
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));

// A page's own scripts add here what has to finish before the figures are drawn.
const preparations = [];
addEventListener("load", async () => {
  await Promise.all(preparations);
  if (!document.hidden) await new Promise(requestAnimationFrame); // Show the page first.
  addEventListener("resize", drawAll);
  await drawAll();
  document.body.classList.add("drawn");
});
