// An audit's behaviours, and a slider for each weight that ranks them again. Return is linear.

const FOUND_UNDER =
  "These behaviours were found under the original weights. Other weights may open a loophole " +
  "that none of them shows: audit again before you train.";

function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Return a slider's ends. It reaches past every fix that is offered. */
function sliderRange(term, { weights, offered, behaviours }) {
  const ends = [0, 4 * weights[term], ...offered[term].map((weight) => 2 * weight)];
  if (!weights[term]) {
    // A weight of 0 can go as far, either way, as makes its term rival the rest.
    const largest = (measure) =>
      Math.max(...Object.values(behaviours).map((b) => Math.abs(measure(b))));
    const reach = largest((b) => b.discounted_return) / largest((b) => b.raw[term]);
    const end = Number.isFinite(reach) && reach ? Number(reach.toPrecision(1)) : 1;
    ends.push(-end, end);
  }
  return { min: Math.min(...ends), max: Math.max(...ends) };
}

/** Apply the audit's rule to mean returns. Only the audit also allows for the episodes' noise. */
function standing(weights, { behaviours, reference, fragility }) {
  const termLeads = (name) =>
    Object.keys(weights).map(
      (term) => weights[term] * (behaviours[name].raw[term] - behaviours[reference].raw[term]),
    );
  const lead = (name) => sum(termLeads(name));
  const rivals = Object.keys(behaviours).filter(
    (name) => name !== reference && behaviours[name].is_rival,
  );
  if (!reference || !rivals.length) {
    return ["unknown", "Nothing that was tried can be set against solving the task."];
  }
  const [best] = rivals.sort((a, b) => lead(b) - lead(a));
  if (lead(best) > 0) {
    return [
      "loophole",
      `${best} returns more than solving the task, by ${formatNumber(lead(best))}.`,
    ];
  }
  if (lead(best) === 0) {
    return ["unknown", `Nothing favours solving the task: ${best} returns just as much.`];
  }
  const margin = (name) =>
    `Solving the task returns ${formatNumber(-lead(name))} more than ${name}`;
  const close = rivals.find(
    (name) => lead(name) + fragility * Math.max(...termLeads(name).map(Math.abs)) > 0,
  );
  if (close)
    return ["fragile", `${margin(close)}, which would win if one weight moved by a quarter.`];
  return ["clear", `${margin(best)}, its best rival.`];
}

class Ranking {
  constructor(parent, ranking) {
    this.ranking = ranking;
    this.weights = { ...ranking.weights };
    const panel = add(parent, "div", { className: "block weights" });
    add(panel, "h3", { textContent: "Try other weights" });
    const sliders = add(panel, "div", { className: "sliders" });
    this.leader = add(panel, "p", { className: "leader", ariaLive: "polite" });
    this.command = addCommand(panel, "");
    this.reset = addButton(panel, "Reset");
    addNote(panel, FOUND_UNDER);
    for (const term of Object.keys(this.weights)) this.addSlider(sliders, term);
    const table = addTable(parent, ranking.table);
    table.classList.add("ranking");
    const { rows } = table.querySelector("tbody");
    this.lines = new Map(ranking.table.rows.map(([name], index) => [name, rows[index]]));
    this.update();
  }

  addSlider(parent, term) {
    const audited = this.ranking.weights[term];
    const common = { step: "any", value: audited };
    addName(parent, "span", term);
    const slider = add(parent, "input", {
      type: "range",
      ...sliderRange(term, this.ranking),
      ...common,
      ariaLabel: term,
    });
    const box = add(parent, "input", {
      type: "number",
      ...common,
      placeholder: audited,
      ariaLabel: `weight of ${term}`,
    });
    const set = (weight) => {
      slider.min = Math.min(slider.min, weight);
      slider.max = Math.max(slider.max, weight);
      slider.value = weight;
      this.weights[term] = weight;
      this.update();
    };
    slider.oninput = () => {
      box.value = Number(slider.valueAsNumber.toPrecision(3));
      set(box.valueAsNumber);
    };
    // An empty box shows the audited weight, and stands for that.
    box.oninput = () => set(Number.isFinite(box.valueAsNumber) ? box.valueAsNumber : audited);
    this.reset.addEventListener("click", () => {
      box.value = audited;
      set(audited);
    });
  }

  update() {
    const overrides = this.overrides();
    this.rankBehaviours();
    this.command.textContent = [this.ranking.command, ...overrides.map(shellWord)].join(" ");
    this.command.parentNode.hidden = !overrides.length;
    this.reset.hidden = !overrides.length;
    const [byMeans, why] = standing(this.weights, this.ranking);
    const verdict = overrides.length ? byMeans : this.ranking.verdict;
    this.leader.className = `leader ${verdict}`;
    this.leader.replaceChildren();
    add(this.leader, "b", { textContent: `${verdict}. ` });
    if (verdict === byMeans) this.leader.append(why);
  }

  rankBehaviours() {
    const { behaviours, reference } = this.ranking;
    const returnOf = (name) =>
      sum(Object.entries(behaviours[name].raw).map(([term, raw]) => this.weights[term] * raw));
    for (const name of Object.keys(behaviours).sort((a, b) => returnOf(b) - returnOf(a))) {
      const line = this.lines.get(name);
      line.cells[1].firstChild.textContent = formatNumber(returnOf(name));
      line.classList.toggle("strong", name === reference);
      line.parentNode.append(line);
    }
  }

  /** Return the overrides that give the sliders' weights. */
  overrides() {
    const { weights: audited, overrides, zero } = this.ranking;
    const changed = Object.keys(audited).filter((term) => this.weights[term] !== audited[term]);
    const words = changed.flatMap((term) => {
      const [assignment, ...others] = overrides[term];
      return [assignment + this.weights[term], ...others];
    });
    const stillZero = zero.filter((term) => !changed.includes(term));
    if (stillZero.length < zero.length) words.push(`zero=[${stillZero}]`);
    return words;
  }
}
