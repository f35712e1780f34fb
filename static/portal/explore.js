// A table that holds all its rows is sorted in place. Any other follows its heading's link.
document.addEventListener("click", (event) => {
  const heading = event.target.closest("[data-sortable] th");
  if (!heading) return;
  event.preventDefault();
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  const body = heading.closest("table").tBodies[0];
  const key = (row) => row.cells[heading.cellIndex].dataset.order;
  const compare = heading.matches(".numeric") ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  if (target.matches(".filter [name=field]")) target.parentNode.querySelector("input").setAttribute("list", `words-${target.value}`);
});
