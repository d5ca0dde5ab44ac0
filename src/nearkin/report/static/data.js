// The page's data, and what its scripts share. Users' text is only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const everyOne = (selector) => document.querySelectorAll(selector);

async function unpack({ type, packed }) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new window[type](await new Response(stream).arrayBuffer());
}

async function readData() {
  const pending = [];
  const data = JSON.parse(byId("data").textContent, function (key, value) {
    if (value?.packed) pending.push(unpack(value).then((numbers) => (this[key] = numbers)));
    return value;
  });
  await Promise.all(pending);
  return data;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly would obey tags and %{templates} in a user's text. Long names tend to differ at their ends.
function literal(text, longest = 80) {
  const escapes = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%{": "&#37;{" };
  const letters = [...text];
  if (letters.length > longest) letters.splice(longest - 9, letters.length - longest + 1, "…");
  return letters.join("").replace(/[&<>]|%\{/g, (sign) => escapes[sign]);
}

function onClick(selector, act) {
  addEventListener("click", ({ target }) => {
    const clicked = target.closest?.(selector);
    if (clicked) act(clicked);
  });
}

// The same escape as in nearkin's own tables: a spreadsheet must not run text as a formula.
function csvText(text) {
  const safe = /^'*(?:[\t\r\n]| *[=+\-@])/.test(text) ? `'${text}` : text;
  return /[,;"\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function saveCsv(name, rows) {
  const text = rows.map((cells) => `${cells.join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("copy-methods").addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(byId("methods"));
  try {
    await navigator.clipboard.writeText(byId("methods").textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: now copy it";
  }
});
