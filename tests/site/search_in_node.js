// Runs the site's search worker without a browser.
// Usage: node search_in_node.js WORKER INDEX < queries.json
// Prints, for each query, the titles of the first page of results.
const { readFileSync } = require("node:fs");

const [worker, index, queries] = [...process.argv.slice(2), 0].map((file) => readFileSync(file, "utf8"));
const { items } = JSON.parse(index);
let reply;
const self = { postMessage: (message) => (reply = message.data) };
new Function("self", worker)(self);
self.onmessage({ data: { type: 0, data: JSON.parse(index) } });

const titles = JSON.parse(queries).map((input) => {
  self.onmessage({ data: { type: 2, data: { input } } });
  return reply.items.map(({ id }) => items[id].title);
});
console.log(JSON.stringify(titles));
