// The page's replays. Each is unpacked when it is first shown.

/** Undo `packed` in replays.py. */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function runningSums(values) {
  let total = 0;
  return values.map((value) => (total += value));
}

class Library {
  constructor({ entries, shapes, tick }) {
    this.entries = entries;
    this.shapes = unpack(shapes);
    this.tick = tick;
    this.byName = new Map(entries.map((entry) => [`${entry.policy}\n${entry.episode}`, entry]));
  }

  find(episode, policy = "") {
    return this.byName.get(`${policy}\n${episode}`);
  }

  /** Return an entry with its steps. A drawing gets its shapes, and each actor's x, y and yaw. */
  async open(entry) {
    const replay = { ...entry, ...(await unpack(entry.packed)) };
    const { drawing } = replay;
    if (drawing) {
      const shapes = await this.shapes;
      const values = (moves) => runningSums(moves).map((ticks) => ticks * this.tick);
      drawing.backdrop = drawing.backdrop.map((index) => shapes[index]);
      drawing.poses = drawing.moves.map((actor) => actor.map(values));
    }
    return replay;
  }
}

function describeEnd({ outcome, length }) {
  return `${outcome} after ${length} ${length === 1 ? "step" : "steps"}`;
}
