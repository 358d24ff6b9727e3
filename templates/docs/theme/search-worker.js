// Answers the theme's search dialog, in place of the theme's own worker.
// `codegen/site/search.py` writes the index, and docs/site.md gives the order of results.
(() => {
  const [LOAD, READY, QUERY, RESULTS] = [0, 1, 2, 3]; // the theme's message types
  const PAGE_SIZE = 10;
  const MAX_QUERY_LENGTH = 300;

  // Results are sorted by tier, then by score. A name takes a tier from 0 to 5.
  const [EQUIVALENT, LONGER_PATH, OTHER_PATH, PHRASE, HEADLINE, REST] = [6, 7, 8, 9, 10, 11];
  // What a word counts in each field. The first four are an entry's headline.
  const FIELD = { title: 2.5, alias: 2.3, equivalent: 2.1, summary: 2, parameter: 1.2, text: 0.8 };
  // How much of that it keeps if the match is not exact.
  const MATCH = { stem: 0.85, prefix: 0.6, typo: 0.7, abbreviation: 0.5, inside: 0.5 };

  let entries = [];
  let prefixes = new Map(); // the usual import name of each library, as `np` is for `numpy`
  const stems = new Map(); // by word
  const forms = new Map(); // the words of each stem
  const optional = new Set(); // words that a result need not hold
  // For each word: `weights`, which holds its best field's weight in each entry, and
  // whether it `isWord` by itself, not only as two that are joined, and `isInName` of an op.
  const postings = new Map();

  const getOrAdd = (map, key, make) => map.get(key) ?? map.set(key, make(key)).get(key);
  const memoized = (compute, results = new Map()) => (key) => getOrAdd(results, key, compute);

  // Words

  const BOUNDARY = /(?<=\p{Ll})(?=\p{Lu}|\d[dD])|(?<=[\p{Lu}\d])(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=V\d|\dD)/u;
  const WORD = /[\p{L}\p{N}\p{M}_]+/gu;
  const fold = memoized((text) =>
    text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]/gu, "")
      .replace(/(?<=\p{L}{3})is(?=(e[drs]?|ers|ing|ations?)$)/u, "iz") // British spelling
      .replace(/(?<=\p{L}{3})our/u, "or"),
  );
  const chunksOf = (text) => text.replace(/\b(\d)[- ]d(imensional)?\b/gi, "$1d").match(WORD) ?? [];
  const partsOf = memoized((chunk) =>
    chunk.split("_").flatMap((each) => each.split(BOUNDARY)).map(fold).filter(Boolean),
  );
  const wordsOf = memoized((text) => chunksOf(text).flatMap(partsOf));
  const pairsOf = (words) => words.slice(1).map((word, i) => words[i] + word);
  const unescape = (html) => html.replace(/&(amp|lt|gt);/g, (_, e) => ({ amp: "&", lt: "<", gt: ">" })[e]);
  const plain = (html) => unescape(html.replace(/<\/p>/g, " ").replace(/<[^>]*>/g, ""));
  const lastPart = (name) => name.slice(name.lastIndexOf(".") + 1);

  const pathOf = (name) => name.split(".").map((part, i) => (!i && prefixes.get(part)) || part);

  function isOneEditApart(a, b) {
    let [start, end] = [0, 0];
    const shorter = Math.min(a.length, b.length);
    while (start < shorter && a[start] === b[start]) start++;
    while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
    const [x, y] = [a, b].map((word) => word.slice(start, word.length - end));
    return (x.length < 2 && y.length < 2) || (x.length === 2 && y === x[1] + x[0]);
  }

  // The index

  function load(index) {
    prefixes = new Map(Object.entries(index.prefixes));
    for (const [word, stem] of Object.entries(index.stems)) stems.set(fold(word), fold(stem));
    for (const [word, stem] of stems) getOrAdd(forms, stem, () => []).push(word);
    for (const word of index.optional) optional.add(fold(word));
    entries = index.items.map(toEntry);
    for (const entry of entries) entry.replacement = entries[entry.item.replacement];
  }

  function toEntry(item, id) {
    const { names = [], aliases = [], equivalents = [], summaries = [], parameters = [] } = item;
    const title = plain(item.title);
    const functions = equivalents.map(lastPart);
    const titles = [title, ...aliases, ...functions];
    const isContent = (word) => !optional.has(word) && !/^v\d$/.test(word);
    const entry = {
      id,
      item,
      names,
      paths: equivalents.map(pathOf),
      keys: names.map((rank) => rank.map(fold)),
      phrases: new Set([...titles, ...summaries].map(fold)),
      titles: [...titles, ...summaries.map((each) => each.split(/[:,]/)[0])].map((each) => wordsOf(each).filter(isContent)),
    };
    const post = (word, weight, isWord) => {
      const posting = getOrAdd(postings, word, () => ({ weights: new Map(), isWord, isInName: false }));
      if (!posting.weights.has(entry)) posting.weights.set(entry, weight); // best field first
      if (isWord) posting.isWord = true;
      if (weight === FIELD.title && item.is_op) posting.isInName = true;
    };
    const add = (weight, texts) => {
      for (const text of texts) {
        for (const chunk of new Set(chunksOf(text))) {
          for (const word of partsOf(chunk)) post(word, weight, true);
          post(fold(chunk), weight, false);
        }
        if (weight > FIELD.text) for (const pair of pairsOf(wordsOf(text))) post(pair, weight, false);
      }
    };
    add(FIELD.title, [title]);
    add(FIELD.alias, aliases);
    add(FIELD.equivalent, functions);
    add(FIELD.summary, summaries);
    add(FIELD.parameter, parameters);
    add(FIELD.text, [plain(item.text), item.more ?? ""]);
    return entry;
  }

  // Matching

  /** The indexed words that `word` may mean, each with the quality of the match. */
  const matchesOf = memoized((word) => {
    const found = new Map();
    const accept = (quality, words) => {
      for (const other of words) if (postings.has(other) && !found.has(other)) found.set(other, quality);
    };
    const collect = (quality, test) =>
      postings.forEach((posting, other) => test(other, posting) && accept(quality, [other]));
    const formsOf = (other) => forms.get(stems.get(other) ?? other) ?? [];
    const beginnings = [...word].map((_, i) => word.slice(0, i)).reverse(); // the longest first
    accept(1, [word]);
    accept(MATCH.stem, formsOf(word));
    if ((optional.has(word) || word.length < 3) && found.size) return found;
    const isKnown = stems.has(word);
    if (!postings.has(word) && !isKnown) {
      // The index has no stem for this word, so take one that it extends by a suffix.
      const base = beginnings.slice(0, 5).find((each) => each.length > 3 && formsOf(each).length);
      accept(MATCH.prefix, formsOf(base));
    }
    const before = found.size;
    collect(MATCH.prefix, (other, { isWord }) => (isWord || !isKnown) && other.startsWith(word));
    const mayBeMistyped = word.length > 3 && !postings.has(word) && found.size === before;
    // Ops' names abbreviate, as "prod" does "product".
    const isAbbreviation = (each) => each.length > 2 && postings.get(each)?.isInName;
    if (isKnown) accept(MATCH.abbreviation, beginnings.filter(isAbbreviation));
    if (mayBeMistyped) collect(MATCH.typo, (other) => isOneEditApart(word, other));
    // Some scripts attach prefixes to a word, and some put no spaces between words.
    if (!found.size || /[^ -~]/.test(word)) collect(MATCH.inside, (other) => other.includes(word));
    return found;
  });

  /** For each word of a query: what it matches, its rarity, and its score in each entry. */
  function termsOf(query) {
    // An identifier that the index has, such as `keep_dims`, stays in one piece.
    const split = (chunk) => (chunk.includes("_") && postings.has(fold(chunk)) ? fold(chunk) : partsOf(chunk));
    const words = chunksOf(query).flatMap(split).filter(Boolean);
    const pairs = pairsOf(words);
    const hasContent = words.some((word) => !optional.has(word));
    return words.map((word, i) => {
      const matches = new Map(matchesOf(word));
      for (const pair of [pairs[i - 1], pairs[i]]) {
        if (postings.get(pair)?.isWord) matches.set(pair, 1); // "lower case" is "lowercase"
      }
      const scores = new Map();
      const inHeadline = new Set();
      for (const [other, quality] of matches) {
        for (const [entry, weight] of postings.get(other).weights) {
          scores.set(entry, Math.max(quality * weight, scores.get(entry) ?? 0));
          if (weight >= FIELD.summary) inHeadline.add(entry);
        }
      }
      const isRequired = !(hasContent && optional.has(word));
      const rarity = Math.log(1 + entries.length / (scores.size + 5)) * (isRequired ? 1 : 0.3);
      return { matches, scores, inHeadline, isRequired, rarity };
    });
  }

  /** The tier of an entry that has `name` as a whole. The same letter case comes first. */
  function tierByName(entry, name, key, typed) {
    const exact = entry.names.findIndex((rank) => rank.includes(name));
    const alike = entry.keys.findIndex((rank) => rank.includes(key));
    if (alike >= 0) return exact >= 0 ? exact : 3 + alike;
    if (typed.length > 1) {
      // A library may export one function under several paths, as `tf.math.reduce_sum`.
      const isSame = (path) => path[0] === typed[0] && path.at(-1) === typed.at(-1);
      const paths = entry.paths.filter(isSame);
      if (paths.some((path) => path.join() === typed.join())) return EQUIVALENT;
      if (paths.some((path) => path.every((part) => typed.includes(part)))) return LONGER_PATH;
      if (paths.length) return OTHER_PATH;
    }
    return entry.phrases.has(key) ? PHRASE : Infinity;
  }

  /** The tiers of the entries that have `name`, and the words to search for besides. */
  function byName(name) {
    const [key, path] = [fold(name), pathOf(name)];
    const tiers = entries.map((entry) => (key ? tierByName(entry, name, key, path) : Infinity));
    if (!/^\w+(\.\w+)+$/.test(name)) return { tiers, words: name };
    if (tiers.some(Number.isFinite)) return { tiers, words: lastPart(name) };
    return byName(name.replace(/^\w+\./, "")); // an unknown module is ignored
  }

  // Ranking

  const sum = (items, value) => items.reduce((total, each) => total + value(each), 0);

  function scoreOf(entry, terms) {
    const total = sum(terms, (term) => term.rarity) || 1;
    const byWords = sum(terms, (term) => term.rarity * (term.scores.get(entry) ?? 0)) / total;
    // A name or summary that says little besides the query is a closer match.
    const overlap = (words) => {
      const covered = sum(words, (word) => Math.max(0, ...terms.map((t) => t.matches.get(word) ?? 0)) ** 2);
      const used = sum(terms, (term) => (words.some((word) => term.matches.has(word)) ? term.rarity : 0));
      return (covered / (words.length || 1)) * (used / total);
    };
    // An op that several libraries have is more likely to be the one that is wanted.
    const libraries = new Set(entry.paths.map((path) => path[0])).size;
    const prior = 0.15 * Math.min(libraries, 3) - (entry.item.is_outdated ? 0.2 : 0) - (entry.item.is_op ? 0 : 0.5);
    return byWords + 1.5 * Math.max(...entry.titles.map(overlap)) + prior;
  }

  function tierByWords(entry, required) {
    const held = required.filter((term) => term.scores.has(entry));
    if (!held.length) return Infinity;
    if (required.every((term) => term.inHeadline.has(entry))) return HEADLINE;
    if (held.length === required.length) return REST;
    // An entry that lacks a word needs a good part of the others in its headline.
    const known = required.filter((term) => term.scores.size);
    const share = sum(held, (term) => (term.inHeadline.has(entry) ? term.rarity : 0));
    return share >= 0.3 * sum(known, (term) => term.rarity) ? REST : Infinity;
  }

  /** Puts each replacement before the ops that it supersedes, unless one was named. */
  function withReplacementsFirst(found, isIdentifier) {
    const ordered = new Set();
    const chain = (entry, seen = []) =>
      entry && !seen.includes(entry) ? chain(entry.replacement, [entry, ...seen]) : seen;
    for (const { entry, tier } of found) {
      if (isIdentifier && tier < EQUIVALENT) ordered.add(entry);
      for (const each of chain(entry)) ordered.add(each);
    }
    return [...ordered];
  }

  function search(input) {
    const typed = unescape(input).trim().slice(0, MAX_QUERY_LENGTH);
    const name = typed.replace(/^[@`]|`$/g, "").replace(/(?<=\w)(\.create)?(\(.*)?$/, "");
    const { tiers, words } = byName(name);
    const terms = termsOf(words);
    const required = terms.filter((term) => term.isRequired);
    const found = entries
      .map((entry) => ({ entry, tier: Math.min(tiers[entry.id], tierByWords(entry, required)) }))
      .filter(({ tier }) => tier < Infinity)
      .map((each) => ({ ...each, score: scoreOf(each.entry, terms) }))
      .sort((a, b) => a.tier - b.tier || b.score - a.score);
    const matched = new Set(required.flatMap((term) => [...term.matches.keys()]));
    return { results: withReplacementsFirst(found, !/\s/.test(name)), matched };
  }

  // The theme's protocol

  function highlight(field, html, matched) {
    const ranges = [];
    for (const { 0: chunk, index } of html.matchAll(/<[^>]*>|&\w+;|[\p{L}\p{N}\p{M}]+/gu)) {
      const parts = matched.has(fold(chunk)) ? [chunk] : chunk.split(BOUNDARY);
      let start = index;
      for (const part of /^[<&]/.test(chunk) ? [] : parts) {
        if (matched.has(fold(part))) ranges.push({ start, end: start + part.length, value: part.length });
        start += part.length;
      }
    }
    return { field, value: { highlight: { ranges } } };
  }

  function toResult({ id, item }, matched) {
    const [title, text] = ["title", "text"].map((field) => highlight(field, item[field], matched));
    // The theme starts a snippet 80 characters before its first match; an op's is to
    // start with the summary.
    const isLate = item.is_op && text.value.highlight.ranges[0]?.start > 80;
    return { id, matches: isLate ? [title] : [title, text] };
  }

  function answer({ input, page }) {
    const { results, matched } = search(typeof input === "string" ? input : "");
    const from = page?.from ?? 0;
    const end = from + PAGE_SIZE;
    return {
      items: results.slice(from, end).map((entry) => toResult(entry, matched)),
      pagination: {
        total: results.length,
        prev: from ? { from: from - PAGE_SIZE } : undefined,
        next: end < results.length ? { from: end } : undefined,
      },
    };
  }

  self.onmessage = ({ data: { type, data } }) => {
    if (type === QUERY) self.postMessage({ type: RESULTS, data: answer(data) });
    if (type !== LOAD) return;
    load(data);
    self.postMessage({ type: READY });
  };
})();
