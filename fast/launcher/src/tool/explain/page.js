// Builds the report from the page's JSON. Whatever comes from there becomes a text node, never markup.
"use strict";

const MOST_LISTED = 300, LANES = 9;
const byId = id => document.getElementById(id);
const piece = id => JSON.parse(byId(`data-${id}`)?.textContent ?? "null");
const run = piece("run");
const methods = run.methods.map(([number, title, holder, samples, spans]) => ({ number, title, holder, samples, spans }));
const byNumber = new Map(methods.map(method => [method.number, method]));

function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat()) if (child !== null && child !== undefined) element.append(child);
  return element;
}

function button(className, onclick, ...children) {
  return Object.assign(make("button", className, ...children), { type: "button", onclick });
}

function percent(samples) {
  const share = 100 * samples / Math.max(run.samples, 1);
  return `${share.toFixed(share > 0 && share < 9.95 ? 1 : 0)}%`;
}

const seconds = microseconds => `${(microseconds / 1e6).toFixed(run.duration < 1e7 ? 2 : 0)} s`;
const dot = tier => make("i", tier === null ? "dot loss" : `dot t${tier}`);
const titled = (element, title) => Object.assign(element, { title });
const remark = text => make("p", "dim", text);

function go(number) {
  location.hash = `m${number}`;
  byId("method").scrollIntoView({ block: "nearest" });
}

function showFindings() {
  const item = ({ title, evidence, advice, method }) => make("li", "",
    method === null ? make("span", "title", title) : button("title", () => go(method), title),
    evidence.map(remark), make("p", "", advice));
  byId("findings").append(...run.findings.map(item));
  if (!run.findings.length) byId("findings").replaceWith(remark("Nothing stands out."));
}

function showTimeline() {
  const total = counts => counts.reduce((sum, count) => sum + count, 0);
  const key = (name, tier) => make("span", "", dot(tier), name, " ",
    make("span", "dim", percent(total(run.columns.map(column => column[tier])))));
  byId("key").append(...run.tiers.map(key), make("span", "", dot(null), "code lost"));

  const column = (counts, index) => {
    const parts = counts.map((count, tier) => {
      const part = make("i", `t${tier}`);
      part.style.flexGrow = count;
      return part;
    });
    const shares = counts.flatMap((count, tier) => count ? [`${count} ${run.tiers[tier]}`] : []);
    return titled(make("div", "", parts), `${seconds(run.duration * index / run.columns.length)}: ${shares.join(", ") || "no samples"}`);
  };
  const span = ([at, tier, isLoss]) => {
    const bar = titled(make("i", `t${tier}${isLoss ? " loss" : ""}`), `${isLoss ? "back to " : ""}${run.tiers[tier]} at ${seconds(at)}`);
    bar.style.left = `${100 * at / run.duration}%`;
    return bar;
  };
  const lane = method => make("div", "lane",
    titled(button("clip", () => go(method.number), method.title), method.title), make("div", "track", method.spans.map(span)));
  const ticks = [0, 1, 2, 3, 4].map(quarter => make("span", "", seconds(run.duration * quarter / 4)));
  byId("timeline").append(
    make("div", "lane", make("span", "dim", "Share of the samples"), make("div", "chart", run.columns.map(column))),
    ...methods.slice(0, LANES).map(lane),
    make("div", "lane", make("span"), make("div", "axis", ticks)));
}

let current = null;

function showList() {
  const wanted = byId("filter").value.toLowerCase();
  const found = methods.filter(({ title, holder }) => `${holder} ${title}`.toLowerCase().includes(wanted));
  const row = method => {
    const tier = Math.max(0, ...method.spans.map(span => span[1]));
    const element = button("", () => go(method.number), dot(tier), make("span", "clip", method.title), make("span", "dim", percent(method.samples)));
    element.dataset.method = method.number;
    element.ariaCurrent = method.number === current;
    return titled(element, `${method.title}\n${method.holder}\n${run.tiers[tier]}`);
  };
  const rest = found.length > MOST_LISTED ? `${found.length - MOST_LISTED} more: filter to find them.` : found.length ? "" : "No method matches.";
  byId("methods").replaceChildren(...found.slice(0, MOST_LISTED).map(row), remark(rest));
}

/** The four listings of one body. A place is a method's number and a line, as in "12:31". */
class Panes {
  constructor(method, body, heat) {
    this.heat = heat;
    this.element = make("div", "panes");
    [this.source, this.bytecode, this.ir, this.code] = ["Source", "Bytecode", "IR", "Machine code"].map(title => {
      const pane = make("div", "pane");
      Object.assign(pane, { caption: make("span"), tabIndex: 0 });
      const widen = titled(button("", () => pane.parentElement.classList.toggle("wide"), `${title} ↔`), "Widen or narrow this listing");
      this.element.append(make("section", "", make("h3", "", widen, pane.caption), pane));
      return pane;
    });
    for (const name of ["ir", "code"]) {
      const rows = body?.[name] ?? [];
      this[name].append(rows.length ? make("div", "", rows.map(Panes.listed)) : remark(body ? "None is in the log." : "The log has only optimized code."));
    }
    this.open(method);
    this.element.onclick = ({ target }) => {
      const row = target.closest("[data-place]");
      if (!row) return;
      const places = row.dataset.place.split(" ");
      this.choose(places.find(place => parseInt(place) === this.method) ?? places[0], row.closest(".pane"));
    };
  }

  static row(places, className, ...children) {
    const row = make("div", `row ${className}`, ...children);
    if (places.length) row.dataset.place = places.join(" ");
    return row;
  }

  static listed(entry) {
    const [text, ...places] = [entry].flat(), cut = text.indexOf(" ; ");
    const parts = cut < 0 ? [text] : [text.slice(0, cut), make("span", "dim", text.slice(cut))];
    return Panes.row(places, text.startsWith(" ") ? "" : "label", parts);
  }

  /** Shows the source and the bytecode of the method, or of one that it has inlined. */
  open(method) {
    const listing = piece(`s${method}`);
    if (!listing || method === this.method) return;
    this.method = method;
    const { name, file, source, bytecode } = listing;
    const margin = Math.min(...(source ?? []).map(([, text]) => text.trim() ? text.search(/\S/) : Infinity));
    const line = ([number, text]) => {
      const place = `${method}:${number}`, samples = this.heat[place];
      return Panes.row([place], "", make("b", "heat", samples ? percent(samples) : ""), make("b", "", number), text.slice(margin));
    };
    const missing = file ? `${file} was not found. Name its folder or jar with --source-path.` : "The class names no source file.";
    this.source.replaceChildren(source ? make("div", "", source.map(line)) : remark(missing));
    this.bytecode.replaceChildren(make("div", "", bytecode.map(([index, text, number]) =>
      Panes.row(number === null ? [] : [`${method}:${number}`], "", make("b", "", index), text))));
    this.source.caption.textContent = file ?? "";
    this.bytecode.caption.textContent = name;
  }

  /** Marks a line in each pane, and scrolls all but the one that was clicked. */
  choose(place, clicked) {
    this.open(parseInt(place));
    for (const pane of [this.source, this.bytecode, this.ir, this.code]) {
      pane.querySelectorAll(".chosen").forEach(row => row.classList.remove("chosen"));
      const rows = pane.querySelectorAll(`[data-place~="${CSS.escape(place)}"]`);
      rows.forEach(row => row.classList.add("chosen"));
      if (rows.length && pane !== clicked) pane.scrollTop = rows[0].offsetTop - pane.clientHeight / 3;
    }
  }
}

function inliningTree(calls, panes) {
  const folded = new Set();
  const refold = () => {
    let hiddenBelow = Infinity;
    calls.forEach((call, index) => {
      rows[index].hidden = call.depth > hiddenBelow;
      if (!rows[index].hidden) hiddenBelow = folded.has(index) ? call.depth : Infinity;
    });
  };
  const rows = calls.map((call, index) => {
    const toggle = ({ target }) => {
      if (!folded.delete(index)) folded.add(index);
      Object.assign(target, { textContent: folded.has(index) ? "▸" : "▾", ariaExpanded: !folded.has(index) });
      refold();
    };
    const hasCalls = calls[index + 1]?.depth > call.depth;
    const fold = hasCalls ? Object.assign(button("fold", toggle, "▾"), { ariaLabel: "Its calls", ariaExpanded: true }) : make("span", "fold");
    fold.style.marginLeft = `${16 * call.depth}px`;
    // A second click goes into an inlined callee.
    const pick = () => {
      if (row.classList.contains("chosen") && call.callee !== null && panes.method !== call.callee) return panes.open(call.callee);
      rows.forEach(other => other.classList.toggle("chosen", other === row));
      panes.choose(`${call.caller}:${call.line}`);
    };
    const why = [call.guard, call.why, call.remedy && `it needs ${call.remedy}`].filter(Boolean).join("; ");
    const row = make("div", "call", fold, button("pick", pick,
      make("span", `outcome ${call.outcome}`, call.outcome), make("span", "name", call.name),
      titled(make("span", "dim", `${call.place} ×${+call.frequency.toPrecision(2)}`), "Its runs for each entry of this body"),
      make("span", "why", why)));
    return row;
  });
  return make("div", "tree", rows);
}

function showBody(holder, number, details, index) {
  const body = details.bodies[index], panes = new Panes(number, body, details.heat);
  const tab = (other, place) => Object.assign(
    button("", () => showBody(holder, number, details, place), dot(other.tier), other.label),
    { ariaPressed: place === index });
  holder.replaceChildren(make("div", "",
    body && make("section", "", make("h3", "", "Optimized bodies and their calls"), make("div", "tabs", details.bodies.map(tab)),
      body.caveat ? make("p", "caveat", body.caveat) : null,
      body.calls?.length ? inliningTree(body.calls, panes) : body.caveat ? null : remark("It makes no calls.")),
    panes.element));
  const lines = Object.entries(details.heat).filter(([place]) => parseInt(place) === number).sort((a, b) => b[1] - a[1]);
  if (lines.length) panes.choose(lines[0][0]);
}

function showMethod() {
  const method = byNumber.get(parseInt(location.hash.slice(2))) ?? byNumber.get(run.first) ?? methods[0];
  if (!method) return byId("method").replaceChildren(remark("No method was compiled or sampled."));
  current = method.number;
  for (const row of byId("methods").querySelectorAll("button")) row.ariaCurrent = +row.dataset.method === current;
  const details = piece(`m${current}`), holder = make("div");
  const step = ([time, tier, what, why]) => [make("span", "dim", time), make("span", "", dot(tier), what), make("span", "dim", why)];
  const story = details.leftAlone ? `It stays in the interpreter because ${details.leftAlone}.` : "It has had no code of its own.";
  byId("method").replaceChildren(
    make("h2", "signature", details.signature),
    remark([details.source, `${percent(method.samples)} of the samples, with its calls`].filter(Boolean).join(" · ")),
    make("section", "", make("h3", "", "History"), details.steps.length ? make("div", "steps", details.steps.flatMap(step)) : remark(story)),
    holder);
  if (details.isDetailed) showBody(holder, current, details, 0);
  else holder.append(make("section", "", remark("Only the hottest methods have their code here. Write the page with --method NAME, or a larger --top.")));
}

document.title = `${run.program} – Scorch's JIT`;
byId("program").textContent = run.program;
byId("summary").textContent = run.summary;
byId("caveats").append(...run.caveats.map(caveat => make("p", "caveat", caveat)));
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
byId("filter").oninput = showList;
addEventListener("hashchange", showMethod);
showFindings();
showTimeline();
showList();
showMethod();
