// The map and the tissue: their colours by cluster, column or feature, and the ring round a sample.
"use strict";

const SUGGESTIONS = 30;
const MOST_NUMBERS = 60;
const GAP = 255;

// Plotly would obey tags and %{templates} in a user's text.
function literal(text, longest = 80) {
  const escapes = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;" };
  const letters = [...text];
  const short = letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : text;
  return short.replace(/[&<>%]/g, (sign) => escapes[sign]);
}

// One figure. Its points are some of the page's dots, and each dot is a row of the samples.
class Panel {
  constructor(data, plot, levels, samples) {
    Object.assign(this, data, { plot, levels, samples, all: [...data.dots.keys()] });
    this.rows = this.dots.map((dot) => levels.data.rows[dot]);
    plot.addEventListener("pointclick", ({ detail }) => samples?.show(detail.customdata));
  }

  get places() {
    return this.layouts[this.isTissue ? 0 : byId("layout").value];
  }

  // The dots alone, to look at while Plotly starts.
  sketch() {
    const { clientWidth: width, clientHeight: height } = this.plot;
    const canvas = element("canvas", { width, height, className: "sketch" });
    const pen = canvas.getContext("2d");
    const spread = (values, from, to) => {
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return values.map((value) => from + ((to - from) * (value - low)) / (high - low || 1));
    };
    const [x, y] = [spread(this.places.x, 0.06 * width, 0.88 * width), spread(this.places.y, height - 40, 74)];
    this.rows.forEach((row, point) => {
      pen.fillStyle = this.levels.color(this.levels.clusterOf(row));
      pen.beginPath();
      pen.arc(x[point], y[point], this.size / 2, 0, 2 * Math.PI);
      pen.fill();
    });
    this.plot.append(canvas);
  }

  trace(points, marker, details) {
    const { levels, samples, places } = this;
    const [x, y, customdata] = [places.x, places.y, this.rows].map((values) => points.map((point) => values[point]));
    const text = customdata.map((row) => {
      const cluster = levels.clusterOf(row);
      const where = literal(`${cluster < 0 ? "" : "cluster "}${levels.title(cluster)}`);
      return samples ? `${literal(samples.ids[row])}<br>${where}` : where;
    });
    const look = { size: this.size, opacity: 0.85, ...marker };
    return { x, y, text, customdata, mode: "markers", hoverinfo: "text+name", marker: look, ...details };
  }

  groups(codeOf) {
    const groups = new Map();
    for (const point of this.all) {
      const code = codeOf(point);
      if (!groups.has(code)) groups.set(code, []);
      groups.get(code).push(point);
    }
    return [...groups].sort(([a], [b]) => a - b);
  }

  clusters() {
    return this.groups((point) => this.levels.clusterOf(this.rows[point]));
  }

  byCluster() {
    return this.clusters().map(([cluster, points]) => {
      const details = { name: literal(this.levels.title(cluster), 28), showlegend: true, hoverinfo: "text" };
      return this.trace(points, { color: this.levels.color(cluster) }, details);
    });
  }

  // Only clusters are round, so that no other category is taken for one.
  byCategory({ codes, levels, colors }) {
    return this.groups((point) => codes[this.dots[point]]).map(([code, points]) =>
      this.trace(points, { color: colors[code], symbol: "square" }, { name: levels[code], showlegend: true }),
    );
  }

  // High values are drawn last, and one outlier does not take the whole scale.
  byValue({ values, isRounded }) {
    const value = (point) => values[this.dots[point]];
    const known = this.all.filter((point) => isFinite(value(point))).sort((a, b) => value(a) - value(b));
    const everywhere = values.filter(isFinite).sort();
    const [cmin, cmax] = [everywhere[0], everywhere[Math.floor(0.995 * everywhere.length)]];
    const colorbar = { thickness: 12, len: 0.6, outlinewidth: 0 };
    const marker = { color: known.map(value), colorscale: "Viridis", colorbar, ...(cmax > cmin && { cmin, cmax }) };
    const hovertemplate = `%{text}<br>${isRounded ? "about %{marker.color:.3~g}" : "%{marker.color:.4~g}"}<extra></extra>`;
    const unknown = this.all.filter((point) => !isFinite(value(point)));
    return [
      this.trace(unknown, { color: this.levels.data.unknownColor }, { name: "unknown", showlegend: false }),
      this.trace(known, marker, { showlegend: false, hovertemplate }),
    ];
  }

  // Each number stands at the member that is nearest to its cluster's middle.
  numbers() {
    const { x, y } = this.places;
    const look = { showarrow: false, font: { size: 15, weight: 700 }, bgcolor: "rgba(255,255,255,0.8)" };
    return this.clusters().slice(0, MOST_NUMBERS).map(([cluster, points]) => {
      const middle = (axis) => points.map((point) => axis[point]).sort((a, b) => a - b)[points.length >> 1];
      const [across, up] = [middle(x), middle(y)];
      const away = (point) => Math.hypot(x[point] - across, y[point] - up);
      const nearest = points.reduce((best, point) => (away(point) < away(best) ? point : best));
      const yshift = points.length < 0.02 * this.all.length ? 16 : 0; // Or it would cover them.
      return { text: String(cluster), x: x[nearest], y: y[nearest], yshift, ...look };
    });
  }

  compose(coloring) {
    const figure = figures.get(this.plot);
    const isOwn = !coloring.values && !coloring.codes;
    figure.data = isOwn ? this.byCluster() : coloring.codes ? this.byCategory(coloring) : this.byValue(coloring);
    const found = this.rows.indexOf(this.samples?.shown);
    if (found >= 0) {
      const ring = { symbol: "circle-open", size: 24, color: "#e0301e", opacity: 1, line: { width: 3 } };
      figure.data.push(this.trace([found], ring, { name: "found", showlegend: false }));
    }
    figure.layout.title.text = `${this.title} by ${literal(coloring.name, 24)}`;
    figure.layout.annotations = isOwn && !this.isTissue && this.levels.count > 1 ? this.numbers() : [];
    // A zoom lasts until the layout changes, and hidden groups until the groups do.
    figure.layout.uirevision = this.isTissue ? "kept" : `layout ${byId("layout").value}`;
    figure.layout.legend = { uirevision: `${coloring.name} ${this.levels.count}` };
    drawnWidths.delete(this.plot);
  }
}

class Dots {
  constructor(levels, samples) {
    const { panels, features, columns, rows } = levels.data;
    const plots = everyOne("#map .plot");
    this.data = levels.data;
    this.panels = panels.map((panel, at) => new Panel(panel, plots[at], levels, samples));
    this.featureNames = features.map(([name, view]) => (samples.views.length > 1 ? `${name} (${view})` : name));
    this.coloring = { name: "cluster" };
    if (samples) {
      const confidence = { name: `confidence at ${this.data.fitted} clusters`, values: Float32Array.from(rows, (row) => samples.confidence[row]) };
      this.colorings = [this.coloring, confidence, ...columns];
      byId("coloring").append(...this.colorings.map(({ name }, at) => new Option(name, at)));
      byId("coloring").addEventListener("change", () => this.choose());
      samples.addEventListener("shown", () => this.redraw());
    }
    for (const change of ["input", "focus"]) {
      byId("feature")?.addEventListener(change, ({ target }) => this.findFeature(target.value));
    }
    for (const change of ["level", "names"]) levels.addEventListener(change, () => this.redraw());
    byId("layout").addEventListener("change", () => this.redraw());
    for (const panel of this.panels) panel.compose(this.coloring);
    this.panels.at(-1).sketch();
  }

  choose() {
    this.coloring = this.colorings[byId("coloring").value];
    if (byId("feature")) byId("feature").value = byId("feature-note").textContent = "";
    this.redraw();
  }

  findFeature(typed) {
    const { features, featureValues, rows } = this.data;
    const query = typed.trim().toLowerCase();
    const similar = this.featureNames.filter((name) => name.toLowerCase().includes(query));
    byId("features").replaceChildren(...similar.slice(0, SUGGESTIONS).map((name) => new Option(name)));
    byId("feature-note").textContent = similar.length ? "" : byId("feature-note").dataset.lacking;
    let at = this.featureNames.indexOf(typed);
    if (at < 0) at = features.findIndex(([name]) => name.toLowerCase() === query);
    if (at < 0) return;
    const [, , lowest, step] = features[at];
    const codes = featureValues.subarray(at * rows.length, (at + 1) * rows.length);
    const values = Float64Array.from(codes, (code) => (code === GAP ? NaN : lowest + step * code));
    this.coloring = { name: this.featureNames[at], values, isRounded: step !== 1 };
    byId("coloring").selectedIndex = -1;
    this.redraw();
  }

  // Typing must not wait for thousands of dots.
  redraw() {
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => {
      for (const panel of this.panels) panel.compose(this.coloring);
      drawAll();
    }, 150);
  }
}

preparations.push(samplesReady.then(async (samples) => new Dots(await levelsReady, samples)));
