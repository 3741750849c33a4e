// Tables that sort, and whose buttons are one stop for the Tab key.
import { all, element } from "viewfuse/dom";

const collator = new Intl.Collator(undefined, { numeric: true });
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function enhance(table) {
  if (table.tBodies[0].rows.length > 1) {
    for (const header of table.tHead.rows[0].cells) {
      const onclick = () => sort(table, header);
      header.append(element("button", { type: "button", className: "sort", onclick }, ...header.childNodes));
    }
  }
  const buttons = all("button", table);
  const stopAt = (stop) => {
    for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
  };
  stopAt(buttons[0]);
  table.addEventListener("focusin", (event) => stopAt(event.target));
  table.addEventListener("keydown", (event) => move(table, event));
}

function sort(table, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = (row) => {
    const cell = row.cells[header.cellIndex];
    return cell.dataset.sort?.replace("inf", "Infinity") ?? cell.textContent.trim();
  };
  const rows = [...table.tBodies[0].rows].map((row) => [key(row), row]);
  // Empty cells go last either way.
  rows.sort(([a], [b]) => (a === "") - (b === "") || sign * (a - b || collator.compare(a, b)));
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function move(table, event) {
  if (!(event.key in MOVES) || event.altKey || event.metaKey) return;
  const [down, right] = MOVES[event.key];
  const rows = [...table.rows].map((row) => all("button", row)).filter((buttons) => buttons.length);
  const at = rows.findIndex((buttons) => buttons.includes(event.target));
  const next = rows[at + down];
  if (at < 0 || !next) return;
  event.preventDefault();
  next[Math.min(rows[at].indexOf(event.target) + right, next.length - 1)]?.focus();
}
