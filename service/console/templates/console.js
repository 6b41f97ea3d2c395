// Every page works without this. It replaces #live in place, where loading the page again would
// lose the chosen file or the keyboard's focus.
async function load(address, options) {
  const reply = await fetch(address, options);
  return { reply, page: new DOMParser().parseFromString(await reply.text(), "text/html") };
}

async function sendKeepingFile(event) {
  event.preventDefault();
  const form = event.currentTarget;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const body = new FormData(form, event.submitter);
    const { reply, page } = await load(form.action, { method: "POST", body });
    if (reply.redirected) return location.assign(reply.url);
    const live = document.getElementById("live");
    // An error's page has no #live.
    const problem = page.querySelector("[role=alert]") ?? "The request failed. Reload the page.";
    live.replaceChildren(...(page.getElementById("live")?.childNodes ?? [problem]));
    live.focus();
  } catch {
    document.getElementById("live").replaceChildren("The file could not be sent. Choose it again.");
  } finally {
    form.ariaBusy = null;
  }
}

async function followJob() {
  const loaded = await load(location.href).catch(() => null);
  const progress = loaded?.page.querySelector("#live[data-follow]");
  if (loaded && !progress) return location.reload();
  if (progress) document.getElementById("live").replaceChildren(...progress.childNodes);
  setTimeout(followJob, 1000);
}

for (const form of document.querySelectorAll("form[data-live]")) {
  form.addEventListener("submit", sendKeepingFile);
  form.addEventListener("change", event => {
    // What was shown and answered for one file does not hold for another.
    if (event.target.type === "file") document.getElementById("live").replaceChildren();
    else form.querySelector("#store")?.remove();
  });
}
// A double click on "Roll back" must not go two steps back.
for (const form of document.querySelectorAll("form[method=post]:not([data-live])")) {
  form.addEventListener("submit", event => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => { form.ariaBusy = null; });
}
if (document.querySelector("#live[data-follow]")) setTimeout(followJob, 500);
