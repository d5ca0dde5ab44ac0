// The level that the page shows, and the names that the reader gives to its clusters.
"use strict";

class Levels extends EventTarget {
  constructor(data) {
    super();
    this.data = data;
    this.count = data.fitted;
    // Names last as long as the tab. A new result under the same path does not inherit them.
    this.storeKey = `names ${location.pathname} ${data.levels[data.fitted].keys}`;
    this.recall();
    byId("level").addEventListener("change", ({ target }) => this.show(Number(target.value)));
    onClick("[data-show]", (button) => this.show(Number(button.dataset.show)));
    onClick(".save-names", () => this.saveNames());
    addEventListener("input", ({ target }) => target.matches(".naming") && this.rename(target));
    addEventListener("pointclick", ({ target, detail }) => {
      if (target.closest(".tree")) this.show(detail.data.meta, Number(detail.text));
    });
    this.show(Number(byId("level").value));
  }

  get isFitted() {
    return this.count === this.data.fitted;
  }

  clusterOf(row, count = this.count) {
    return this.data.levels[count].clusters[this.data.part[row]];
  }

  title(cluster) {
    return cluster < 0 ? "unassigned" : `${cluster} ${this.data.levels[this.count].names[cluster]}`.trim();
  }

  color(cluster) {
    return this.data.colors[cluster] ?? this.data.unassignedColor;
  }

  // `cluster` is one to list the members of.
  show(count, cluster) {
    const tree = () => document.querySelector(`[data-level="${this.count}"] .tree`)?.getBoundingClientRect().top;
    const before = tree();
    byId("level").value = this.count = count;
    for (const part of everyOne("[data-level]")) part.hidden = Number(part.dataset.level) !== count;
    for (const note of everyOne(".elsewhere")) note.hidden = this.isFitted;
    this.dispatchEvent(new CustomEvent("level", { detail: cluster }));
    if (cluster !== undefined) scrollBy(0, tree() - before); // The tree stays under the pointer.
    if (window.Plotly) drawAll();
  }

  rename(input) {
    const [count, cluster] = input.dataset.key.split(":");
    const name = (this.data.levels[count].names[cluster] = input.value.trim());
    for (const shown of everyOne(`.name[data-key="${input.dataset.key}"]`)) shown.textContent = name;
    this.typed[input.dataset.key] = name;
    try {
      sessionStorage.setItem(this.storeKey, JSON.stringify(this.typed));
    } catch {} // A browser may forbid storage.
    this.dispatchEvent(new Event("names"));
  }

  recall() {
    try {
      this.typed = JSON.parse(sessionStorage.getItem(this.storeKey));
    } catch {}
    this.typed ??= {};
    for (const input of everyOne(".naming")) {
      input.value = this.typed[input.dataset.key] ?? input.value;
      if (input.value !== input.defaultValue) this.rename(input);
    }
  }

  saveNames() {
    const { names, keys } = this.data.levels[this.count];
    // A name that the reader has deleted keeps its row, which clears it.
    const named = [...names.entries()].filter(([cluster, name]) => name || `${this.count}:${cluster}` in this.typed);
    const rows = named.map(([cluster, name]) => [cluster, csvText(name), this.count, keys[cluster]]);
    saveCsv("names.csv", [["cluster", "name", "level", "key"], ...rows]);
  }
}

const levelsReady = readData().then((data) => new Levels(data));
