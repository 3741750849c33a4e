// What every page does: figures, sortable tables and links to its sections.
import { all, element } from "viewfuse/dom";
import { drawAll } from "viewfuse/figures";
import { enhance } from "viewfuse/tables";

for (const heading of all("h2")) {
  heading.id = `section-${heading.textContent
    .toLowerCase()
    .match(/\p{L}+/gu)
    .join("-")}`;
  document.querySelector("nav")?.append(element("a", { href: `#${heading.id}` }, heading.textContent));
}
all("table[aria-label]").forEach(enhance);
drawAll();
