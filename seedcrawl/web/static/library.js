// Refuses too large an upload before it is sent, and counts the seeds that are not struck out.

const files = document.querySelector("[data-most-bytes]");
if (files) {
  const most = Number(files.dataset.mostBytes);
  files.addEventListener("change", () => {
    const bytes = [...files.files].reduce((sum, file) => sum + file.size, 0);
    const advice = `Files may have ${most / 1e6} MB in all. Zip them, or give fewer.`;
    files.setCustomValidity(bytes > most ? advice : "");
    files.reportValidity();
  });
  // A second click would make a second draft.
  const button = files.form.querySelector(".primary");
  const setSending = (isSending) => {
    button.disabled = isSending;
    document.getElementById("sending").textContent = isSending ? "Sending…" : "";
  };
  files.form.addEventListener("submit", () => setSending(true));
  addEventListener("pageshow", () => setSending(false));
}

const proposal = document.getElementById("proposal");
if (proposal) {
  const count = () => {
    const groups = ".group:not(:has(> header :checked))";
    const left = proposal.querySelectorAll(`${groups} .seed:not(:has(:checked))`).length;
    document.getElementById("seeds-left").textContent = `${left} seed${left === 1 ? "" : "s"}`;
  };
  proposal.addEventListener("change", count);
  addEventListener("pageshow", count);
}
