// Runs in the theme's search worker, after its own code, which ranks by words alone.
// Pages with the name that was typed go before its results.
(() => {
  const [LOAD, QUERY, RESULTS] = [0, 2, 3];
  const PAGE_SIZE = 10;
  const [BY_SUMMARY, BY_WORDS] = [10, 20];
  const theirs = self.onmessage;
  const send = self.postMessage.bind(self);
  let entries = [];

  const ask = (message) =>
    new Promise((resolve) => {
      self.postMessage = resolve;
      theirs({ data: message });
    });
  const folded = (text) =>
    text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const wordsOf = (text) =>
    text.split(/[^\p{L}\p{N}\p{M}]+|(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])/u).map(folded).filter(Boolean);

  function learn({ names, summary }, id) {
    const title = names.flat()[0];
    return {
      id,
      names,
      title,
      summary: summary && folded(summary),
      keys: names.map((rank) => rank.map(folded)),
      words: names[0].length || title.includes(".") ? wordsOf(title) : [],
    };
  }

  // A name in its own case beats the same letters in another, and a whole beats a part.
  function rank(entry, name, key, words, whole) {
    const exact = entry.names.findIndex((each) => each.includes(name));
    const alike = entry.keys.findIndex((each) => each.includes(key));
    if (alike >= 0) return exact >= 0 && exact < 3 ? exact : 3 + alike;
    if (entry.summary === whole) return BY_SUMMARY;
    if (!entry.words.length) return Infinity;
    if (entry.keys[0][0]?.startsWith(key)) return BY_WORDS;
    const starts = (word) => entry.words.some((each) => each.startsWith(word));
    return words.every(starts) ? BY_WORDS + 1 : Infinity;
  }

  function named(input) {
    const typed = input.replace(/&(amp|lt|gt);/g, (_, e) => ({ amp: "&", lt: "<", gt: ">" })[e]);
    const name = typed.trim().replace(/(?<=\w)(\.create)?(\(.*)?$/, "");
    const [key, words, whole] = [folded(name), wordsOf(name), folded(typed)];
    if (!key) return [];
    const found = entries
      .map((entry) => ({ entry, rank: rank(entry, name, key, words, whole) }))
      .filter((each) => each.rank < Infinity)
      .sort((a, b) => a.rank - b.rank || a.entry.title.length - b.entry.title.length)
      .map((each) => each.entry.id);
    // A module may go by any name, as in `tf.nn.relu`.
    return found.length || !/^\w+\.\w/.test(name) ? found : named(name.replace(/^\w+\./, ""));
  }

  // The theme starts a snippet near the first match, and an op's starts with its summary.
  function fromItsSummary({ id, matches }) {
    const isLate = ({ field, value }) => field === "text" && value.highlight?.ranges[0]?.start > 80;
    return { id, matches: entries[id].summary ? matches.filter((m) => !isLate(m)) : matches };
  }

  // The theme gives some matches no length, and then shows their text twice, as HTML.
  function withLengths(item) {
    const ranges = item.matches.flatMap(({ value }) => value.highlight?.ranges ?? []);
    for (const range of ranges) range.value ??= range.end - range.start;
    return item;
  }

  async function answer(message) {
    if (message.type === LOAD) entries = message.data.items.map(learn);
    if (message.type !== QUERY) return ask(message);
    const query = (page) => ask({ type: QUERY, data: { ...message.data, page } });
    let reply = await query(undefined);
    const { next, total } = reply.data?.pagination ?? {};
    if (next) reply = await query({ ...next, from: 0, size: total });
    if (reply.type !== RESULTS) return reply;

    const results = new Map(named(message.data.input).map((id) => [id, { id, matches: [] }]));
    for (const item of reply.data.items) results.set(item.id, withLengths(item));
    const from = message.data.page?.from ?? 0;
    const end = from + PAGE_SIZE;
    const items = [...results.values()].slice(from, end).map(fromItsSummary);
    const pagination = {
      total: results.size,
      prev: from ? { from: from - PAGE_SIZE } : undefined,
      next: end < results.size ? { from: end } : undefined,
    };
    return { type: RESULTS, data: { ...reply.data, items, pagination } };
  }

  let last = Promise.resolve();
  self.onmessage = ({ data }) => {
    last = last.then(() => answer(data)).then(send, reportError);
  };
})();
