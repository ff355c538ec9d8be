// One selected state, shared by the picture, the inspector, the table and the episodes.

const data = JSON.parse(byId("data").textContent);
const ranks = new Map(data.states.map((state, rank) => [state.id, rank]));
let selected = data.first;

function select(id) {
  const isInPicture = viewer.mark(id);
  stateTable.mark(id);
  if (id === null) return inspector.showNothing();
  selected = id;
  inspector.show(data.states[ranks.get(id)], isInPicture);
}

// From a link, the reader's focus follows to the details.
function visit(id) {
  select(id);
  byId("inspector").focus();
}

const viewer = new Viewer(data.boxes, select);
const inspector = new Inspector(data, (id) => ranks.has(id), visit);
const stateTable = new StateTable(data, visit);
select(selected);
new EpisodePlayer(data, select);

byId("viewport").addEventListener("keydown", (event) => {
  const shift = { "[": -1, "]": 1 }[event.key];
  if (shift) select(data.states.at((ranks.get(selected) + shift) % ranks.size).id);
});
