// Uses the page as a reader would, and prints what it sees for test_firefox.py.
addEventListener("error", (event) => dump(`seen ${JSON.stringify(event.message)}\n`));
addEventListener("unhandledrejection", (event) => dump(`seen ${JSON.stringify(`${event.reason}`)}\n`));

(async () => {
  const texts = (selector) => Array.from(document.querySelectorAll(selector), (part) => part.textContent);
  const until = async (holds) => {
    while (!holds()) await new Promise((resume) => setTimeout(resume, 50));
  };
  const type = (id, value) => Object.assign(byId(id), { value }).dispatchEvent(new Event("input"));

  await until(() => document.body.classList.contains("drawn"));
  type("search", "=1");
  type("feature", "b");
  await until(() => texts("#map .gtitle")[0] !== "Map by cluster");
  const seen = {
    untitled: texts(".plot").length - texts(".gtitle").length,
    sample: texts("#sample dd").slice(0, 3),
    map: texts("#map .gtitle")[0],
    members: texts("#members tr").length,
    images: texts("img").length,
  };
  dump(`seen ${JSON.stringify(seen)}\n`);
})();
