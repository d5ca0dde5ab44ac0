// Finds a sample, and lists and saves a cluster's members. Users' text is only ever set as text.
"use strict";

const MATCHES = 8;
const MEMBERS_A_PAGE = 15;

const byId = (id) => document.getElementById(id);

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The same escape as in nearkin's own tables: a spreadsheet must not run text as a formula.
function csvText(text) {
  const safe = /^'*(?:[\t\r\n]| *[=+\-@])/.test(text) ? `'${text}` : text;
  return /[,;"\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

class Samples {
  constructor(data) {
    Object.assign(this, data);
    byId("search").addEventListener("input", () => this.search(byId("search").value));
    this.search(byId("search").value);
    if (this.isSplit) this.offerMembers();
  }

  get isSplit() {
    return this.colors.length > 1;
  }

  offerMembers() {
    byId("member-cluster").addEventListener("change", () => this.listMembers());
    byId("more-members").addEventListener("click", () => this.listMembers(4 * this.nListed));
    byId("save-members")?.addEventListener("click", () => this.saveMembers());
    for (const link of document.querySelectorAll("[data-cluster]")) {
      link.addEventListener("click", () => {
        byId("member-cluster").value = link.dataset.cluster;
        this.listMembers();
      });
    }
    this.listMembers();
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
    const ranks = [[], [], []];
    this.lowerIds.forEach((id, row) => {
      if (id.includes(query)) ranks[this.ids[row] === typed ? 0 : id === query ? 1 : 2].push(row);
    });
    return ranks.flat();
  }

  show(row) {
    const facts = row === undefined ? [] : this.facts(row).filter(([, ...parts]) => parts[0]);
    byId("sample").replaceChildren(
      ...facts.flatMap(([name, ...parts]) => [element("dt", {}, name), element("dd", {}, ...parts)]),
    );
    this.shown = row;
    dispatchEvent(new Event("sampleshown"));
  }

  facts(row) {
    const kin = this.kin.map((nth) => nth[row]).filter((other) => other >= 0);
    const levels = Object.entries(this.levels).map(([count, own]) => `k${count}: ${own[row]}`);
    const confidence = this.confidenceText(row) || "none: nothing that counted in the fit is known of it";
    return [
      ["Id", element("b", {}, this.ids[row])],
      ["Cluster", this.dot(row), String(this.cluster[row])],
      ["Confidence", this.isSplit && confidence],
      ["Known label", this.label?.[row]],
      ["Has", this.viewNames(row, 1)],
      ["Lacks", this.viewNames(row, 0)],
      ["At other levels", levels.join(", ")],
      ["Nearest kin", ...kin.map((other) => this.link(other))],
    ];
  }

  dot(row) {
    return element("span", { className: "dot", style: `background:${this.colors[this.cluster[row]]}` });
  }

  link(row) {
    const look = { type: "button", className: "sample", title: `cluster ${this.cluster[row]}` };
    const onclick = () => {
      this.show(row);
      byId("sample").scrollIntoView({ block: "nearest" });
    };
    return element("button", { ...look, onclick }, this.dot(row), this.ids[row]);
  }

  confidenceText(row) {
    return this.confidence[row]?.toFixed(3) ?? "";
  }

  viewNames(row, presence) {
    const has = this.patterns[this.pattern[row]];
    return this.views.filter((_, view) => has[view] === presence).join(", ");
  }

  // The most confident first.
  members() {
    const cluster = Number(byId("member-cluster").value);
    const rows = [...this.cluster.keys()].filter((row) => this.cluster[row] === cluster);
    return rows.sort((a, b) => (this.confidence[b] ?? -1) - (this.confidence[a] ?? -1));
  }

  listMembers(count = MEMBERS_A_PAGE) {
    const rows = this.members();
    const line = (row) => {
      const cells = [this.link(row), this.confidenceText(row)];
      if (this.label) cells.push(this.label[row] ?? "");
      if (byId("members").dataset.gaps) cells.push(this.viewNames(row, 0));
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    };
    this.nListed = count;
    byId("members").replaceChildren(...rows.slice(0, count).map(line));
    byId("more-members").hidden = rows.length <= count;
  }

  saveMembers() {
    const lines = this.members().map((row) =>
      [csvText(this.ids[row]), this.cluster[row], this.confidenceText(row)].join(","),
    );
    const name = `cluster-${byId("member-cluster").value}.csv`;
    saveFile(name, ["id,cluster,confidence", ...lines, ""].join("\n"));
  }
}

const samplesReady = unpack("samples-data").then(async (pack) => new Samples(await pack.json()));

byId("copy-methods").addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(byId("methods"));
  try {
    await navigator.clipboard.writeText(byId("methods").textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: now copy it";
  }
});
