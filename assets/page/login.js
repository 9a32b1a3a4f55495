// Asks for a login: at the door, and over an open page whose login has ended.
// That page is never left, so all that was typed or chosen stays, and the refused request goes again.

const FORM = `<div class="pcmi"><form>
  <h1 id="login-heading"></h1>
  <p class="hint"></p>
  <label>User name <input name="username" autocomplete="username" autocapitalize="none" required></label>
  <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
  <p class="notice error" role="alert" hidden></p>
  <button>Log in</button>
</form></div>`;

const send = window.fetch.bind(window);
let asking; // requests that are refused together wait for one login

// Resolves to whether the visitor logged in, rather than closing the form.
function ask(heading, hint) {
  const dialog = Object.assign(document.createElement("dialog"), { id: "login", innerHTML: FORM });
  const notice = dialog.querySelector(".notice");
  dialog.setAttribute("aria-labelledby", "login-heading");
  dialog.querySelector("h1").textContent = heading;
  dialog.querySelector(".hint").textContent = hint;
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    const answer = await send("login", { method: "POST", body: new FormData(event.target) }).catch(() => null);
    if (answer?.ok) return dialog.close("in");
    notice.hidden = false;
    notice.textContent =
      answer?.status === 400 ? "The name or password is wrong. Try again." : "The server does not answer. Try again soon.";
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "in");
    };
  });
}

async function sendLoggedIn(...request) {
  const answer = await send(...request);
  if (answer.status !== 401) return answer;
  asking ??= ask("Your login has ended", "Log in again to go on. Nothing is lost.").finally(() => (asking = null));
  return (await asking) ? sendLoggedIn(...request) : answer;
}

const { door } = document.body.dataset;
if (door) {
  const theme = localStorage.pcmiTheme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  document.body.classList.toggle("dark", theme === "dark");
  ask(door, "Log in with the name and password that you were given.").then(() => location.reload());
} else {
  window.fetch = sendLoggedIn; // Gradio has no hook for a refusal, and shows none
  document.body.insertAdjacentHTML(
    "beforeend",
    '<div class="pcmi" id="log-out"><form method="post" action="logout"><button class="quiet">Log out</button></form></div>',
  );
}
