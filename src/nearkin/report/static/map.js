// The map: its colours by cluster, level, column or feature, and the ring round a found sample.
"use strict";

const SUGGESTIONS = 30;
const GAP = 255;

// Plotly would obey tags and %{templates} in a user's text.
function literal(text) {
  const escapes = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;" };
  return text.replace(/[&<>%]/g, (sign) => escapes[sign]);
}

class SampleMap {
  constructor(samples, data) {
    Object.assign(this, data, { samples, plot: document.querySelector("#map .plot") });
    this.all = [...this.rows.keys()];
    this.hover = this.rows.map((row) => `${literal(samples.ids[row])}<br>cluster ${samples.cluster[row]}`);
    this.featureNames = this.features.map(([name, view]) =>
      samples.views.length > 1 ? `${name} (${view})` : name,
    );
    this.colorings = this.listColorings();
    byId("coloring").append(...this.colorings.map(({ name }, at) => new Option(name, at)));
    byId("coloring").addEventListener("change", () => this.choose());
    byId("feature")?.addEventListener("input", () => this.findFeature(byId("feature").value));
    byId("feature")?.addEventListener("focus", () => this.findFeature(byId("feature").value));
    addEventListener("sampleshown", () => this.redraw());
    this.coloring = this.colorings[0];
    this.compose();
    this.sketch();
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
    const [x, y] = [spread(this.x, 0.06 * width, 0.88 * width), spread(this.y, height - 40, 74)];
    this.rows.forEach((row, dot) => {
      pen.fillStyle = this.samples.colors[this.samples.cluster[row]];
      pen.beginPath();
      pen.arc(x[dot], y[dot], this.size / 2, 0, 2 * Math.PI);
      pen.fill();
    });
    this.plot.append(canvas);
  }

  listColorings() {
    const { cluster, colors, confidence, levels } = this.samples;
    const ofDots = (values) => this.rows.map((row) => values[row]);
    const numbered = (count) => Array.from({ length: count }, (_, number) => String(number));
    return [
      { name: "cluster", codes: ofDots(cluster), levels: numbered(colors.length), colors, isOwn: true },
      { name: "confidence", values: ofDots(confidence) },
      ...Object.entries(levels).map(([count, own]) => ({
        name: `the level of ${count} clusters`,
        codes: ofDots(own),
        levels: numbered(Number(count)),
        colors: this.otherColors,
      })),
      ...this.columns,
    ];
  }

  choose() {
    this.coloring = this.colorings[byId("coloring").value];
    if (byId("feature")) byId("feature").value = byId("feature-note").textContent = "";
    this.redraw();
  }

  async findFeature(typed) {
    const query = typed.trim().toLowerCase();
    const similar = this.featureNames.filter((name) => name.toLowerCase().includes(query));
    byId("features").replaceChildren(...similar.slice(0, SUGGESTIONS).map((name) => new Option(name)));
    byId("feature-note").textContent = similar.length ? "" : "The page holds no such feature.";
    let at = this.featureNames.indexOf(typed);
    if (at < 0) at = this.features.findIndex(([name]) => name.toLowerCase() === query);
    if (at < 0) return;
    this.featureBytes ??= unpack("features-data").then((pack) => pack.arrayBuffer());
    const codes = new Uint8Array(await this.featureBytes, at * this.rows.length, this.rows.length);
    const [, , lowest, step] = this.features[at];
    const values = Array.from(codes, (code) => (code === GAP ? null : lowest + step * code));
    this.coloring = { name: this.featureNames[at], values, isRounded: step !== 1 };
    byId("coloring").selectedIndex = -1;
    this.redraw();
  }

  dots(dots, marker, details) {
    const [x, y, text] = [this.x, this.y, this.hover].map((values) => dots.map((dot) => values[dot]));
    const look = { size: this.size, opacity: 0.85, ...marker };
    return { x, y, text, mode: "markers", hoverinfo: "text+name", marker: look, ...details };
  }

  // Only clusters are round, so that no other category is taken for one.
  categories({ codes, levels, colors, isOwn }) {
    const members = levels.map(() => []);
    codes.forEach((code, dot) => members[code].push(dot));
    const symbol = isOwn ? "circle" : "square";
    return levels.map((name, at) =>
      this.dots(members[at], { color: colors[at], symbol }, { name, showlegend: true }),
    );
  }

  // High values are drawn last, and one outlier does not take the whole scale.
  scale({ values, isRounded }) {
    const known = this.all.filter((dot) => values[dot] !== null).sort((a, b) => values[a] - values[b]);
    const color = known.map((dot) => values[dot]);
    const high = color[Math.floor(0.995 * color.length)];
    const range = high > color[0] ? { cmin: color[0], cmax: high } : {};
    const colorbar = { thickness: 12, len: 0.6, outlinewidth: 0 };
    const hovertemplate = `%{text}<br>${isRounded ? "about %{marker.color:.3~g}" : "%{marker.color}"}<extra></extra>`;
    const unknown = this.all.filter((dot) => values[dot] === null);
    return [
      this.dots(unknown, { color: this.unknownColor }, { name: "unknown", showlegend: false }),
      this.dots(known, { color, colorscale: "Viridis", colorbar, ...range }, { showlegend: false, hovertemplate }),
    ];
  }

  compose() {
    const figure = figures.get(this.plot);
    figure.data = this.coloring.values ? this.scale(this.coloring) : this.categories(this.coloring);
    const found = this.rows.indexOf(this.samples.shown);
    if (found >= 0) {
      const ring = { symbol: "circle-open", size: 24, color: "#e0301e", opacity: 1, line: { width: 3 } };
      figure.data.push(this.dots([found], ring, { name: "found", showlegend: false }));
    }
    byId("off-map").hidden = found >= 0 || this.samples.shown === undefined;
    const name = this.coloring.name.replace(/^(.{24}).{2,}/su, "$1…"); // What fits on a phone.
    figure.layout.title.text = `Map by ${literal(name)}`;
    figure.layout.annotations = this.coloring.isOwn && this.samples.isSplit ? this.numbers : [];
  }

  // Typing must not wait for thousands of dots.
  redraw() {
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => {
      this.compose();
      draw(this.plot);
    }, 150);
  }
}

preparations.push(
  unpack("dots-data").then(async (pack) => new SampleMap(await samplesReady, await pack.json())),
);
