// Filters the records that are already in the page. It only moves and hides nodes, so users' text is never parsed.
const PAGE = 25;
const form = document.getElementById("filters");
const more = document.getElementById("more");
const records = [...document.querySelectorAll(".record")];
const texts = new Map(records.map((record) => [record, record.textContent.toLowerCase()]));
let limit = PAGE;

function matches(record, wanted) {
  const fields = ["system", "slice", "cause", "verdict"].filter((name) => wanted[name]);
  return fields.every((name) => record.dataset[name] === wanted[name]) && texts.get(record).includes(wanted.search);
}

function placeBeside(record) {
  record.querySelector(".beside")?.remove();
  const system = form.elements.beside?.value;
  if (!record.open || !system || system === record.dataset.system) return;
  const other = records.find((each) => each.dataset.system === system && each.dataset.question === record.dataset.question);
  const side = other ? other.querySelector(".side").cloneNode(true) : document.createElement("p");
  if (!other) side.textContent = "That variant's answer to this question is not in the page.";
  side.classList.add("beside");
  record.querySelector(".sides").append(side);
}

function show() {
  const wanted = Object.fromEntries(new FormData(form));
  wanted.search = wanted.search.trim().toLowerCase();
  const found = records.filter((record) => matches(record, wanted));
  const visible = new Set(found.slice(0, limit));
  for (const record of records) record.hidden = !visible.has(record);
  if (found.length && !found.some((record) => record.open)) found[0].open = true;
  visible.forEach(placeBeside);
  document.getElementById("found").textContent = `${found.length} of these ${records.length} match.`;
  more.hidden = found.length <= limit;
}

form.addEventListener("input", () => { limit = PAGE; show(); });
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => { limit += 4 * PAGE; show(); });
for (const record of records) record.addEventListener("toggle", () => placeBeside(record));
form.hidden = false;
show();
