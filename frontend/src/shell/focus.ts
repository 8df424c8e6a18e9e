/** A control that is disabled or removed drops the keyboard's focus. This hands it to a neighbour. */
const FOCUSABLE = ":is(a[href], button, input, select, textarea):not(:disabled, [tabindex='-1'])";

/** The element's siblings, then its parent, that one's siblings, and so on outwards. */
function surroundings(element: Element | null): Element[] {
  if (!element || element.id === "main") return [];
  const { nextElementSibling: next, previousElementSibling: previous, parentElement } = element;
  return [...[element, next, previous].filter((one) => !!one), ...surroundings(parentElement)];
}

const firstControl = (area: Element) =>
  [area, ...area.querySelectorAll(FOCUSABLE)].find(
    (one) => one.matches(FOCUSABLE) && one.checkVisibility(),
  ) as HTMLElement | undefined;

export function keepFocusNear(): void {
  let focused: Element | null = null;
  let areas: Element[] = [];
  let byKeyboard = false;

  addEventListener("pointerdown", () => (byKeyboard = false), true);
  addEventListener("keydown", () => (byKeyboard = true), true);
  addEventListener("focusin", ({ target }) => {
    focused = target as Element;
    // A popup goes with the button that opened it, so that button's surroundings still count.
    if (focused.closest("#root")) areas = surroundings(focused);
  });

  const isLost = () => !!focused && (!focused.isConnected || focused.matches(":disabled"));

  function rescue() {
    if (!isLost()) return;
    if (![focused, document.body].includes(document.activeElement)) return;
    const neighbour = areas.map(firstControl).find(Boolean) ?? document.getElementById("main");
    focused = null;
    neighbour?.focus({ preventScroll: true });
  }
  const changes = { subtree: true, childList: true, attributeFilter: ["disabled"] };
  // A moment later, so that a component that moves the focus itself goes first.
  new MutationObserver(() => byKeyboard && isLost() && setTimeout(rescue, 50)).observe(
    document.body,
    changes,
  );
}
