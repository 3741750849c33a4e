// The report: whatever is chosen anywhere on the page is shown on the map.
import "viewfuse/page";
import { byId } from "viewfuse/dom";
import { choose } from "viewfuse/lookup";
import { colourBy, sampleAt } from "viewfuse/map";
import { downloadTable } from "viewfuse/samples";

let origin;

function goToMap(from) {
  origin = from;
  byId("back").hidden = false;
  byId("explore").scrollIntoView();
  byId("explore").focus({ preventScroll: true });
}

addEventListener("pick", ({ target, detail: [key, code] }) => {
  goToMap(target.closest("figure").querySelector(".save"));
  colourBy(key, code);
});
addEventListener("click", ({ target }) => {
  const button = target.closest?.("table .pick");
  if (!button) return;
  const { colour, only, row } = button.dataset;
  goToMap(button);
  if (row) choose(Number(row));
  else colourBy(colour, only ? Number(only) : null);
});
byId("map").addEventListener("click", (event) => {
  const row = sampleAt(event);
  if (row === null) return;
  // The card appears above the map, which should stay under the pointer.
  const { top } = byId("map").getBoundingClientRect();
  choose(row);
  scrollBy(0, byId("map").getBoundingClientRect().top - top);
});
byId("back").addEventListener("click", () => {
  byId("back").hidden = true;
  (origin.checkVisibility() ? origin : origin.closest("section")).scrollIntoView({ block: "center" });
  origin.focus({ preventScroll: true });
});
byId("download").addEventListener("click", downloadTable);
