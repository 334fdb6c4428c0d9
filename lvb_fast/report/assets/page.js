"use strict";
const PAGE_SIZE = 25;
const SYMBOLS = { unparsed: "?", failed: "!", missing: "·" };

const byId = (id) => document.getElementById(id);
const { columns, questions } = JSON.parse(byId("data").textContent);
const filters = byId("filters").elements;
let shown = questions;
let first = 0;

// Children that are strings become text nodes, so no response is ever read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function mark(cell) {
  if (!cell) return "";
  const node = element("b", `mark ${cell.outcome}`, cell.letter ?? SYMBOLS[cell.outcome]);
  node.title = cell.outcome;
  return node;
}

function responsesRow(question) {
  const options = question.options.map((text, i) =>
    element("li", String.fromCharCode(65 + i) === question.answer ? "answer" : "", text));
  const responses = question.cells.flatMap((cell, i) => !cell ? [] : element("tr", "",
    element("td", "", columns[i]),
    element("td", "", mark(cell)),
    element("td", "", element("pre", "", cell.text ?? "")),
    element("td", "quiet", cell.lmms ? `lmms-eval: ${cell.lmms}` : ""),
    element("td", "quiet number", cell.given)));
  const content = element("td", "", element("ol", "", ...options), element("table", "", ...responses));
  content.colSpan = columns.length + 2;
  return element("tr", "responses", content);
}

function questionRow(question) {
  const button = element("button", "", question.text || question.id);
  const about = [question.id, question.group, question.category].join(" · ");
  const row = element("tr", "question",
    element("td", "", button, element("span", "quiet", about)),
    element("td", "column", question.answer),
    ...question.cells.map((cell) => element("td", "column", mark(cell))));
  button.ariaExpanded = false;
  row.onclick = () => {
    const open = row.classList.toggle("open");
    button.ariaExpanded = open;
    if (open) row.after(responsesRow(question));
    else row.nextSibling.remove();
  };
  return row;
}

function hasOutcome(question) {
  const outcome = filters.outcome.value;
  const column = filters.column.value;
  const all = question.cells.filter(Boolean);
  const cells = column ? [question.cells[column]].filter(Boolean) : all;
  const correct = (cell) => cell.outcome === "correct";
  if (outcome === "mixed") return cells.some(correct) && !all.every(correct);
  return cells.some((cell) => outcome === "lmms" ? cell.lmms : !outcome || cell.outcome === outcome);
}

function matches(question) {
  const words = filters.search.value.trim().toLowerCase();
  const texts = [question.id, question.text, ...question.options, ...question.cells.map((cell) => cell?.text)];
  return ["group", "category"].every((key) => ["", question[key]].includes(filters[key].value))
    && hasOutcome(question)
    && texts.some((text) => text?.toLowerCase().includes(words));
}

function showFrom(start) {
  first = start;
  const end = Math.min(first + PAGE_SIZE, shown.length);
  byId("list").tBodies[0].replaceChildren(...shown.slice(first, end).map(questionRow));
  byId("range").textContent = end ? `${first + 1} to ${end} of ${shown.length}` : "No question matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = end === shown.length;
}

for (const key of ["group", "category"]) {
  const values = [...new Set(questions.map((question) => question[key]))];
  filters[key].append(...values.sort().map((value) => new Option(value)));
}
filters.column.append(...columns.map((name, i) => new Option(`in ${name}`, i)));
byId("list").tHead.append(element("tr", "",
  element("th", "", "Question"),
  ...["Answer", ...columns].map((name) => element("th", "column", name))));
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = () => {
  shown = questions.filter(matches);
  showFrom(0);
};
byId("previous").onclick = () => showFrom(first - PAGE_SIZE);
byId("next").onclick = () => showFrom(first + PAGE_SIZE);
showFrom(0);
