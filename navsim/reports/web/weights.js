const FOUND_UNDER = "These behaviours were found under the original weights. Other weights may " +
  "open a loophole that none of them shows: audit again before you train.";

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A weight keeps its sign. One of 0 can go as far, either way, as makes its term rival the rest.
function sliderRange(term, { weights, behaviours }) {
  const largest = (measure) => Math.max(...Object.values(behaviours).map((b) => Math.abs(measure(b))));
  const weight = weights[term];
  if (weight) return { min: Math.min(4 * weight, 0), max: Math.max(4 * weight, 0) };
  const reach = largest((b) => b.discounted_return) / largest((b) => b.raw[term]);
  const max = Number.isFinite(reach) && reach ? Number(reach.toPrecision(1)) : 1;
  return { min: -max, max };
}

// The audit's rule, on mean returns. Only the audit itself also allows for the episodes' noise.
function standing(weights, { behaviours, reference, fragility }) {
  const leads = (name) => Object.keys(weights).map((term) =>
    weights[term] * (behaviours[name].raw[term] - behaviours[reference].raw[term]));
  const rivals = Object.keys(behaviours).filter((name) => reference && name !== reference && behaviours[name].is_rival)
    .sort((a, b) => sum(leads(b)) - sum(leads(a)));
  if (!rivals.length) return ["unknown", "Nothing that was tried can be set against solving the task."];
  const lead = sum(leads(rivals[0]));
  if (lead > 0) return ["loophole", `${rivals[0]} returns more than solving the task, by ${figure(lead)}.`];
  const close = rivals.find((name) => sum(leads(name)) + fragility * Math.max(...leads(name).map(Math.abs)) > 0);
  const ahead = (name) => `Solving the task returns ${figure(-sum(leads(name)))} more than ${name}`;
  return close ? ["fragile", `${ahead(close)}, which would win if one weight moved by a quarter.`]
    : ["clear", `${ahead(rivals[0])}, its best rival.`];
}

// The table of behaviours, and a slider for each weight that ranks them again: return is linear.
function addRanking(parent, ranking) {
  const { table, behaviours, overrides, zero } = ranking;
  const weights = { ...ranking.weights };
  const section = addTable(parent, table);
  section.className = "ranking";
  const lines = new Map([...section.querySelectorAll("tr")].slice(1).map((tr, k) => [table.rows[k][0], tr]));
  const panel = add(parent, "section", { className: "weights" });
  add(panel, "h2", { textContent: "Try other weights" });
  const grid = add(panel, "div", { className: "sliders" });
  const leader = add(panel, "p", { className: "leader", ariaLive: "polite" });
  const reset = add(panel, "button", { textContent: "Reset" });
  const command = addCommand(add(panel, "p"), "");
  add(panel, "p", { textContent: FOUND_UNDER, className: "quiet" });

  function rank() {
    const total = ({ raw }) => Object.keys(raw).reduce((sum, term) => sum + weights[term] * raw[term], 0);
    const returns = new Map(Object.entries(behaviours)
      .map(([name, behaviour]) => [name, total(behaviour)]).sort(([, a], [, b]) => b - a));
    for (const [name, value] of returns) {
      const line = lines.get(name);
      line.cells[1].textContent = figure(value);
      line.classList.toggle("reference", name === ranking.reference);
      line.parentNode.append(line);
    }
    const changed = Object.keys(weights).filter((term) => weights[term] !== ranking.weights[term]);
    const words = changed.flatMap((term) => overrides[term].with(0, overrides[term][0] + weights[term]));
    if (zero.some((term) => changed.includes(term))) {
      words.push(`zero=[${zero.filter((term) => !changed.includes(term))}]`);
    }
    command.textContent = [ranking.command, ...words.map(shellWord)].join(" ");
    command.parentNode.hidden = reset.hidden = !words.length;
    const [own, why] = standing(weights, ranking);
    const verdict = words.length ? own : ranking.verdict;
    leader.className = `leader ${verdict}`;
    leader.replaceChildren(verdict === own ? why : "");
    leader.prepend(add(leader, "b", { textContent: `${verdict}. ` }));
  }

  for (const [term, weight] of Object.entries(weights)) {
    add(grid, "span", { textContent: term });
    const slider = add(grid, "input", { type: "range", step: "any", ...sliderRange(term, ranking),
      value: weight, ariaLabel: term });
    const box = add(grid, "input", { type: "number", step: "any", value: weight, placeholder: weight,
      ariaLabel: `weight of ${term}` });
    slider.oninput = () => {
      box.value = weights[term] = Number(slider.valueAsNumber.toPrecision(3));
      rank();
    };
    box.oninput = () => {
      // An empty box shows the audited weight, and stands for that.
      slider.value = weights[term] = Number.isFinite(box.valueAsNumber) ? box.valueAsNumber : weight;
      rank();
    };
    reset.addEventListener("click", () => {
      box.value = weight;
      box.oninput();
    });
  }
  rank();
}
