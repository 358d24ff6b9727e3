// A page opened from the disk may not start a worker from a file, but may from memory.
// The build puts the source of the search worker in place of the string.
if (location.protocol === "file:") {
  const source = new Blob(["SEARCH_WORKER"], { type: "text/javascript" });
  window.Worker = class extends Worker {
    constructor() {
      super(URL.createObjectURL(source));
    }
  };
}
