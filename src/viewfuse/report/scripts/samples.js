// The data about single samples, as report/samples.py packs it.
import { byId, download } from "viewfuse/dom";

const packed = JSON.parse(byId("samples").textContent);

function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const list = (text) => unpack(text).json();
const opened = async (column) => ({ ...column, ...(await list(column.packed)) });

export const { look } = packed;
export const [ids, x, y, markerRows] = await Promise.all(
  [packed.ids, packed.x, packed.y, packed.marker_rows].map(list),
);
export const [flags, confidence] = await Promise.all([packed.flags, packed.confidence].map(opened));
export const levels = await Promise.all(packed.levels.map(opened));
export const facts = await Promise.all(packed.facts.map(opened));
export const clusters = levels.find((level) => level.key === "cluster");

/** Return a level, a fact, the confidence or a marker. A marker has `rows`, outside which it has no values. */
export async function column(key) {
  const marker = packed.markers.find((each) => each.key === key);
  if (!marker) return [confidence, ...levels, ...facts].find((each) => each.key === key);
  const [low, high] = marker.range;
  const values = new Array(ids.length).fill(null);
  new Uint8Array(await unpack(marker.packed).arrayBuffer()).forEach((step, at) => {
    if (step < 255) values[markerRows[at]] = low + ((high - low) * step) / 254;
  });
  return { ...marker, values, rows: markerRows };
}

/** Return a sample's category or number, or null. */
export function valueAt({ values, categories }, row) {
  return (categories ? categories[values[row]] : values[row]) ?? null;
}

export function downloadTable() {
  const formula = new RegExp(packed.formula);
  const number = new RegExp(packed.number);
  const cell = (value) => {
    if (typeof value !== "string" || !value) return value ?? "";
    const inert = formula.test(value) && !number.test(value) ? `'${value}` : value;
    return `"${inert.replaceAll('"', '""')}"`;
  };
  const own = [
    { name: "sample", values: ids },
    { name: "cluster", values: clusters.values },
    ...(packed.names ? [{ name: "name", values: clusters.values, categories: packed.names }] : []),
    confidence,
    flags,
    ...(levels.length > 1 ? levels : []).map(({ values, colours }) => ({
      name: `k${colours.length}`,
      values,
    })),
  ];
  const taken = new Set(own.map(({ name }) => name));
  const header = [...taken, ...facts.map(({ name }) => (taken.has(name) ? `${name} (metadata)` : name))];
  const columns = [...own, ...facts].map(({ values, categories }) =>
    categories
      ? ((cells) => values.map((code) => cells[code] ?? ""))(categories.map(cell))
      : values.map(cell),
  );
  const lines = ids.map((_, row) => columns.map((cells) => cells[row]).join(","));
  // The byte order mark tells Excel that this is UTF-8.
  download("samples.csv", "text/csv", `\ufeff${header.map(cell).join(",")}\n${lines.join("\n")}\n`);
}
