// Stepping through the episodes that were sampled when the report was made.

class EpisodePlayer {
  constructor(data, onSelect) {
    Object.assign(this, { data, onSelect, slider: byId("step"), menu: byId("episode") });
    if (!data.episodes.length) return;
    byId("episodes").hidden = false;
    this.menu.append(...data.episodes.map((_, rank) => new Option(`Episode ${rank + 1}`)));
    this.menu.onchange = () => this.goTo(0);
    this.slider.oninput = () => this.goTo(this.slider.valueAsNumber);
    byId("step-back").onclick = () => this.goTo(this.slider.valueAsNumber - 1);
    byId("step-on").onclick = () => this.goTo(this.slider.valueAsNumber + 1);
    this.goTo(0);
  }

  goTo(wanted) {
    const episode = this.data.episodes[this.menu.selectedIndex];
    const { steps } = episode;
    const taken = Math.min(Math.max(wanted, 0), steps.length);
    Object.assign(this.slider, { max: steps.length, value: taken });
    setEnabled("step-back", taken > 0);
    setEnabled("step-on", taken < steps.length);
    byId("step-text").textContent = this.describe(episode, taken);
    this.onSelect(taken ? steps[taken - 1][3] : steps[0][0]);
  }

  describe({ steps, cut, total, of }, taken) {
    const { names, rewardName } = this.data;
    if (!taken) return `This episode of the policy starts in ${names[steps[0][0]]}.`;
    const [state, action, reward, next] = steps[taken - 1];
    const sum = steps.slice(0, taken).reduce((earned, step) => earned + step[2], 0);
    const text =
      `Step ${taken} of ${steps.length}: ${action} leads from ${names[state]} to ${names[next]}. ` +
      `${capital(rewardName)} ${formatted(reward)}; undiscounted sum ${formatted(sum)}.`;
    if (taken < steps.length) return text;
    const ending = cut ? "The sample stops here" : "The episode ends";
    return `${text} ${ending}. ${capital(of)}: ${formatted(total)}.`;
  }
}
