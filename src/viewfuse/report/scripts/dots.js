// The map's traces and layout for one state of its controls.
import { element } from "viewfuse/dom";
import { ids, look, x, y } from "viewfuse/samples";

const UNKNOWN = -1;
const STEPS = 64;
const AREA_PER_NUMBER = 2500; // square pixels of map, under which the numbers hide each other

/** Return text that plotly shows as typed, cut in the middle. It would read tags and placeholders. */
function plain(text, limit) {
  const third = Math.floor(limit / 3);
  const short = text.length > limit ? `${text.slice(0, 2 * third)}…${text.slice(1 - third)}` : text;
  return short.replace(/[&<>$%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

// A fixed order that is not the input's, in which one batch would be drawn over another.
const shuffled = (rows) => rows.sort((a, b) => Math.imul(a, 0x9e3779b1) - Math.imul(b, 0x9e3779b1));
export const placed = shuffled([...ids.keys()].filter((row) => x[row] >= 0));

const gradient = (() => {
  const context = element("canvas", { width: STEPS, height: 1 }).getContext("2d");
  context.fillStyle = context.createLinearGradient(0, 0, STEPS, 0);
  for (const [at, colour] of look.gradient) context.fillStyle.addColorStop(at, colour);
  context.fillRect(0, 0, STEPS, 1);
  const { data } = context.getImageData(0, 0, STEPS, 1);
  return Array.from({ length: STEPS }, (_, step) => `rgb(${data.slice(4 * step, 4 * step + 3)})`);
})();

const key = (name, marker) => ({ x: [null], y: [null], mode: "markers", name, marker, hoverinfo: "skip" });

/** Return a palette, each sample's place in it, and the traces that explain it. */
function palette({ name, values, categories, colours, range }) {
  if (categories) {
    const keys = categories.length > look.mostKeys ? [] : categories;
    return {
      colours,
      code: (row) => values[row],
      keys: keys.map((text, code) => ({
        ...key(plain(text, 24), { color: colours[code], size: 9 }),
        meta: code,
      })),
    };
  }
  const known = values.filter((value) => value !== null);
  const [low, high] =
    range ?? [Math.min, Math.max].map((end) => known.reduce((a, b) => end(a, b), known[0] ?? 0));
  const colorbar = { ...look.bar, title: { ...look.bar.title, text: plain(name, 40) } };
  const scale = { color: [low], cmin: low, cmax: high, colorscale: look.gradient, colorbar };
  return {
    colours: gradient,
    code: (row) =>
      values[row] === null ? UNKNOWN : Math.round(((values[row] - low) / (high - low || 1)) * (STEPS - 1)),
    keys: [{ ...key("", scale), showlegend: false }],
  };
}

let painted = {}; // the last picture, which looking up a sample leaves as it is

export function dots({ column, only, sample, ranges }, frame, width, sharp) {
  const { colours, code, keys } = palette(column);
  const rows = column.rows ? shuffled([...column.rows]) : placed;
  const coloured = (row) => code(row) !== UNKNOWN && (only === null || only.values[row] === only.code);
  const layers = [rows.filter((row) => !coloured(row)), rows.filter(coloured)];
  const colour = (row) => (coloured(row) ? colours[code(row)] : look.pale);
  if (layers[0].some((row) => code(row) === UNKNOWN))
    keys.push(key("unknown", { color: look.pale, size: 9 }));

  const layout = structuredClone(frame);
  layout.height = Math.min(layout.height, Math.round((width < 560 ? 1.05 : 0.68) * width));
  layout.showlegend = true;
  layout.legend.title.text = column.categories ? plain(column.name, 24) : "";
  layout.xaxis.range = [...ranges[0]];
  layout.yaxis.range = [...ranges[1]];
  const zoom = (frame.xaxis.range[1] - frame.xaxis.range[0]) / (ranges[0][1] - ranges[0][0]);
  const numbers = structuredClone(column.numbers ?? []);
  const crowded = numbers.length * AREA_PER_NUMBER > width * layout.height * zoom ** 2; // the others can still be highlighted
  layout.annotations = numbers.filter(({ name }) => (only ? Number(name) === only.code : !crowded));
  const thinned = (placed.length / rows.length) ** 0.25;
  const size = Math.min(look.dot * thinned * Math.sqrt(zoom * Math.min(1, width / 700)), 10);

  const data = [];
  if (rows.length > look.mostVector) {
    const shows = JSON.stringify([column.key, only?.key, only?.code, ranges, width, sharp]);
    if (shows !== painted.shows) {
      painted = { shows, image: picture(layers.flat(), colour, size, ranges, width, layout.height, sharp) };
    }
    layout.images = [{ ...painted.image }];
  } else {
    data.push(scatter(layers.flat(), { color: layers.flat().map(colour), size }));
  }
  if (sample !== null && x[sample] >= 0) {
    data.push(scatter([sample], { symbol: "circle-open", size: 18, color: "black", line: { width: 2.5 } }));
    const inward = x[sample] < (ranges[0][0] + ranges[0][1]) / 2 ? 1 : -1;
    const arrow = {
      ax: 30 * inward,
      ay: y[sample] < (ranges[1][0] + ranges[1][1]) / 2 ? -30 : 30,
      standoff: 9,
    };
    const box = {
      bgcolor: "white",
      bordercolor: "black",
      borderpad: 3,
      xanchor: inward > 0 ? "left" : "right",
    };
    layout.annotations.push({
      x: x[sample],
      y: y[sample],
      text: plain(ids[sample], 40),
      arrowwidth: 1,
      ...arrow,
      ...box,
    });
  }
  return { data: [...data, ...keys], layout };
}

function scatter(rows, marker) {
  const places = { x: rows.map((row) => x[row]), y: rows.map((row) => y[row]) };
  return { ...places, mode: "markers", marker, showlegend: false, hoverinfo: "skip" };
}

/** Paint the dots as one image, which takes a moment where so many shapes would take many seconds. */
function picture(rows, colour, size, [[left, right], [bottom, top]], width, height, sharp) {
  const scale = sharp ? 2.5 : Math.min(devicePixelRatio, 2);
  const canvas = element("canvas", {
    width: scale * width * (width > 560 ? 0.9 : 1),
    height: scale * height,
  });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const side = Math.max(1, Math.round(size * scale));
  for (const row of rows) {
    if (x[row] < left || x[row] > right || y[row] < bottom || y[row] > top) continue;
    const across = ((x[row] - left) / (right - left)) * canvas.width;
    const down = ((top - y[row]) / (top - bottom)) * canvas.height;
    context.fillStyle = colour(row);
    if (size < 3) {
      context.fillRect(Math.round(across - side / 2), Math.round(down - side / 2), side, side);
    } else {
      context.beginPath();
      context.arc(across, down, side / 2, 0, 2 * Math.PI);
      context.fill();
    }
  }
  const place = { xref: "x", yref: "y", x: left, y: top, sizex: right - left, sizey: top - bottom };
  return { source: canvas.toDataURL(), sizing: "stretch", layer: "below", ...place };
}
