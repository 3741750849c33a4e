// Draws each figure to fit the screen, the printed page or a saved file.
import { all, download } from "viewfuse/dom";

const PRINT_WIDTH = 680; // A4 and Letter, less the margins
const SAVED_WIDTH = 800;
const NARROW = 560;
const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false, showAxisDragHandles: false };

const figures = new Map(all("figure").map((element) => [element, read(element)]));
let printing = false;

export const figureOf = (element) => figures.get(element);

/** Ask the map to colour by a column, and perhaps to highlight one of its categories. */
function pick(source, choice) {
  if (choice) source.dispatchEvent(new CustomEvent("pick", { bubbles: true, detail: choice }));
}

/** `build(width)` gives a figure's traces and layout. The map replaces it with its own. */
function read(element) {
  const { data, layout, widths, picks } = JSON.parse(element.querySelector("script").textContent);
  const plot = element.querySelector(".plot");
  const figure = { element, plot, layout, widths, picks, width: 0 };
  figure.build = element.id ? null : () => structuredClone({ data, layout: { ...layout, dragmode: false } });
  plot.style.minHeight = `${layout.height}px`;
  // Plotly would take a swipe for a zoom. A tap still reaches it, as a click.
  element.addEventListener("touchstart", (event) => event.stopPropagation(), {
    capture: true,
    passive: true,
  });
  element.querySelector(".save").addEventListener("click", () => save(figure));
  for (const axis of Object.keys(picks)) {
    plot.classList.add(`picks-${axis}`);
    plot.addEventListener("click", (event) => {
      pick(plot, picks[axis][all(`g.${axis}tick`, plot).indexOf(event.target.closest(`g.${axis}tick`))]);
    });
  }
  return figure;
}

function fitted(figure, room, forFile = false) {
  const width = Math.floor(
    Math.min(Math.max(room, figure.widths[0]), figure.widths[1], printing ? room : 1e4),
  );
  const { data, layout } = figure.build(width, forFile || printing);
  if (width < NARROW) legendBelow(data, layout, width);
  return { data, layout: { ...layout, width } };
}

/** Move the legend under the figure, which grows to hold all of it. */
function legendBelow(data, layout, width) {
  const keys = data.filter((trace) => trace.name && trace.showlegend !== false);
  if (!keys.length) return;
  for (const key of keys) {
    if (key.legendgrouptitle) key.name = `${key.legendgrouptitle.text}: ${key.name}`;
    delete key.legendgrouptitle;
  }
  const longest = Math.max(...keys.map((key) => key.name.length));
  const across = Math.max(1, Math.floor((width - 20) / (7 * longest + 50)));
  const height = 19 * Math.ceil(keys.length / across) + 36;
  layout.height += height;
  layout.legend = {
    ...layout.legend,
    title: { ...layout.legend?.title, side: "top" },
    orientation: "h",
    traceorder: "normal",
    entrywidthmode: "fraction",
    entrywidth: 1 / across,
    maxheight: height + 40,
    ...{ xref: "container", x: 0, xanchor: "left", yref: "container", y: 0, yanchor: "bottom" },
  };
}

/** Draw a figure if it is on show and its room has changed, or in any case if its content has. */
export function draw(figure, changed = false) {
  const frame = figure.plot.parentNode;
  if (!figure.build || figure.element.closest("details:not([open])")) return;
  const room = printing
    ? Number(figure.element.parentNode.dataset.printWidth ?? PRINT_WIDTH)
    : frame.clientWidth;
  if (room === figure.width && !changed) return;
  const first = !figure.width;
  figure.width = room;
  const { data, layout } = fitted(figure, room);
  figure.plot.style.minHeight = "";
  figure.element.classList.toggle("scrolls", layout.width > room);
  Plotly.react(figure.plot, data, layout, CONFIG);
  if (first) figure.plot.on("plotly_click", ({ points }) => pick(figure.plot, picked(figure, points[0])));
}

function picked({ picks, layout }, point) {
  if (point.customdata ?? point.data.meta) return point.customdata ?? point.data.meta;
  if (!picks.y) return picks.x?.[point.x];
  return picks.y[layout.yaxis.tickvals.findIndex((tick) => Math.abs(tick - point.y) < 0.5)];
}

/** Draw one figure at a time, so that the page answers meanwhile. */
export async function drawAll() {
  for (const figure of figures.values()) {
    await new Promise((resume) => setTimeout(resume));
    draw(figure);
  }
}

async function save(figure) {
  const { data, layout } = fitted(figure, SAVED_WIDTH, true);
  const size = { width: layout.width, height: layout.height };
  const svg = await Plotly.toImage(
    { data, layout, config: CONFIG },
    { format: "svg", imageDataOnly: true, ...size },
  );
  const words = figure.plot.getAttribute("aria-label").match(/[\p{L}\p{M}\p{N}]+/gu);
  download(`${words.join("-").toLowerCase().slice(0, 120)}.svg`, "image/svg+xml", svg);
}

let opened = [];
let resizing;
addEventListener("beforeprint", () => {
  printing = true;
  opened = all("details.parts:not([open])");
  for (const details of opened) details.open = true;
  for (const figure of figures.values()) draw(figure);
});
addEventListener("afterprint", () => {
  printing = false;
  for (const details of opened) details.open = false;
  drawAll();
});
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawAll, 100);
});
addEventListener("toggle", drawAll, { capture: true });
