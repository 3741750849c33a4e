// The search box, and the card that describes one sample.
import { byId, element } from "viewfuse/dom";
import { mark } from "viewfuse/map";
import { clusters, confidence, facts, flags, ids, levels, valueAt } from "viewfuse/samples";

const MOST_MATCHES = 8;
const folded = (text) => text.trim().normalize().toLowerCase();
const keys = ids.map(folded);

export function describe(row) {
  mark(row);
  byId("sample").replaceChildren();
  if (row === null) return;
  const entries = [
    ["sample", ids[row]],
    ["cluster", valueAt(clusters, row) ?? "none"],
    ["confidence", valueAt(confidence, row)?.toFixed(2)],
    ["flag", valueAt(flags, row)],
    ...levels.filter((level) => level !== clusters).map((level) => [level.name, valueAt(level, row)]),
    ...facts.map((fact) => [fact.name, String(valueAt(fact, row) ?? "unknown")]),
  ];
  const pairs = entries
    .filter(([, value]) => value)
    .map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  byId("sample").append(element("dl", {}, ...pairs));
}

/** Describe a sample that was chosen outside the search box. */
export function choose(row) {
  byId("search").value = row === null ? "" : ids[row];
  byId("matches").replaceChildren();
  describe(row);
}

function search() {
  const typed = byId("search").value;
  const wanted = folded(typed);
  const rows = wanted ? [...keys.keys()].filter((row) => keys[row].includes(wanted)) : [];
  const exact = rows.find((row) => ids[row] === typed) ?? rows.find((row) => keys[row] === wanted);
  describe(exact ?? (rows.length === 1 ? rows[0] : null));
  const matches = byId("matches");
  matches.replaceChildren();
  if (wanted && !rows.length) byId("sample").append(`No sample's ID has “${typed}” in it.`);
  if (rows.length < 2) return;
  matches.append(`${rows.length.toLocaleString("en")} samples match: `);
  for (const row of rows.slice(0, MOST_MATCHES)) {
    matches.append(
      element("button", { type: "button", className: "pick", onclick: () => describe(row) }, ids[row]),
    );
  }
  if (rows.length > MOST_MATCHES) matches.append("…");
}

byId("search").addEventListener("input", search);
search(); // the reader may have typed while the page was loading
