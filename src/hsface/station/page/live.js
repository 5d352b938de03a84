// The Live screen. The station decides which answer is the present one, and it is taken down if the station falls silent.

const POLL_MILLISECONDS = 300;
const SILENCE_MILLISECONDS = 3000;
const polling = latestOnly();
let onStage = null; // a key for what the stage shows, so that a screen reader hears it once

function showLive() {
  $("live-off").hidden = Boolean(station.watching);
  $("full-screen").hidden = !station.watching || !document.fullscreenEnabled;
  if (station.watching) pollLive(polling.next());
}

function clearLive() {
  polling.abort();
  onStage = null;
  if (document.fullscreenElement) document.exitFullscreen();
  for (const id of ["stage", "live-earlier", "live-folder", "live-trouble"]) fill($(id));
}

async function pollLive(signal) {
  let [version, answers] = ["", []];
  while (!signal.aborted) {
    const asked = api(`live?version=${version}`, null, AbortSignal.timeout(SILENCE_MILLISECONDS));
    const reply = await asked.catch(() => null);
    if (signal.aborted) return;
    if (reply?.answers) {
      ({ version, answers } = reply);
      fill($("live-folder"), `Watching ${reply.source}`);
      fill($("live-earlier"), answers.map(liveRow));
    }
    const trouble = reply?.webhook_problem ? `The last visit could not be posted: ${reply.webhook_problem}` : "";
    if (trouble !== $("live-trouble").textContent) fill($("live-trouble"), trouble && note("warn", trouble));
    showPresent(reply, answers);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

function showPresent(reply, answers) {
  const present = answers.find(({ number }) => number === reply?.present);
  if (!reply) {
    stage("silent", { tone: "bad", word: "Stopped", headline: "Out of touch", text: UNREACHABLE });
  } else if (reply.problem) {
    stage(reply.problem, { tone: "bad", word: "Stopped", headline: "Not watching", text: reply.problem });
  } else if (present) {
    stage(`${present.number} ${present.time}`, outcomeOf(present), present);
  } else if (reply.arriving) {
    stage("arriving", { tone: "neutral", headline: "One moment", text: "A capture is coming in." });
  } else {
    const isEmpty = station.people === 0;
    const text = isEmpty ? "Nobody is enrolled yet: enrol someone first." : "The next capture appears here.";
    stage("waiting", { tone: "neutral", headline: "Waiting for a capture", text });
  }
}

const clockTime = ({ time }) => new Date(time).toLocaleTimeString();
const fileName = ({ path }) => path.split(/[\\/]/).at(-1);

function stage(key, { tone, word, headline, text }, answer = null) {
  if (key === onStage) return;
  onStage = key;
  $("stage").className = word ? tone : `${tone} idle`;
  fill(
    $("stage"),
    answer?.picture && picture(answer.picture),
    el(
      "div",
      word && el("p.outcome", icon(tone), word),
      el("p.headline", headline),
      el("p.detail", text),
      answer && el("p.detail.quiet", `${clockTime(answer)} · ${fileName(answer)}`),
    ),
  );
}

function liveRow(answer) {
  const { tone, word, headline } = outcomeOf(answer);
  const marks = answer.late ? [badge("neutral", word), badge("warn", "Late")] : badge(tone, word);
  const words = el("div", el("div.title", el("strong", headline), marks), el("p.quiet", fileName(answer)));
  return el("li", picture(answer.picture), words, el("span.quiet", clockTime(answer)));
}

$("full-screen").onclick = () => $("live-screen").requestFullscreen();
