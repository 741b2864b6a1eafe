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

function standing(returns, { behaviours, reference }) {
  if (!reference) return "";
  const [rival] = [...returns.keys()].filter((name) => name !== reference && behaviours[name].is_rival);
  if (!rival) return "";
  const lead = returns.get(rival) - returns.get(reference);
  return lead > 0 ? `${rival} returns more than solving the task, by ${figure(lead)}.`
    : `Solving the task returns ${figure(-lead)} more than its best rival, ${rival}.`;
}

// The table of behaviours, and a slider for each weight that ranks them again: return is linear.
function addRanking(parent, ranking) {
  const { table, behaviours, overrides, zero } = ranking;
  const weights = { ...ranking.weights };
  const section = addTable(parent, table);
  const lines = new Map([...section.querySelectorAll("tr")].slice(1).map((tr, k) => [table.rows[k][0], tr]));
  const panel = add(parent, "section", { className: "weights" });
  add(panel, "h2", { textContent: "Try other weights" });
  const grid = add(panel, "div", { className: "sliders" });
  const leader = add(panel, "p", { className: "leader", ariaLive: "polite" });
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
    leader.textContent = standing(returns, ranking);
    const changed = Object.keys(weights).filter((term) => weights[term] !== ranking.weights[term]);
    const words = changed.flatMap((term) => overrides[term].with(0, overrides[term][0] + weights[term]));
    if (zero.some((term) => changed.includes(term))) {
      words.push(`zero=[${zero.filter((term) => !changed.includes(term))}]`);
    }
    command.textContent = words.map(shellWord).join(" ");
    command.parentNode.hidden = !words.length;
  }

  for (const [term, weight] of Object.entries(weights)) {
    add(grid, "span", { textContent: term });
    const slider = add(grid, "input", { type: "range", step: "any", ...sliderRange(term, ranking),
      value: weight, ariaLabel: term });
    const box = add(grid, "input", { type: "number", step: "any", value: weight, ariaLabel: `weight of ${term}` });
    slider.oninput = () => {
      box.value = weights[term] = Number(slider.valueAsNumber.toPrecision(3));
      rank();
    };
    box.oninput = () => {
      if (!Number.isFinite(box.valueAsNumber)) return;
      slider.value = weights[term] = box.valueAsNumber;
      rank();
    };
  }
  rank();
}
