// A page of unfinished work reads its own file again and again, until that holds a result.

const BETWEEN_LOOKS = 1500; // milliseconds
const GRACE = 15; // seconds, beyond twice the expected interval, before a silence is reported

function isSilent({ is_running: isRunning, written, interval }) {
  return isRunning && Date.now() / 1000 - written > 2 * interval + GRACE;
}

/** Say whether the page still follows the work, or since when it has heard nothing. */
function describeProgress(progress) {
  const when = new Date(1000 * progress.written).toLocaleString();
  if (!progress.is_running)
    return `Nothing was running at ${when}. This page follows the work if it is resumed.`;
  if (!isSilent(progress)) {
    return `This page follows the training. It was last written at ${when}.`;
  }
  return (
    `There has been no news since ${when}. The work is in a long step, or it was killed. ` +
    "This page follows it if it goes on."
  );
}

/** Call `onChange` with each new version of the page's data, and `onLook` at each look for one. */
function follow(shown, onChange, onLook) {
  let frame;
  const timer = setInterval(() => {
    const [address] = location.href.split(/[?#]/);
    frame?.remove();
    frame = add(document.body, "iframe", { hidden: true, src: `${address}?${Date.now()}#data` });
    onLook();
  }, BETWEEN_LOOKS);
  addEventListener("message", ({ source, data: text }) => {
    if (source !== frame?.contentWindow || text === shown) return;
    shown = text;
    const data = JSON.parse(text);
    if (!data.progress) clearInterval(timer);
    keepingPlace(() => onChange(data));
  });
}

/** Change the page. What is above the reader may grow, so the first chart in view is held still. */
function keepingPlace(change) {
  const top = (chart) => chart.getBoundingClientRect().top;
  const charts = scrollY ? [...document.querySelectorAll(".curves .chart")] : [];
  const held = charts.find((chart) => chart.checkVisibility() && top(chart) >= 0);
  const before = held && top(held);
  const focused = document.activeElement;
  change();
  focused?.focus({ preventScroll: true });
  if (held?.isConnected) scrollBy(0, top(held) - before);
}
