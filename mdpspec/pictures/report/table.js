// The table of states: search, sort and pages.

const PAGE_SIZE = 20;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });
const searchable = (text) => text.normalize("NFC").toLowerCase();

function columnsOf(data) {
  const names = (state, ...roles) =>
    state.actions.filter((each) => roles.includes(each.role)).map((each) => each.name);
  const listed = (all) => all.slice(0, 4).join(", ") + (all.length > 4 ? ", …" : "");
  const columns = [
    { title: "State", text: (state) => data.names[state.id] },
    {
      title: data.solved ? "Action" : "Actions",
      text: (state) => (state.offered ? listed(names(state, "chosen", "offered")) : "(terminal)"),
    },
  ];
  if (data.states.some((state) => names(state, "tied").length)) {
    columns.push({ title: "Ties", text: (state) => listed(names(state, "tied")) });
  }
  for (const [key, title] of [["value", data.valueName], ["bias", "bias"]]) {
    if (!(key in data.states[0])) continue;
    const text = (state) => formatted(state[key], data.digits);
    columns.push({ title: capital(title), text, amount: (state) => Number(state[key]) });
  }
  return columns;
}

class StateTable {
  constructor(data, onSelect) {
    Object.assign(this, { data, onSelect, columns: columnsOf(data), page: 0 });
    byId("states").classList.toggle("with-ties", this.columns[2]?.title === "Ties");
    this.sorted = this.found = data.states;
    for (const column of this.columns) {
      const sorter = button(column.title, () => this.sortBy(column));
      const className = column.amount ? "number" : "";
      column.head = byId("columns").appendChild(element("th", { scope: "col", className }, sorter));
    }
    byId("search").oninput = () => this.search();
    byId("page-back").onclick = () => this.turnTo(this.page - 1);
    byId("page-on").onclick = () => this.turnTo(this.page + 1);
    this.turnTo(0);
  }

  sortBy(column) {
    const sign = column.head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.columns.forEach((each) => each.head.removeAttribute("aria-sort"));
    column.head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = column.amount ? (a, b) => (a > b) - (a < b) : NATURAL_ORDER.compare;
    const keyed = this.data.states.map((state) => [(column.amount ?? column.text)(state), state]);
    this.sorted = keyed.sort(([a], [b]) => sign * compare(a, b)).map(([, state]) => state);
    this.search();
  }

  search() {
    const words = searchable(byId("search").value).split(/[\s,]+/);
    const worded = this.columns.filter((column) => !column.amount);
    this.found = this.sorted.filter((state) => {
      const text = searchable(worded.map((column) => column.text(state)).join(" "));
      return words.every((word) => text.includes(word));
    });
    this.turnTo(0);
  }

  turnTo(page) {
    const { found, data } = this;
    const last = Math.max(Math.ceil(found.length / PAGE_SIZE) - 1, 0);
    this.page = Math.min(Math.max(page, 0), last);
    const first = this.page * PAGE_SIZE;
    this.shown = found.slice(first, first + PAGE_SIZE);
    byId("rows").replaceChildren(...this.shown.map((state) => this.row(state)));
    byId("page-back").hidden = byId("page-on").hidden = last === 0;
    setEnabled("page-back", this.page > 0);
    setEnabled("page-on", this.page < last);
    const range = `${count(first + 1)} to ${count(first + this.shown.length)}`;
    const left = data.total - data.states.length;
    byId("count").textContent =
      (found.length ? `${range} of ${count(found.length)}.` : "No state matches.") +
      (left ? ` This report leaves out ${count(left)} more states.` : "");
    this.mark(this.marked);
  }

  row(state) {
    const [name, ...others] = this.columns;
    const link = button(name.text(state), () => this.onSelect(state.id));
    const cells = others.map((column) => (column.amount ? numberCell : cell)(column.text(state)));
    return element("tr", {}, cell(link), ...cells);
  }

  mark(id) {
    this.marked = id;
    this.shown.forEach((state, row) =>
      byId("rows").children[row].setAttribute("aria-current", state.id === id),
    );
  }
}
