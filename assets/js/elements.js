// Text goes in as text nodes, so it is never read as markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Calls `show` whenever `place` comes into view with its tab.
export function whenShown(place, show, signal) {
  let wasShown = false;
  const observer = new ResizeObserver(() => {
    const isShown = place.checkVisibility();
    if (isShown && !wasShown) show();
    wasShown = isShown;
  });
  observer.observe(place);
  signal.addEventListener("abort", () => observer.disconnect());
}

// Calls `show` whenever `place` is scrolled into the window. Returns a function that says whether it is there.
export function whenInView(place, show, signal) {
  let isInView = false;
  const observer = new IntersectionObserver((changes) => {
    isInView = changes.at(-1).isIntersecting;
    if (isInView) show();
  });
  observer.observe(place);
  signal.addEventListener("abort", () => observer.disconnect());
  return () => isInView;
}
