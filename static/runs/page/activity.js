// What a run is doing at this moment: each step's progress, the model's download, a wait, and text as it is written.
import { titleOf } from "../../designer/graph/words.js";
import { element } from "../../js/elements.js";
import { duration, number } from "../../js/formats.js";
import { icon } from "../../js/icons.js";

const RATE_WINDOW_MS = 20_000;
const LEAST_WINDOW_MS = 1500;

class StepActivity {
  #samples = [];
  #asked = false;
  #streaming;
  mayEndEarly = false; // a batch that learns asks about an unknown share of its rows
  count = element("span", { className: "activity-count" });
  pace = element("span", { className: "muted push" });
  aside = element("p", { className: "help", hidden: true });
  text = element("p", { className: "activity-text pre-wrap", dir: "auto", tabIndex: 0, hidden: true });

  constructor(name) {
    this.bar = element("progress", { ariaLabel: `Progress of ${name}` });
    const line = element(
      "div",
      { className: "cluster" },
      icon("loader-circle", "spin"),
      element("strong", {}, name),
      this.count,
      this.pace,
    );
    this.root = element("div", { className: "stack gap-2" }, line, this.bar, this.aside, this.text);
  }

  progress({ done, total, failed = 0, reused = 0, doing, unit = doing ? "" : "rows" }, at) {
    if (doing) return this.#preparing({ done, total, doing, unit });
    Object.assign(this.bar, { max: total || 1, value: done });
    if (!this.#asked) this.say(""); // the model has started
    const extras = [failed && `${number(failed)} failed`, reused && `${number(reused)} reused`].filter(Boolean);
    this.count.textContent = [`${number(done)} of ${number(total)} ${unit}`, ...extras].join(" · ");
    // Saved answers come at once, from an earlier run or before a resume, and say nothing about the pace of the rest.
    const samples = this.#samples;
    if (!this.#asked) samples.length = 0;
    samples.push({ at, paid: done - reused });
    while (samples.length > 2 && at - samples[1].at > RATE_WINDOW_MS) samples.shift();
    const elapsed = at - samples[0].at;
    const rate = ((done - reused - samples[0].paid) / elapsed) * 1000;
    const known = elapsed >= LEAST_WINDOW_MS && rate > 0 && done < total;
    const speed =
      rate < 1
        ? `${number(rate * 60)} ${unit} a minute`
        : `${rate < 10 ? rate.toFixed(1) : number(rate)} ${unit} a second`;
    if (!known) this.pace.textContent = "";
    else {
      const left = `about ${duration(Math.ceil((total - done) / rate))} left`;
      this.pace.textContent = `${speed} · ${left}${this.mayEndEarly ? " if every row has to be asked" : ""}`;
    }
  }

  // Work beside the step's own, such as embedding. It has no part in the step's pace.
  #preparing({ done, total, doing, unit }) {
    const finished = done >= total;
    this.say(finished ? "" : `${doing}: ${number(done)} of ${number(total)} ${unit}`.trim());
    if (this.count.textContent) return;
    if (finished) this.bar.removeAttribute("value");
    else Object.assign(this.bar, { max: total, value: done });
  }

  status({ message, done, total }) {
    this.say(total ? `${message}: ${Math.floor((100 * done) / total)}%` : message);
    if (total && done < total) Object.assign(this.bar, { max: total, value: done });
    else this.bar.removeAttribute("value");
  }

  say(words) {
    Object.assign(this.aside, { textContent: words, hidden: !words });
  }

  write({ request, text }) {
    const atEnd = this.text.scrollHeight - this.text.scrollTop - this.text.clientHeight < 24;
    if (request !== this.#streaming) this.text.replaceChildren();
    this.#streaming = request;
    this.text.hidden = false;
    this.text.append(text);
    if (atEnd) this.text.scrollTop = this.text.scrollHeight;
  }

  answered({ request, error, embedding }) {
    if (embedding) return; // its progress has the line below the bar
    this.#asked = true;
    if (!error) this.say("");
    else if (request === this.#streaming) this.text.hidden = true;
  }
}

/** Returns the function to give each event to. */
export function showActivity(root) {
  const steps = new Map();
  return ({ type, step, data, at }) => {
    const shown = steps.get(step);
    if (/^(step|tool)\.(started|resumed)$/.test(type)) {
      shown?.root.remove();
      steps.set(step, new StepActivity(titleOf({ id: step, name: data.name === step ? "" : data.name })));
      root.append(steps.get(step).root);
    } else if (/^(step|tool)\.(finished|waiting)$/.test(type)) {
      shown?.root.remove();
      steps.delete(step);
    } else if (type.startsWith("run.")) {
      steps.clear();
      root.replaceChildren();
    } else if (type === "progress") shown?.progress(data, Date.parse(at));
    else if (type === "batch.started" && shown) shown.mayEndEarly = data.learns;
    else if (type === "model.status") shown?.status(data);
    else if (type === "model.text") shown?.write(data);
    else if (type === "model.request") shown?.answered(data);
    else if (type === "model.wait") shown?.say(`Waiting ${duration(data.seconds)}: ${data.reason}`);
    root.hidden = !steps.size;
  };
}
