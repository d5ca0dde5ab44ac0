// The level that the page shows, and the names that the reader gives to its clusters.
"use strict";

class Levels extends EventTarget {
  constructor(data) {
    super();
    this.data = data;
    this.count = data.fitted;
    // The names, the level and the open cluster last as long as the tab. A new result under the
    // same path does not inherit them.
    this.storeKey = `state ${location.pathname} ${data.levels[data.fitted].keys}`;
    this.recall();
    adjustments.push((data, layout) => this.nameClusters(data, layout));
    byId("level").addEventListener("change", ({ target }) => this.show(Number(target.value)));
    onClick("[data-show]", (button) => this.show(Number(button.dataset.show)));
    onClick(".save-names", () => this.saveNames());
    addEventListener("input", ({ target }) => target.matches(".naming") && this.rename(target));
    addEventListener("pointclick", ({ target, detail }) => {
      if (target.closest(".tree")) this.show(detail.data.meta, detail.customdata);
    });
    // After Back, a browser may put into the controls what they held at that time.
    for (const event of ["popstate", "pageshow"]) {
      addEventListener(event, () => setTimeout(() => (byId("level").value = this.count)));
    }
    this.show(this.state.count in data.levels ? this.state.count : data.fitted);
  }

  get isFitted() {
    return this.count === this.data.fitted;
  }

  clusterOf(row, count = this.count) {
    return this.data.levels[count].clusters[this.data.part[row]];
  }

  title(cluster, count = this.count) {
    return cluster < 0 ? this.data.unassigned.title : `${cluster} ${this.data.levels[count].names[cluster]}`.trim();
  }

  // For a figure, in so many letters. The number always stays, and tells the clusters apart.
  label(cluster, room, count = this.count) {
    const letters = [...this.title(cluster, count)];
    if (letters.length <= room || room >= 20) return literal(letters.join(""), room);
    return room < String(cluster).length + 4 ? String(cluster) : literal(`${letters.slice(0, room - 1).join("")}…`);
  }

  color(cluster) {
    return this.data.levels[this.count].colors[cluster] ?? this.data.unassigned.color;
  }

  // Every figure that is in view shows the present level, but for the tree, which shows them all.
  nameClusters(data, layout) {
    for (const axis of Object.values(layout)) {
      for (const cluster in axis?.labelalias) axis.labelalias[cluster] = this.label(cluster, 24);
    }
    for (const trace of data) {
      if (trace.legendgroup >= 0 && trace.legendgroup < this.count) trace.name = literal(this.title(trace.legendgroup), 28);
      if (trace.type === "bar" && trace.meta) {
        const letters = (layout.width - 110) / LETTER / trace.x.reduce((sum, size) => sum + size);
        trace.text = trace.customdata.map((block, at) => this.label(block, Math.floor(letters * trace.x[at]), trace.meta));
        trace.hovertext = trace.customdata.map((block) => literal(this.title(block, trace.meta)));
        trace.hovertemplate = trace.hovertemplate.replace("%{text}", "%{hovertext}");
      }
      // The present clusters are a flow's last nodes but one. The second line tells what became of each.
      const present = trace.node?.label.slice(-this.count - 1, -1);
      const renamed = present?.map((label, cluster) => label.replace(/^[^<]*/, () => literal(this.title(cluster), 28)));
      trace.node?.label.splice(-this.count - 1, this.count, ...renamed);
    }
  }

  // `cluster` is one to list the members of.
  show(count, cluster) {
    const tree = () => document.querySelector(`[data-level="${this.count}"] .tree`)?.getBoundingClientRect().top;
    const before = tree();
    byId("level").value = this.count = count;
    if (count !== this.state.count || cluster !== undefined) this.keep({ count, cluster: cluster ?? 0 });
    for (const part of everyOne("[data-level]")) part.hidden = Number(part.dataset.level) !== count;
    for (const note of everyOne(".elsewhere")) note.hidden = this.isFitted;
    this.dispatchEvent(new Event("level"));
    if (cluster !== undefined) scrollBy(0, tree() - before); // The tree stays under the pointer.
    if (window.Plotly) drawAll();
  }

  rename(input) {
    const [count, cluster] = input.dataset.key.split(":");
    const name = (this.data.levels[count].names[cluster] = input.value.trim());
    for (const shown of everyOne(`.name[data-key="${input.dataset.key}"]`)) shown.textContent = name;
    if (Number(count) === this.data.fitted) {
      for (const shown of everyOne(`[data-title="${cluster}"]`)) shown.textContent = this.title(cluster, count);
    }
    this.keep({ typed: { ...this.state.typed, [input.dataset.key]: name } });
    this.dispatchEvent(new Event("names"));
  }

  keep(change) {
    Object.assign(this.state, change);
    try {
      sessionStorage.setItem(this.storeKey, JSON.stringify(this.state));
    } catch {} // A browser may forbid storage.
  }

  recall() {
    this.state = { typed: {} };
    try {
      Object.assign(this.state, JSON.parse(sessionStorage.getItem(this.storeKey)));
    } catch {}
    for (const input of everyOne(".naming")) {
      input.value = this.state.typed[input.dataset.key] ?? input.value;
      if (input.value !== input.defaultValue) this.rename(input);
    }
  }

  saveNames() {
    const { names, keys } = this.data.levels[this.count];
    // A name that the reader has deleted keeps its row, which clears it.
    const named = [...names.entries()].filter(([cluster, name]) => name || `${this.count}:${cluster}` in this.state.typed);
    const rows = named.map(([cluster, name]) => [cluster, csvText(name), this.count, keys[cluster]]);
    saveCsv("names.csv", [["cluster", "name", "level", "key"], ...rows]);
  }
}

const levelsReady = readData().then((data) => new Levels(data));
