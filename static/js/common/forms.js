// A classic script that blocks parsing, so that these listeners exist before any control does. Modules are deferred:
// a choice made while they load would be ignored, and a destructive form would be submitted without confirmation.

{
  const DOUBLE_TAP_INTERVAL_MS = 350;
  const DOUBLE_TAP_DISTANCE_PX = 30;
  const LAST_TAP_STORAGE_KEY = "naam:tap";
  const SINGLE_CLICK_CONTROLS = "button:not([data-repeatable]), a, [type=radio], label:has([type=radio])";
  const submittedForms = new Set();
  let isDoubleTap = false;

  // Not every browser counts taps in `detail`. The last tap is stored, as the second one may land on the next page.
  addEventListener("pointerdown", ({ pointerType, screenX: x, screenY: y }) => {
    isDoubleTap = false;
    if (pointerType !== "touch") return;
    const lastTap = JSON.parse(sessionStorage.getItem(LAST_TAP_STORAGE_KEY)) ?? { time: 0 };
    isDoubleTap = Date.now() - lastTap.time < DOUBLE_TAP_INTERVAL_MS && Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP_DISTANCE_PX;
    sessionStorage.setItem(LAST_TAP_STORAGE_KEY, JSON.stringify({ time: Date.now(), x, y }));
  }, { capture: true });

  // The second click of a double click would act on whatever the first click brought up: another sentence, row or page.
  addEventListener("click", (event) => {
    const isRepeat = event.detail > 1 || (event.detail === 1 && isDoubleTap);
    if (!isRepeat || !event.target.closest(SINGLE_CLICK_CONTROLS)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });

  // An auto-repeating Enter would activate the focused control again, or the one that receives the focus next.
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  }, { capture: true });

  document.addEventListener("change", ({ target }) => {
    if (target.form?.matches("[data-autosubmit]")) target.form.requestSubmit();
  });

  // On the window, so that this runs after any listener that cancels the submission.
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented) return;
    const confirmMessage = submitter?.dataset.confirm ?? form.dataset.confirm;
    const isAutomatic = !submitter && form.matches("[data-autosubmit]"); // a later change supersedes it
    if (submittedForms.has(form) || (confirmMessage && !confirm(confirmMessage))) event.preventDefault();
    else if (form.matches("[method=post]") && !isAutomatic) submittedForms.add(form);
  });

  // A form can be submitted again after the user returns to its page, or stops the navigation.
  addEventListener("pageshow", ({ persisted }) => persisted && submittedForms.clear());
  window.navigation?.addEventListener("navigateerror", () => submittedForms.clear());

  // Autofocus puts the caret before a field's text, where Backspace does nothing.
  addEventListener("focusin", ({ target }) => {
    if (target.matches("[type=search][autofocus]")) target.setSelectionRange(target.value.length, target.value.length);
  }, { once: true });
}
