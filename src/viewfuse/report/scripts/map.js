// The map and its controls.
import { all, byId } from "viewfuse/dom";
import { dots, placed } from "viewfuse/dots";
import { draw, figureOf } from "viewfuse/figures";
import { clusters, column, confidence, ids, levels, look, valueAt, x, y } from "viewfuse/samples";

const MOST_OPTIONS = 1000;
const REACH = 12; // how many pixels from a dot still point at it

const figure = figureOf(byId("map"));
const whole = [figure.layout.xaxis.range, figure.layout.yaxis.range];
// `only` is the highlighted category: a column's `key` and `values`, and the `code` to look for in them.
const state = { level: clusters, column: clusters, only: null, sample: null, ranges: whole };
const grouping = () => (state.column.categories ? state.column : state.level);
let asked = 0;

figure.build = (width, sharp) => dots(state, figure.layout, width, sharp);

/** Colour by the column with this key, and highlight the category with this code. */
export async function colourBy(key, code = null) {
  const turn = ++asked;
  const chosen = await column(key);
  if (turn !== asked) return;
  state.column = chosen;
  state.ranges = code === null ? state.ranges : whole;
  if (levels.includes(chosen)) state.level = chosen;

  byId("colour").value = levels.includes(chosen) ? "cluster" : key;
  for (const menu of all("select.level")) menu.value = state.level.key;
  for (const table of all("[data-level]")) table.hidden = table.dataset.level !== state.level.key;
  const prefix = levels.includes(grouping()) ? "cluster " : "";
  const options = grouping()
    .categories.slice(0, MOST_OPTIONS)
    .map((name, at) => new Option(prefix + name, at));
  byId("only").replaceChildren(new Option("all samples", ""), ...options);
  highlight(code);
}

function highlight(code) {
  const { key, name, values, categories } = grouping();
  state.only = code === null ? null : { key, values, code };
  byId("only").value = code ?? "";
  const title = `Map of the samples by ${state.column.name}${state.only ? `, only ${name} ${categories[code]}` : ""}`;
  figure.element.querySelector("figcaption span").textContent = title;
  figure.element.querySelector(".save").setAttribute("aria-label", `Save as SVG: ${title}`);
  figure.plot.setAttribute("aria-label", title);
  byId("map-note").textContent = note();
  draw(figure, true);
}

function note() {
  const { rows, categories } = state.column;
  const count = (number) => number.toLocaleString("en");
  const marked = state.only && placed.filter((row) => state.only.values[row] === state.only.code).length;
  return [
    state.only && `Samples in the highlighted group: ${count(marked)} of ${count(placed.length)}.`,
    rows && "A marker's values are as the clustering saw them, such as after a logarithm.",
    rows?.length < placed.length && `Markers are shown in a random draw of ${count(rows.length)} samples.`,
    categories?.length > look.mostKeys && `Colours repeat among these ${count(categories.length)} groups.`,
    placed.length < ids.length &&
      `Samples without a cluster are not drawn: ${count(ids.length - placed.length)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Ring a sample, or none. */
export function mark(row) {
  if (row === state.sample) return;
  state.sample = row;
  const outside = (value, [low, high]) => value < low || value > high;
  if (row !== null && (outside(x[row], state.ranges[0]) || outside(y[row], state.ranges[1])))
    state.ranges = whole;
  draw(figure, true);
}

/** Zoom about the ringed sample, the highlighted group or the middle. */
function zoom(factor) {
  const ringed = x[state.sample] >= 0 ? [state.sample] : null;
  const rows = ringed ?? placed.filter((row) => state.only && state.only.values[row] === state.only.code);
  state.ranges = state.ranges.map(([low, high], axis) => {
    const along = Float64Array.from(rows, (row) => [x, y][axis][row]).sort();
    const [least, most] = whole[axis];
    const half = Math.min((high - low) / factor, most - least) / 2;
    const middle = Math.min(
      Math.max(along[along.length >> 1] ?? (low + high) / 2, least + half),
      most - half,
    );
    return [middle - half, middle + half];
  });
  draw(figure, true);
}

/** Return the sample under the pointer, or null. */
export function sampleAt({ clientX, clientY }) {
  const box = figure.plot.querySelector(".nsewdrag").getBoundingClientRect();
  if (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom) return null;
  const [[left, right], [bottom, top]] = state.ranges;
  let [nearest, least] = [null, REACH ** 2];
  for (const row of state.column.rows ?? placed) {
    const across = box.left + ((x[row] - left) / (right - left)) * box.width - clientX;
    const down = box.top + ((top - y[row]) / (top - bottom)) * box.height - clientY;
    if (across ** 2 + down ** 2 < least) [nearest, least] = [row, across ** 2 + down ** 2];
  }
  return nearest;
}

function hover(event) {
  const row = event.pointerType === "mouse" && event.type === "pointermove" ? sampleAt(event) : null;
  const tip = byId("tip");
  tip.hidden = row === null;
  if (row === null) return;
  const columns = new Set([state.level, confidence, ...(state.column.rows ? [] : [state.column])]);
  const lines = [...columns].map((each) => `${each.name}: ${valueAt(each, row) ?? "unknown"}`);
  tip.textContent = [ids[row], ...lines].join("\n");
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - 250)}px`;
  tip.style.top = `${event.clientY + 14}px`;
}

await colourBy("cluster");

byId("colour").addEventListener("change", ({ target }) => {
  colourBy(target.value === "cluster" ? state.level.key : target.value);
});
byId("only").addEventListener("change", ({ target }) =>
  highlight(target.value ? Number(target.value) : null),
);
for (const menu of all("select.level")) menu.addEventListener("change", () => colourBy(menu.value));
byId("zoom-in").addEventListener("click", () => zoom(2));
byId("zoom-out").addEventListener("click", () => zoom(1 / 2));
byId("zoom-reset").addEventListener("click", () => zoom(0));
figure.plot.addEventListener("pointermove", hover);
figure.plot.addEventListener("pointerleave", hover);
figure.plot.on("plotly_legenddoubleclick", () => false);
figure.plot.on("plotly_legendclick", ({ data, curveNumber }) => {
  const code = data[curveNumber].meta ?? null;
  highlight(code === state.only?.code ? null : code);
  return false;
});
// A drag with the mouse zooms to its box, and a double click shows the whole map.
figure.plot.on("plotly_relayout", (change) => {
  const { xaxis, yaxis } = figure.plot.layout;
  const dragged = "xaxis.range[0]" in change || "yaxis.range[0]" in change;
  state.ranges = dragged ? [xaxis.range, yaxis.range] : whole;
  draw(figure, true);
});
