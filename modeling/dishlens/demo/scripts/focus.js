// Gradio updates HTML in place, by position, so the focused element may become another control, or go.
// The focus returns to the control with the same data-key, or else to the heading of its part of the page.
let focused = null;

element.addEventListener("focusin", ({ target }) => {
  const part = target.closest("#plate, #verdict, #ingredients, #recipes");
  focused = target.matches("[data-key], [data-action]") ? { control: target, key: target.dataset.key, part } : null;
});
document.addEventListener("pointerdown", () => (focused = null), true);

function restoreFocus() {
  if (!focused || ![document.body, focused.control].includes(document.activeElement)) return;
  const { control, key, part } = focused;
  const same = key && [...part.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  const isStillThere = !key && control.isConnected && control.dataset.action;
  if (!isStillThere) (same || part.querySelector("[data-focus-home]"))?.focus({ preventScroll: true });
}
