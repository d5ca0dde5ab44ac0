// Finds a sample and shows its card, and lists and saves a cluster's members.
"use strict";

const MATCHES = 8;
const MEMBERS_A_PAGE = 15;

class Samples extends EventTarget {
  constructor(levels) {
    super();
    Object.assign(this, levels.data.samples, { levels });
    byId("search").addEventListener("input", ({ target }) => this.search(target.value));
    byId("close-card").addEventListener("click", () => this.show());
    addEventListener("keydown", ({ key }) => key === "Escape" && this.show());
    onClick("[data-id]", (button) => this.showId(button.dataset.id));
    addEventListener("pointclick", ({ target, detail }) => {
      if (target.closest(".network")) this.showId(detail.customdata);
    });
    for (const change of ["level", "names"]) levels.addEventListener(change, () => this.fillCard());
    if (byId("members")) this.offerMembers();
  }

  offerMembers() {
    const choice = byId("member-cluster");
    const open = (cluster) => {
      this.levels.keep({ cluster: Number(cluster) });
      this.listClusters();
    };
    choice.addEventListener("change", () => open(choice.value));
    byId("more-members").addEventListener("click", () => this.listMembers(4 * this.nListed));
    byId("save-members")?.addEventListener("click", () => this.saveMembers());
    onClick("[data-cluster]", (link) => open(link.dataset.cluster));
    for (const change of ["level", "names"]) this.levels.addEventListener(change, () => this.listClusters());
    for (const event of ["popstate", "pageshow"]) addEventListener(event, () => setTimeout(() => this.listClusters()));
    this.listClusters();
  }

  search(typed) {
    const query = typed.trim().toLowerCase();
    const rows = query ? this.matching(typed, query) : [];
    const shown = rows.length > 1 ? rows.slice(0, MATCHES).map((row) => this.link(row)) : [];
    const more = rows.length > MATCHES ? `and ${(rows.length - MATCHES).toLocaleString("en")} more` : "";
    byId("matches").replaceChildren(...shown, query && !rows.length ? "No id contains that." : more);
    this.show(rows[0]);
  }

  // Exact matches come first.
  matching(typed, query) {
    this.lowerIds ??= this.ids.map((id) => id.toLowerCase());
    this.lowerNames ??= this.ids.map((_, row) => this.word("Name", row).toLowerCase());
    const ranks = [[], [], []];
    this.lowerIds.forEach((id, row) => {
      const name = this.lowerNames[row];
      if (id.includes(query) || name.includes(query)) ranks[this.ids[row] === typed ? 0 : [id, name].includes(query) ? 1 : 2].push(row);
    });
    return ranks.flat();
  }

  showId(id) {
    this.show(this.ids.indexOf(id));
  }

  show(row) {
    this.shown = row;
    this.fillCard();
    this.dispatchEvent(new Event("shown"));
  }

  fillCard() {
    byId("card").hidden = this.shown === undefined;
    const facts = this.shown === undefined ? [] : this.facts(this.shown).filter(([, ...parts]) => parts[0]);
    byId("sample").replaceChildren(
      ...facts.flatMap(([name, ...parts]) => [element("dt", {}, name), element("dd", {}, ...parts)]),
    );
  }

  facts(row) {
    if (row < 0) return [["Not listed", "The page lists only the samples on its map."]];
    const { levels } = this;
    const cluster = levels.clusterOf(row);
    const nearest = this.nearest.map((nth) => nth[row]).filter((other) => other >= 0);
    const counts = cluster < 0 ? [] : Object.keys(levels.data.levels).filter((count) => Number(count) !== levels.count);
    return [
      ["Id", element("b", {}, this.ids[row])],
      ["Cluster", this.dot(row), levels.title(cluster)],
      ["Confidence", levels.isFitted && levels.count > 1 && cluster >= 0 && this.confidenceText(row)],
      ...Object.keys(this.words).map((name) => [name, this.word(name, row)]),
      ...Object.entries(this.measures).map(([name, values]) => [
        name[0].toUpperCase() + name.slice(1),
        (levels.isFitted || name === "degree") && isFinite(values[row]) && String(Number(values[row].toFixed(2))),
      ]),
      ["Has", this.viewNames(row, 1)],
      ["Lacks", this.viewNames(row, 0)],
      ["At other levels", counts.map((count) => `${levels.clusterOf(row, count)} of ${count}`).join(", ")],
      ["Most like", ...nearest.map((other) => this.link(other))],
      ["Map", !levels.data.rows.includes(row) && "It is not among the dots that are drawn."],
    ];
  }

  dot(row) {
    return element("span", { className: "dot", style: `background:${this.levels.color(this.levels.clusterOf(row))}` });
  }

  link(row) {
    const look = { type: "button", className: "sample id", onclick: () => this.show(row) };
    return element("button", look, this.dot(row), this.nameOf(row));
  }

  word(column, row) {
    const [codes, words] = this.words[column] ?? [];
    return words?.[codes[row]] ?? "";
  }

  nameOf(row) {
    return this.word("Name", row) || this.ids[row];
  }

  confidenceText(row) {
    return this.confidence[row].toFixed(3);
  }

  viewNames(row, presence) {
    return this.views.filter((_, view) => this.present[view][row] === presence).join(", ");
  }

  listClusters() {
    const { levels } = this;
    const clusters = [...Array(levels.count).keys()];
    if (levels.data.levels[levels.count].clusters.includes(-1)) clusters.push(-1);
    byId("member-cluster").replaceChildren(...clusters.map((cluster) => new Option(levels.title(cluster), cluster)));
    byId("member-cluster").value = levels.state.cluster;
    this.listMembers();
  }

  // The most confident first. Only the result's own level has a confidence.
  members() {
    const cluster = Number(byId("member-cluster").value);
    const rows = [...this.ids.keys()].filter((row) => this.levels.clusterOf(row) === cluster);
    return this.levels.isFitted ? rows.sort((a, b) => this.confidence[b] - this.confidence[a]) : rows;
  }

  listMembers(count = MEMBERS_A_PAGE) {
    const rows = this.members();
    const line = (row) => {
      const cells = [this.link(row)];
      if (this.levels.isFitted) cells.push(this.confidenceText(row));
      if (this.words["Known label"]) cells.push(this.word("Known label", row));
      if (byId("members").dataset.gaps) cells.push(this.viewNames(row, 0));
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    };
    this.nListed = count;
    byId("members").replaceChildren(...rows.slice(0, count).map(line));
    byId("more-members").hidden = rows.length <= count;
    markWideTables();
  }

  saveMembers() {
    const cluster = byId("member-cluster").value;
    const rows = this.members().map((row) => [csvText(this.ids[row]), cluster, this.confidenceText(row)]);
    const table = [["id", "cluster", "confidence"], ...rows];
    const name = `cluster-${cluster < 0 ? "none" : cluster}-of-${this.levels.count}.csv`;
    saveCsv(name, this.levels.isFitted ? table : table.map((cells) => cells.slice(0, 2)));
  }
}

// An anonymous page has no samples.
const samplesReady = levelsReady.then((levels) => levels.data.samples && new Samples(levels));
