// The menus that choose what the stage plays.

/** Order episodes by their names, with numbers by their value. */
function byName(a, b) {
  return a.localeCompare(b, "en", { numeric: true });
}

const NOTHING = "nothing";

/** Plays any episode of one policy, and perhaps another beside it. */
class EpisodePlayer {
  constructor(parent, library) {
    this.library = library;
    const block = add(parent, "div", { className: "block wide" });
    const controls = add(block, "div", { className: "controls" });
    const entries = library.entries.toSorted((a, b) => byName(a.episode, b.episode));
    const names = entries.map(({ episode }) => episode);
    const describe = (name) =>
      name === NOTHING ? name : `${name}: ${describeEnd(library.find(name))}`;
    this.menu = addMenu(controls, "episode", [], () => this.load());
    setOptions(this.menu, names, describe);
    this.menu.value = library.entries[0].episode;
    const failures = entries
      .filter(({ outcome }) => outcome !== "success")
      .map(({ episode }) => episode);
    addButton(
      controls,
      "Next failure",
      () => {
        const isLater = (name) => names.indexOf(name) > this.menu.selectedIndex;
        this.menu.value = failures.find(isLater) ?? failures[0];
        this.load();
      },
      { hidden: !failures.length },
    );
    this.second = addMenu(controls, "beside it (dotted)", [], () => this.load());
    setOptions(this.second, [NOTHING, ...names], describe);
    this.second.parentNode.hidden = names.length < 2;
    this.stage = new Stage(block, library);
    this.load();
  }

  get entries() {
    return [this.menu.value, this.second.value]
      .map((name) => this.library.find(name))
      .filter(Boolean);
  }

  load() {
    this.stage.load(this.entries);
  }

  show(episode) {
    this.menu.value = episode;
    this.load();
    this.stage.reveal();
  }
}

/** Plays two policies on one episode, and lists the episodes that only one of them solves. */
class PairPlayer {
  constructor(parent, library, policies) {
    this.library = library;
    this.policies = new Map(policies.map((policy) => [policy.name, policy]));
    const block = add(parent, "div", { className: "block wide" });
    const controls = add(block, "div", { className: "controls" });
    this.first = addMenu(controls, "policy", [], () => this.choosePolicies());
    this.second = addMenu(controls, "against", [], () => this.choosePolicies());
    this.episode = addMenu(controls, "episode", [], () => this.load());
    this.next = addButton(controls, "Next difference", () => {
      const { playable } = this;
      this.episode.value = playable[(playable.indexOf(this.episode.value) + 1) % playable.length];
      this.load();
    });
    this.lists = add(block, "div", { className: "differences" });
    this.stage = new Stage(block, library);
    this.offer(this.first, policies);
    this.choosePolicies();
  }

  offer(menu, policies) {
    const withNote = (name) => [name, this.policies.get(name).note].filter(Boolean).join(", ");
    setOptions(
      menu,
      policies.map(({ name }) => name),
      withNote,
    );
    menu.parentNode.hidden = !policies.length;
  }

  get pair() {
    return [this.first, this.second].map((menu) => this.policies.get(menu.value)).filter(Boolean);
  }

  get entries() {
    return this.pair.map(({ name }) => this.library.find(this.episode.value, name)).filter(Boolean);
  }

  hasReplays(episode) {
    return this.pair.every(({ name }) => this.library.find(episode, name));
  }

  choosePolicies() {
    const first = this.policies.get(this.first.value);
    const others = [...this.policies.values()].filter((policy) => policy !== first);
    this.offer(
      this.second,
      others.filter(({ group }) => group === first.group),
    );
    const episodes = [...new Set(this.library.entries.map(({ episode }) => episode))];
    const outcomes = (episode) =>
      this.pair.map(({ name }) => this.library.find(episode, name).outcome);
    const describe = (episode) => `${episode}: ${outcomes(episode).join(" and ")}`;
    const playable = episodes.filter((episode) => this.hasReplays(episode));
    const chosen = playable.includes(this.episode.value) ? this.episode.value : playable[0];
    setOptions(this.episode, playable.toSorted(byName), describe);
    this.episode.value = chosen;
    this.lists.replaceChildren();
    this.playable = [];
    const [one, other] = this.pair;
    if (other && one.solved.length + one.failed.length) {
      this.listSolvedAlone(one, other);
      this.listSolvedAlone(other, one);
    } else if (!other && others.length) {
      addNote(
        this.lists,
        "No other is known to have played these scenes, so none stands beside it.",
      );
    }
    this.next.hidden = !this.playable.length;
    this.load();
  }

  listSolvedAlone(solver, other) {
    const failed = new Set(other.failed);
    const seeds = solver.solved.filter((seed) => failed.has(seed));
    const list = add(this.lists, "div", { className: "solved-alone" });
    const heading = add(list, "p");
    addSwatch(heading, colourOf(solver.name));
    addName(heading, "span", `Episodes that only ${solver.name} solves: ${seeds.length}`);
    const chips = add(list, "div", { className: "chips" });
    for (const seed of seeds) {
      const episode = `episode ${seed}`;
      const choose = () => {
        this.episode.value = episode;
        this.load();
      };
      // The keyboard has the menu and the next difference, and need not stop at each of these.
      const chip = addButton(chips, seed, choose, {
        ariaLabel: `Replay ${episode}`,
        tabIndex: -1,
        episode,
      });
      chip.disabled = !this.hasReplays(episode);
      if (!chip.disabled) this.playable.push(episode);
    }
    if (chips.querySelector(":disabled"))
      addNote(list, "Those in grey have no replay in this page.");
  }

  load() {
    for (const chip of this.lists.querySelectorAll("button")) {
      chip.ariaPressed = chip.episode === this.episode.value;
    }
    this.stage.node.hidden = !this.entries.length;
    if (this.entries.length) this.stage.load(this.entries);
  }
}

/** Add the robot's picture to the first screen: how the player's first episode ended. */
async function addPicture(parent, player) {
  const { entries } = player;
  const replays = await Promise.all(entries.map((entry) => player.library.open(entry)));
  if (!replays.some(({ drawing, film }) => drawing || film)) return;
  const picture = add(parent, "div", { className: "picture" });
  const views = add(picture, "div", { className: "views" });
  // All are in their places before any is shown, since a scale bar depends on its scene's size.
  const scenes = replays.map((replay) => addView(views, replay));
  scenes.forEach((scene, index) => scene?.show(replays[index].length));
  addSceneLegend(picture, replays);
  addButton(picture.lastChild, "Watch", () => {
    player.stage.reveal();
    player.stage.play();
  });
}
