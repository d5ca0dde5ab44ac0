// The map and the tissue: their colours by cluster, column or feature, and the ring round a sample.
"use strict";

const SUGGESTIONS = 30;
const MOST_NUMBERS = 60;
const GAP = 255;
const TRIED_PLACES = 40;
const FEW_SPOTS = 12;

// A number as the user writes it. A duration's unit is a colon.
function written(value, [before, after, factor], digits) {
  if (after !== " :") return before + Number((value * factor).toPrecision(digits)) + after;
  const clock = new Date(1000 * Math.round(value)).toISOString().slice(14, 19);
  return value < 3600 ? clock.replace(/^0/, "") : `${Math.floor(value / 3600)}:${clock}`;
}

// One figure. Its points are some of the page's dots, and each dot is a row of the samples.
class Panel {
  constructor(data, plot, levels, samples) {
    Object.assign(this, data, { plot, levels, samples, all: [...data.dots.keys()] });
    this.rows = this.dots.map((dot) => levels.data.rows[dot]);
    plot.addEventListener("pointclick", ({ detail }) => samples?.show(detail.customdata));
  }

  get places() {
    const [x, y] = this.axes.slice(this.isTissue ? 0 : 2 * byId("layout").value);
    return { x, y };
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
      return samples ? `${literal(samples.nameOf(row))}<br>${where}` : where;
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
      const details = { name: literal(this.levels.title(cluster), 28), legendgroup: String(cluster), showlegend: true, hoverinfo: "text" };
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
  byValue({ values, isRounded, unit = ["", "", 1] }) {
    const value = (point) => values[this.dots[point]];
    const known = this.all.filter((point) => isFinite(value(point))).sort((a, b) => value(a) - value(b));
    const everywhere = values.filter(isFinite).sort();
    const [cmin, cmax] = [everywhere[0], everywhere[Math.floor(0.995 * everywhere.length)]];
    const colorbar = { thickness: 12, len: 0.6, outlinewidth: 0 };
    if (unit[0] || unit[1]) {
      colorbar.tickvals = [0.05, 0.35, 0.65, 0.95].map((share) => cmin + share * (cmax - cmin));
      colorbar.ticktext = colorbar.tickvals.map((tick) => literal(written(tick, unit, 3)));
    }
    const marker = { color: known.map(value), colorscale: "Viridis", colorbar, ...(cmax > cmin && { cmin, cmax }) };
    const hovertext = known.map((point) => literal(written(value(point), unit, isRounded ? 3 : 4)));
    const hovertemplate = `%{text}<br>${isRounded ? "about " : ""}%{hovertext}<extra></extra>`;
    const unknown = this.all.filter((point) => !isFinite(value(point)));
    return [
      this.trace(unknown, { color: this.levels.data.unknownColor }, { name: "unknown", showlegend: false }),
      this.trace(known, marker, { showlegend: false, hovertext, hovertemplate }),
    ];
  }

  // Each number stands where its cluster most outnumbers the others. The middle may be another's.
  numbers() {
    const { x, y } = this.places;
    const [across, up] = [x, y].map((axis) => 0.04 * (Math.max(...axis) - Math.min(...axis)));
    // Dots that cover each other count once, or a speck of copies would outweigh the rest.
    const spotOf = (point) => `${Math.round((4 * x[point]) / across)} ${Math.round((4 * y[point]) / up)}`;
    const spots = this.clusters().map(([cluster, points]) => [cluster, [...new Map(points.map((point) => [spotOf(point), point])).values()]]);
    const look = { font: { size: 15, weight: 700 }, bgcolor: "rgba(255,255,255,0.8)", arrowhead: 0, arrowwidth: 1.5, ax: 0, ay: -24 };
    return spots.slice(0, MOST_NUMBERS).map(([cluster, points]) => {
      const lead = (at) => {
        let sum = 0;
        for (const [other, theirs] of spots) {
          for (const point of theirs) {
            if (Math.abs(x[point] - x[at]) <= across && Math.abs(y[point] - y[at]) <= up) sum += other === cluster ? 1 : -1;
          }
        }
        return sum;
      };
      const tried = points.filter((_, nth) => nth % Math.ceil(points.length / TRIED_PLACES) === 0);
      const leads = tried.map(lead);
      const best = tried[leads.indexOf(Math.max(...leads))];
      const color = this.levels.color(cluster);
      // A number would cover a small or tight cluster, so it points to that.
      const showarrow = Math.max(...leads) < FEW_SPOTS;
      return { text: String(cluster), name: String(cluster), x: x[best], y: y[best], showarrow, arrowcolor: color, bordercolor: color, ...look };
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
    figure.layout.title.text = `${this.title} by ${literal(coloring.name)}`;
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
    const titled = (name, view) => (view && samples.views.length > 1 ? `${name} (${view})` : name);
    // A fitted column of words is offered as such, in place of the numbers that stand for it.
    this.categories = columns.filter(({ view }) => view).map((own) => ({ ...own, plain: own.name, name: titled(own.name, own.view) }));
    const covered = new Set(this.categories.map(({ name }) => name));
    const numbers = features.map(([plain, view], at) => ({ plain, view, at, name: titled(plain, view) }));
    this.features = [...this.categories, ...numbers.filter(({ plain, view }) => !covered.has(titled(plain.split("=")[0], view)))];
    this.coloring = { name: "cluster" };
    if (samples) {
      const measures = { [`confidence at ${this.data.fitted} clusters`]: samples.confidence, ...samples.measures };
      const measured = Object.entries(measures).map(([name, all]) => ({ name, values: Float32Array.from(rows, (row) => all[row]) }));
      this.colorings = [this.coloring, ...measured, ...columns.filter(({ view }) => !view), ...this.categories];
      byId("coloring").append(...this.colorings.map(({ name }, at) => new Option(name, at)));
      byId("coloring").addEventListener("change", () => this.choose());
      samples.addEventListener("shown", () => this.redraw());
    }
    for (const change of ["input", "focus"]) {
      byId("feature")?.addEventListener(change, ({ target }) => this.findFeature(target.value));
    }
    for (const change of ["level", "names"]) levels.addEventListener(change, () => this.redraw());
    levels.addEventListener("names", () => (this.isRenamed = true));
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
    const similar = this.features.filter(({ name }) => name.toLowerCase().includes(query));
    byId("features").replaceChildren(...similar.slice(0, SUGGESTIONS).map(({ name }) => new Option(name)));
    byId("feature-note").textContent = similar.length ? "" : byId("feature-note").dataset.lacking;
    const found = similar.find(({ name }) => name === typed) ?? similar.find(({ plain }) => plain.toLowerCase() === query);
    if (!found) return;
    this.coloring = found;
    if (!found.codes) {
      const [, , lowest, step, unit] = features[found.at];
      const codes = featureValues.subarray(found.at * rows.length, (found.at + 1) * rows.length);
      const values = Float64Array.from(codes, (code) => (code === GAP ? NaN : lowest + step * code));
      this.coloring = { name: found.name, values, unit, isRounded: step !== 1 };
    }
    byId("coloring").selectedIndex = -1;
    this.redraw();
  }

  // Typing must not wait for thousands of dots.
  redraw() {
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => {
      for (const panel of this.panels) panel.compose(this.coloring);
      if (this.isRenamed) drawnWidths.clear();
      this.isRenamed = false;
      drawAll();
    }, 150);
  }
}

preparations.push(samplesReady.then(async (samples) => new Dots(await levelsReady, samples)));
