// The selected state: its Q-values, and where an action leads.

class Inspector {
  constructor(data, isListed, onSelect) {
    Object.assign(this, { data, isListed, onSelect });
  }

  show(state, isInPicture) {
    const { data } = this;
    const facts = [];
    if (!state.offered) facts.push("Terminal.");
    if (data.solved) facts.push(`${capital(data.valueName)} ${formatted(state.value, data.digits)}.`);
    if ("bias" in state) facts.push(`Bias ${formatted(state.bias)}.`);
    if (data.solved && data.horizon) facts.push(`With all ${count(data.horizon)} steps left.`);
    if (!isInPicture) facts.push("Not in the picture.");
    byId("selected").textContent = data.names[state.id];
    byId("details").replaceChildren(element("p", {}, facts.join(" ")));
    if (state.offered) this.showActions(state);
  }

  showNothing() {
    const left = this.data.total - this.data.states.length;
    byId("selected").textContent = "No state selected";
    byId("details").replaceChildren(
      note(left ? `There is no state there, or it is one of the ${count(left)} left out.` : ""),
      note("Click a state in the picture, or choose one in the table."),
    );
  }

  showActions(state) {
    const outcomes = element("div", { id: "outcomes" });
    const pick = (rank) => {
      rows.forEach((row, other) => row.setAttribute("aria-current", other === rank));
      outcomes.replaceChildren(...this.outcomes(state.actions[rank]));
    };
    const rows = state.actions.map((action, rank) => this.row(state, action, () => pick(rank)));
    const titles = this.data.solved ? ["Action", "Q-value", "Difference"] : ["Action"];
    const hidden = state.offered - state.actions.length;
    byId("details").append(
      element("div", { id: "actions", className: "scroll" }, table(titles, 1, rows)),
      hidden ? note(`${count(hidden)} more actions are left out.`) : "",
      outcomes,
    );
    pick(0);
  }

  row(state, action, onclick) {
    const isTagged = action.role === "chosen" || action.role === "tied";
    const tag = isTagged ? element("span", { className: "tag" }, action.role) : "";
    const row = element("tr", { className: action.role }, cell(button(action.name, onclick), tag));
    if (this.data.solved) {
      const [own, chosen] = [Number(action.q), Number(state.actions[0].q)];
      const difference = isTagged ? "" : formatted(own === chosen ? 0 : own - chosen, 3);
      row.append(numberCell(formatted(action.q, this.data.digits)), numberCell(difference));
    }
    return row;
  }

  outcomes(action) {
    const heading = element("h3", {}, `Outcomes of ${action.name}`);
    if (!action.likeliest) return [heading, note("These are left out, to keep the report small.")];
    const rows = action.likeliest.map(([target, chance, reward]) => {
      const name = this.data.names[target];
      const link = this.isListed(target) ? button(name, () => this.onSelect(target)) : name;
      const numbers = [formatted(chance, chance > 0.9999 ? 9 : 4), formatted(reward, 5)];
      return element("tr", {}, cell(link), ...numbers.map(numberCell));
    });
    const hidden = action.outcomes - rows.length;
    const rest = Math.max(1 - action.likeliest.reduce((total, [, chance]) => total + chance, 0), 0);
    return [
      heading,
      table(["Next state", "Probability", capital(this.data.rewardName)], 1, rows),
      hidden ? note(`${count(hidden)} less likely outcomes share ${formatted(rest, 3)}.`) : "",
    ];
  }
}
